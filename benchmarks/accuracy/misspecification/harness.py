"""What a case is, and how its replicates are summarised and judged."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist

import numpy as np

from netstore.core.results import Estimate

#: An interval may fall this far short of its level, a 5% test may reject this often, and under the true
#: model an interval may be this many times as wide as it need be, and this share of fits must be adequate.
SHORTFALL, MOST_REJECTED, MOST_WIDTH, LEAST_ADEQUATE = 0.07, 0.10, 4 / 3, 0.9


def data_folder() -> Path:
    """The folder of public data sets."""
    return Path(os.environ["NETSTORE_TEST_DATA"])


@dataclass(frozen=True)
class Interval:
    """An interval beside the value that it is for. None, or one with no ends, was withheld."""

    found: Estimate | None
    truth: float
    adequate: bool | None = None
    level: float = 0.95


@dataclass(frozen=True)
class Test:
    """A p-value, or None if it was withheld, and whether the hypothesis is true."""

    p_value: float | None
    hypothesis_true: bool = True


@dataclass(frozen=True)
class Case:
    """One kind of data. `run` takes a seed, and returns an outcome for each quantity by name."""

    name: str
    run: Callable[[int], Mapping[str, Interval | Test]]
    true_model: bool = False
    replicates: int = 100


@dataclass(frozen=True)
class Row:
    """One quantity of one case over all replicates. `rate` is coverage, level or power."""

    measure: str
    rate: float
    withheld: float
    met: bool
    width: float = math.nan
    adequate: float = math.nan


def summarise(outcomes: Sequence[Interval | Test], true_model: bool) -> Row:
    """Judge a quantity. A replicate fails only if it states something wrong, not if it withholds it."""
    if tests := [each for each in outcomes if isinstance(each, Test)]:
        withheld = np.mean([each.p_value is None for each in tests])
        rejected = np.mean([each.p_value is not None and each.p_value <= 0.05 for each in tests])
        if not tests[0].hypothesis_true:
            return Row("power", rejected, withheld, True)
        met = rejected <= MOST_REJECTED and not (true_model and withheld > 1 - LEAST_ADEQUATE)
        return Row("level", rejected, withheld, met)
    given = [each for each in outcomes if each.found and (each.found.low, each.found.high) != (None, None)]
    withheld = 1 - len(given) / len(outcomes)
    ends = np.array([(each.found.low, each.found.high, each.truth) for each in given], float).reshape(-1, 3)
    missed = (ends[:, 2] < ends[:, 0]) | (ends[:, 2] > ends[:, 1])
    verdicts = [each.adequate for each in outcomes if each.adequate is not None]
    adequate, width = np.mean(verdicts) if verdicts else math.nan, _relative_width(given)
    met = 1 - missed.sum() / len(outcomes) >= outcomes[0].level - SHORTFALL
    if true_model:
        met &= not (withheld > 1 - LEAST_ADEQUATE or adequate < LEAST_ADEQUATE or width > MOST_WIDTH)
    return Row("coverage", 1 - missed.mean() if given else math.nan, withheld, met, width, adequate)


def _relative_width(intervals: Sequence[Interval]) -> float:
    """The median width over that of a normal interval built from the estimates' actual error."""
    rows = [(i.found.estimate, i.found.low, i.found.high, i.truth) for i in intervals]
    estimate, low, high, truth = np.array(rows, float).reshape(-1, 4).T
    usable = np.isfinite(estimate + low + high)
    error = math.sqrt(np.mean((estimate - truth)[usable] ** 2)) if usable.sum() > 1 else 0
    if not error:
        return math.nan
    return np.median((high - low)[usable]) / (2 * NormalDist().inv_cdf((1 + intervals[0].level) / 2) * error)
