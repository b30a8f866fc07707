"""Markovian graphons: the exchangeable rewiring chains (section 11.3.1)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from netstore.models.dynamic.engine import Moves, RewiringLaw, redrawn
from netstore.models.graphs.kernel import Kernel, KernelLike
from netstore.models.parameters import PROBABILITY, parameter
from netstore.networks import Graph, Vertices

if TYPE_CHECKING:
    from netstore.models.dynamic.live import LiveTies


@dataclass(frozen=True)
class MarkovGraphon(RewiringLaw):
    """At each step every vertex draws a new uniform position, and the positions set each pair's chances.

    An absent tie forms with chance `form_scale * form(u, v)`, and a present one ends with chance
    `dissolve_scale * dissolve(u, v)`. These are phi_0 and 1 - phi_1 of eq. 11.14. Each kernel is a number,
    a grid, a formula in u and v, or a function.

    A step costs the vertices plus the candidates. Under a grid those go with the changes. A formula or
    function is evaluated at its scale's share of the pairs or ties, so put any small factor in the scale.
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
            return redrawn(
                ties, rng, offered, lambda i, j: dissolve(u[i], u[j]) / top, top * self.dissolve_scale
            )

        return Moves.of_jump(jump, vertices)

    def _mean_chances(self) -> tuple[float, float]:
        form, dissolve = self._kernels
        return self.form_scale * form.mean(), self.dissolve_scale * dissolve.mean()

    def expected_changes(self, initial: Graph, until: float) -> float:
        from netstore.models.dynamic.rewiring import Rewiring

        form, dissolve = np.clip(self._mean_chances(), 0, 1)
        return Rewiring(form, dissolve, directed=self.directed).expected_changes(initial, until)

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        form, dissolve = self._mean_chances()
        return np.where(graph.has_ties(source, target), 1 - dissolve, form)
