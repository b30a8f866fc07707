"""Who interacts with whom, by a vertex attribute (Newman 2003)."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Result, counted, format_number
from netstore.networks import Network
from netstore.stats.exploring.views import Pairs, as_interactions, categories, in_second_mode, row_noun

MAX_CATEGORIES = 500
#: A numeric attribute with more distinct values than this is cut into `_CLASSES` of about equal size.
_MOST_NUMBERS, _CLASSES = 20, 5


@dataclass(frozen=True, kw_only=True)
class Mixing(Result):
    """The result of `mixing`.

    Attributes:
        labels, column_labels: The values that the rows and columns of the matrices stand for.
        matrix: The interactions from each value to each. If they have no direction it is symmetric, and the
            diagonal counts each interaction once.
        expected: The same, if partners were chosen at random in proportion to their degrees.
        within, expected_within: The share of interactions between equal values, and what chance would give.
        assortativity: 1 if only equal values interact, 0 if they do so as by chance, and negative if less.
        correlation: For numbers, Pearson's correlation between the two ends of an interaction.
        missing: The interactions that were left out because an end has no value.

    Examples:
        >>> import netstore
        >>> teams = {"id": list("abc"), "team": ["red", "red", "blue"]}
        >>> found = mixing(netstore.read([("a", "b"), ("a", "c")], vertices=teams), "team")
        >>> found.labels, found.matrix.tolist()
        (('blue', 'red'), [[0, 0], [1, 1]])
    """

    by: str
    against: str
    unit: str
    directed: bool
    labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    matrix: np.ndarray
    expected: np.ndarray
    within: float | None
    expected_within: float | None
    assortativity: float | None
    correlation: float | None
    missing: int

    def sentences(self) -> list[str]:
        sentences = []
        if self.assortativity is not None:
            sentences.append(
                f"{self.within:.0%} of the {self.unit}s join vertices of the same {self.by!r}, where their "
                f"degrees alone would give {self.expected_within:.0%}."
            )
            sentences.append(
                f"The assortativity is {self.assortativity:.2f}, where 1 is apart and 0 is chance."
            )
        excess = (self.matrix - self.expected) / np.sqrt(np.maximum(self.expected, 1))
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        if excess[row, column] > 1e-9:
            ends = "from {!r} to {!r}" if self.directed else "between {!r} and {!r}"
            sentences.append(
                f"The clearest excess is {ends.format(self.labels[row], self.column_labels[column])}: "
                f"{counted(int(self.matrix[row, column]), self.unit)}, against "
                f"{format_number(self.expected[row, column])}."
            )
        if self.correlation is not None:
            sentences.append(f"The correlation between the values at the two ends is {self.correlation:.2f}.")
        if self.missing:
            sentences.append(f"Left out: {counted(self.missing, self.unit)} with an end that has no value.")
        return sentences or [f"The values of {self.by!r} mix just as the degrees alone would give."]

    def to_frame(self) -> pl.DataFrame:
        rows, columns = np.nonzero(self.expected if self.directed else np.triu(self.expected))
        found, expected = self.matrix[rows, columns], self.expected[rows, columns]
        source, target = pl.Series(self.labels).gather(rows), pl.Series(self.column_labels).gather(columns)
        counts = {f"{self.unit}s": found, "expected": expected, "ratio": found / expected}
        return pl.DataFrame({"source": source, "target": target, **counts})


def mixing(network: Network, by: str, *, against: str | None = None, distinct: bool = False) -> Mixing:
    """Count the interactions between the values of a vertex attribute, beside what degrees alone would give.

    Hyperedges and paths are projected first. In two-mode data the matrix has the first mode's values as its
    rows and the second's as its columns. Numbers with over 20 distinct values are cut at their quintiles.

    Args:
        network: Any network with vertex attributes.
        by: The attribute.
        against: Another attribute for the targets, or for the second mode.
        distinct: Count each pair once, however often it interacts.

    Returns:
        The observed and expected matrices, and the assortativity.

    Raises:
        InputError: If the attribute is unknown, has over 500 values, or is missing from every interaction.

    Examples:
        >>> import netstore
        >>> teams = {"id": list("abcd"), "team": ["red", "red", "blue", "blue"]}
        >>> mixing(netstore.read([("a", "b"), ("c", "d")], vertices=teams), "team").assortativity
        1.0
    """
    log, against = as_interactions(network, "Mixing"), by if against is None else against
    values, column_values = log.vertices.attribute(by), log.vertices.attribute(against)
    second = in_second_mode(log)
    source, target, weights = Pairs.of(log)
    weights = np.ones(len(source), np.int64) if distinct else weights
    directed = log.directed or second is not None or against != by
    if second is not None:
        source, target = np.where(second[source], (target, source), (source, target))
    elif not log.directed:
        source, target, weights = np.append(source, target), np.append(target, source), np.tile(weights, 2)
    (labels, rows), (column_labels, columns) = _classes(values), _classes(column_values)
    known = (rows[source] >= 0) & (columns[target] >= 0)
    if not known.any():
        advice = " If the modes have different attributes, give the second's as `against`."
        raise InputError(f"No interaction has a value of {by!r} at both ends.{advice if log.modes else ''}")
    missing = int(weights[~known].sum()) // (1 if log.directed or second is not None else 2)
    source, target, weights = source[known], target[known], weights[known]
    cells = rows[source] * len(column_labels) + columns[target]
    matrix = np.bincount(cells, weights, len(labels) * len(column_labels)).reshape(len(labels), -1)
    expected = np.outer(matrix.sum(axis=1), matrix.sum(axis=0)) / matrix.sum()
    within = chance = assortativity = correlation = None
    if against == by:
        within, chance = (float(each.trace() / matrix.sum()) for each in (matrix, expected))
        assortativity = (within - chance) / (1 - chance) if chance < 1 else None
    if values.dtype.is_numeric() and column_values.dtype.is_numeric():
        correlation = _correlation(values.gather(source), column_values.gather(target), weights)
    for each in () if directed else (matrix, expected):
        np.fill_diagonal(each, each.diagonal() / 2)
    return Mixing(
        by=by,
        against=against,
        unit="tie" if distinct else row_noun(network) if log.kind == "edge" else "pair",
        directed=directed,
        labels=labels,
        column_labels=column_labels,
        matrix=matrix.astype(np.int64),
        expected=expected,
        within=within,
        expected_within=chance,
        assortativity=assortativity,
        correlation=correlation,
        missing=missing,
    )


def _correlation(first: pl.Series, second: pl.Series, weights: np.ndarray) -> float | None:
    """Pearson's weighted correlation, or None if either column is constant or has an infinite value."""
    ends = [column.cast(pl.Float64).to_numpy() for column in (first, second)]
    if not all(np.isfinite(end).all() and np.ptp(end) for end in ends):
        return None
    covariance = np.cov(ends, aweights=weights, ddof=0)
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod()))


def _classes(values: pl.Series) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels of an attribute's classes, and each vertex's class, or -1."""
    distinct, places = categories(values)
    if values.dtype.is_numeric() and len(distinct) > _MOST_NUMBERS:
        quantiles = np.quantile(places[places >= 0], np.arange(_CLASSES) / _CLASSES, method="lower")
        firsts = np.unique(quantiles)
        lows, highs = distinct.gather(firsts), distinct.gather(np.append(firsts[1:], len(distinct)) - 1)
        return tuple(map("{:g} to {:g}".format, lows, highs)), firsts.searchsorted(places, "right") - 1
    if len(distinct) > MAX_CATEGORIES:
        raise InputError(
            f"The attribute {values.name!r} has {len(distinct):,} values, past the limit of {MAX_CATEGORIES}."
        )
    return tuple(map(str, distinct)), places
