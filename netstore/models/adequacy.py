"""The check that every fit makes of itself: is any misfit both large and statistically significant?

Size matters as well as significance because no model is exactly true, so enough data reject them all.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from netstore.core.results import format_number

#: Field metadata for a part of a fit that is true only if the model is. An inadequate fit sets it to None.
IMPLICATION = MappingProxyType({"implication": True})
#: The most often that data drawn from the model itself may be called a misfit.
SIGNIFICANCE = 0.01
#: Diagnostics use a fixed seed, so that the verdict depends on the data alone.
DIAGNOSTIC_SEED = 0


@dataclass(frozen=True)
class Diagnostic:
    """A non-negative statistic of the data, beside the value that a fitted model predicts for it.

    Attributes:
        statistic: What was measured, as the subject of a sentence: "the number of triangles".
        observed: Its value in the data.
        expected: Its mean under the fitted model.
        p_value: The two-sided probability, under the fitted model, of a difference at least this large.
        tolerance: The ratio of the larger value to the smaller above which the difference matters.
        excerpt: The number of interactions on which both were measured, if that was only a part of the data.

    Examples:
        >>> print(Diagnostic("the number of triangles", 90, 30, p_value=1e-6))
        the number of triangles is 90 where the model expects 30
    """

    statistic: str
    observed: float
    expected: float
    p_value: float
    tolerance: float = 1.25
    excerpt: int | None = None

    @classmethod
    def from_draws(
        cls,
        statistic: str,
        observed: float,
        draws: ArrayLike,
        tolerance: float = 1.25,
        *,
        count: bool = False,
    ) -> Diagnostic:
        """Judge a statistic by Student's prediction interval from a few simulations of the fitted model.

        Args:
            statistic: What was measured.
            observed: Its value in the data.
            draws: Its value in each of two or more simulations.
            tolerance: The ratio above which the difference matters.
            count: Whether the statistic is a count. It is then compared on the square-root scale, where a
                small count is nearly normal, and its variance is taken to be at least Poisson's.
        """
        simulated = np.asarray(draws, float)
        values, value = (np.sqrt(simulated), math.sqrt(observed)) if count else (simulated, observed)
        spread = max(values.std(ddof=1), 0.5 if count else 1e-12) * math.sqrt(1 + 1 / len(values))
        p_value = 2 * stdtr(len(values) - 1, -abs(value - values.mean()) / spread)
        return cls(statistic, float(observed), float(simulated.mean()), float(p_value), tolerance)

    @property
    def large(self) -> bool:
        """Whether the two values differ by more than the tolerance."""
        return max(self.observed, self.expected) > self.tolerance * min(self.observed, self.expected)

    def __str__(self) -> str:
        observed, expected = format_number(self.observed), format_number(self.expected)
        return f"{self.statistic} is {observed} where the model expects {expected}"


def misfits(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Return the diagnostics that are large, and significant after Bonferroni's correction."""
    return [each for each in diagnostics if each.large and each.p_value * len(diagnostics) < SIGNIFICANCE]
