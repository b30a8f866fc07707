"""The blocks of a network, given or found, and the answer that every blockmodel's fit gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import FitError, InputError
from netstore.core.results import EVIDENCE, Estimate, counted
from netstore.core.seeds import resolve_seed
from netstore.models.contract import Fit, Model
from netstore.models.latent.blocks.chain import Prior
from netstore.models.latent.blocks.tally import Observed, Tally, cells
from netstore.numerics.intervals import proportion

MAX_BLOCKS = 200
#: The most blocks that are tried when their number is not given.
MAX_CHOSEN = 20
#: The most vertices times blocks in a search. Each takes about 40 bytes.
MAX_MEMBERSHIPS = 100_000_000
#: A fit names its blocks' members if there are no more vertices than this.
_NAMED = 60


@dataclass(frozen=True, kw_only=True)
class BlockFit(Fit):
    """A fitted blockmodel.

    `memberships` has each vertex's `block`. If the blocks were found, it also has the `probability` of that
    block, and of each block in turn. `selection` has the evidence for each number of blocks that was tried.
    """

    blocks: int
    memberships: pl.DataFrame = field(repr=False)
    selection: pl.DataFrame | None = field(default=None, repr=False)
    seed: int | None = None
    #: The estimates for each pair of blocks, as a square table in the order of `labels`.
    matrix: np.ndarray = field(repr=False, metadata=EVIDENCE)
    labels: tuple[Any, ...] = field(repr=False, metadata=EVIDENCE)

    def sentences(self) -> list[str]:
        members = dict(self.memberships.group_by("block").agg("vertex").iter_rows())
        if self.memberships.height <= _NAMED:
            lines = [f"Block {label}: {', '.join(members[label])}." for label in self.labels]
        else:
            sizes = ", ".join(f"{len(members[label]):,}" for label in self.labels)
            lines = [
                f"The blocks hold {sizes} vertices; --json (or `memberships`) gives each vertex's block."
            ]
        return [*super().sentences(), *lines]


@dataclass(frozen=True)
class Blocks:
    """Each vertex's block by number, and the tallies of any partitions drawn around it, then its own."""

    observed: Observed
    numbers: np.ndarray
    labels: Sequence[Any]
    tallies: list[Tally]
    chances: np.ndarray | None = None
    evidences: Sequence[float] | None = None
    seed: int | None = None

    @classmethod
    def of(
        cls,
        observed: Observed,
        blocks: int | str | None,
        seed: int | None,
        starts: int | None = None,
        sweeps: int | None = None,
        prior: Prior | None = None,
    ) -> Blocks:
        """Read a vertex attribute, find that number of blocks or, with neither, choose their number too."""
        if not observed.size:
            raise FitError("There are no vertices, so no blocks.")
        if isinstance(blocks, str):
            return cls._given(observed, observed.network.vertices.attribute(blocks))
        most = max(1, min(MAX_BLOCKS, observed.size, MAX_MEMBERSHIPS // observed.size))
        for name, value, limit in (
            ("blocks", blocks, most),
            ("starts", starts, 10**4),
            ("sweeps", sweeps, 10**6),
        ):
            if value is not None and not (isinstance(value, Integral) and 1 <= value <= limit):
                raise InputError(f"The number of {name} is {value!r}; it must be from 1 to {limit:,}.")
        from netstore.models.latent.blocks.search import Search

        seed = resolve_seed(seed)
        search, evidences = Search(observed, prior or Prior(), np.random.default_rng(seed)), None
        if blocks is None:
            found = search.scan(min(MAX_CHOSEN, most), starts)
            evidences = [candidate.evidence for candidate in found]
            count = int(np.argmax(evidences)) + 1
            best = found[count - 1]
        else:
            count, best = int(blocks), search.best(int(blocks), starts)
        chances, tallies = search.posterior(best.labels, count, 1 if count == 1 else sweeps)
        numbers = search.partition(chances, climb=prior is None)
        order = pl.Series(numbers).unique(maintain_order=True).to_numpy()
        renamed = np.argsort(order)
        # The reported partition counts as a draw too, so no fitted law rules out what it shows.
        tallies = [tally.regrouped(renamed) for tally in [*tallies, observed.tally(numbers, count)]]
        return cls(observed, renamed[numbers], range(count), tallies, chances[:, order], evidences, seed)

    @classmethod
    def _given(cls, observed: Observed, values: pl.Series) -> Blocks:
        values = values.fill_nan(None) if values.dtype.is_float() else values
        if values.has_nulls():
            vertex = observed.network.vertices.names.filter(values.is_null())[0]
            raise InputError(f"Vertex {vertex!r} has no {values.name!r}, so it has no block.")
        labels = values.unique().sort().to_list()
        if len(labels) > MAX_BLOCKS:
            raise InputError(f"{values.name!r} has {len(labels):,} values; there may be {MAX_BLOCKS} blocks.")
        numbers = values.rank("dense").to_numpy().astype(np.int64) - 1
        return cls(observed, numbers, labels, [observed.tally(numbers, len(labels))])

    @property
    def count(self) -> int:
        return len(self.labels)

    @property
    def tally(self) -> Tally:
        """The tally of the partition itself."""
        return self.tallies[-1]

    @property
    def method(self) -> str:
        """How the estimates come from the blocks."""
        return "maximum likelihood " + (
            "given the blocks" if self.chances is None else "over sampled partitions"
        )

    def law(self) -> dict[str, Any]:
        """The parameters that put a fitted law on these vertices and blocks."""
        network = self.observed.network
        return {
            "blocks": self.numbers.tolist(),
            "names": network.vertices.names.to_list(),
            "directed": network.directed,
        }

    def averaged(
        self, parts: Callable[[Tally], tuple[Any, Any]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Ratios over the drawn partitions: their means, their mean denominators and their variances."""
        above, below = np.stack([np.broadcast_arrays(*parts(tally)) for tally in self.tallies], axis=1)
        mean = above.sum(axis=0) / np.maximum(below.sum(axis=0), 1e-300)
        ratios = np.where(below > 0, above / np.maximum(below, 1e-300), mean)
        return mean, below.mean(axis=0), ratios.var(axis=0)

    def proportions(self, parts: Callable[[Tally], tuple[Any, Any]], level: float) -> list[Estimate]:
        """Wilson's intervals, with the trials cut to add the variance that doubt about the blocks brings."""
        mean, trials, between = self.averaged(parts)
        trials = trials / (1 + between * trials / np.maximum(mean * (1 - mean), 1e-300))
        return [proportion(p * n, n, level) for p, n in zip(mean, trials, strict=True)]

    def answer(
        self,
        model: Model,
        symbol: str,
        estimates: Iterable[Estimate],
        matrix: np.ndarray,
        *,
        level: float,
        method: str,
        log_likelihood: float | None,
        shares: Iterable[Estimate] | None = None,
        notes: Sequence[str] = (),
        **by_vertex: np.ndarray,
    ) -> BlockFit:
        """The fit, from an estimate for each of the `cells`."""
        network, labels = self.observed.network, self.labels
        pairs = zip(*cells(self.count, network.directed), estimates, strict=True)
        parameters = {f"{symbol}[{labels[r]},{labels[s]}]": estimate for r, s, estimate in pairs}
        shares = shares or self.proportions(lambda tally: (tally.sizes, self.observed.size), level)
        parameters |= {f"share[{label}]": share for label, share in zip(labels, shares, strict=True)}
        columns = {"vertex": network.vertices.names, "block": pl.Series(list(labels)).gather(self.numbers)}
        if self.chances is not None:
            by_vertex["probability"] = self.chances[np.arange(len(self.numbers)), self.numbers]
            by_vertex |= {f"probability_{label}": self.chances[:, label] for label in labels}
        tried = {"blocks": np.arange(len(self.evidences or ())) + 1, "evidence": self.evidences}
        return BlockFit(
            name=model.name,
            unit=model.unit,
            size=self.observed.size,
            method=method,
            parameters=parameters,
            log_likelihood=log_likelihood,
            level=level,
            notes=(*self._notes(), *notes),
            model=model,
            blocks=self.count,
            memberships=pl.DataFrame(columns | by_vertex),
            selection=None if self.evidences is None else pl.DataFrame(tried),
            seed=self.seed,
            matrix=matrix,
            labels=tuple(labels),
        )

    def _notes(self) -> Iterable[str]:
        if self.evidences is not None:
            limit = (
                ", the most that are tried: ask for more with --blocks" if self.count == MAX_CHOSEN else ""
            )
            yield f"The evidence is greatest for {counted(self.count, 'block')}{limit}."
        if self.chances is not None and self.count > 1:
            sure = self.chances[np.arange(len(self.numbers)), self.numbers].mean()
            yield f"By the model, {sure:.1%} of the vertices are in their right block (seed {self.seed})."
            if self.tally.evidence() < self.tally.pooled().evidence():
                yield "One block has more evidence than this partition, which may be no more than noise."
