"""Rewiring with independent pairs or fixed blocks, and its continuous-time form (sections 11.3, 11.5.1)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import Estimate, format_number
from netstore.models.dynamic import snapshots
from netstore.models.dynamic.engine import Jump, RewiringLaw, redrawn
from netstore.models.dynamic.estimation import DynamicFit, HistoryData
from netstore.models.dynamic.pairwise import PairwiseModel
from netstore.models.graphs.breaks import Length
from netstore.models.graphs.counts import StepCounts, quotient
from netstore.models.parameters import PROBABILITY, parameter
from netstore.networks import History, Vertices
from netstore.networks.columns import INSTANT
from netstore.networks.pairs import block_pairs
from netstore.numerics.intervals import log_odds, poisson_rate, proportion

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
    ) -> DynamicFit:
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
        data = HistoryData(network, blocks, continuous, breaks, level)
        found = data.estimates(partial(_estimate_cell, data))
        scale = "rate" if data.continuous else "probability"
        form = data.values(found, f"form_{scale}", data.counts.absent)
        dissolve = data.values(found, f"dissolve_{scale}", data.counts.present)
        notes = [] if data.continuous else ["form and persist are the log-odds for one step."]
        if data.continuous and any(each.estimate == math.inf for c in found.values() for each in c.values()):
            notes.append(snapshots.MEMORYLESS)
        fit = data.fit(DynamicFit, cls, found, [form, dissolve], notes)
        if form is None or dissolve is None:
            return fit
        implied = _implications(data, form, dissolve)
        return replace(fit, implications=implied, summary=" ".join([*implied, *data.breaks.notes()]))


def _estimate_cell(data: HistoryData, cell: int, forming: float, dissolving: float) -> dict[str, Estimate]:
    """One cell's estimates, given the design effects of forming and of dissolving."""
    counts, level = data.counts, data.level
    if isinstance(counts, StepCounts) and data.continuous:
        rates = snapshots.rewiring_rates(counts.cell(cell, max(forming, dissolving)), level)
        return dict(zip(("form_rate", "dissolve_rate"), rates, strict=True))
    formed, absent = (each[..., cell].sum() / forming for each in (counts.formed, counts.absent))
    dissolved, present = (each[..., cell].sum() / dissolving for each in (counts.dissolved, counts.present))
    if data.continuous:
        return {
            "form_rate": poisson_rate(formed, absent, level),
            "dissolve_rate": poisson_rate(dissolved, present, level),
        }
    return {
        "form": log_odds(formed, absent, level),
        "persist": log_odds(present - dissolved, present, level),
        "form_probability": proportion(formed, absent, level),
        "persist_probability": proportion(present - dissolved, present, level),
        "dissolve_probability": proportion(dissolved, present, level),
    }


def _implications(data: HistoryData, form: np.ndarray, dissolve: np.ndarray) -> tuple[str, ...]:
    """How long ties last and the density that they tend to, within and between blocks if there are any."""
    speed, pairs = form + dissolve, data.cells.pairs
    ties = pairs * quotient(form, speed)
    within = np.eye(len(data.cells.labels), dtype=bool).ravel()
    parts = {"Within blocks a": within, "Between blocks a": ~within} if len(form) > 1 else {"A": within}
    sentences, unit = [], "seconds" if data.history.times.dtype == INSTANT else "units of time"
    for opening, cells in parts.items():
        if (ending := ties[cells] @ dissolve[cells]) > 0:
            lasts = f"{format_number(ties[cells].sum() / ending)} {unit if data.continuous else 'steps'}"
            density = format_number(ties[cells].sum() / pairs[cells].sum())
            sentences.append(f"{opening} tie lasts {lasts} on average, and the density tends to {density}.")
    return tuple(sentences)
