"""The mixture over the time of a change, which both alarms use."""

import math
from typing import Any

import numpy as np

#: Half of the prior on the time of the change lies within this many looks, or readings of the alarm.
_MEDIAN_LOOK = 100


def log_prior(look: Any) -> Any:
    """The prior that the change comes straight after a look. Over all looks it adds up to 1."""
    return np.log(_MEDIAN_LOOK / ((look + _MEDIAN_LOOK) * (look + _MEDIAN_LOOK + 1)))


def log_sum(values: np.ndarray) -> float:
    """The log of a sum, from the logs of its terms. SciPy's takes many times as long on a small array."""
    top = float(values.max())
    return top + math.log(np.exp(values - top).sum()) if math.isfinite(top) else top
