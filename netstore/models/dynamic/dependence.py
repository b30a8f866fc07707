"""Design effects: how many times more the changes in a history vary than those of independent pairs.

Changes cluster in time, as in busy hours, and at vertices. Each clustering is measured by Pearson's
residuals, on consecutive blocks of time (batch means) and on vertices (the variance of a U-statistic). It
counts only where it is significant, so that the intervals of a true model are seldom widened.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri, pdtr, pdtrc, stdtrit

from netstore.models.adequacy import Diagnostic
from netstore.models.graphs.cells import Cells
from netstore.models.graphs.counts import quotient
from netstore.networks import History

#: The number of blocks into which the time observed is cut.
BLOCKS_OF_TIME = 10
#: The significance at which clustering in time, and at vertices, is allowed for.
_IN_TIME, _AT_VERTICES = 0.1, 0.02


class Clustered(NamedTuple):
    """Changes, and the exposure in which they came, by kind (forming, dissolving), cluster and cell."""

    changes: np.ndarray
    exposure: np.ndarray

    def pooled(self) -> Clustered:
        """The same with the two kinds added up, as flips."""
        return Clustered(self.changes.sum(axis=0, keepdims=True), self.exposure.sum(axis=0, keepdims=True))


class Spells(NamedTuple):
    """A history's spells on a clock that measures exposure, and the `edges` of the blocks of time on it."""

    history: History
    cells: Cells
    edges: np.ndarray
    #: For the starts and then the ends: their times on the clock, and whether they are observed changes.
    times: tuple[np.ndarray, np.ndarray]
    changed: tuple[np.ndarray, np.ndarray]

    def in_time(self) -> Clustered:
        """The counts in each block of time."""
        lengths, pairs = np.diff(self.edges)[:, None], self.cells.pairs
        cell = self.cells.of_pairs(self.history.source, self.history.target)
        shape = len(lengths), len(pairs)
        changes, present = [], np.zeros(shape)
        for sign, times, changed in zip((1, -1), self.times, self.changed, strict=True):
            block = np.searchsorted(self.edges[1:-1], times)
            place = block * len(pairs) + cell
            count, seen, rest = (
                np.bincount(place, weights, present.size).reshape(shape)
                for weights in (None, changed, self.edges[1:][block] - times)
            )
            present += sign * (rest + (count.cumsum(axis=0) - count) * lengths)
            changes.append(seen)
        return Clustered(np.array(changes), np.array([pairs * lengths - present, present]).clip(0))

    def at_vertices(self) -> list[Clustered]:
        """The counts by vertex and by the other end's block: as sources and as targets, if directed."""
        block, sizes, ends = self.cells.block, self.cells.sizes, (self.history.source, self.history.target)
        others = sizes - np.eye(len(sizes))[block]
        weights = *self.changed, self.times[1] - self.times[0]
        sides = [
            np.array([np.bincount(place, each, others.size).reshape(others.shape) for each in weights])
            for place in (own * np.int64(len(sizes)) + block[other] for own, other in (ends, ends[::-1]))
        ]
        return [
            Clustered(side[:2], np.array([others * self.edges[-1] - side[2], side[2]]))
            for side in (sides if self.cells.directed else [sides[0] + sides[1]])
        ]


def design_effects(
    cells: Cells, in_time: Clustered, at_vertices: list[Clustered], variances: np.ndarray, level: float
) -> np.ndarray:
    """The factor, by kind and cell, by which the `variances` of the numbers of changes are too small.

    It includes the ratio of Student's quantile to the normal one, since the blocks of time are few.
    """
    shares = quotient(in_time.exposure, in_time.exposure.sum(axis=1, keepdims=True))
    residuals = in_time.changes - shares * in_time.changes.sum(axis=1, keepdims=True)
    freedom = np.maximum(np.count_nonzero(shares > 1e-9, axis=1) - 1, 1)
    pearson = quotient(quotient(residuals**2, shares).sum(axis=1), variances)
    # Where busy blocks are also those of most exposure, the sandwich estimate is the larger.
    sandwich = quotient((residuals**2).sum(axis=1), variances * (1 - (shares**2).sum(axis=1) + 1e-9))
    student = (stdtrit(freedom, (1 + level) / 2) / ndtri((1 + level) / 2)) ** 2
    significant = chdtrc(freedom, pearson) < _IN_TIME
    over_time = np.where(significant, np.maximum(pearson / freedom, sandwich) * student, 1)

    count, member = len(cells.sizes), np.eye(len(cells.sizes))[cells.block].T
    tables = [
        member @ (side.changes - _rates(side, cells)[:, cells.block] * side.exposure) ** 2
        for side in at_vertices
    ]
    squares = tables[0] + (tables[-1] * (1 if cells.directed else 1 - np.eye(count))).swapaxes(1, 2)
    vertices = (cells.sizes[:, None] + cells.sizes * (1 if cells.directed else 1 - np.eye(count))).ravel()
    # Each change is counted at both its ends.
    ratio = quotient(squares.reshape(variances.shape), 2 * variances)
    return over_time + np.where(chdtrc(vertices, ratio * vertices) < _AT_VERTICES, 2 * (ratio - 1), 0)


def extremes(in_time: Clustered, at_vertices: list[Clustered], cells: Cells) -> tuple[Diagnostic, ...]:
    """Compare the changes in the most unusual block of time, and at such a vertex, with their means.

    The p-values are Poisson's, with Bonferroni's correction for the choice.
    """
    rates = quotient(*(each.sum(axis=1, keepdims=True) for each in in_time))
    by_time = in_time.changes.sum(axis=2), (rates * in_time.exposure).sum(axis=2)
    seen = sum(side.changes.sum(axis=2) for side in at_vertices)
    expected = sum((side.exposure * _rates(side, cells)[:, cells.block]).sum(axis=2) for side in at_vertices)
    what = f"the number of {'ties formed' if len(rates) > 1 else 'flips'}"
    return (
        _most_unusual(f"{what} in the most unusual stretch of time", *by_time, tolerance=1.25),
        _most_unusual(f"{what} at the most unusual vertex", seen, expected, tolerance=2.0),
    )


def _most_unusual(name: str, observed: Any, expected: Any, tolerance: float) -> Diagnostic:
    """Judge the cluster whose count of the first kind of change is least probable, among large misfits."""
    seen, mean = observed[0], expected[0]
    tails = np.minimum(pdtr(seen, mean), np.where(seen > 0, pdtrc(seen - 1, mean), 1))
    large = np.maximum(seen, mean) > tolerance * np.minimum(seen, mean)
    worst = (tails + ~large).argmin()
    p_value = min(1.0, 2 * len(tails) * float(tails[worst]))
    return Diagnostic(name, float(seen[worst]), float(mean[worst]), p_value, tolerance)


def _rates(side: Clustered, cells: Cells) -> np.ndarray:
    """The changes for each unit of exposure, by kind, a vertex's block and the other end's."""
    member = np.eye(len(cells.sizes))[cells.block].T
    return quotient(member @ side.changes, member @ side.exposure.clip(0))
