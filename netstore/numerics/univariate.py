"""One-dimensional searches for profile likelihoods.

These run nested, thousands of times in a fit. SciPy's take ten times as long for each step, and importing
them takes longer than most commands' own work.
"""

import math
from collections.abc import Callable

_GOLDEN = (3 - math.sqrt(5)) / 2


def find_maximum(
    f: Callable[[float], float], low: float, high: float, tolerance: float = 1e-7
) -> tuple[float, float]:
    """Where a unimodal function is highest on an interval, and its value there. The ends are not tried.

    Each step goes to the top of the parabola through the three best points, or cuts the larger side of
    the bracket in the golden ratio when that is not closing in (Brent 1973, chapter 5).
    """
    x = low + _GOLDEN * (high - low)
    best = [(f(x), x)]
    last = before_last = high - low
    while max(x - low, high - x) > 2 * tolerance:
        wider = high - x if high - x > x - low else low - x
        step = _parabola_step(best)
        if abs(step) < before_last / 2 and low + tolerance < x + step < high - tolerance:
            before_last, last = last, abs(step)
        else:
            step = _GOLDEN * wider
            before_last, last = abs(wider), abs(step)
        trial = x + (step if abs(step) >= tolerance else math.copysign(tolerance, wider))
        value = f(trial)
        if value > best[0][0]:
            low, high = (x, high) if trial > x else (low, x)
            best = [(value, trial), *best[:2]]
        else:
            low, high = (low, trial) if trial > x else (trial, high)
            best = [best[0], *sorted([*best[1:], (value, trial)], reverse=True)[:2]]
        x = best[0][1]
    return x, best[0][0]


def _parabola_step(points: list[tuple[float, float]]) -> float:
    if len(points) < 3:
        return math.inf
    (fx, x), (fy, y), (fz, z) = points
    a, b = (x - y) * (fx - fz), (x - z) * (fx - fy)
    return ((x - z) * b - (x - y) * a) / (2 * (a - b)) if a != b else math.inf


def find_root(f: Callable[[float], float], inside: float, limit: float, step: float) -> float | None:
    """Where `f`, positive at `inside`, falls to zero on the way to `limit`. None if it never does.

    Steps of growing length find a bracket, which the Illinois form of false position then narrows.
    """
    near, f_near = inside, f(inside)
    while True:
        far = min(near + step, limit) if limit > inside else max(near - step, limit)
        f_far = f(far)
        if f_far <= 0:
            break
        if far == limit:
            return None
        near, f_near, step = far, f_far, 3 * step
    for _ in range(50):
        if abs(f_far) < 1e-5 or f_near == f_far:
            break
        x = far - f_far * (far - near) / (f_far - f_near)
        fx = f(x)
        near, f_near = (far, f_far) if fx * f_far < 0 else (near, f_near / 2)
        far, f_far = x, fx
    return far
