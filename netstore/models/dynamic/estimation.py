"""Chances and rates of independent pairs, from waves or from an unbroken record."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import EVIDENCE, Estimate, counted, format_number
from netstore.models.contract import Fit
from netstore.models.dynamic import snapshots
from netstore.models.graphs.breaks import Breaks, Length
from netstore.models.graphs.cells import Cells
from netstore.models.graphs.counts import Exposure, Flows, Tally
from netstore.networks import History
from netstore.networks.columns import INSTANT
from netstore.networks.times import span_in
from netstore.numerics.intervals import log_odds, poisson_rate, proportion
from netstore.stats.transitions import Transitions, evenly_spaced


@dataclass(frozen=True, kw_only=True)
class DynamicFit(Fit):
    """A fit to a history. One step, or one unit of the fitted law's time, lasts `time_unit` in the data."""

    #: The number of transitions between waves, or None for an unbroken record.
    transitions: int | None
    changes: int
    time_unit: float
    #: The notes that a session quotes, in place of a long table of parameters.
    gist: str = field(default="", repr=False, metadata=EVIDENCE)


class Observed:
    """A history, counted as even steps, uneven snapshots or an unbroken record, less any long `breaks`."""

    def __init__(self, history: History, blocks: Any, continuous: bool | None, breaks: Length | None) -> None:
        if len(history.times) < 2 or history.size < 2:
            raise InputError(
                f"A fit needs two or more vertices and times of observation; this has {history.size:,} "
                f"and {len(history.times):,}."
            )
        if continuous not in (None, True, False):
            raise InputError(f"The option continuous is {continuous!r}; it must be true or false.")
        if history.continuous and continuous is False:
            raise InputError("An unbroken record has no steps. Fit it with continuous=true, the default.")
        self.history, self.blocks = history, blocks
        self.cells = Cells.of(history.vertices, blocks, history.directed)
        self.gaps = history.gaps
        uneven = history.continuous or not evenly_spaced(self.gaps)
        self.continuous = uneven if continuous is None else continuous
        self.flows = None if history.continuous else Flows(Transitions.of(history), self.cells)
        self._breaks = (
            None if breaks is None else Breaks.of(history).lasting(span_in(breaks, *history.time_range))
        )
        #: The numbers of the steps that are counted.
        self.steps = np.arange(len(self.gaps))
        self.counts: Exposure | Tally
        if self.flows is None:
            self.counts = Exposure.of(history, self.cells)
            if self._breaks:
                self.counts = self._breaks.taken_from(self.counts, self.cells.pairs)
        else:
            if self._breaks:
                self.steps = np.flatnonzero(~self._breaks.steps(self.flows.transitions))
            self.counts = self.flows.tally(self.continuous, self.steps)
        if not (self.counts.absent.any() or self.counts.present.any()):
            raise InputError("The history has no ties, so without its breaks there is nothing to fit.")

    @property
    def unit_name(self) -> str:
        """What the fitted law's time counts."""
        if not self.continuous:
            return "steps"
        return "seconds" if self.history.times.dtype == INSTANT else "units of time"

    def by_cell(self, fitted: Callable[[int], dict[str, Estimate]]) -> dict[int, dict[str, Estimate]]:
        """The estimates of each cell that has pairs."""
        return {cell: fitted(cell) for cell in np.flatnonzero(self.cells.pairs).tolist()}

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

    def law_parameters(self) -> dict[str, Any]:
        """What a fitted law needs besides its chances or rates."""
        common: dict[str, Any] = {"directed": self.history.directed, "continuous": self.continuous}
        if len(self.cells.labels) > 1:
            shares = self.cells.sizes / self.history.size
            common |= {"blocks": self.blocks, "labels": list(self.cells.labels), "shares": shares}
        return common

    def fields(self, level: float) -> dict[str, Any]:
        """What every fit to this history records."""
        return {
            "unit": "vertex",
            "size": self.history.size,
            "level": level,
            "transitions": None if self.flows is None else len(self.steps),
            "changes": int(self.counts.formed.sum() + self.counts.dissolved.sum()),
            "time_unit": 1.0 if self.continuous else float(self.gaps.mean()),
        }

    def method(self) -> str:
        """How the estimates are found."""
        if self.flows is None:
            return "exact maximum likelihood on an unbroken record"
        exact = "" if self.continuous else "exact "
        return f"{exact}maximum likelihood over {counted(len(self.steps), 'transition')}"

    def note_on_breaks(self) -> str | None:
        """What was left out, or perhaps should be."""
        if self._breaks:
            return self._breaks.left_out()
        return Breaks.of(self.history).warning(self.counts.formed.sum())

    def cautions(self, parameters: dict[str, Estimate]) -> Iterable[str]:
        """Where the data say that the estimates or their intervals need care."""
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
        if isinstance(self.counts, Exposure):
            changes = self.counts.formed.sum() + self.counts.dissolved.sum()
            if self.counts.simultaneous > 0.05 * changes:
                yield (
                    f"{self.counts.simultaneous / changes:.0%} of the changes share their time with another. "
                    "If that is more than rounding, pairs jump together and the intervals are too narrow."
                )
        elif self.flows and evenly_spaced(self.gaps) and (ratio := self._overdispersion(self.flows)):
            yield (
                f"The number of changes varies {format_number(ratio)} times more from step to step than independent "
                "pairs allow, so the intervals are too narrow for a long-run average."
            )

    def _overdispersion(self, flows: Flows) -> float | None:
        """Pearson's ratio for each step's totals, if it is large and beyond chance (p below 0.001)."""
        statistic, freedom, noise = 0.0, 0, 0.0
        changes, tally = flows.transitions, self.counts
        formed = flows.for_steps(1, 0)
        form, dissolve = (
            changed.sum(axis=0) / np.maximum(risk.sum(axis=0), 1)
            for changed, risk in ((tally.formed, tally.absent), (tally.dissolved, tally.present))
        )
        forming = formed, *(flows.pairs @ each - flows.live(each) for each in (form, form * (1 - form)))
        ending = np.diff(changes.offsets) - formed, *map(flows.live, (dissolve, dissolve * (1 - dissolve)))
        for moments in (forming, ending):
            seen, mean, variance = (each[self.steps] for each in moments)
            kept = variance >= 1
            statistic += ((seen - mean)[kept] ** 2 / variance[kept]).sum()
            freedom += max(int(kept.sum()) - 1, 0)
            # A term varies more than a chi-square's where few changes are expected.
            noise += (1 / variance[kept]).sum()
        if not freedom:
            return None
        # Wilson and Hilferty's normal approximation to the cube root of chi-square.
        spread = (2 + noise / freedom) / (9 * freedom)
        ratio = float(statistic / freedom)
        return ratio if ratio > 1.5 and (ratio ** (1 / 3) - 1 + spread) / math.sqrt(spread) > 3.09 else None


