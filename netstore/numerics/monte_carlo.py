"""Monte Carlo p-values, for one statistic and for several at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from netstore.core.options import whole_number
from netstore.core.results import TestResult


def checked_replicates(count: int) -> int:
    """Check a number of Monte Carlo draws. With fewer than 19, no p-value can reach 0.05."""
    whole_number(count, "replicates", 19)
    return count


def sampled_p_value(observed: float, null: np.ndarray) -> float:
    """The upper-tail Monte Carlo p-value. It counts the observation, so it is never zero."""
    tolerance = 1e-12 * abs(observed) if math.isfinite(observed) else 0.0
    return float((1 + np.count_nonzero(null >= observed - tolerance)) / (1 + len(null)))


@dataclass(frozen=True, eq=False)
class MaxT:
    """The outcome of `max_t_test`.

    Attributes:
        scores: The observed value of each statistic, standardised and with its sign.
        distances: A row for the data and then for each replicate, with the largest score of each group.
    """

    scores: np.ndarray
    distances: np.ndarray

    @property
    def observed(self) -> float:
        """The largest standardised distance in the data."""
        return float(self.distances[0].max())

    @property
    def null(self) -> np.ndarray:
        """The largest standardised distance in each replicate."""
        return self.distances[1:].max(axis=1)

    @property
    def p_value(self) -> float:
        """The p-value of all the statistics together."""
        return sampled_p_value(self.observed, self.null)

    @property
    def separate_p_values(self) -> list[float]:
        """The p-value that each group would have if it were tested alone."""
        return [sampled_p_value(column[0], column[1:]) for column in self.distances.T]

    @property
    def adjusted_p_values(self) -> list[float]:
        """Each group's p-value, adjusted for there being several."""
        null = self.null
        return [sampled_p_value(distance, null) for distance in self.distances[0]]

    @property
    def responsible(self) -> list[int]:
        """The groups that are significant at 0.05 alone or, if none is, those that come nearest."""
        each = self.separate_p_values
        return [group for group, p_value in enumerate(each) if p_value <= max(0.05, min(each))]

    def result(
        self, hypothesis: str, conclusion: str, method: str, table: dict[str, Any], seed: int
    ) -> TestResult:
        """The test as a result, with a table of its statistics by column."""
        frame = pl.DataFrame(table)
        return TestResult(hypothesis, self.p_value, conclusion, method, frame, seed, self.null, self.observed)


def max_t_test(
    values: ArrayLike,
    *,
    two_sided: bool = True,
    group_sizes: Sequence[int] | None = None,
    least_spread: ArrayLike = 0.0,
) -> MaxT:
    """Test several statistics at once by the largest standardised one (Westfall and Young's max-T).

    The data and the replicates are standardised together, so the test is exact if they are exchangeable.
    A statistic that never varies has no say.

    Args:
        values: A column for each statistic. Row 0 is from the data, and the others from the null hypothesis.
        two_sided: Whether low values count against the hypothesis, as well as high ones.
        group_sizes: The lengths of runs of columns that are judged together, such as the points of a curve.
        least_spread: Added in quadrature to each column's standard deviation.

    Examples:
        >>> max_t_test([[9, 0], *[[n % 2, n % 3] for n in range(19)]]).p_value
        0.05
    """
    table = np.asarray(values, float)
    spread = np.hypot(table.std(axis=0), least_spread)
    varies = spread > 1e-10 * np.abs(table).max(axis=0)
    scores = (table - table.mean(axis=0)) / np.where(varies, spread, np.inf)
    distances = np.abs(scores) if two_sided else np.where(varies, scores, -np.inf)
    if group_sizes is not None:
        distances = np.maximum.reduceat(distances, np.cumsum(group_sizes) - group_sizes, axis=1)
    return MaxT(scores[0], distances)
