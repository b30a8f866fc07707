"""What the fits of rewiring and Levy models share: counting a history, and building the result."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Estimate, counted
from netstore.models.adequacy import Diagnostic
from netstore.models.dynamic.dependence import BLOCKS_OF_TIME, Clustered, Spells, design_effects, extremes
from netstore.models.graphs.breaks import Breaks, Length
from netstore.models.graphs.cells import Cells
from netstore.models.graphs.counts import Exposure, Flows, StepCounts
from netstore.models.graphs.waves import HistoryFit
from netstore.networks import History
from netstore.networks.columns import INSTANT
from netstore.stats.transitions import Transitions, evenly_spaced


@dataclass(frozen=True, kw_only=True)
class DynamicFit(HistoryFit):
    """A fit to a history. One step, or one unit of the fitted model's time, lasts `time_unit` in the data."""

    #: The number of transitions between waves, or None for an unbroken record.
    transitions: int | None
    #: The number of times that a tie formed or dissolved.
    changes: int
    time_unit: float
    #: The sentences that a session quotes about the model that it runs, in place of a table of parameters.
    summary: str = field(default="", repr=False, metadata=NOT_IN_JSON)


F = TypeVar("F", bound=DynamicFit)

#: For each cell, its estimates by name.
CellEstimates: TypeAlias = dict[int, dict[str, Estimate]]
#: From a cell and the design effects of forming and of dissolving, its estimates by name.
CellEstimator: TypeAlias = Callable[[int, float, float], dict[str, Estimate]]


class HistoryData:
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
        history = history.merged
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

    def estimates(self, fitted: CellEstimator, *, flips: bool = False) -> CellEstimates:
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
        for cell in cells:
            if cell not in found or (effects[:, cell] != 1).any():
                found[cell] = fitted(cell, *effects[[0, -1], cell])
        return found

    def _spells(self, exposures: np.ndarray | float) -> Spells:
        """The spells on a clock that stops in the breaks, and on which each counted step has an exposure."""
        history = self.history
        if self.flows is None:
            last = self.breaks.times[-1]
            elapsed = map(history.elapsed, (history.start, history.end))
            start, end = (np.nan_to_num(each, nan=np.inf) for each in elapsed)
            edges = np.linspace(0, self.breaks.clock(last), BLOCKS_OF_TIME + 1)
            times = self.breaks.clock(start.clip(0, last)), self.breaks.clock(end.clip(0, last))
        else:
            last, clock = len(self.gaps), np.zeros(len(self.gaps) + 2)
            clock[self.steps + 1] = exposures
            clock = clock.cumsum()
            start, end = history.waves_before(history.start), history.waves_before(history.end)
            edges = np.append(clock[self.steps[self._first_steps]], clock[-1])
            times = clock[start], clock[end]
        formed, dissolved = ((start < end) & (each > 0) & (each <= last) for each in (start, end))
        return Spells(history, self.cells, edges, times, (formed, dissolved))

    @property
    def _first_steps(self) -> np.ndarray:
        """Where each block of time begins among the counted steps."""
        return np.unique(np.arange(BLOCKS_OF_TIME) * len(self.steps) // BLOCKS_OF_TIME)

    def _design_effects(self, speeds: np.ndarray, flips: bool) -> np.ndarray:
        """The design effects by kind of change and cell. `speeds` are each cell's two rates added."""
        counts = self.counts
        changes, exposure = [counts.formed, counts.dissolved], [counts.absent, counts.present]
        totals = Clustered(np.array(changes), np.array(exposure))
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

    def values(self, found: CellEstimates, name: str, weights: np.ndarray) -> np.ndarray | None:
        """One parameter in every cell. A cell that says nothing takes the others' mean under `weights`."""
        values = np.full(len(self.cells.pairs), np.nan)
        values[list(found)] = np.array([each[name].estimate for each in found.values()], float)
        known = ~np.isnan(values)
        if not known.any() or np.isinf(values).any():
            return None
        mean = np.average(values[known], weights=np.atleast_2d(weights).sum(0)[known])
        return np.where(known, values, mean)

    def fit(
        self, kind: type[F], family: Any, found: CellEstimates, tables: list[Any], notes: Sequence[str]
    ) -> F:
        """Build the fit. `tables` are the model's first parameters, as `values` gives them."""
        names, cells = next(iter(found.values())), self.cells
        parameters = {name + cells.suffix(cell): each[name] for name in names for cell, each in found.items()}
        fit = kind.of(
            family,
            self.history,
            method=self._method(),
            parameters=parameters,
            level=self.level,
            robust=True,
            checks=self.checks,
            notes=(*notes, *self._notes(parameters)),
            breaks=self.breaks.least,
            transitions=None if self.flows is None else len(self.steps),
            changes=int(self.counts.formed.sum() + self.counts.dissolved.sum()),
            time_unit=1.0 if self.continuous else float(self.gaps.mean()),
        )
        if any(table is None for table in tables):
            return fit
        others: dict[str, Any] = {"directed": self.history.directed, "continuous": self.continuous}
        if len(cells.labels) > 1:
            others |= {"blocks": self.blocks, "labels": list(cells.labels), "shares": cells.sizes / fit.size}
        value = self.counts.log_likelihood(tables[0], tables[-1], self.continuous)
        return replace(fit, model=family(*map(cells.table, tables), **others), log_likelihood=value)

    def _method(self) -> str:
        """How the estimates are found."""
        if self.flows is None:
            return "exact maximum likelihood on an unbroken record"
        exact = "" if self.continuous else "exact "
        return f"{exact}maximum likelihood over {counted(len(self.steps), 'transition')}"

    def _notes(self, parameters: dict[str, Estimate]) -> Iterable[str]:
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
