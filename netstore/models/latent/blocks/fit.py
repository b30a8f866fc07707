"""The blocks of a network, given or found, and the result of every blockmodel's fit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import FitError, InputError
from netstore.core.options import whole_number
from netstore.core.results import NOT_IN_JSON, Estimate, counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.contract import Model
from netstore.models.graphs.diagnostics import GraphFit
from netstore.models.latent.blocks.counts import BlockCounts, BlockData, Prior, cells
from netstore.models.latent.blocks.poisson import dispersions, match_counts
from netstore.networks import Graph
from netstore.networks.vertices import MODE
from netstore.numerics.intervals import proportion
from netstore.numerics.ragged import first_seen

MAX_BLOCKS = 200
#: The most blocks that are tried when their number is not given.
MAX_CHOSEN = 20
#: The most vertices times blocks in a search. Each takes about 40 bytes.
MAX_MEMBERSHIPS = 100_000_000
#: The ratio of variance to mean above which counts are not searched as Poisson counts.
_OVERDISPERSED = 1.25
#: A fit names its blocks' members if there are no more vertices than this.
_NAMED = 60


@dataclass(frozen=True, kw_only=True)
class BlockFit(GraphFit):
    """A fitted blockmodel.

    Attributes:
        blocks: The number of blocks.
        memberships: Each vertex's `block`. If the blocks were found, also the `probability` of that block,
            and of each block in turn.
        selection: The log integrated likelihood of each number of blocks that was tried.

    Examples:
        >>> from netstore.models import SBM
        >>> SBM.fit(SBM([[0.6, 0.05], [0.05, 0.6]]).simulate(60, seed=1), blocks="block").matrix.shape
        (2, 2)
    """

    blocks: int
    memberships: pl.DataFrame = field(repr=False)
    selection: pl.DataFrame | None = field(default=None, repr=False)
    seed: int | None = None
    #: The estimates for each pair of blocks, as a square table in the order of `labels`.
    matrix: np.ndarray = field(repr=False, metadata=NOT_IN_JSON)
    labels: tuple[Any, ...] = field(repr=False, metadata=NOT_IN_JSON)

    def sentences(self) -> list[str]:
        members = dict(self.memberships.group_by("block").agg("vertex").iter_rows())
        if self.memberships.height <= _NAMED:
            lines = [f"Block {label}: {', '.join(members[label])}." for label in self.labels]
        else:
            sizes = ", ".join(f"{len(members[label]):,}" for label in self.labels)
            where = "The JSON (`fit.memberships`) gives each vertex's block."
            lines = [f"The blocks hold {sizes} vertices. {where}"]
        return [*super().sentences(), *lines]


def _dispersion(observed: BlockData, labels: np.ndarray) -> float:
    """The overdispersion of the counts given these blocks: their variance over the Poisson variance."""
    if isinstance(observed.network, Graph):
        return 1.0
    blocks = labels.astype(np.int64)
    found, _ = dispersions(observed, match_counts(observed, blocks, observed.tally(blocks, blocks.max() + 1)))
    return found


@dataclass(frozen=True)
class Blocks:
    """A partition of the vertices, given or found.

    Attributes:
        numbers: Each vertex's block, as an index into `labels`.
        tallies: The sufficient statistics of any partitions drawn from the posterior, and last of this one.
        probabilities: Each vertex's posterior probability of each block. None if the blocks were given.
        scores: The log integrated likelihood of each number of blocks, if that number was chosen.
    """

    observed: BlockData
    numbers: np.ndarray
    labels: Sequence[Any]
    tallies: list[BlockCounts]
    seed: int
    probabilities: np.ndarray | None = None
    scores: Sequence[float] | None = None
    #: Whether the data favour this partition over one block for each mode.
    supported: bool = True

    @classmethod
    def of(
        cls,
        observed: BlockData,
        blocks: int | str | None,
        seed: Seed,
        starts: int | None = None,
        sweeps: int | None = None,
        prior: Prior | None = None,
    ) -> Blocks:
        """Read a vertex attribute, find that number of blocks or, with neither, choose their number too."""
        if not observed.size:
            raise FitError("There are no vertices, so no blocks.")
        seed = resolve_seed(seed)
        if isinstance(blocks, str):
            return cls._given(observed, observed.network.vertices.attribute(blocks), seed)
        fewest = observed.fewest_blocks
        most = max(fewest, min(MAX_BLOCKS, observed.size, MAX_MEMBERSHIPS // observed.size))
        whole_number(blocks, "blocks", fewest, most, optional=True)
        whole_number(starts, "starts", 1, 10**4, optional=True)
        whole_number(sweeps, "sweeps", 1, 10**6, optional=True)
        from netstore.models.latent.blocks.search import Candidate, Search

        rng = np.random.default_rng(seed)

        def run(searched: BlockData) -> tuple[Search, list[Candidate], Candidate]:
            search = Search(searched, prior or Prior(), rng)
            if blocks is None:
                return search, *search.scan(min(MAX_CHOSEN, most), starts)
            return search, [], search.best(int(blocks), starts)

        # Poisson's likelihood would take a few large counts for a block. So counts that may be overdispersed
        # are searched on the log scale, and again as they are only if the blocks found explain their spread.
        on_logs = _dispersion(observed, observed.modes) > _OVERDISPERSED
        search, found, best = run(observed.logged() if on_logs else observed)
        if on_logs and _dispersion(observed, best.labels) <= _OVERDISPERSED:
            search, found, best = run(observed)
        elif on_logs and (dispersion := _dispersion(search.observed, best.labels)) > 1:
            search, found, best = run(observed.logged(dispersion))
        count, scores = len(best.tally.sizes), [each.log_icl for each in found] or None
        probabilities, tallies = search.posterior(best, 1 if count == fewest else sweeps, observed)
        numbers = search.partition(probabilities, climb=prior is None)
        order = first_seen(numbers)
        renamed = np.argsort(order)
        # The reported partition counts as a draw too, so no fitted model rules out what it shows.
        tallies = [tally.regrouped(renamed) for tally in [*tallies, observed.tally(numbers, count)]]
        numbers, probabilities = renamed[numbers], probabilities[:, order]
        return cls(observed, numbers, range(count), tallies, seed, probabilities, scores, best.supported)

    @classmethod
    def _given(cls, observed: BlockData, values: pl.Series, seed: int) -> Blocks:
        """The partition by the values of a vertex attribute."""
        values = values.fill_nan(None) if values.dtype.is_float() else values
        if observed.two_mode:
            # Each mode has its own blocks. One that lacks the attribute altogether is a single block.
            frame = pl.DataFrame({"mode": observed.network.vertices.attribute(MODE), "value": values})
            mode, value = pl.col("mode"), pl.col("value")
            whole = value.is_null().all().over(mode) | (values.name == MODE)
            label = pl.when(whole).then(mode).otherwise(mode + " " + value.cast(pl.String))
            values = frame.select(label.alias(values.name)).to_series()
        if values.has_nulls():
            vertex = observed.network.vertices.names.filter(values.is_null())[0]
            raise InputError(f"Vertex {vertex!r} has no {values.name!r}, so it has no block.")
        labels = values.unique().sort().to_list()
        if len(labels) > MAX_BLOCKS:
            raise InputError(f"{values.name!r} has {len(labels):,} values; there may be {MAX_BLOCKS} blocks.")
        numbers = values.rank("dense").to_numpy().astype(np.int64) - 1
        return cls(observed, numbers, labels, [observed.tally(numbers, len(labels))], seed)

    @property
    def count(self) -> int:
        return len(self.labels)

    @property
    def divided(self) -> bool:
        """Whether there are more blocks than modes."""
        return self.count > self.observed.fewest_blocks

    @property
    def tally(self) -> BlockCounts:
        """The tally of the partition itself."""
        return self.tallies[-1]

    def model_fields(self) -> dict[str, Any]:
        """The parameters that put a fitted model on these vertices and blocks."""
        network = self.observed.network
        names = network.vertices.names.to_list()
        fields = {"blocks": self.numbers.tolist(), "names": names, "directed": network.directed}
        if self.observed.two_mode:
            first_members = np.unique(self.numbers, return_index=True)[1]
            fields["modes"] = network.vertices.attribute(MODE).gather(first_members).to_list()
        return fields

    def averaged(
        self, parts: Callable[[BlockCounts], tuple[Any, Any]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Ratios over the drawn partitions: their means, their mean denominators and their variances."""
        above, below = np.stack([np.broadcast_arrays(*parts(tally)) for tally in self.tallies], axis=1)
        mean = above.sum(axis=0) / np.maximum(below.sum(axis=0), 1e-300)
        ratios = np.where(below > 0, above / np.maximum(below, 1e-300), mean)
        return mean, below.mean(axis=0), ratios.var(axis=0)

    @property
    def design_effects(self) -> np.ndarray:
        """For each of a graph's `cells`, how many times the binomial variance its density has."""
        return self.observed.design_effects(self.numbers, self.tally)

    def densities(self, level: float) -> list[Estimate]:
        """The density of each of a graph's `cells`, with an interval that is clustered by vertex."""
        return self.proportions(lambda tally: (tally.counts, tally.pairs), level, self.design_effects)

    def proportions(
        self, parts: Callable[[BlockCounts], tuple[Any, Any]], level: float, effects: Any = 1
    ) -> list[Estimate]:
        """Wilson's intervals, widened by design effects and by the variance between partitions."""
        mean, trials, between = self.averaged(parts)
        trials = trials / (effects + between * trials / np.maximum(mean * (1 - mean), 1e-300))
        return [proportion(p * n, n, level) for p, n in zip(mean, trials, strict=True)]

    def result(
        self,
        model: Model,
        symbol: str,
        estimates: Iterable[Estimate],
        matrix: np.ndarray,
        level: float,
        *,
        shares: Iterable[Estimate] | None = None,
        by_vertex: Mapping[str, np.ndarray] | None = None,
        notes: Sequence[str] = (),
        **fields: Any,
    ) -> BlockFit:
        """Build the fit from an estimate for each of the `cells`, which is named like `symbol[0,1]`.

        `by_vertex` has further columns of the memberships, and `fields` further fields of the fit.
        """
        network, labels = self.observed.network, self.labels
        pairs = zip(*cells(self.count, network.directed), self._widened(estimates), strict=True)
        possible = np.broadcast_to(self.tally.possible, (self.count, self.count))
        parameters = {f"{symbol}[{labels[r]},{labels[s]}]": each for r, s, each in pairs if possible[r, s]}
        shares = shares or self.proportions(lambda tally: (tally.sizes, self.observed.size), level)
        parameters |= {f"share[{label}]": share for label, share in zip(labels, shares, strict=True)}
        blocks = pl.Series(list(labels)).gather(self.numbers)
        columns = {"vertex": network.vertices.names, "block": blocks, **(by_vertex or {})}
        usual = {"method": "maximum likelihood given the blocks", "robust": True}
        if self.probabilities is not None:
            columns["probability"] = self.probabilities[np.arange(len(self.numbers)), self.numbers]
            columns |= {f"probability_{label}": self.probabilities[:, label] for label in labels}
            usual |= {"method": "maximum likelihood over sampled partitions", "seed": self.seed}
        if self.scores is not None:
            tried = np.arange(len(self.scores)) + self.observed.fewest_blocks
            usual["selection"] = pl.DataFrame({"blocks": tried, "evidence": self.scores})
        return BlockFit.of(
            model,
            network,
            size=self.observed.size,
            parameters=parameters,
            level=level,
            implications=tuple(self._implications()),
            notes=(*self._notes(), *notes),
            model=model,
            blocks=self.count,
            memberships=pl.DataFrame(columns),
            matrix=matrix,
            labels=tuple(labels),
            **usual | fields,
        )

    def _widened(self, estimates: Iterable[Estimate]) -> Iterable[Estimate]:
        """Where memberships are mostly unknown, widen intervals to cover every undetectable structure.

        Those are taken to lie within twice the Kesten-Stigum limit (Decelle and others 2011). A sampler
        cannot be trusted to explore them, since it lingers at whichever the noise suggests.
        """
        if self.probabilities is None or self.supported or not self.divided:
            return estimates
        shares, modes = self.probabilities.mean(axis=0), self.tally.modes
        largest = sum(shares[modes == mode].max(initial=0) for mode in (0, 1))
        if self.probabilities.max(axis=1).mean() - largest > 0.6 * (1 - largest):
            return estimates
        mean = self.tally.counts.sum() / self.tally.pairs.sum()
        within = np.equal(*cells(self.count, self.tally.directed)) | modes.any()
        margins = np.where(within, self.count - 1, 1) * np.sqrt(2 * mean / self.observed.size)
        lows, highs = (mean - margins).tolist(), (mean + margins).tolist()
        top = np.inf if self.observed.corrected else 1.0
        return [
            replace(each, low=max(0.0, min(each.low or 0, low)), high=min(top, max(each.high or 0, high)))
            for each, low, high in zip(estimates, lows, highs, strict=True)
        ]

    def _implications(self) -> Iterable[str]:
        if self.probabilities is not None and self.divided and self.supported:
            sure = self.probabilities[np.arange(len(self.numbers)), self.numbers].mean()
            yield f"By the model, {sure:.1%} of the vertices are in their right block (seed {self.seed})."

    def _notes(self) -> Iterable[str]:
        if self.scores is not None:
            limit = ", the most that are tried: ask for more with `blocks`" * (self.count == MAX_CHOSEN)
            yield f"The integrated likelihood chose {counted(self.count, 'block')}{limit}."
        if self.divided and not self.supported:
            yield "The data favour one block over this partition, which may be no more than noise."
