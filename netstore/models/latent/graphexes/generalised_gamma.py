"""The generalised gamma process.

It has weights w at the rate alpha * w^(-1 - sigma) * exp(-tau w) / Gamma(1 - sigma).
Here it is given by `sigma`, `tau` and `mass`, which is alpha * tau ** sigma.
"""

import math
from typing import Any

import numpy as np

from netstore.networks.pairs import check_ties

#: A tilted stable sum of more pieces than this is drawn as a gamma with its mean and variance.
_MOST_PIECES = 1_000_000


def box_cox(sigma: Any, log: Any) -> Any:
    """(x ** sigma - 1) / sigma from the log of x, and its limit where sigma is 0."""
    return np.expm1(np.where(sigma == 0, 1e-100, sigma) * log) / np.where(sigma == 0, 1e-100, sigma)


def total_weight(mass: float, sigma: float, tau: float, rng: np.random.Generator) -> float:
    """The sum of all the weights.

    For positive sigma it is tilted stable, and is cut into pieces that rejection from Kanter's stable
    variables accepts at least one time in three (Hofert 2011).
    """
    if sigma == 0 or mass > _MOST_PIECES * abs(sigma):
        return rng.standard_gamma(mass / (1 - sigma)) * (1 - sigma) / tau
    if sigma < 0:
        return rng.standard_gamma(-sigma * rng.poisson(mass / -sigma)) / tau
    pieces = wanted = math.ceil(mass / sigma)
    total = 0.0
    while wanted:
        angle = np.pi * (1 - rng.random(3 * wanted + 8))
        shape = np.log(np.sin((1 - sigma) * angle) / rng.standard_exponential(len(angle)))
        logs = np.log(np.sin(sigma * angle)) + ((1 - sigma) * shape - np.log(np.sin(angle))) / sigma
        logs += math.log(mass / sigma / pieces) / sigma
        kept = np.exp(logs[logs < np.log(rng.standard_exponential(len(angle)))][:wanted])
        total, wanted = total + kept.sum(), wanted - len(kept)
    return total / tau


def paired_draws(
    mass: float, sigma: float, tau: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Weights, and the ends of Poisson(total weight squared) pairs, each end drawn in proportion to weight.

    Nothing is truncated. Each weight gets Poisson marks at a rate so high that, but for a probability below
    1e-7, they outnumber the ends. Only finitely many weights are marked, and the rest count only by their
    sum. A uniform choice among the marks is then an independent sample by weight.
    """
    check_ties((mass / tau) ** 2)
    tilts = 1 - 0.5 ** np.arange(0.01, 8, 0.05)
    most = float(((25 - mass * box_cox(sigma, np.log1p(-tilts))) / tilts).min()) / tau
    cutoff = math.log1p((2 * most + 30) / tau)
    if mass * box_cox(sigma, cutoff) < 100:
        cutoff = max(cutoff, math.log1p(1e4 / tau))
    check_ties(mass * box_cox(sigma, cutoff))
    variates = rng.random(rng.poisson(mass * box_cox(sigma, cutoff)))
    # A weight's first mark comes when tau plus the rate has grown to tau * exp(first).
    first = np.log1p(variates * math.expm1(sigma * cutoff)) / sigma if sigma else variates * cutoff
    weights = rng.standard_gamma(1 - sigma, len(first)) / (tau * np.exp(first))
    total = weights.sum() + total_weight(mass * math.exp(sigma * cutoff), sigma, tau * math.exp(cutoff), rng)
    check_ties(total**2)
    marks = np.cumsum(1 + rng.poisson(weights * tau * np.exp(first) * np.expm1(cutoff - first)))
    marked = int(marks[-1]) if len(marks) else 0
    chosen = rng.choice(marked, 2 * min(rng.poisson(total**2), marked // 2), replace=False, shuffle=False)
    ends = np.searchsorted(marks, np.sort(chosen), "right")
    rng.shuffle(ends)
    return weights, ends.reshape(2, -1)
