"""One engine for every rewiring chain and Levy process (eq. 11.11, 11.18 and section 11.5.1)."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from netstore.core.errors import InputError
from netstore.models.contract import Model
from netstore.models.graphs.process import DynamicModel
from netstore.models.graphs.steps import NO_CHANGES
from netstore.models.streams import TieStream
from netstore.networks import Graph, TieChanges, Vertices
from netstore.networks.pairs import check_ties, grouped
from netstore.numerics.ragged import key_pairs

if TYPE_CHECKING:
    from netstore.models.dynamic.kernels import Rates
    from netstore.models.dynamic.live import LiveTies

#: The compiled loop hands over its changes about this many at a time, while they are still in the cache.
_BATCH = 1 << 16

#: Draws a rewiring map, and returns the distinct pairs that it changes among these live ties.
Jump: TypeAlias = Callable[["LiveTies", np.random.Generator], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Moves:
    """The moves of a model on one vertex table, in the form that the engine runs.

    `form` and `dissolve` have a row and a column for each block. In continuous time they are rates, and all
    three kinds of move run together. In discrete time they are probabilities, and a `jump` takes their place.
    """

    block: np.ndarray
    continuous: bool = False
    form: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    dissolve: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    vertex_rate: float = 0.0
    vertex_form: float = 0.0
    vertex_dissolve: float = 0.0
    jump_rate: float = 0.0
    jump: Jump | None = None

    @classmethod
    def of_jump(cls, jump: Jump, vertices: Vertices) -> Moves:
        """A chain that applies one map at every step."""
        return cls(block=np.zeros(len(vertices), np.int32), jump=jump)

    @cached_property
    def most_formed(self) -> float:
        """The mean number of ties that the largest pair or vertex move would form in an empty graph."""
        if self.continuous:
            return 2 * len(self.block) * self.vertex_form * bool(self.vertex_rate)
        sizes = np.bincount(self.block, minlength=len(self.form)).astype(float)
        return float(sizes @ self.form @ sizes)

    def rates(self, directed: bool) -> Rates:
        """The pair and vertex moves as the compiled loop takes them."""
        from netstore.models.dynamic.kernels import Rates

        check_ties(self.most_formed / (1 if directed else 2))
        members, offsets = grouped(self.block, len(self.form))
        row, column = np.divmod(np.arange(self.form.size), len(self.form))
        sizes = np.diff(offsets)
        shapes = offsets[row], offsets[column], sizes[column], sizes[row] * sizes[column]
        form, dissolve = (t if self.continuous else _hazard(t) for t in (self.form, self.dissolve))
        return Rates(
            form=np.array(form, float).ravel(),
            dissolve=np.array(dissolve, float).ravel(),
            vertex_rate=float(self.vertex_rate),
            vertex_form=float(_hazard(self.vertex_form)),
            vertex_dissolve=float(_hazard(self.vertex_dissolve)),
            members=members,
            shapes=np.column_stack(shapes),
            tree=np.zeros(2 << (2 * self.form.size).bit_length()),
            directed=bool(directed),
        )


class RewiringLaw(DynamicModel):
    """A model that applies independent, identically distributed rewiring maps.

    The maps do not depend on the graph, so the process on some of the vertices is again such a model
    (theorem 11.1). A subclass is a frozen dataclass with the parameter `directed`, and provides `example`
    and `moves`.

    Examples:
        >>> from netstore.models import Rewiring
        >>> Rewiring(form=0.1, dissolve=0.3).moves(Vertices.numbered(5)).dissolve.tolist()
        [[0.3]]
    """

    @abstractmethod
    def moves(self, vertices: Vertices) -> Moves:
        """Describe this model's moves on a graph with these vertices."""

    def evolve(self, initial: Graph, rng: np.random.Generator) -> Engine:
        return Engine(self, self.accepted(initial), rng)


def redrawn(
    ties: LiveTies,
    rng: np.random.Generator,
    offered: np.ndarray,
    dissolve: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ceiling: float,
) -> np.ndarray:
    """The changes when the absent pairs among those `offered` form, and ties dissolve independently.

    A tie is a candidate with probability `ceiling`, and a candidate dissolves with the probability that
    `dissolve` gives to its two ends.
    """
    candidates = ties.sample(ceiling, rng)
    ending = candidates[rng.random(len(candidates)) < dissolve(*key_pairs(candidates))]
    return np.concatenate([offered[~ties.has(offered)], ending])


def _hazard(probability: np.ndarray | float) -> np.ndarray:
    """The rate at which a Poisson process has an event in unit time with this probability."""
    with np.errstate(divide="ignore"):
        return -np.log1p(-np.asarray(probability, float))


