"""Whether a label on the interactions matters (relative edge exchangeability, section 9.9)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import chdtrc

from netstore.core.results import TestResult, counted, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.networks import Interactions
from netstore.numerics.monte_carlo import checked_replicates, max_t_test
from netstore.stats.labels import label_column
from netstore.stats.ordering import (
    drawn_rows,
    event_order,
    follows_another,
    has_order,
    may_be_in_event_order,
    rows_holding,
)
from netstore.stats.ties import tie_numbers

#: A larger network is tested on a uniform sample of about this many members.
MAX_MEMBERS = 60_000
#: With fewer runs of equal labels than this, no rearrangement of them could reach a p-value of 0.05.
LEAST_RUNS = 8

_MEANINGS = ("who takes part", "who meets whom", "the number of members")


def label_test(
    network: Interactions, *, label: str | None = None, replicates: int = 999, seed: Seed = None
) -> TestResult:
    """Test that one propensity table serves every value of an attribute, by rearranging the values.

    The statistics are the information, in bits, that the label shares with a member in its role, with the
    whole interaction, and with its size. The p-value is that of the largest standardised excess.

    Interactions that are close in time are alike, so a label that changes slowly would seem to matter. Where
    the labels cluster in time they are therefore permuted run by run, and also shifted along the log as a
    whole, and the larger p-value counts. A missing label is a value of its own.
    """
    checked_replicates(replicates)
    column, seed = label_column(network, label), resolve_seed(seed)
    rng, hypothesis = np.random.default_rng(seed), f"the label {column.name!r} does not matter"

    def no_verdict(reason: str) -> TestResult:
        conclusion = f"The test does not apply: {column.name!r} {reason}."
        return TestResult(hypothesis, None, conclusion, "permutation test")

    if not 1 < column.n_unique() < (network.rows if has_order(network) else network.size):
        return no_verdict("has one value throughout, or never repeats one")
    # A counted row with a place in time is one block.
    ordered, most = may_be_in_event_order(network), rows_holding(network, MAX_MEMBERS)
    rows = drawn_rows(replace(network, count=None) if ordered else network, most, rng)
    rows = event_order(network, rng)[np.sort(rows)] if ordered else rows
    part, labels = network.take(rows, time=None, count=None), _dense(column.gather(rows))
    run_starts = np.flatnonzero(np.diff(labels, prepend=-1))
    rearrangements: dict[str, Callable[[], np.ndarray]] = {"permutations": lambda: rng.permutation(labels)}
    if ordered and _clustered(labels):
        if len(run_starts) < LEAST_RUNS:
            return no_verdict("changes too seldom to be told from the passing of time")
        lengths = np.diff(run_starts, append=len(labels))
        rearrangements = {
            "permutations of runs": lambda: np.repeat(rng.permutation(labels[run_starts]), lengths),
            "circular shifts": lambda: np.roll(labels, rng.integers(len(labels))),
        }
    statistics = _statistics(part)
    values = {
        name: np.array([statistics(labels), *(statistics(rearranged()) for _ in range(replicates))])
        for name, rearranged in rearrangements.items()
    }
    tests = {name: max_t_test(table, two_sided=False) for name, table in values.items()}
    weakest = max(tests, key=lambda name: tests[name].p_value)
    test, p_value = tests[weakest], format_number(tests[weakest].p_value)
    conclusion = f"No sign that {column.name!r} matters (p = {p_value}): rearranged labels fit as well."
    if test.p_value <= 0.05:
        what = " and on ".join(_MEANINGS[each] for each in test.responsible)
        conclusion = f"The label {column.name!r} matters (p = {p_value}): it bears on {what}."
    table = {
        "statistic": ["vertices", "ties" if network.kind == "edge" else f"{network.kind}s", "sizes"],
        "bits": values[weakest][0],
        "shuffled": values[weakest][1:].mean(axis=0),
        "p_value": test.separate_p_values,
    }
    method = f"permutation test of {counted(part.rows, part.unit)}, with {replicates:,} {' and '.join(tests)}"
    return test.result(hypothesis, conclusion, method, table, seed)


def _clustered(labels: np.ndarray) -> bool:
    """Whether the labels' shares vary more than by chance among blocks, of any length from 2 rows up."""
    for blocks in np.unique(np.geomspace(2, max(len(labels) // 2, 2), 6).astype(int)):
        block = np.arange(len(labels)) * blocks // len(labels)
        shares = np.bincount(labels) / len(labels)
        cells, counts = np.unique(block * len(shares) + labels, return_counts=True)
        expected = np.bincount(block)[cells // len(shares)] * shares[cells % len(shares)]
        pearson = (counts**2 / expected).sum() - len(labels)
        if chdtrc((blocks - 1) * (np.count_nonzero(shares) - 1), pearson) < 0.01:
            return True
    return False


def _statistics(part: Interactions) -> Callable[[np.ndarray], list[float]]:
    """The function that gives the three mutual informations for a label on each row."""
    roles = 2 * part.members.astype(np.int64) + (follows_another(part.offsets) & part.directed)
    members, member_rows, of_rows = _dense(roles), part.member_rows, (tie_numbers(part), _dense(part.sizes))
    return lambda labels: [
        _information(members, labels[member_rows]),
        *(_information(values, labels) for values in of_rows),
    ]


def _dense(values: pl.Series | np.ndarray) -> np.ndarray:
    """Number the distinct values from 1."""
    return pl.Series(values).rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _entropy(values: np.ndarray) -> float:
    """The entropy, in bits, of a column of whole numbers."""
    few = values.max() < 8 * len(values)
    counts = np.bincount(values) if few else np.unique(values, return_counts=True)[1]
    counts = counts[counts > 1]
    return float(np.log2(len(values)) - counts @ np.log2(counts) / len(values))


def _information(values: np.ndarray, labels: np.ndarray) -> float:
    """The mutual information of two columns of small whole numbers."""
    joint = values * (labels.max() + 1) + labels
    return abs(round(_entropy(values) + _entropy(labels) - _entropy(joint), 12))
