"""Exchangeability relative to another network (section 8.3)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from netstore.core.errors import InputError
from netstore.core.results import Estimate, counted, format_number
from netstore.models.contract import Fit, build
from netstore.models.graphs.cells import MAX_BLOCKS, Cells, bernoulli_log_likelihood
from netstore.models.graphs.counts import MAX_COUNTS
from netstore.models.graphs.diagnostics import GraphFit
from netstore.models.graphs.kernel import Kernel, KernelLike, quadrature
from netstore.models.graphs.tables import block_list, matched, repeated, tie_list
from netstore.models.latent.base import VertexModel, summed_out
from netstore.models.latent.densities import clustered_share
from netstore.networks import Graph, columns, require
from netstore.networks.pairs import among, look_up
from netstore.numerics import ragged

#: What the reference holds for a pair from i to j: nothing, i to j only, j to i only, or both.
CLASSES = ("untied", "tied", "reversed", "mutual")


@dataclass(frozen=True)
class Relative(VertexModel):
    """A graphon for each state of a pair in a known `reference` network (eq. 8.10).

    `tied` and `untied` are for pairs with and without a tie there. In a directed graph, `reversed` is for a
    pair whose reference tie runs the other way and `mutual` for one that has both; they are `untied` and
    `tied` unless given. `reference` is a `Graph`, or a list of ties between vertex numbers.

    `blocks` lists each vertex's class, from 0, which makes the model relative to the network and the classes
    together (theorem 8.4). Class r of K then holds the positions from r / K to (r + 1) / K, so that a K by K
    grid gives a probability to each pair of classes, and a finer grid or a function gives each a graphon.

    Args:
        reference: The known network.
        tied: The graphon of the pairs that it ties.
        untied: That of the other pairs.
        reversed: That of a pair which it ties only the other way.
        mutual: That of a pair which it ties both ways.
        blocks: Each vertex's block, numbered from 0.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> Relative([[0, 1], [1, 2]], tied=1.0, untied=0.0).simulate(5).rows
        2
    """

    name: ClassVar[str] = "relative"

    reference: list | Graph = field(repr=False)
    tied: KernelLike
    untied: KernelLike
    reversed: KernelLike | None = None
    mutual: KernelLike | None = None
    blocks: ArrayLike | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(given := self.reference, Graph):
            ties = np.column_stack([given.source, given.target])
            ties = np.concatenate([ties, ties[:, ::-1]]) if self.directed and not given.directed else ties
            columns.set_fields(self, reference=ties.tolist(), names=given.vertices.names.to_list())
        if not self.directed and (self.reversed is not None or self.mutual is not None):
            raise InputError(f"The {self.name} parameters reversed and mutual need `directed=True`.")
        _ = self._kernels, self._listed, self._blocks

    @classmethod
    def example(cls) -> Self:
        return cls([[vertex, vertex + step] for vertex in range(28) for step in (1, 2)], 0.7, 0.03)

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """The command line gives the reference as the one entry of `covariates`."""
        values = dict(values)
        if "covariates" in values:
            values["reference"] = _only_covariate(values.pop("covariates"))
        return super().from_parameters(values)

    @classmethod
    def compared_by_default(cls, network: Graph) -> bool:
        """The fit needs a reference network."""
        return False

    @cached_property
    def _kernels(self) -> list[Kernel]:
        """The checked graphon for each of the `CLASSES`."""
        backward = self.untied if self.reversed is None else self.reversed
        values = [self.untied, self.tied, backward, self.tied if self.mutual is None else self.mutual]
        named = zip(CLASSES, values, strict=True)
        return [Kernel(value, f"The {self.name} parameter {name}", self.directed) for name, value in named]

    @cached_property
    def _listed(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the pairs that the reference touches, and their classes."""
        ties = tie_list(self.reference, f"The {self.name} parameter reference")
        source, target = ties[ties[:, 0] != ties[:, 1]].T
        forward = ragged.distinct(ragged.pair_keys(source, target, self.directed))
        backward = np.sort(ragged.pair_keys(target, source, True)) if self.directed else forward[:0]
        keys = ragged.distinct(np.append(forward, backward))
        return keys, among(forward, keys) + 2 * among(backward, keys)

    @cached_property
    def _blocks(self) -> np.ndarray:
        what = f"The {self.name} parameter blocks"
        return block_list([0] if self.blocks is None else self.blocks, what, MAX_BLOCKS)

    @property
    def _count(self) -> int:
        return int(self._blocks.max()) + 1

    def _tables(self, points: np.ndarray) -> np.ndarray:
        """The probabilities by state of the reference, two blocks, and these positions within each."""
        at = (np.arange(self._count)[:, None] + points) / self._count
        return np.array([kernel(at[:, None, :, None], at[:, None]) for kernel in self._kernels])

    def _within(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The part of `_listed` among the first `size` vertices."""
        keys, classes = self._listed
        kept = np.maximum(*ragged.key_pairs(keys)) < size
        return keys[kept], classes[kept]

    def _classes(self, wanted: np.ndarray) -> np.ndarray:
        return look_up(*self._listed, wanted)

    def _counts(self, graph: Graph, cells: Cells) -> np.ndarray:
        """The ties, then the pairs, by state of the reference, pair of blocks, and vertex at either end."""
        count, shape = len(cells.sizes), (4, len(cells.pairs), graph.size)

        def at_ends(keys: np.ndarray, states: np.ndarray) -> np.ndarray:
            ends = ragged.key_pairs(keys)
            row = (states.astype(np.int64) * shape[1] + cells.of_pairs(*ends)) * graph.size
            return np.bincount((row + ends).ravel(), minlength=math.prod(shape)).reshape(shape)

        if math.prod(shape) > MAX_COUNTS:
            raise InputError(f"{count} blocks are too many for {graph.size:,} vertices. Merge some.")
        pairs, numbers = at_ends(*self._within(graph.size)), np.arange(graph.size)
        pairs[0] = -pairs.sum(axis=0)
        for block, size in enumerate(cells.sizes):
            other = np.full(graph.size, np.argmax(cells.block == block))
            for ends in [(numbers, other), (other, numbers)][: (1 + graph.directed) * (size > 0)]:
                pairs[0, cells.of_pairs(*ends), numbers] += size - (cells.block == block)
        return np.array([at_ends(graph.keys, self._classes(graph.keys)), pairs])

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        blocks = repeated(self._blocks, np.arange(size))
        positions, (keys, classes) = (blocks + rng.random(size)) / self._count, self._within(size)
        background = self._kernels[0].pairs(positions, rng)
        u, v = (positions[end] for end in ragged.key_pairs(keys))
        probabilities = np.choose(classes, [kernel(u, v) for kernel in self._kernels])
        drawn = [background[self._classes(background) == 0], keys[rng.random(len(keys)) < probabilities]]
        given = {} if self.blocks is None else {"block": blocks}
        return self.graph(size, np.concatenate(drawn), position=positions, **given)

    def log_prob(self, network: Graph) -> float:
        """At any size if the graphons are numbers. Otherwise as for `Graphon`."""
        points, weights = quadrature(self._kernels)
        # Folding [0, 1] onto one block keeps the quadrature exact for grids.
        if self._count > 1 and all(kernel.grid is not None for kernel in self._kernels):
            edges = np.unique(np.append((weights.cumsum() * self._count).round(9) % 1, [0, 1]).round(9))
            points, weights = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        self.check_summable(network, len(points))
        tables, blocks = self._tables(points), repeated(self._blocks, np.arange(network.size))
        if len(points) == 1:
            cells = Cells(blocks, tuple(range(self._count)), self.directed)
            ties, pairs = self._counts(network, cells).sum(3) / 2
            return float(bernoulli_log_likelihood(ties, pairs, tables.reshape(4, -1)).sum())
        return summed_out(
            network,
            np.tile(weights, (network.size, 1)),
            lambda i, j: tables[self._classes(np.array([i << 32 | j]))[0], blocks[i], blocks[j]],
        )

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        means = self._tables((np.arange(120) + 0.5) / 120).mean(axis=(3, 4))
        states = self._classes(ragged.pair_keys(source, target, self.directed))
        return means[states, repeated(self._blocks, source), repeated(self._blocks, target)]

    @classmethod
    def estimate(
        cls,
        network: Graph,
        *,
        reference: Graph | None = None,
        covariates: Mapping[str, Graph] | None = None,
        blocks: str | None = None,
        level: float = 0.95,
    ) -> Fit:
        """Estimate the probability of a tie for each state of the reference, and the log odds ratio.

        With `blocks`, a vertex attribute, there is one of each for every pair of blocks. Intervals are
        clustered by vertex, so they hold under any graphons. The reference is matched by vertex name, and a
        draw from this model has its own in its provenance.

        Args:
            network: The data.
            reference: The known network.
            covariates: In its place, a table that holds it alone.
            blocks: The vertex attribute that holds the classes.
            level: The confidence level of the intervals.

        Returns:
            The probabilities and log odds ratios.

        Raises:
            InputError: If there is no reference, or it shares no vertex with the graph.
        """
        given = _only_covariate(covariates) if covariates else reference or _reference_in_provenance(network)
        require(given, (Graph,), f"The reference of {cls.name}")
        cells = Cells.of(network.vertices, blocks, network.directed)
        unfitted = cls(matched(given, network.vertices, "The reference"), 0.0, 0.0, directed=network.directed)
        counts = unfitted._counts(network, cells)
        if not (network.directed and given.directed):
            counts = np.stack([counts[:, 0], counts[:, 1:].sum(axis=1)], axis=1)
        found, tables = {}, np.full(counts.shape[1:3], network.rows / max(network.pairs, 1))
        for cell in np.flatnonzero(cells.pairs).tolist() or [0]:
            for state, name in enumerate(CLASSES[: len(tables)]):
                found[name + cells.suffix(cell)] = share = clustered_share(counts[:, state, cell], level)[0]
                tables[state, cell] = tables[state, cell] if share.estimate is None else share.estimate
            found["log_odds_ratio" + cells.suffix(cell)] = _log_odds_ratio(counts[:, :, cell], level)
        values = {
            name: np.array(cells.table(table)).tolist() for name, table in zip(CLASSES, tables, strict=False)
        }
        model, notes = unfitted.changed(**values, blocks=None if blocks is None else cells.block.tolist()), []
        if (ratio := found.get("log_odds_ratio", Estimate(None)).estimate) is not None:
            times = format_number(math.exp(ratio))
            notes.append(f"A pair that the reference ties has {times} times the odds of a tie.")
        if missing := int((~network.vertices.names.is_in(given.vertices.names.implode())).sum()):
            notes.append(f"The reference lacks {counted(missing, 'vertex')}, taken to have no ties there.")
        return GraphFit.of(
            cls,
            network,
            method="exact maximum likelihood",
            parameters=found,
            log_likelihood=model.log_prob(network),
            level=level,
            robust=True,
            notes=tuple(notes),
            model=model,
        )


def _only_covariate(covariates: Any) -> Graph:
    if not isinstance(covariates, Mapping) or len(covariates) != 1:
        raise InputError("relative takes one reference network, as `reference` or in `covariates`.")
    return next(iter(covariates.values()))


def _reference_in_provenance(network: Graph) -> Graph:
    """The reference under which a network was drawn."""
    for step in network.provenance.steps():
        if (step.origin, step.name) == ("model", Relative.name):
            model = build(step.details["parameters"])
            assert isinstance(model, Relative)
            size = step.details["size"]
            keys, classes = model._within(size)
            return Graph.from_keys(model.vertices(size), keys[classes % 2 == 1], directed=model.directed)
    raise InputError("Fitting relative needs the other network: give it in `covariates` or as `reference`.")


def _log_odds_ratio(counts: np.ndarray, level: float) -> Estimate:
    """Tied against untied pairs, with the larger of Woolf's variance and the clustered one."""
    groups = np.array([counts[:, 1::2].sum(axis=1), counts[:, ::2].sum(axis=1)])
    ties, pairs = groups.sum(axis=2).T / 2
    if not pairs.all():
        return Estimate(None)
    table = np.array([ties, pairs - ties])
    table += 0.5 * (not table.all())
    slopes = table.sum(axis=0) ** 2 / table.prod(axis=0) * [1, -1]
    influence = slopes @ [clustered_share(group, level)[1] for group in groups]
    woolf = (1 / table).sum()
    se = math.sqrt(max(woolf, influence @ influence - woolf))
    return Estimate.wald(float(np.log(table).ravel() @ [1, -1, -1, 1]), se, level)
