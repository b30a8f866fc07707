"""Chances and rates of independent pairs, from waves or from an unbroken record."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from netstore.errors import InputError
from netstore.models.contract import Fit
from netstore.models.dynamic import snapshots
from netstore.models.dynamic.transitions import Cells, Exposure, Tally, Transitions, evenly_spaced
from netstore.networks import History
from netstore.networks.columns import INSTANT, seconds
from netstore.results import Estimate, counted, figure
from netstore.stats.intervals import log_odds, poisson_rate, proportion

if TYPE_CHECKING:
    from netstore.models.dynamic.rewiring import Rewiring


@dataclass(frozen=True, kw_only=True)
class DynamicFit(Fit):
    """A fit to a history. One step, or one unit of the fitted law's time, lasts `time_unit` in the data."""

    #: The number of transitions between waves, or None for an unbroken record.
    transitions: int | None
    changes: int
    time_unit: float


class Observed:
    """A history, counted as even steps, uneven snapshots or an unbroken record."""

    def __init__(self, history: History, blocks: Any, continuous: bool | None) -> None:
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
        self.gaps = np.diff(seconds(history.times))
        uneven = history.continuous or not evenly_spaced(self.gaps)
        self.continuous = uneven if continuous is None else continuous
        self.transitions = None if history.continuous else Transitions.of(history)
        self.counts = (
            Exposure.of(history, self.cells)
            if self.transitions is None
            else Tally.of(self.transitions, self.cells)
        )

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
            "transitions": None if self.transitions is None else len(self.gaps),
            "changes": int(self.counts.formed.sum() + self.counts.dissolved.sum()),
            "time_unit": 1.0 if self.continuous else float(self.gaps.mean()),
        }

    def method(self) -> str:
        """How the estimates are found."""
        if self.transitions is None:
            return "exact maximum likelihood on an unbroken record"
        exact = "" if self.continuous else "exact "
        return f"{exact}maximum likelihood over {counted(len(self.gaps), 'transition')}"

    def cautions(self, parameters: dict[str, Estimate]) -> Iterable[str]:
        """Where the data say that the estimates or their intervals need care."""
        if self.continuous:
            unit = "second" if self.history.times.dtype == INSTANT else "unit of time"
            yield f"Rates are for one pair, per {unit}."
        elif not evenly_spaced(self.gaps):
            yield "The waves are unevenly spaced, and each gap was taken as one step."
        for word, names in {
            "infinite": [
                k for k, e in parameters.items() if e.estimate is not None and math.isinf(e.estimate)
            ],
            "not determined by these data": [k for k, e in parameters.items() if e.estimate is None],
        }.items():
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
        elif evenly_spaced(self.gaps) and (ratio := _overdispersion(self.counts)):
            yield (
                f"The number of changes varies {figure(ratio)} times more from step to step than independent "
                "pairs allow, so the intervals are too narrow for a long-run average."
            )


def _overdispersion(tally: Tally) -> float | None:
    """Pearson's ratio for each step's totals, where it is both large and beyond chance (p below 0.001)."""
    statistic, freedom = 0.0, 0
    for changed, risk in ((tally.formed, tally.absent), (tally.dissolved, tally.present)):
        chance = changed.sum(axis=0) / np.maximum(risk.sum(axis=0), 1)
        variance = risk @ (chance * (1 - chance))
        kept = variance >= 5
        statistic += ((changed.sum(axis=1) - risk @ chance)[kept] ** 2 / variance[kept]).sum()
        freedom += max(int(kept.sum()) - 1, 0)
    if not freedom:
        return None
    # Wilson and Hilferty's normal approximation to the cube root of chi-square.
    spread = 2 / (9 * freedom)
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


def fit_rewiring(
    law: type[Rewiring], history: History, blocks: Any, continuous: bool | None, level: float
) -> Fit:
    """See `Rewiring.estimate`."""
    data = Observed(history, blocks, continuous)
    found = data.by_cell(lambda cell: _rewiring_cell(data, cell, level))
    scale = "rate" if data.continuous else "probability"
    form = data.values(found, f"form_{scale}", data.counts.absent)
    dissolve = data.values(found, f"dissolve_{scale}", data.counts.present)
    parameters = data.named(found)
    notes = [] if data.continuous else ["form and persist are the log-odds for one step."]
    model = log_likelihood = None
    if form is not None and dissolve is not None:
        model = law(data.cells.table(form), data.cells.table(dissolve), **data.law_parameters())
        log_likelihood = data.counts.log_likelihood(form, dissolve, data.continuous)
        if len(form) == 1 and dissolve[0] > 0:
            lasts = f"{figure(1 / dissolve[0])} {'units of time' if data.continuous else 'steps'}"
            density = figure(form[0] / (form[0] + dissolve[0]))
            notes.append(f"A tie lasts {lasts} on average, and the density tends to {density}.")
    elif data.continuous and any(each.estimate == math.inf for each in parameters.values()):
        notes.append(snapshots.FORGETFUL)
    return DynamicFit(
        name=law.name,
        method=data.method(),
        parameters=parameters,
        log_likelihood=log_likelihood,
        notes=(*notes, *data.cautions(parameters)),
        model=model,
        **data.fields(level),
    )
