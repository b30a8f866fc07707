"""The base of models for a graph over time: the first graph, and a run recorded as a history."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from netstore.core.errors import InputError
from netstore.models.adequacy import Diagnostic
from netstore.models.contract import Model, build
from netstore.models.graphs.diagnostics import MAX_DRAWS, WORK, compare_counts
from netstore.models.graphs.waves import sampled_steps, step_counts
from netstore.models.streams import TieStream
from netstore.networks import Graph, History, TieChanges, Vertices, require
from netstore.networks.times import MAX_PERIODS
from netstore.numerics.ragged import pair_keys

#: The most changes that are held in memory as one history. A session has no such limit.
MAX_CHANGES = 50_000_000
#: Changes are asked for in blocks of about this many, which bounds the wait for Ctrl-C.
BLOCK = 1_000_000

Initial: TypeAlias = str | Graph | History | Model | Mapping[str, Any] | None


class DynamicModel(Model):
    """A model for a graph over time, which is drawn by running the stream that `evolve` gives.

    A subclass is a frozen dataclass with the parameter `directed`, and provides `example` and `evolve`.

    Examples:
        >>> from netstore.models import Rewiring
        >>> model = Rewiring(form=1.0, dissolve=0.0)
        >>> isinstance(model, DynamicModel), model.simulate(4, until=1).snapshot(1).rows
        (True, 6)
    """

    unit: ClassVar[str] = "vertex"
    value: ClassVar[type] = History
    directed: bool

    def draw(
        self,
        size: int,
        rng: np.random.Generator,
        *,
        until: float | None = None,
        initial: Initial = None,
        times: Sequence[float] | None = None,
    ) -> History:
        """The graph from time 0 to `until` (10 unless given). See `start` for `initial`.

        With `times`, the graph is observed at those times only.
        """
        observed = None if times is None else _observation_times(times, until)
        end = observed[-1].item() if observed is not None else 10 if until is None else until
        if not isinstance(end, int | float | np.number) or not 0 <= end < math.inf:
            raise InputError(f"The run lasts until {end!r}; give a finite time that is not negative.")
        first, end = self.start(size, rng, initial), float(end)
        if observed is None:
            check_changes(first.rows + self.expected_changes(first, end))
        return record(self.evolve(first, rng), end, observed)

    def start(self, size: int | None, rng: np.random.Generator, initial: Initial = None) -> Graph:
        """The graph at time 0: "empty" (the default), "stationary", a draw from a graph model, a given
        graph, or the last wave of a given history. A given network needs no `size`."""
        given = initial.snapshot(initial.times[-1]) if isinstance(initial, History) else initial
        if isinstance(given, Graph):
            if size is not None and size != given.size:
                raise InputError(f"The size is {size:,}, and the initial graph has {given.size:,} vertices.")
            return self.accepted(given)
        if not isinstance(given, Model | Mapping) and given not in (None, "empty", "stationary"):
            raise InputError(
                f"The initial graph is {given!r}; give 'empty', 'stationary', a graph or a graph model."
            )
        if size is None:
            raise InputError(f"{self.name} needs a number of vertices, or an initial graph.")
        vertices = self.vertex_table(size, rng)
        if isinstance(given, Model | Mapping):
            keys = graph_keys(graph_model(given, "The initial graph"), vertices, self.directed, rng)
        else:
            keys = self.stationary(vertices, rng) if given == "stationary" else np.empty(0, np.int64)
        return Graph.from_keys(vertices, keys, directed=self.directed)

    def accepted(self, initial: Graph) -> Graph:
        """Check that an initial graph is directed if and only if this model is, and return it."""
        require(initial, (Graph,), f"Running {self.name}")
        if initial.directed != self.directed:
            raise InputError(
                f"The initial graph is {_direction(initial.directed)} and this {self.name} model is not. "
                f"Set its parameter directed to {str(initial.directed).lower()}."
            )
        return initial

    def vertex_table(self, size: int, rng: np.random.Generator) -> Vertices:
        """New vertices, with whatever attributes the model needs them to have."""
        return Vertices.numbered(size)

    def stationary(self, vertices: Vertices, rng: np.random.Generator) -> np.ndarray:
        """The pair keys of a draw from the stationary distribution."""
        raise InputError(
            f"No stationary graph is known for this {self.name} model. Start from another and let it run."
        )

    def next_graphs(
        self, before: Graph, gap: float, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """The pair keys of `count` independent outcomes of one step or, in continuous time, of a `gap`."""
        streams = (self.evolve(before, rng) for _ in range(count))
        return [graph_at(stream, gap if stream.continuous else 1.0).keys for stream in streams]

    @classmethod
    def diagnostic_steps(cls, model: Any) -> int:
        """The number of transitions on which a fitted model is checked, if many ties form in each."""
        return 16

    @classmethod
    def diagnose(cls, fit: Any, network: History, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Simulate one step from each of some observed waves, and compare what changes with what did.

        Any `checks` that the estimator made on its way are kept.
        """
        if fit.model is None:
            return ()
        # Where few ties form in a step, more steps are needed to see a misfit.
        wanted = cls.diagnostic_steps(fit.model) * np.clip(25 * len(network.gaps) / (network.rows + 1), 1, 8)
        most = int(np.clip(20 * WORK // (network.size + network.rows), 2, wanted))
        steps = sampled_steps(network, most, fit.breaks)
        if not steps:
            return ()
        work = sum(network.size + len(step.after) for step in steps)
        count = int(np.clip(WORK // work, 1, MAX_DRAWS if len(steps) <= 8 else 11))
        try:
            outcomes = [fit.model.next_graphs(before, gap, count, rng) for before, _, gap, _ in steps]
        except InputError:  # The fitted model is past a limit on simulation.
            return ()
        simulated = [step_counts(steps, each, rng) for each in zip(*outcomes, strict=True)]
        observed = step_counts(steps, [step.after for step in steps], rng)
        return [*compare_counts(observed, simulated), *fit.checks]

    def expected_changes(self, initial: Graph, until: float) -> float:
        """About how many changes a run makes, or a lower bound, so that a huge one is refused at once."""
        return 0.0


def _direction(directed: bool) -> str:
    return "directed" if directed else "undirected"


def _observation_times(times: Sequence[float], until: float | None) -> np.ndarray:
    """Check the option `times`."""
    observed = np.asarray(times)
    if until is not None:
        raise InputError("Give the times of observation or `until`, not both.")
    numeric = observed.ndim == 1 and len(observed) and observed.dtype.kind in "iuf"
    if not numeric or not observed[0] >= 0 or not (np.diff(observed) > 0).all():
        raise InputError(f"The times of observation are {times!r}; give increasing numbers, from 0 or later.")
    return observed


def check_changes(changes: float) -> None:
    """Refuse more changes than one history can hold."""
    if changes > MAX_CHANGES:
        raise InputError(
            f"This run makes about {changes:.2g} changes, past the limit of {MAX_CHANGES:,} in memory. "
            "Shorten it, scale the probability of forming like 1/vertices, or stream it in a session."
        )


def graph_model(model: Any, what: str) -> Model:
    """A model for simple graphs, given as itself or as a table."""
    model = build(model) if isinstance(model, Mapping) and "model" in model else model
    if not isinstance(model, Model) or model.value is not Graph:
        found = model.name if isinstance(model, Model) else repr(model)
        raise InputError(
            f'{what} is {found}; it must be a model for simple graphs, as in {{"model": "erdos-renyi", ...}}.'
        )
    return model


def graph_keys(
    model: Model, vertices: Vertices, directed: bool, rng: np.random.Generator, size: float | None = None
) -> np.ndarray:
    """The pair keys of a draw from a graph model on these vertices.

    A draw of another `size`, or from a model whose size is a time, is placed on uniformly chosen vertices,
    and loses any that there is no room for.
    """
    placed = size is not None or model.unit != Graph.unit
    size = (size or 1.0) if placed else len(vertices)
    graph = model.draw(math.ceil(size) if model.unit == Graph.unit else size, rng)
    assert isinstance(graph, Graph)
    if graph.directed != directed:
        raise InputError(
            f"The {model.name} model draws {_direction(graph.directed)} graphs and the process is "
            f"{_direction(directed)}. Give both the same value of directed."
        )
    if not placed:
        return graph.keys
    places = rng.choice(max(len(vertices), graph.size), graph.size, replace=False)
    source, target = places[graph.source], places[graph.target]
    return pair_keys(source, target, directed)[np.maximum(source, target) < len(vertices)]


def graph_at(stream: TieStream, time: float) -> Graph:
    """Run a stream to a time, and keep only the graph that it reaches."""
    while stream.now < time:
        stream.advance(time, BLOCK)
    return stream.graph()


def record(stream: TieStream, until: float, times: np.ndarray | None = None) -> History:
    """Run a new stream, and keep every change up to `until` or only the graphs at `times`."""
    if times is not None:
        waves = [graph_at(stream, time) for time in times.tolist()]
        return History.from_graphs([replace(wave, vertices=waves[-1].vertices) for wave in waves], times)
    if not stream.continuous and until >= MAX_PERIODS:
        raise InputError(
            f"A history holds at most {MAX_PERIODS:,} waves, and this run has {until:,.0f} steps."
        )
    first = stream.graph()
    blocks = [TieChanges(np.zeros(first.rows), first.source, first.target, np.ones(first.rows, bool))]
    total = first.rows
    while stream.now < until:
        blocks.append(stream.advance(until, BLOCK))
        total += len(blocks[-1].time)
        check_changes(total)
    vertices = stream.graph().vertices if stream.vertex_count > first.size else first.vertices
    changes, continuous, directed = TieChanges.joined(blocks), stream.continuous, stream.directed
    del stream, blocks, first  # Building the history is the peak of memory.
    if not continuous:
        changes = changes._replace(time=changes.time.astype(np.int64))
    times = np.array([0.0, until]) if continuous else np.arange(int(until) + 1)
    return History.from_changes(vertices, changes, times=times, continuous=continuous, directed=directed)
