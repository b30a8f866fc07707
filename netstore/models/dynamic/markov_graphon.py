"""Markovian graphons: the exchangeable rewiring chains (section 11.3.1)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import Estimate, counted
from netstore.models.contract import Fit
from netstore.models.dynamic.engine import Moves, RewiringLaw, redrawn
from netstore.models.dynamic.rewiring import Rewiring
from netstore.models.graphs.breaks import Length
from netstore.models.graphs.kernel import Kernel, KernelLike
from netstore.models.graphs.waves import Step, sampled_steps
from netstore.models.parameters import PROBABILITY, parameter
from netstore.networks import Graph, History, Vertices
from netstore.numerics.ragged import key_pairs

if TYPE_CHECKING:
    from netstore.models.dynamic.live import LiveTies


@dataclass(frozen=True)
class MarkovGraphon(RewiringLaw):
    """At each step every vertex draws a new uniform position, which sets its pairs' probabilities.

    An absent tie forms with probability `form_scale * form(u, v)`, and a present one ends with probability
    `dissolve_scale * dissolve(u, v)`. These are phi_0 and 1 - phi_1 of eq. 11.14. Each kernel is a number,
    a grid, a formula in u and v, or a function.

    A step costs the vertices plus the candidates. Under a grid those go with the changes. A formula or
    function is evaluated at its scale's share of the pairs or ties, so put any small factor in the scale.

    Args:
        form: The kernel of forming.
        dissolve: The kernel of dissolving.
        form_scale: A factor on the first.
        dissolve_scale: A factor on the second.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> history = MarkovGraphon("u * v", 0.3, form_scale=0.1).simulate(100, until=20, seed=1)
        >>> round(MarkovGraphon.fit(history).parameters["form_exponent"].estimate)
        1
    """

    name: ClassVar[str] = "markov-graphon"

    form: KernelLike
    dissolve: KernelLike
    form_scale: float = parameter(PROBABILITY, 1.0)
    dissolve_scale: float = parameter(PROBABILITY, 1.0)
    directed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self._kernels

    @cached_property
    def _kernels(self) -> tuple[Kernel, Kernel]:
        what = f"The {self.name} parameter"
        form = Kernel(self.form, f"{what} form", self.directed)
        return form, Kernel(self.dissolve, f"{what} dissolve", self.directed)

    @classmethod
    def example(cls) -> Self:
        return cls(form=np.array([[0.1, 0.01], [0.01, 0.01]]), dissolve=np.array([[0.05, 0.2], [0.2, 0.4]]))

    def moves(self, vertices: Vertices) -> Moves:
        form, dissolve = self._kernels
        top = 1.0 if dissolve.grid is None else float(dissolve.grid.max())

        def jump(ties: LiveTies, rng: np.random.Generator) -> np.ndarray:
            u = rng.random(len(vertices))
            offered = form.pairs(u, rng, self.form_scale)
            ceiling = top * self.dissolve_scale
            return redrawn(ties, rng, offered, lambda i, j: dissolve(u[i], u[j]) / top, ceiling)

        return Moves.of_jump(jump, vertices)

    def _mean_probabilities(self) -> tuple[float, float]:
        form, dissolve = self._kernels
        return self.form_scale * form.mean(), self.dissolve_scale * dissolve.mean()

    def expected_changes(self, initial: Graph, until: float) -> float:
        form, dissolve = np.clip(self._mean_probabilities(), 0, 1)
        return Rewiring(form, dissolve, directed=self.directed).expected_changes(initial, until)

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        form, dissolve = self._mean_probabilities()
        return np.where(graph.has_ties(source, target), 1 - dissolve, form)

    @classmethod
    def compared_by_default(cls, network: History) -> bool:
        """Its prediction of a single tie is that of rewiring."""
        return False

    @classmethod
    def estimate(cls, network: History, *, breaks: Length | None = None, level: float = 0.95) -> Fit:
        """Fit kernels proportional to (u v) ** exponent by the method of moments. Each gap is one step.

        Positions are drawn afresh at every step, so a history shows only the kernels' moments. Their means
        are the probabilities of `Rewiring.estimate`. Each exponent matches how often two changes of one step
        share a vertex, in up to 200 steps. It is 0 where pairs change independently.

        Args:
            network: The data.
            breaks: The least length of a stretch with no ties that is left out, or False to keep them all.
            level: The confidence level of the intervals.

        Returns:
            The mean probabilities with their intervals, and the two exponents without.

        Raises:
            InputError: If the history is unbroken, or has one wave.
        """
        if network.continuous:
            raise InputError(f"{cls.name} moves in steps, and an unbroken record has none. Fit rewiring.")
        fit = Rewiring.estimate(network, continuous=False, breaks=breaks, level=level)
        parameters, values = dict(fit.parameters), dict[str, Any]()
        steps = sampled_steps(network, int(np.clip(2e7 // (network.size + network.rows), 2, 200)), fit.breaks)
        changes, exposed = np.sum([_two_stars(step) for step in steps], axis=0)
        for kind, seen, possible in zip(("form", "dissolve"), changes, exposed, strict=True):
            mean = parameters[f"{kind}_probability"].estimate or 0.0
            # The kernel's second moment over its squared mean is (1 + a)^2 / (1 + 2 a) for the exponent a.
            excess = max(seen / (possible * mean**2) - 1, 0.0) if possible * mean else 0.0
            exponent = min(excess + math.sqrt(excess**2 + excess), mean**-0.5 - 1) if excess else 0.0
            parameters[f"{kind}_exponent"] = Estimate(exponent)
            values |= {kind: f"(u * v)^{exponent:.6f}", f"{kind}_scale": min(1.0, mean * (1 + exponent) ** 2)}
        model = cls.from_parameters({**values, "directed": network.directed})
        method = f"the method of moments over {counted(fit.transitions or 0, 'transition')}"
        fit = replace(fit, log_likelihood=None, checks=())  # Those are of independent pairs.
        return replace(fit, name=cls.name, method=method, parameters=parameters, model=model)

    @classmethod
    def diagnostic_steps(cls, model: Any) -> int:
        return 8


def _two_stars(step: Step) -> np.ndarray:
    """Ordered pairs of pairs that share a vertex: those that both change, then those that could, by kind."""
    before = step.before
    changed = np.setdiff1d(step.after, before.keys), np.setdiff1d(before.keys, step.after)
    changes = [np.bincount(np.concatenate(key_pairs(keys)), minlength=before.size) for keys in changed]
    absent = (before.size - 1) * (1 + before.directed) - before.degrees
    degrees = np.array([changes, [absent, before.degrees]], float)
    return (degrees * (degrees - 1)).sum(axis=2)
