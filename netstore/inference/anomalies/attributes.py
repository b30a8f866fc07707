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


def pair_clusters(rows: Interactions, period: np.ndarray) -> np.ndarray:
    """A number for each row, shared by the rows of one period that have the same source and target."""
    frame = pl.DataFrame({"period": period, "pair": pair_keys(rows.source, rows.target, rows.directed)})
    return frame.with_row_index("row").select(pl.first("row").over("period", "pair")).to_series().to_numpy()


def effective_sizes(
    period: np.ndarray, cluster: np.ndarray, values: np.ndarray, weights: np.ndarray, by_period: np.ndarray
) -> np.ndarray:
    """Each period's effective sample size: its number of values over Kish's design effect for clusters.

    The rows of one pair often agree, as when a sensor records a meeting every 20 seconds. Their intraclass
    correlation is estimated in each period, and is 1 where nothing varies. `by_period` are the `moments`.
    """
    count, total, squares = by_period.T

    def period_sums(terms: np.ndarray) -> np.ndarray:
        return np.bincount(period, weights * terms, len(count))

    cluster_size = np.bincount(cluster, weights)[cluster]
    from_period_mean = values - (total / np.maximum(count, 1))[period]
    from_cluster_mean = (
        from_period_mean - np.bincount(cluster, weights * from_period_mean)[cluster] / cluster_size
    )
    total_squares, within_squares = period_sums(from_period_mean**2), period_sums(from_cluster_mean**2)
    within_freedom = np.maximum(count - period_sums(1 / cluster_size), 1)
    # One minus the mean square within clusters over the total mean square.
    divisor = np.where(total_squares > 1e-12 * squares, total_squares * within_freedom, np.inf)
    correlation = np.clip(1 - within_squares * (count - 1) / divisor, 0, 1)
    design_effect = 1 + correlation * period_sums(cluster_size - 1) / np.maximum(count, 1)
    return count / design_effect
