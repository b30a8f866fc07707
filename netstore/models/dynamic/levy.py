"""Graph-valued Levy processes (section 11.4)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.models.contract import Fit, Model
from netstore.models.dynamic.engine import Jump
from netstore.models.dynamic.pairwise import PairwiseLaw
from netstore.models.graphs.breaks import Length
from netstore.models.graphs.process import graph_keys, graph_law
from netstore.models.parameters import POSITIVE, PROBABILITY, parameter
from netstore.networks import History, Vertices
from netstore.networks.columns import settle

#: The chance or rate of a flip when nothing else is given to move the graph.
DEFAULT_FLIP = 0.01


@dataclass(frozen=True)
class Levy(PairwiseLaw):
    """Independent increments flip the pairs that they hold, whatever those pairs' states (eq. 11.18).

    An increment holds each pair with chance `flip`, or is drawn from `increment`: any model for simple
    graphs, or a list of them from which each step picks one. It is the rewiring chain with W = (Z, 1 - Z).
    With `increment_size` it is drawn at that size and placed on uniformly chosen vertices. So is a graphex,
    whose size is a time, at size 1 unless given.

    If `continuous`, each pair flips at the rate `flip`, each vertex flips a share `vertex_flip` of its pairs
    at `vertex_rate`, and increments arrive at `graph_rate`. With pair flips alone, the density from an
    empty graph is (1 - exp(-2 flip t)) / 2.

    >>> history = Levy(increment=ErdosRenyi(p=0.05)).simulate(50, until=10, seed=1)
    """

    name: ClassVar[str] = "levy"

    flip: float | np.ndarray | None = None
    increment: Model | list | tuple | None = None
    increment_size: float | None = parameter(POSITIVE, None)
    vertex_flip: float = parameter(PROBABILITY, 0.0)

    def __post_init__(self) -> None:
        if isinstance(self.increment, list | tuple) and self.increment:
            settle(self, increment=tuple(graph_law(law, "An increment") for law in self.increment))
        elif self.increment is not None:
            settle(self, increment=graph_law(self.increment, "The increment"))
        super().__post_init__()
        if self.increment is None:
            if self.graph_rate:
                raise InputError('A graph_rate needs an increment, as in {"model": "erdos-renyi", "p": 0.1}.')
        elif not self.continuous and self.flip is not None:
            raise InputError("In discrete time a Levy process takes a flip or an increment, not both.")
        elif self.continuous and not self.graph_rate:
            raise InputError("In continuous time an increment needs a graph_rate, at which it arrives.")
        if self.vertex_rate and not self.vertex_flip:
            raise InputError("A vertex_rate needs a vertex_flip, or its jumps do nothing.")
        if any(getattr(law, "directed", False) for law in self._increment_laws):
            settle(self, directed=True)

    @classmethod
    def example(cls) -> Self:
        return cls(flip=0.02)

    @property
    def _increment_laws(self) -> tuple[Model, ...]:
        return (self.increment,) if isinstance(self.increment, Model) else tuple(self.increment or ())

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        unset = 0.0 if self.has_maps or self.vertex_rate else DEFAULT_FLIP
        flip = self._table(unset if self.flip is None else self.flip, "flip")
        return flip, flip

    def vertex_chances(self) -> tuple[float, float]:
        return self.vertex_flip, self.vertex_flip

    @property
    def has_maps(self) -> bool:
        return self.increment is not None

    def graph_map(self, vertices: Vertices) -> Jump:
        laws = self._increment_laws

        def jump(_: object, rng: np.random.Generator) -> np.ndarray:
            return graph_keys(
                laws[rng.integers(len(laws))], vertices, self.directed, rng, self.increment_size
            )

        return jump

    @classmethod
    def estimate(
        cls,
        network: History,
        *,
        increment: str | None = None,
        blocks: str | int | None = None,
        continuous: bool | None = None,
        breaks: Length | None = None,
        level: float = 0.95,
        seed: int | None = None,
        **options: Any,
    ) -> Fit:
        """The chance or rate of a flip, overall or by `blocks`, and the increments' own law.

        `increment` chooses the fitted law's increments: "empirical" (eq. 11.19), "exchangeable" (eq. 11.20),
        or the name of a graph model, which is fitted to each increment with the remaining options.
        `continuous` and `breaks` are as for `Rewiring`.
        """
        from netstore.models.dynamic.levy_fit import fit_levy

        return fit_levy(cls, network, increment, blocks, continuous, breaks, level, seed, options)