class Engine(TieStream):
    """A running model. Pair and vertex moves are compiled, and maps of the whole graph come from the model.

    The time of the next move is kept between calls, so that the stream does not depend on how it is cut.
    It is drawn afresh after a map or a change of parameters, which exponential waits allow.
    """

    def __init__(self, model: RewiringLaw, initial: Graph, rng: np.random.Generator) -> None:
        self.now, self.directed = 0.0, initial.directed
        self.vertices, self.vertex_count = initial.vertices, initial.size
        self._rng, self._out = rng, (np.empty(0), np.empty(0, np.int64))
        moves = model.moves(self.vertices)
        self.continuous = moves.continuous
        self._adopt(moves, initial.keys)

    def _adopt(self, moves: Moves, keys: np.ndarray) -> None:
        """Go on from these ties with these moves."""
        from netstore.models.dynamic.live import LiveTies

        self._rates = moves.rates(self.directed)
        self._ties = LiveTies(keys, moves.block, len(moves.form), listed=moves.vertex_rate > 0)
        self._moves = moves
        self._compiled = bool(moves.form.any() or moves.dissolve.any() or moves.vertex_rate)
        self._restart()

    def _restart(self) -> None:
        """Forget the time of the next move, and draw that of the next map."""
        self._clock = np.array([self.now, -1.0])
        if self._moves.jump is None:
            self._next_jump = math.inf
        elif self.continuous:
            wait = self._rng.exponential(1 / self._moves.jump_rate)
            self._next_jump = max(self.now + wait, math.nextafter(self.now, math.inf))
        else:
            self._next_jump = math.floor(self.now) + 1.0

    def change(self, model: Model) -> None:
        """Go on under another rewiring or Levy model, from `now`."""
        self._adopt(self.moves_under(model), self._ties.keys())

    def moves_under(self, model: Model) -> Moves:
        """The moves of a model under which this process can go on. Any other is refused."""
        if not isinstance(model, RewiringLaw):
            raise InputError(f"A rewiring or Levy process cannot go on as {model.name}.")
        moves = model.moves(self.vertices)
        if (model.directed, moves.continuous) != (self.directed, self.continuous):
            raise InputError(f"The parameters directed and continuous cannot change while {model.name} runs.")
        return moves

    def advance(self, until: float, limit: int) -> TieChanges:
        blocks = [NO_CHANGES]
        while self.now < until and (limit > 0 or len(blocks) == 1):
            before_jump = min(until, math.nextafter(self._next_jump, 0))
            if self._compiled and self.now < before_jump:
                blocks.append(self._run(before_jump, max(limit, 1)))
            elif self._next_jump <= until:
                blocks.append(self._jump())
            else:
                self.now = float(until)
                break
            limit -= len(blocks[-1].time)
        return blocks[1] if len(blocks) == 2 else TieChanges.joined(blocks)

    def _run(self, until: float, limit: int) -> TieChanges:
        """Make pair and vertex moves in the compiled loop, up to a time or a number of changes."""
        from netstore.models.dynamic.kernels import run_events, run_steps

        run = run_events if self.continuous else run_steps
        limit, table, mean = int(min(limit, _BATCH)), self._ties.table, self._moves.most_formed
        # One move forms more than this with a probability below 1e-30. Memory that is not written costs
        # nothing.
        room = limit + len(table.ties) + int(mean + 12 * math.sqrt(mean)) + 100
        if len(self._out[0]) < room:
            self._out = np.empty(room), np.empty(room, np.int64)
        made, taken = run(table, self._rates, self._rng, self._clock, float(until), limit, *self._out)
        times, moves = self._out[0][:made].copy(), self._out[1][:made]
        keys = np.maximum(moves, ~moves)
        if taken < len(keys):
            self._ties.flip(keys[taken:])
        last, due = self._clock.tolist()
        self.now = float(until) if due > until else max(self.now, last)
        return TieChanges(times, *key_pairs(keys), moves >= 0)

    def _jump(self) -> TieChanges:
        """Apply the next map of the whole graph."""
        assert self._moves.jump is not None
        keys = self._moves.jump(self._ties, self._rng)
        formed = ~self._ties.has(keys)
        self._ties.flip(keys)
        self.now = self._next_jump
        self._restart()
        return TieChanges(np.full(len(keys), self.now), *key_pairs(keys), formed)

    def graph(self) -> Graph:
        return Graph.from_keys(self.vertices, self._ties.keys(), directed=self.directed)
