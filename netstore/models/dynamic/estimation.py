"""Probabilities and rates of independent pairs, from waves or from an unbroken record."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Estimate, counted, format_number
from netstore.models.adequacy import Diagnostic
from netstore.models.dynamic import snapshots
from netstore.models.dynamic.dependence import BLOCKS_OF_TIME, Clustered, Spells, design_effects, extremes
from netstore.models.graphs.breaks import Breaks, Length
from netstore.models.graphs.cells import Cells
from netstore.models.graphs.counts import Exposure, Flows, StepCounts, quotient
from netstore.models.graphs.waves import HistoryFit
from netstore.networks import History
from netstore.networks.columns import INSTANT
from netstore.numerics.intervals import log_odds, poisson_rate, proportion
from netstore.stats.transitions import Transitions, evenly_spaced


@dataclass(frozen=True, kw_only=True)
class DynamicFit(HistoryFit):
    """A fit to a history. One step, or one unit of the fitted model's time, lasts `time_unit` in the data."""

    #: The number of transitions between waves, or None for an unbroken record.
    transitions: int | None
    changes: int
    time_unit: float
    #: The sentences that a session quotes about the model that it runs, in place of a table of parameters.
    summary: str = field(default="", repr=False, metadata=NOT_IN_JSON)


#: From a cell and the design effects of forming and of dissolving, its estimates by name.
CellEstimator: TypeAlias = Callable[[int, float, float], dict[str, Estimate]]


