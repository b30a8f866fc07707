"""Fits whose parameters are the shares of some categories."""

from collections.abc import Iterable

import numpy as np

from netstore.core.results import Estimate
from netstore.numerics.intervals import proportion


def share_estimates(names: Iterable[str], counts: np.ndarray, level: float) -> dict[str, Estimate]:
    """Each category's share of the counts, with Wilson's interval. Equal counts share one estimate."""
    total = counts.sum()
    estimates = {count: proportion(count, total, level) for count in np.unique(counts).tolist()}
    return dict(zip(names, map(estimates.__getitem__, counts.tolist()), strict=True))


def share_log_likelihood(counts: np.ndarray) -> float:
    """The log-probability of a sequence with these positive counts, under their own shares."""
    return float(counts @ np.log(counts / counts.sum()))