def _rewiring_cell(data: Observed, cell: int, level: float) -> dict[str, Estimate]:
    counts = data.counts
    if isinstance(counts, Exposure):
        return {
            "form_rate": poisson_rate(counts.formed[cell], counts.absent[cell], level),
            "dissolve_rate": poisson_rate(counts.dissolved[cell], counts.present[cell], level),
        }
    own = counts.cell(cell)
    if data.continuous:
        return dict(zip(("form_rate", "dissolve_rate"), snapshots.rewiring_rates(own, level), strict=True))
    absent, present, formed, dissolved = (
        c.sum() for c in (own.absent, own.present, own.formed, own.dissolved)
    )
    return {
        "form": log_odds(formed, absent, level),
        "persist": log_odds(present - dissolved, present, level),
        "form_probability": proportion(formed, absent, level),
        "persist_probability": proportion(present - dissolved, present, level),
        "dissolve_probability": proportion(dissolved, present, level),
    }


def _gist(data: Observed, form: np.ndarray, dissolve: np.ndarray) -> str:
    """How long ties last and the density that they tend to, within and between blocks if there are any."""
    speed, pairs = form + dissolve, data.cells.pairs
    ties = pairs * np.divide(form, speed, out=np.zeros(len(form)), where=speed > 0)
    within = np.eye(len(data.cells.labels), dtype=bool).ravel()
    parts = {"Within blocks a": within, "Between blocks a": ~within} if len(form) > 1 else {"A": within}
    sentences = []
    for opening, cells in parts.items():
        if (ending := ties[cells] @ dissolve[cells]) > 0:
            lasts = f"{format_number(ties[cells].sum() / ending)} {data.unit_name}"
            density = format_number(ties[cells].sum() / pairs[cells].sum())
            sentences.append(f"{opening} tie lasts {lasts} on average, and the density tends to {density}.")
    return " ".join(sentences)


def fit_rewiring(
    law: Any,
    history: History,
    blocks: Any,
    continuous: bool | None,
    breaks: Length | None,
    level: float,
) -> Fit:
    """See `Rewiring.estimate`."""
    data = Observed(history, blocks, continuous, breaks)
    found = data.by_cell(lambda cell: _rewiring_cell(data, cell, level))
    scale = "rate" if data.continuous else "probability"
    form = data.values(found, f"form_{scale}", data.counts.absent)
    dissolve = data.values(found, f"dissolve_{scale}", data.counts.present)
    parameters = data.named(found)
    notes = [] if data.continuous else ["form and persist are the log-odds for one step."]
    model = log_likelihood = None
    gist = [data.note_on_breaks()]
    if form is not None and dissolve is not None:
        model = law(data.cells.table(form), data.cells.table(dissolve), **data.law_parameters())
        log_likelihood = data.counts.log_likelihood(form, dissolve, data.continuous)
        gist.insert(0, _gist(data, form, dissolve))
    elif data.continuous and any(each.estimate == math.inf for each in parameters.values()):
        notes.append(snapshots.FORGETFUL)
    return DynamicFit(
        name=law.name,
        method=data.method(),
        parameters=parameters,
        log_likelihood=log_likelihood,
        notes=(*notes, *filter(None, gist), *data.cautions(parameters)),
        model=model,
        gist=" ".join(filter(None, gist)),
        **data.fields(level),
    )