class Observed:
    """A history, counted as even steps, uneven snapshots or an unbroken record, less any long `breaks`."""

    def __init__(
        self, history: History, blocks: Any, continuous: bool | None, breaks: Length | None, level: float
    ) -> None:
        if len(history.times) < 2 or history.size < 2:
            raise InputError(
                f"A fit needs two or more vertices and times of observation; this has {history.size:,} "
                f"and {len(history.times):,}."
            )
        if continuous not in (None, True, False):
            raise InputError(f"`continuous` is {continuous!r}; it must be true or false.")
        if history.continuous and continuous is False:
            raise InputError("An unbroken record has no steps. Fit it with `continuous=True`, the default.")
        self.history, self.blocks, self.level = history, blocks, level
        self.cells = Cells.of(history.vertices, blocks, history.directed)
        self.gaps = history.gaps
        uneven = history.continuous or not evenly_spaced(self.gaps)
        self.continuous = uneven if continuous is None else continuous
        self.flows = None if history.continuous else Flows(Transitions.of(history), self.cells)
        self.breaks = Breaks.chosen(history, breaks)
        #: The checks of independent pairs on the whole history, which `estimates` makes on its way.
        self.checks: tuple[Diagnostic, ...] = ()
        self.counts: Exposure | StepCounts
        if self.flows is None:
            whole, paused = Exposure.of(history, self.cells), self.cells.pairs * self.breaks.lengths.sum()
            self.counts = replace(whole, absent=np.maximum(whole.absent - paused, 0))
        else:
            #: The numbers of the steps that are counted.
            self.steps = self.breaks.counted_steps(self.flows.transitions)
            self.counts = self.flows.tally(self.continuous, self.steps)
        if not (self.counts.absent.any() or self.counts.present.any()):
            raise InputError("The history has no ties, so without its breaks there is nothing to fit.")

    @property
    def unit_name(self) -> str:
        """The name of the fitted model's unit of time."""
        if not self.continuous:
            return "steps"
        return "seconds" if self.history.times.dtype == INSTANT else "units of time"

    def estimates(self, fitted: CellEstimator, *, flips: bool = False) -> dict[int, dict[str, Estimate]]:
        """The estimates of each cell that has pairs, with intervals that allow for clustered changes.

        Counts are divided by their design effects, which leaves the estimates as they were. With `flips`,
        forming and dissolving are one kind of change.
        """
        cells = np.flatnonzero(self.cells.pairs).tolist()
        found, speeds = {}, np.zeros(len(self.cells.pairs))
        if len(self.counts.formed) > 1 and isinstance(self.counts, StepCounts):
            # Over uneven gaps a step's exposure depends on the rates, so those come first.
            found = {cell: fitted(cell, 1.0, 1.0) for cell in cells}
            speeds[cells] = [sum(each.estimate or 0 for each in found[cell].values()) for cell in cells]
        effects = self._design_effects(speeds.clip(1e-300, 1e200) * (1 + flips), flips)
        return {
            cell: found[cell]
            if found and (effects[:, cell] == 1).all()
            else fitted(cell, *effects[[0, -1], cell])
            for cell in cells
        }

    def _spells(self, exposures: np.ndarray | float) -> Spells:
        """The spells on a clock that stops in the breaks, and on which each counted step has an exposure."""
        history = self.history
        if self.flows is None:
            last = self.breaks.times[-1]
            start, end = (
                np.nan_to_num(history.elapsed(each), nan=np.inf) for each in (history.start, history.end)
            )
            edges = np.linspace(0, self.breaks.clock(last), BLOCKS_OF_TIME + 1)
            times = self.breaks.clock(start.clip(0, last)), self.breaks.clock(end.clip(0, last))
        else:
            last, clock = len(self.gaps), np.zeros(len(self.gaps) + 2)
            clock[self.steps + 1] = exposures
            clock = clock.cumsum()
            start, end = history.waves_before(history.start), history.waves_before(history.end)
            edges, times = (
                np.append(clock[self.steps[self._first_steps]], clock[-1]),
                (clock[start], clock[end]),
            )
        formed, dissolved = ((start < end) & (each > 0) & (each <= last) for each in (start, end))
        return Spells(history, self.cells, edges, times, (formed, dissolved))

    @property
    def _first_steps(self) -> np.ndarray:
        """Where each block of time begins among the counted steps."""
        return np.unique(np.arange(BLOCKS_OF_TIME) * len(self.steps) // BLOCKS_OF_TIME)

    def _design_effects(self, speeds: np.ndarray, flips: bool) -> np.ndarray:
        counts = self.counts
        totals = Clustered(
            np.array([counts.formed, counts.dissolved]), np.array([counts.absent, counts.present])
        )
        if isinstance(counts, StepCounts) and len(counts.gaps) > 1:
            forgetting = -np.expm1(-counts.gaps[:, None] * speeds)
            spells = self._spells(forgetting @ counts.present.sum(axis=0) / max(counts.present.sum(), 1))
            by_step = totals.changes, totals.exposure * forgetting
            in_time = Clustered(*(np.add.reduceat(each, self._first_steps, axis=1) for each in by_step))
        else:
            spells = self._spells(1.0)
            in_time = spells.in_time()
        at_vertices = spells.at_vertices()
        if flips:
            totals, in_time, *at_vertices = (each.pooled() for each in (totals, in_time, *at_vertices))
        self.checks = extremes(in_time, at_vertices, self.cells)
        variances = totals.changes
        if isinstance(counts, StepCounts):
            variances = (variances * (1 - variances / np.maximum(totals.exposure, 1))).sum(axis=1)
        return design_effects(self.cells, in_time, at_vertices, variances, self.level)

    def named(self, found: dict[int, dict[str, Estimate]]) -> dict[str, Estimate]:
        """Every cell's estimates in one table, parameter by parameter."""
        names = next(iter(found.values()))
        return {name + self.cells.suffix(cell): each[name] for name in names for cell, each in found.items()}

    def values(
        self, found: dict[int, dict[str, Estimate]], name: str, weights: np.ndarray
    ) -> np.ndarray | None:
        """One parameter in every cell. A cell that says nothing takes the others' mean under `weights`."""
        values = np.full(len(self.cells.pairs), np.nan)
        values[list(found)] = np.array([each[name].estimate for each in found.values()], float)
        known = ~np.isnan(values)
        if not known.any() or np.isinf(values).any():
            return None
        return np.where(
            known, values, np.average(values[known], weights=np.atleast_2d(weights).sum(0)[known])
        )

    def model_parameters(self) -> dict[str, Any]:
        """The parameters of a fitted model other than its probabilities or rates."""
        common: dict[str, Any] = {"directed": self.history.directed, "continuous": self.continuous}
        if len(self.cells.labels) > 1:
            shares = self.cells.sizes / self.history.size
            common |= {"blocks": self.blocks, "labels": list(self.cells.labels), "shares": shares}
        return common

    def fields(self) -> dict[str, Any]:
        """The fields that every fit to this history has."""
        return {
            "unit": "vertex",
            "size": self.history.size,
            "level": self.level,
            "robust": True,
            "checks": self.checks,
            "breaks": self.breaks.least,
            "method": self._method(),
            "transitions": None if self.flows is None else len(self.steps),
            "changes": int(self.counts.formed.sum() + self.counts.dissolved.sum()),
            "time_unit": 1.0 if self.continuous else float(self.gaps.mean()),
        }

    def _method(self) -> str:
        """How the estimates are found."""
        if self.flows is None:
            return "exact maximum likelihood on an unbroken record"
        exact = "" if self.continuous else "exact "
        return f"{exact}maximum likelihood over {counted(len(self.steps), 'transition')}"

    def notes(self, parameters: dict[str, Estimate]) -> Iterable[str]:
        """What was left out, what the units are, and which estimates are not finite."""
        yield from self.breaks.notes()
        if self.continuous:
            unit = "second" if self.history.times.dtype == INSTANT else "unit of time"
            yield f"Rates are for one pair, per {unit}."
        elif not evenly_spaced(self.gaps):
            yield "The waves are unevenly spaced, and each gap was taken as one step."
        infinite = [name for name, each in parameters.items() if each.estimate in (math.inf, -math.inf)]
        unknown = [name for name, each in parameters.items() if each.estimate is None]
        for word, names in (("infinite", infinite), ("not determined by these data", unknown)):
            if names:
                more = f" and {len(names) - 6} more" if len(names) > 6 else ""
                yield f"Estimates that are {word}: {', '.join(names[:6])}{more}."


def _rewiring_cell(data: Observed, cell: int, forming: float, dissolving: float) -> dict[str, Estimate]:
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


def _implications(data: Observed, form: np.ndarray, dissolve: np.ndarray) -> tuple[str, ...]:
    """How long ties last and the density that they tend to, within and between blocks if there are any."""
    speed, pairs = form + dissolve, data.cells.pairs
    ties = pairs * quotient(form, speed)
    within = np.eye(len(data.cells.labels), dtype=bool).ravel()
    parts = {"Within blocks a": within, "Between blocks a": ~within} if len(form) > 1 else {"A": within}
    sentences = []
    for opening, cells in parts.items():
        if (ending := ties[cells] @ dissolve[cells]) > 0:
            lasts = f"{format_number(ties[cells].sum() / ending)} {data.unit_name}"
            density = format_number(ties[cells].sum() / pairs[cells].sum())
            sentences.append(f"{opening} tie lasts {lasts} on average, and the density tends to {density}.")
    return tuple(sentences)


def fit_rewiring(family: Any, data: Observed) -> DynamicFit:
    """Estimate the probabilities or rates of forming and dissolving, for a model with those parameters."""
    found = data.estimates(partial(_rewiring_cell, data))
    scale = "rate" if data.continuous else "probability"
    form = data.values(found, f"form_{scale}", data.counts.absent)
    dissolve = data.values(found, f"dissolve_{scale}", data.counts.present)
    parameters = data.named(found)
    notes = [] if data.continuous else ["form and persist are the log-odds for one step."]
    if data.continuous and any(each.estimate == math.inf for each in parameters.values()):
        notes.append(snapshots.MEMORYLESS)
    fit = DynamicFit(
        name=family.name, parameters=parameters, notes=(*notes, *data.notes(parameters)), **data.fields()
    )
    if form is None or dissolve is None:
        return fit
    implied = _implications(data, form, dissolve)
    return replace(
        fit,
        model=family(data.cells.table(form), data.cells.table(dissolve), **data.model_parameters()),
        log_likelihood=data.counts.log_likelihood(form, dissolve, data.continuous),
        implications=implied,
        summary=" ".join([*implied, *data.breaks.notes()]),
    )
