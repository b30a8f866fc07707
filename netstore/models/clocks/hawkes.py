"""The compiled loops of the self-exciting clock."""

import math

import numpy as np
from numba import njit


@njit(cache=True)
def hawkes_times(
    noise: np.ndarray, time: float, excitation: float, background: float, jump: float, decay: float
) -> np.ndarray:
    """A tick for each row of two unit exponentials, or fewer if the clock dies out.

    The next tick is the earlier of one from the background and one from the excitation. The excitation has
    `excitation * decay` ticks left in it on average, so its own may never come.
    """
    times = np.empty(len(noise))
    for tick in range(len(noise)):
        gap = noise[tick, 0] / background if background > 0 else math.inf
        if noise[tick, 1] < excitation * decay:
            gap = min(gap, -decay * math.log1p(-noise[tick, 1] / (excitation * decay)))
        if gap == math.inf:
            return times[:tick]
        time += gap
        excitation = excitation * math.exp(-gap / decay) + jump
        times[tick] = time
    return times


@njit(cache=True)
def decayed_counts(times: np.ndarray, decay: float) -> np.ndarray:
    """For each sorted time, the sum of `exp(-elapsed / decay)` over the ticks before it (Ozaki 1979)."""
    counts = np.zeros(len(times))
    for tick in range(1, len(times)):
        counts[tick] = (1 + counts[tick - 1]) * math.exp((times[tick - 1] - times[tick]) / decay)
    return counts
