"""Random-walk growth (section 4.3; Bloem-Reddy and Orbanz 2018)."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import FitError, InputError, choose
from netstore.core.options import whole_number
from netstore.core.results import Estimate
from netstore.models.adequacy import Diagnostic
from netstore.models.contract import Fit
from netstore.models.graphs.diagnostics import GraphFit
from netstore.models.graphs.steps import StepStream
from netstore.models.graphs.tables import check_direction
from netstore.models.growth.base import GrowthModel, TieOrder, grown, interval, tie_order
from netstore.models.growth.walk_likelihood import Steps, graph_probability, hops_needed
from netstore.models.parameters import PROBABILITY, Domain, parameter
from netstore.networks import Graph, History, TieChanges
from netstore.networks.pairs import check_ties
from netstore.numerics.intervals import profile_ends
from netstore.numerics.ragged import with_room
from netstore.numerics.univariate import find_maximum

STARTS = dict.fromkeys(("uniform", "degree"))
#: The greatest `length` that a fit considers. Longer walks have all but forgotten their origin.
LONGEST = 15.0
#: The most ties for which `log_prob` sums over orders.
MAX_SUMMED = 16
#: The most ties, given ones included, times the ties scored, that a fit walks over.
MAX_WORK = 1_000_000_000


@dataclass(frozen=True, kw_only=True)
class WalkFit(GraphFit):
    """A fit that leaves out `impossible_ties`: those between two newcomers or two components."""

    impossible_ties: int


@dataclass(frozen=True)
class RandomWalk(GrowthModel):
    """Each step adds one tie at an origin, which is uniform or, with `start="degree"`, drawn by degree.

    With probability `alpha` the tie leads to a new vertex. Otherwise a walk of 1 + Poisson(`length`) hops
    leaves the origin, and the tie leads to where it ends, or to a new vertex if that is the origin or its
    neighbour. Short walks close triangles, and long ones attach by degree. A draw of size n stops as the n-th
    vertex arrives, and gives each tie its `step`. In a session one tie forms at each whole time.

    Args:
        alpha: The probability that a tie leads straight to a newcomer.
        length: The mean number of hops after the first.
        start: "uniform" or "degree".

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> RandomWalk(alpha=1.0).simulate(50, seed=1).rows
        49
    """

    name: ClassVar[str] = "random-walk"

    alpha: float = parameter(PROBABILITY, 0.5)
    length: float = parameter(Domain(0, 500), 2.0)
    start: str = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        choose(STARTS, str(self.start), "start of a walk")

    @classmethod
    def example(cls) -> Self:
        return cls(alpha=0.2, length=1.5)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        """None: early vertices go on gaining ties among themselves, so selecting them shows too many."""
        return frozenset()

    def draw(self, size: int, rng: np.random.Generator, *, past: Graph | None = None) -> Graph:
        """A graph of `size` vertices, from nothing or grown from `past`."""
        first = self.seed_graph(past, size, False)
        check_ties(size)
        stream = self.evolve(first, rng)
        while stream.vertex_count < size:
            stream.grow(size, max(size, len(stream.ties)))
        known = tie_order(first, None) is not None
        steps = np.arange(1, len(stream.ties) + 1)
        attributes = pl.DataFrame({"step": steps} if known or not first.rows else None)
        return Graph(grown(first, size), *stream.ties.T, ordered=first.ordered, attributes=attributes)

    @classmethod
    def diagnose(cls, fit: Any, network: Any, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """One impossible tie refutes the model."""
        count = fit.impossible_ties
        impossible = Diagnostic("the number of ties that no walk could make", count, 0, float(not count))
        return [impossible, *super().diagnose(fit, network, rng)]

    def evolve(self, initial: Graph, rng: np.random.Generator) -> WalkStream:
        check_direction(False, initial, self.name)
        return WalkStream(self, initial, rng)

    def log_prob(self, network: Graph) -> float:
        """The vertices must be numbered in order of arrival. The order of the ties is summed out."""
        check_direction(False, network, self.name)
        if network.rows > MAX_SUMMED:
            raise InputError(
                f"The graph has {network.rows:,} ties; {self.name} can sum over the orders of {MAX_SUMMED}."
            )
        ties = frozenset(zip(network.source.tolist(), network.target.tolist(), strict=True))
        probability = graph_probability(ties, network.size, self.alpha, self.length, self.start)
        return math.log(probability) if probability else -math.inf

    @classmethod
    def estimate(
        cls, network: Graph | History, *, order: str | None = None, ties: int = 2000, level: float = 0.95
    ) -> Fit:
        """Maximum likelihood from the first `ties` to form, with profile intervals, and the likelier `start`.

        `order` names the tie attribute that gives the order. The cost grows with the square of `ties`.

        Args:
            network: The data.
            ties: How many of the first ties to use.
            order: The attribute that gives the order of arrival.
            level: The confidence level of the intervals.

        Returns:
            The estimates of `alpha` and `length`.

        Raises:
            InputError: If the order of the ties is unknown.
            FitError: If fewer than three ties grew from earlier ones.
        """
        arrivals = tie_order(network, order)
        if arrivals is None:
            raise InputError(
                f"Fitting {cls.name} needs the order in which the ties formed: a history, a tie attribute "
                "named step or time, or another named in `order`."
            )
        whole_number(ties, "ties", 1)
        used = min(len(arrivals.source), arrivals.given + ties)
        if used * (used - arrivals.given) > MAX_WORK:
            raise InputError(f"Walking over {used:,} ties for each would take too long. Lower `ties`.")
        first = TieOrder(arrivals.source[:used], arrivals.target[:used], arrivals.given)
        steps = Steps.of(first, hops_needed(LONGEST))
        if len(steps.brings) < 2:
            raise FitError("Fewer than three ties grew from earlier ones, which says nothing of the walks.")
        start = max(STARTS, key=lambda way: np.log(steps.origins[way]).sum())
        alpha, length = _maximise(steps, start, level)
        model = cls(alpha.estimate or 0.0, min(length.estimate or 0.0, LONGEST), start)
        skipped = used - max(1, arrivals.given) - len(steps.brings)
        origins, notes = "uniform" if start == "uniform" else "drawn by degree", []
        if used < len(arrivals.source):
            notes.append(f"It uses the first {used:,} of {len(arrivals.source):,} ties; see `ties`.")
        if network.directed:
            notes.append("Directions were ignored.")
        whole = not skipped and not arrivals.given and used == len(arrivals.source)
        likelihood = steps.log_likelihood(model.alpha, steps.reaching(model.length), start)
        return WalkFit.of(
            cls,
            network,
            method="maximum likelihood from the order of the ties",
            parameters={"alpha": alpha, "length": length},
            log_likelihood=likelihood if whole else None,
            level=level,
            implications=(f"Origins are likelier to be {origins}.",),
            notes=tuple(notes),
            impossible_ties=skipped,
            model=model,
        )


def _maximise(steps: Steps, start: str, level: float) -> tuple[Estimate, Estimate]:
    """Estimate `alpha` and `length` by nested searches, with profile likelihood intervals."""

    def best_alpha(length: float) -> tuple[float, float]:
        reaching = steps.reaching(length)
        return find_maximum(lambda alpha: steps.log_likelihood(alpha, reaching, start), 0, 1, 1e-5)

    def alpha_profile(alpha: float) -> float:
        return find_maximum(
            lambda length: steps.log_likelihood(alpha, steps.reaching(length), start), 0, LONGEST, 1e-3
        )[1]

    length, _ = find_maximum(lambda length: best_alpha(length)[1], 0, LONGEST, 1e-4)
    alpha, _ = best_alpha(length)
    low, high = profile_ends(alpha_profile, alpha, (0.0, 1 - 1e-9), level)
    alphas = interval(alpha, low or 0.0, high or 1.0, level)
    low, high = profile_ends(lambda length: best_alpha(length)[1], length, (1e-9, LONGEST), level)
    return alphas, interval(length, low or 0.0, high or math.inf, level)


class WalkStream(StepStream):
    """One tie a step. From no vertices, the first step brings two."""

    def __init__(self, model: RandomWalk, initial: Graph, rng: np.random.Generator) -> None:
        from netstore.models.growth.walk_kernels import link

        super().__init__(initial)
        self._model, self._rng, self._made = model, rng, initial.rows
        known = tie_order(initial, None) or initial
        self._ties = np.column_stack([known.source, known.target])
        self._lists = np.zeros((initial.size, 2), np.uint32)
        self._store = np.empty(8 * initial.rows, np.int32)
        self._used = link(self._lists, self._store, 0, self._ties, 0, initial.rows)

    @property
    def ties(self) -> np.ndarray:
        """Every tie so far, in order."""
        return self._ties[: self._made]

    def change(self, model: RandomWalk) -> None:
        self._model = model

    def grow(self, vertices: int, steps: int) -> None:
        """Take steps, unless the vertices come to this number first."""
        from netstore.models.growth.walk_kernels import grow

        check_ties(self._made)
        count, made, model = max(self.vertex_count, 1), self._made + steps, self._model
        self._ties = with_room(self._ties, made)
        self._lists = with_room(self._lists, min(vertices, count + steps))
        self._store = with_room(self._store, 8 * made)
        parameters = float(model.alpha), float(model.length), model.start == "degree"
        arrays, state = (self._lists, self._store, self._ties), (count, self._made, self._used)
        state = grow(*arrays, state, (vertices, made), parameters, self._rng)
        self.vertex_count, self._made, self._used = state

    def steps(self, most: int, limit: int) -> tuple[int, TieChanges]:
        taken = min(most, max(1, limit))
        self.grow(2**31, taken)
        source, target = self.ties[-taken:].T.copy()
        return taken, TieChanges(self.now + np.arange(1.0, taken + 1), source, target, np.ones(taken, bool))
