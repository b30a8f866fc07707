"""Rewiring with independent pairs or fixed blocks, and its continuous-time form (sections 11.3, 11.5.1)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.models.contract import Fit
from netstore.models.dynamic.engine import Jump, RewiringLaw, redrawn
from netstore.models.dynamic.estimation import Observed, fit_rewiring
from netstore.models.dynamic.pairwise import PairwiseModel
from netstore.models.graphs.breaks import Length
from netstore.models.parameters import PROBABILITY, parameter
from netstore.networks import History, Vertices
from netstore.networks.pairs import block_pairs

if TYPE_CHECKING:
    from netstore.models.dynamic.live import LiveTies


@dataclass(frozen=True)
class Rewiring(PairwiseModel):
    """At each step an absent tie forms, and a present one ends, with a fixed probability.

    If `continuous`, those are rates for each pair, and two more kinds of jump can be added. A vertex's jump
    forms each of its absent ties with probability `vertex_form` and ends each present one with probability
    `vertex_dissolve`. The whole graph's jump is one step of `graph_jump`, any chain in discrete time.

    The density tends to form / (form + dissolve). Time goes with the changes, and memory with the live ties.

    Args:
        form: The probability or rate of forming: a number, or a table by block.
        dissolve: The same for dissolving.
        vertex_form: The probability that a vertex's jump forms each of its absent ties.
        vertex_dissolve: The probability that it ends each present one.
        graph_jump: The chain whose step is a jump of the whole graph.
        continuous: Whether time is continuous.
        vertex_rate: How often each vertex jumps.
        graph_rate: How often the whole graph jumps.
        blocks: The vertex attribute that holds the blocks.
        labels: The value of it that each row of a table stands for.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> history = Rewiring(form=0.02, dissolve=0.3).simulate(50, until=20, seed=1)
        >>> Rewiring.fit(history).parameters["dissolve_probability"].covers(0.3)
        True
    """

    name: ClassVar[str] = "rewiring"

    form: float | np.ndarray = 0.01
    dissolve: float | np.ndarray = 0.1
    vertex_form: float = parameter(PROBABILITY, 0.0)
    vertex_dissolve: float = parameter(PROBABILITY, 0.0)
    graph_jump: RewiringLaw | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        chain = self.graph_jump
        if chain is None:
            if self.graph_rate:
                raise InputError('A graph_rate needs a graph_jump, as in {"model": "markov-graphon", ...}.')
        elif not isinstance(chain, RewiringLaw) or chain.parameters.get("continuous"):
            raise InputError("The graph_jump must be a rewiring chain or Levy process in discrete time.")
        elif not self.continuous or chain.directed != self.directed:
            raise InputError(
                "A graph_jump needs `continuous=True`, and the same value of directed as its process."
            )
        if self.vertex_rate and not any(self.vertex_probabilities()):
            raise InputError(
                "A vertex_rate needs a vertex_form or a vertex_dissolve, or its jumps do nothing."
            )

    @classmethod
    def example(cls) -> Self:
        return cls(form=0.03, dissolve=0.2)

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        form, dissolve = self._table(self.form, "form"), self._table(self.dissolve, "dissolve")
        if 1 < len(form) != len(dissolve) > 1:
            raise InputError(
                f"form has {len(form)} blocks and dissolve has {len(dissolve)}; they must agree."
            )
        return form + 0 * dissolve, dissolve + 0 * form

    def vertex_probabilities(self) -> tuple[float, float]:
        return self.vertex_form, self.vertex_dissolve

    @property
    def has_maps(self) -> bool:
        return self.graph_rate > 0

    def graph_map(self, vertices: Vertices) -> Jump:
        assert self.graph_jump is not None
        moves = self.graph_jump.moves(vertices)
        if moves.jump is not None:
            return moves.jump
        block, ceiling = moves.block, moves.dissolve.max()
        thinned = moves.dissolve / (ceiling or 1)

        def jump(ties: LiveTies, rng: np.random.Generator) -> np.ndarray:
            offered = block_pairs(block, moves.form, rng, self.directed)
            return redrawn(ties, rng, offered, lambda i, j: thinned[block[i], block[j]], ceiling)

        return jump

    @classmethod
    def estimate(
        cls,
        network: History,
        *,
        blocks: str | None = None,
        continuous: bool | None = None,
        breaks: Length | None = None,
        level: float = 0.95,
    ) -> Fit:
        """Maximum likelihood given the first wave, overall or for each pair of `blocks` (a vertex attribute).

        Evenly spaced waves give probabilities for one step: `form` and `persist` as log-odds, and the same as
        probabilities. Uneven waves and unbroken records give rates. `continuous` overrides that choice.
        Intervals allow for changes that cluster in time or at vertices. Long stretches with no tie at all,
        such as nights, are left out; `breaks` gives their least length, or is False to keep them.

        Args:
            network: The data.
            blocks: The vertex attribute that holds the blocks.
            continuous: Whether to estimate rates in continuous time, and not probabilities for one step.
            breaks: The least length of a stretch with no ties that is left out, or False to keep them all.
            level: The confidence level of the intervals.

        Returns:
            The probabilities or rates of forming and of dissolving.

        Raises:
            InputError: If there are fewer than two vertices or waves, or an option is not valid.
        """
        return fit_rewiring(cls, Observed(network, blocks, continuous, breaks, level))
