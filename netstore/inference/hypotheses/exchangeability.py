"""The permutation test of edge exchangeability."""

import numpy as np

from netstore.core.results import TestResult, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.networks import Interactions
from netstore.numerics.monte_carlo import checked_replicates, max_t_test
from netstore.numerics.ragged import offsets_of
from netstore.stats.ordering import RUNS, event_order, rows_holding

HYPOTHESIS = "the order of the interactions is exchangeable"
METHOD = "permutation test"

#: A longer log is tested on this many appearances, in evenly spaced runs of rows.
MAX_APPEARANCES = 200_000

#: For each statistic, what a low and a high value mean.
_MEANINGS = {
    "vertex growth": ("new vertices arrive later", "new vertices arrive earlier"),
    "gap between repeats": ("vertices return sooner", "vertices return less soon"),
}


def order_test(network: Interactions, *, replicates: int = 999, seed: Seed = None) -> TestResult:
    """Test that every order of the rows is equally likely.

    Two statistics are compared with random orders: the area under the vertex growth curve, which detects
    drift, and the mean log gap between a vertex's appearances, which detects bursts. The p-value is that of
    the larger standardised distance, and is exact. Tied times are shuffled, and a counted row is one block.
    Rows chosen by position alone are still exchangeable, so testing part of a long log keeps it exact.
    """
    checked_replicates(replicates)
    if obstacle := _obstacle(network):
        return TestResult(HYPOTHESIS, None, f"The test of exchangeability does not apply: {obstacle}", METHOD)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    rows, width = event_order(network, rng), rows_holding(network, MAX_APPEARANCES) // RUNS + 1
    if width * RUNS < len(rows):
        starts = np.linspace(0, len(rows) - width, RUNS).astype(int)
        rows = rows[(starts[:, None] + np.arange(width)).reshape(-1)]
    part = network.take(rows, time=None).without_isolates()
    values = _statistics(part, replicates, rng)
    test = max_t_test(values)
    p_value, meanings = format_number(test.p_value), list(_MEANINGS.values())
    conclusion = f"The order looks exchangeable (p = {p_value}): shuffled orders resemble it."
    if test.p_value <= 0.05:
        how = " and ".join(meanings[each][int(test.scores[each] > 0)] for each in test.responsible)
        conclusion = f"The order is not exchangeable (p = {p_value}): {how} than in a shuffled log."
    table = {
        "statistic": list(_MEANINGS),
        "observed": values[0],
        "shuffled": values[1:].mean(axis=0),
        "p_value": test.separate_p_values,
    }
    method = f"{METHOD} of {part.rows:,} rows, with {replicates:,} permutations"
    return test.result(HYPOTHESIS, conclusion, method, table, seed)


def _obstacle(network: Interactions) -> str | None:
    """Why the test does not apply to this log, or None if it does."""
    if not network.ordered:
        return (
            "the order of events is not known. If the rows are in that order, read them with `ordered=True`."
        )
    if network.rows < 3:
        return "it needs at least 3 rows."
    if network.time is not None and network.time[0] == network.time[-1]:
        return "every interaction has the same time."
    return None


def _statistics(log: Interactions, replicates: int, rng: np.random.Generator) -> np.ndarray:
    """Both statistics for the given order, and then for each random one.

    Each vertex has a range of numbers to itself, so one sort puts every vertex's appearances in order.
    """
    rows, vertices, member_rows = log.rows, len(log.vertices), log.member_rows
    number: type[np.signedinteger] = np.int32 if 2 * rows * vertices < 2**31 else np.int64
    ranges = 2 * rows * log.members.astype(number)
    firsts = offsets_of(np.bincount(log.members))[:-1]
    # A step from one vertex's range to the next is longer than any gap, and counts for nothing.
    log_gap = np.append(np.log1p(np.arange(rows)), 0)
    places = np.arange(rows)
    values = np.empty((replicates + 1, 2))
    # Fresh arrays for each order would take a third of the time.
    keys, steps, logs = np.empty_like(ranges), np.empty(len(ranges) - 1, np.intp), np.empty(len(ranges) - 1)
    for trial in values:
        places.astype(number, copy=False).take(member_rows, out=keys, mode="clip")
        keys += ranges
        keys.sort()
        np.subtract(keys[1:], keys[:-1], out=steps)
        trial[0] = 1 - (keys[firsts] % (2 * rows)).mean() / rows
        trial[1] = log_gap.take(steps, out=logs, mode="clip").sum() / max(len(keys) - vertices, 1)
        rng.shuffle(places)
    return values
