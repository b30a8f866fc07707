"""The compiled one-step forecasts behind the anomaly scores, and their calibration.

Each keeps its state in arrays that the caller passes again, so a log can be read at once or in parts.
"""

import math

import numpy as np
from numba import njit

#: The half-lives, in periods, of a count's quick and slow levels, and of its overdispersion and its cycles.
QUICK, SLOW, LONG = 2.0, 14.0, 100.0
#: A vertex's usual count forgets with this half-life, in the periods in which it is active.
VERTEX_HALF_LIFE = 8.0
#: A count enters its own forecast as though it were at most this many standard deviations out.
CLIP = 2.5
#: The tail is calibrated above this residual. Before any data, its log excess has this mean and this weight.
THRESHOLD, PRIOR_EXCESS, PRIOR_WEIGHT = 2.0, 0.25, 20.0
#: Added to both sums of a cycle's factor, so that one without data is 1.
_TINY = 1e-9


@njit(cache=True, inline="always")
def _stabilised(count: float, spread: float) -> float:
    """Anscombe's transform, under which a negative binomial count has a variance of about 1."""
    return 2 / spread * math.asinh(spread * math.sqrt(count + 0.375))


@njit(cache=True)
def forecast_counts(
    counts: np.ndarray, slots: np.ndarray, warm_up: int, state: np.ndarray, cycles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Forecast a series of counts by a level times cyclic factors (Holt and Winters), with overdispersion.

    `slots[t]` are period `t`'s places in `cycles`, whose rows hold a decayed sum of counts and of forecasts.
    `state` holds the same for the quick and the slow level, and then for the squared relative errors.
    The first `warm_up` counts set the level to their mean, and the shortest cycle to their ratios to it.
    Returns the forecasts, and the standardised residuals. A residual is 0 if the count lies between the
    forecast and what the cycles would give without shrinkage.
    """
    expected, residuals = np.zeros(len(counts)), np.zeros(len(counts))
    for t, count in enumerate(counts):
        if t < warm_up:
            state[:2] += np.array([count, 1.0])
            cycles[slots[t, :1]] += np.array([count, 1.0])
            if t == warm_up - 1:
                cycles[:, 1] *= state[1, 0] / state[1, 1]
            continue
        slow = state[1, 0] / state[1, 1]
        quick = (state[0, 0] + 0.5 * slow) / (state[0, 1] + 0.5)
        prior = 0.2 * slow + 1
        factors = (cycles[slots[t], 0] + prior) / (cycles[slots[t], 1] + prior)
        season = factors.prod()
        mean = expected[t] = math.sqrt(quick * slow) * season
        spread = math.sqrt(max((state[2, 0] + 0.4) / (state[2, 1] + 2), 1e-3))
        # The factors are shrunk towards 1, so a night that was always silent still has a forecast above 0.
        unshrunk = mean * ((cycles[slots[t], 0] + _TINY) / (cycles[slots[t], 1] + _TINY) / factors).prod()
        nearest = min(max(count, min(mean, unshrunk)), max(mean, unshrunk))
        residuals[t] = _stabilised(count, spread) - _stabilised(nearest, spread)
        if count == 0 and len(factors) > 1 and cycles[slots[t, 0], 0] == 0:
            cycles[slots[t, 0], 1] += slow  # An hour that was always silent says nothing of the day's level.
            continue
        # A cycle that has not been seen yet is learnt in full.
        seen = cycles[slots[t], 1].min() > 0 if slots.shape[1] else True
        kept = _stabilised(nearest, spread) + min(max(residuals[t], -CLIP), CLIP)
        kept = max((math.sinh(max(kept, 0) * spread / 2) / spread) ** 2 - 0.375, 0) if seen else count
        for row, half_life in enumerate((QUICK, SLOW * max(len(cycles) / 24, 1))):
            state[row] *= 0.5 ** (season / half_life)
            state[row, 0] += kept
            state[row, 1] += season
        for slot, factor in zip(slots[t], factors):  # noqa: B905
            cycles[slot] *= 0.5 ** (7 / LONG)
            cycles[slot, 0] += kept
            cycles[slot, 1] += slow * season / factor
        if seen:
            weight = mean / (mean + 5)
            state[2] *= 0.5 ** (weight / LONG)
            state[2, 0] += weight * min(((kept - mean) ** 2 - mean) / (mean + 1) ** 2, 4)
            state[2, 1] += weight
    return expected, residuals


@njit(cache=True)
def forecast_means(
    moments: np.ndarray, sizes: np.ndarray, shares: bool, least_ratio: float, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Forecast each period's mean of some values by their past mean, with a random effect for each period.

    `moments[t]` are the number, the sum and the sum of squares of period `t`'s values, and `sizes[t]` is
    their effective sample size. `shares` says that they are 0 or 1. The variance of the random effect is
    estimated from the earlier errors, and is at least `least_ratio` times that of the values. `state` holds
    the decayed moments, and then the decayed sum and number of those estimates.
    """
    expected, residuals = np.zeros(len(sizes)), np.zeros(len(sizes))
    for t in np.flatnonzero(moments[:, 0]):
        state *= 0.5 ** (1 / LONG)
        if state[0]:
            observed, mean = moments[t, 1] / moments[t, 0], state[1] / state[0]
            expected[t] = mean
            if shares:  # The arcsine transform gives a rare value the same variance as a common one.
                shift, variance = math.asin(math.sqrt(observed)) - math.asin(math.sqrt(mean)), 0.25
            else:
                shift = observed - mean
                # One value like this period's keeps the variance of a constant attribute above 0.
                variance = max(state[2] / state[0] - mean**2, 0) + shift**2 / (state[0] + 1)
            if variance > 1e-12 * mean**2:
                within = variance / sizes[t]
                between = max(state[3] / max(state[4], 1), least_ratio * variance)
                residuals[t] = shift / math.sqrt(within + between)
                state[3:] += np.array([min(shift**2, CLIP**2 * (within + between)) - within, 1.0])
        state[:3] += moments[t]
    return expected, residuals


@njit(cache=True)
def period_weights(counts: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Each period's count over the recent mean, up to 1. `state` holds a decayed sum and its number."""
    weights = np.zeros(len(counts))
    for t, count in enumerate(counts):
        state *= 0.5 ** (1 / LONG)
        state += np.array([count, 1.0])
        weights[t] = min(count * state[1] / state[0], 1) if count else 0
    return weights


@njit(cache=True)
def forecast_vertices(
    periods: np.ndarray,
    vertices: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    state: np.ndarray,
    pooled: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Forecast each active vertex's count by its own past, shrunk towards the past of all vertices.

    Entries are in order of period. `state[v]` and `pooled` hold a decayed sum of counts and their number.
    Each period counts by its weight, so that a quiet night does not make the next morning look busy.
    The residual is the ratio of the count to its forecast, each plus 2, which ignores small counts.
    """
    expected, usual, decay = np.zeros(len(counts)), 0.0, 1.0
    for entry, (vertex, count) in enumerate(zip(vertices, counts)):  # noqa: B905
        weight = weights[periods[entry]]
        if entry == 0 or periods[entry] != periods[entry - 1]:
            usual, decay = pooled[0] / max(pooled[1], 1), 0.5 ** (weight / VERTEX_HALF_LIFE)
            pooled *= 0.5 ** (weight / SLOW)
        expected[entry] = (state[vertex, 0] + 0.5 * usual) / (state[vertex, 1] + 0.5)
        for column, added in enumerate((weight * count, weight)):
            state[vertex, column] = state[vertex, column] * decay + added
            pooled[column] += added
    return expected, (counts + 2) / (expected + 2)


@njit(cache=True)
def calibrate(periods: np.ndarray, residuals: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Turn residuals into -log10 of the probability of one as large, by the residuals of earlier periods.

    Above `THRESHOLD` the tail is Pareto, with its index integrated out (peaks over threshold). `state` holds
    the numbers of residuals and of peaks, and the sum of the peaks' log excesses.
    """
    scores, known = np.zeros(len(residuals)), state.copy()
    for entry, residual in enumerate(residuals):
        if entry and periods[entry] != periods[entry - 1]:
            known[:] = state
        rarity = math.log10((known[0] + 100) / (known[1] + 3))
        state[0] += 1
        if residual <= THRESHOLD:
            scores[entry] = rarity * (max(residual, 0) / THRESHOLD) ** 2
            continue
        peaks, total = known[1] + PRIOR_WEIGHT, known[2] + PRIOR_WEIGHT * PRIOR_EXCESS
        excess = math.log(residual / THRESHOLD)
        scores[entry] = rarity + peaks * math.log10(1 + excess / total)
        state[1] += 1
        # One enormous event must not make the next one look usual.
        state[2] += min(excess, 2 * total / peaks)
    return scores
