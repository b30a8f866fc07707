"""How far things that arrive together inflate the variance of their count."""

import numpy as np


def overdispersion(rows: np.ndarray) -> float:
    """How many times the Poisson variance a number of things has, given the row that brought each."""
    together = np.bincount(rows)
    return float((together @ together + 1) / (len(rows) + 1))
