"""Which attributes of the rows the detector watches, and how precisely a period's mean of each is known."""

import numpy as np
import polars as pl

from netstore.networks import Interactions
from netstore.numerics.ragged import pair_keys

#: An attribute of text is watched if it has at most this many values.
MOST_CATEGORIES = 8


def watched(attributes: pl.DataFrame) -> dict[str, pl.Expr]:
    """The mean of each numeric attribute, and the share of each value of one with a few categories."""
    found = {}
    for column in attributes:
        own = pl.nth(attributes.get_column_index(column.name))
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            found[f"mean of {column.name!r}"] = own
        elif column.dtype in (pl.String, pl.Categorical, pl.Enum) and column.n_unique() <= MOST_CATEGORIES:
            for value in column.drop_nulls().unique(maintain_order=True):
                found[f"share of {column.name!r} = {value!r}"] = own == value
    return found


def moments(group: np.ndarray, values: np.ndarray, weights: np.ndarray, groups: int) -> np.ndarray:
    """A row for each group, with the weighted number, sum and sum of squares of its values."""
    return np.column_stack([np.bincount(group, weights * values**k, groups) for k in range(3)]).astype(float)


def pair_numbers(rows: Interactions, period: np.ndarray) -> np.ndarray:
    """For each row, the first row of its period that has the same first and last members."""
    ends = pair_keys(rows.members[rows.offsets[:-1]], rows.members[rows.offsets[1:] - 1], rows.directed)
    frame = pl.DataFrame({"period": period, "ends": ends}).with_row_index("row")
    return frame.select(pl.first("row").over("period", "ends")).to_series().to_numpy()


def effective_sizes(
    period: np.ndarray, pair: np.ndarray, values: np.ndarray, weights: np.ndarray, by_period: np.ndarray
) -> np.ndarray:
    """How many independent values each period's are worth, by Kish's design effect with pairs as clusters.

    The rows of one pair often agree, as when a sensor records a meeting every 20 seconds. Their correlation
    is estimated in each period, and is 1 where nothing varies. `by_period` are the periods' `moments`.
    """
    count, total, squares = by_period.T
    mean = total / np.maximum(count, 1)
    deviations, rows_of_pair = values - mean[period], np.bincount(pair, weights)[pair]
    residuals = deviations - np.bincount(pair, weights * deviations)[pair] / rows_of_pair
    terms = deviations**2, residuals**2, 1 / rows_of_pair, rows_of_pair - 1
    spread, within, pairs, others = (np.bincount(period, weights * term, len(count)) for term in terms)
    # The variance within pairs over that of the whole period, each with its degrees of freedom.
    ratio = (
        within
        * (count - 1)
        / np.where(spread > 1e-12 * squares, spread * np.maximum(count - pairs, 1), np.inf)
    )
    return count / (1 + np.clip(1 - ratio, 0, 1) * others / np.maximum(count, 1))
