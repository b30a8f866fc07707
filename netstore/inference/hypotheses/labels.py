"""Whether a label on the interactions matters (relative edge exchangeability, section 9.9)."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.results import TestResult, counted, format_number
from netstore.core.seeds import resolve_seed
from netstore.models.relational.relative import label_column
from netstore.models.relational.sized import follows_another
from netstore.networks import Interactions
from netstore.numerics.monte_carlo import checked_replicates, sampled_p_value
from netstore.stats.ordering import drawn_rows, has_order, rows_holding
from netstore.stats.ties import tie_numbers

#: A larger network is tested on a uniform sample of about this many members, which keeps the test exact.
MAX_MEMBERS = 60_000

_MEANINGS = ("who takes part", "who meets whom", "the number of members")


def label_test(
    network: Interactions, *, label: str | None = None, permutations: int = 999, seed: int | None = None
) -> TestResult:
    """Test that one propensity table serves every value of an attribute, by shuffling the values.

    The statistics are the information, in bits, that the label shares with a member in its role, with the
    whole interaction, and with its size. The p-value is that of the largest standardised excess, and is
    exact if the interactions are exchangeable. In a log that drifts, a label that follows time matters too.
    A missing label is a value of its own. Counted rows are blocks if they have an order.
    """
    checked_replicates(permutations)
    column = label_column(network, label)
    hypothesis, method = f"the label {column.name!r} does not matter", "permutation test"
    if not 1 < column.n_unique() < (network.rows if has_order(network) else network.size):
        finding = f"The test does not apply: {column.name!r} has one value throughout, or never repeats one."
        return TestResult(hypothesis, None, finding, method)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    units = replace(network, count=None) if has_order(network) else network
    part = units.take(drawn_rows(units, rows_holding(network, MAX_MEMBERS), rng), time=None, count=None)
    labels = _dense(part.attributes[column.name])
    roles = 2 * part.members.astype(np.int64) + (follows_another(part.offsets) & part.directed)
    each_row = np.arange(part.rows)
    features = [
        (_dense(roles), part.member_rows),
        (tie_numbers(part), each_row),
        (_dense(part.sizes), each_row),
    ]
    shuffles = (rng.permutation(labels) if trial else labels for trial in range(permutations + 1))
    values = np.array([[_information(kinds, row[rows]) for kinds, rows in features] for row in shuffles])

    spread = values.std(axis=0)
    z = (values - values.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf)
    excess = z.max(axis=1)
    p_value = sampled_p_value(excess[0], excess[1:])
    each = [sampled_p_value(scores[0], scores[1:]) for scores in z.T]
    finding = (
        f"No sign that {column.name!r} matters (p = {format_number(p_value)}): shuffled labels fit as well."
    )
    if p_value <= 0.05:
        what = [words for words, p in zip(_MEANINGS, each, strict=True) if p <= max(0.05, min(each))]
        finding = f"The label {column.name!r} matters (p = {format_number(p_value)}): it bears on {' and on '.join(what)}."
    table = {
        "statistic": ["vertices", "ties" if network.kind == "edge" else f"{network.kind}s", "sizes"],
        "bits": values[0],
        "shuffled": values[1:].mean(axis=0),
        "p_value": each,
    }
    method += f" of {counted(part.rows, network.unit)}, with {permutations:,} permutations"
    return TestResult(hypothesis, p_value, finding, method, pl.DataFrame(table), seed, excess[1:], excess[0])


def _dense(values: pl.Series | np.ndarray) -> np.ndarray:
    return pl.Series(values).rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _entropy(values: np.ndarray) -> float:
    few = values.max() < 8 * len(values)
    counts = np.bincount(values) if few else np.unique(values, return_counts=True)[1]
    counts = counts[counts > 1]
    return float(np.log2(len(values)) - counts @ np.log2(counts) / len(values))


def _information(kinds: np.ndarray, labels: np.ndarray) -> float:
    """The mutual information of two columns of small whole numbers."""
    return abs(round(_entropy(kinds) + _entropy(labels) - _entropy(kinds * (labels.max() + 1) + labels), 12))
