"""The overdispersion of a count of events that arrive in clusters."""

import numpy as np


def overdispersion(rows: np.ndarray) -> float:
    """Return the count's variance over the Poisson variance, given the row that brought each event."""
    together = np.unique(rows, return_counts=True)[1]
    return float((together @ together + 1) / (len(rows) + 1))
