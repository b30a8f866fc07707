"""The base of rewiring and Levy models: pairs that change independently, at rates set by blocks."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.dynamic.engine import Jump, Moves, RewiringLaw
from netstore.models.graphs.cells import Cells
from netstore.models.graphs.counts import Exposure, Flows, change_probabilities, quotient
from netstore.models.graphs.tables import square
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY, parameter
from netstore.networks import Graph, History, Vertices
from netstore.networks.pairs import among, block_pairs
from netstore.stats.transitions import Transitions, evenly_spaced

#: The most formations that one recorded run may try. In a nearly complete graph few of them change anything.
MAX_OFFERS = 2_000_000_000


@dataclass(frozen=True, kw_only=True)
class PairwiseModel(RewiringLaw):
    """Pairs that follow two-state chains, in steps or, if `continuous`, at any time.

    A parameter of the pairs may be a table with a row and a column for each block. Blocks are the values
    of the vertex attribute `blocks`, in the order of `labels` or else sorted. Vertices that the model makes
    itself draw their blocks from `shares`, which are equal unless given.

    In continuous time each vertex also jumps at `vertex_rate`, and the whole graph at `graph_rate`.
    """

    #: The parameters that may be tables.
    by_block: ClassVar[tuple[str, ...]] = ("form", "dissolve", "flip")

    directed: bool = False
    continuous: bool = False
    blocks: str = "block"
    labels: list | tuple | None = None
    shares: np.ndarray | None = parameter(NON_NEGATIVE, None)
    vertex_rate: float = parameter(NON_NEGATIVE, 0.0)
    graph_rate: float = parameter(NON_NEGATIVE, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self.tables()[0])
        if not self.continuous and (self.vertex_rate or self.graph_rate):
            raise InputError(f"The {self.name} jumps at vertex_rate and graph_rate need `continuous=True`.")
        labels = self.labels
        distinct = isinstance(labels, list | tuple) and len(set(map(str, labels))) == len(labels) == count
        if labels is not None and not distinct:
            raise InputError(
                f"The labels are {labels!r}; give a list with a different one for each of {count} blocks."
            )
        if self.shares is not None and (np.shape(self.shares) != (count,) or not np.sum(self.shares) > 0):
            raise InputError(f"The shares are {self.shares}; give one for each of {count} blocks, not all 0.")

    @abstractmethod
    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities or rates of forming and of dissolving, by block."""

    @abstractmethod
    def vertex_probabilities(self) -> tuple[float, float]:
        """The probabilities that a vertex's jump forms each absent tie, and ends each present one."""

    @abstractmethod
    def graph_map(self, vertices: Vertices) -> Jump:
        """The maps of the whole graph, for a model that has them."""

    @property
    @abstractmethod
    def has_maps(self) -> bool:
        """Whether the model applies maps of the whole graph."""

    def _table(self, value: Any, name: str) -> np.ndarray:
        domain = NON_NEGATIVE if self.continuous else PROBABILITY
        return square(value, f"The {self.name} parameter {name}", self.directed, domain)

    def vertex_table(self, size: int, rng: np.random.Generator) -> Vertices:
        count = len(self.tables()[0])
        if count == 1:
            return Vertices.numbered(size)
        shares = np.ones(count) if self.shares is None else np.asarray(self.shares, float)
        labels = pl.Series(self.blocks, self.labels or range(count), strict=False)
        blocks = rng.choice(count, size, p=shares / shares.sum())
        return Vertices.numbered(size, labels.gather(blocks).to_frame())

    def cells(self, vertices: Vertices) -> Cells:
        """The blocks of these vertices."""
        count = len(self.tables()[0])
        if count == 1:
            return Cells.of(vertices, None, self.directed)
        labels = self.labels
        if labels is None:
            column = vertices.attribute(self.blocks)
            numbered = column.dtype.is_integer() and column.is_between(0, count - 1).all()
            labels = list(range(count)) if numbered else None
        cells = Cells.of(vertices, self.blocks, self.directed, labels)
        if len(cells.labels) != count:
            raise InputError(
                f"The attribute {self.blocks!r} has {len(cells.labels)} values, and the {self.name} model "
                f"has {count} blocks. Say which value each row stands for with the parameter labels."
            )
        return cells

    def moves(self, vertices: Vertices) -> Moves:
        form, dissolve = self.tables()
        vertex_form, vertex_dissolve = self.vertex_probabilities()
        return Moves(
            block=self.cells(vertices).block,
            continuous=self.continuous,
            form=form,
            dissolve=dissolve,
            vertex_rate=self.vertex_rate,
            vertex_form=vertex_form,
            vertex_dissolve=vertex_dissolve,
            jump_rate=self.graph_rate,
            jump=self.graph_map(vertices) if self.has_maps else None,
        )

    def _marginal_tables(self) -> tuple[np.ndarray, np.ndarray]:
        """One pair's rates, with the jumps of its two vertices and without those of the whole graph."""
        (form, dissolve), (vertex_form, vertex_dissolve) = self.tables(), self.vertex_probabilities()
        return form + 2 * self.vertex_rate * vertex_form, dissolve + 2 * self.vertex_rate * vertex_dissolve

    def stationary(self, vertices: Vertices, rng: np.random.Generator) -> np.ndarray:
        """Independent ties, each with probability form / (form + dissolve)."""
        if self.has_maps or self.vertex_rate:
            return super().stationary(vertices, rng)
        form, dissolve = self.tables()
        if not (form + dissolve).all():
            raise InputError(
                f"Some pairs never change under this {self.name} model, so every graph is stationary."
            )
        return block_pairs(self.cells(vertices).block, form / (form + dissolve), rng, self.directed)

    def expected_changes(self, initial: Graph, until: float) -> float:
        form, dissolve = (table.ravel() for table in self._marginal_tables())
        cells, speed = self.cells(initial.vertices), form + dissolve
        if (offers := form @ cells.pairs * until) > MAX_OFFERS:
            raise InputError(
                f"This run tries to form {offers:.2g} ties, past the limit of {MAX_OFFERS:,}. Shorten it, "
                "or scale the probability of forming like 1/vertices."
            )
        live = np.bincount(cells.of_pairs(initial.source, initial.target), minlength=len(form))
        stationary = cells.pairs * quotient(form, speed)
        left = np.exp(-speed * until) if self.continuous else (1 - speed) ** int(until)
        memory = quotient(1 - left, speed)
        tie_time = stationary * until + (live - stationary) * memory
        return float(form @ (cells.pairs * until - tie_time) + dissolve @ tie_time)

    def next_graphs(
        self, before: Graph, gap: float, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Independent pairs are drawn from their transition probabilities, with no compiled engine."""
        if self.has_maps or self.vertex_rate:
            return super().next_graphs(before, gap, count, rng)
        form, dissolve = change_probabilities(*self.tables(), gap) if self.continuous else self.tables()
        block = self.cells(before.vertices).block
        ending = dissolve[block[before.source], block[before.target]]
        offers = (block_pairs(block, form, rng, self.directed) for _ in range(count))
        return [
            np.append(before.keys[rng.random(before.rows) >= ending], keys[~among(before.keys, keys)])
            for keys in offers
        ]

    @classmethod
    def prediction_options(cls, network: History) -> dict[str, Any]:
        """The waves that are left for the fit may be evenly spaced although the held-out gap differs."""
        return {"continuous": network.continuous or not evenly_spaced(network.gaps)}

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The probability of each tie one step, or one unit of time, after this graph."""
        if self.has_maps:
            raise self._unable("predict ties when it has maps of the whole graph")
        form, dissolve = (table.ravel() for table in self._marginal_tables())
        if self.continuous:
            form, dissolve = change_probabilities(form, dissolve, 1.0)
        cell = self.cells(self.accepted(graph).vertices).of_pairs(source, target)
        return np.where(graph.has_ties(source, target), 1 - dissolve[cell], form[cell])

    def log_prob(self, network: History) -> float:
        """The log-probability of the later waves given the first, each one step after the one before.

        In continuous time the gaps between waves count, and an unbroken record has a log-density.
        """
        if self.has_maps or self.vertex_rate:
            raise self._unable("give an exact probability when it has vertex or whole-graph jumps")
        cells = self.cells(self.accepted(network.snapshot(network.times[0])).vertices)
        form, dissolve = (table.ravel() for table in self.tables())
        if network.continuous:
            return Exposure.of(network.merged, cells).log_likelihood(form, dissolve, self.continuous)
        tally = Flows(Transitions.of(network), cells).tally(self.continuous)
        return tally.log_likelihood(form, dissolve, self.continuous)
