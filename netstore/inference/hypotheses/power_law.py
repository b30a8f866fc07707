"""Whether degrees follow a power law."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import log_ndtr, logsumexp, ndtr

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Estimate, TestResult, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.networks import Network
from netstore.numerics.monte_carlo import checked_replicates, sampled_p_value
from netstore.scans import Scan
from netstore.stats.degrees import DegreeCounts
from netstore.stats.power_law import PowerLaw, fit_power_law

#: Sums and draws treat this many degrees one by one. Beyond them the continuous form is within 1e-6.
_HEAD = 2000
#: A shorter tail cannot tell a power law from a thin tail (Broido and Clauset 2019).
_LEAST_TAIL = 50


@dataclass(frozen=True, kw_only=True)
class PowerLawTest(TestResult):
    """The test of a power law for the tail of the degrees.

    Attributes:
        statistics: Each alternative's log-likelihood ratio, which is positive where the power law is better.
        exponent: The best exponent. It has an interval only if the power law is plausible and no alternative
            fits better.
        tail_from: The least degree in the tail.
        tail_vertices: The number of vertices in the tail.
        distance: The Kolmogorov-Smirnov distance between the tail and the fit.

    Examples:
        >>> import netstore
        >>> from netstore.models import Hollywood
        >>> log = Hollywood(0.6, 20).simulate(500, seed=1)
        >>> netstore.test("power-law", log, tail_from=2, replicates=19, seed=1).tail_from
        2
    """

    exponent: Estimate
    tail_from: int
    tail_vertices: int
    distance: float
    law: PowerLaw = field(repr=False, metadata=NOT_IN_JSON)
    counts: DegreeCounts = field(repr=False, metadata=NOT_IN_JSON)


def power_law_test(
    network: Network | Scan, *, tail_from: int | None = None, replicates: int = 199, seed: Seed = None
) -> PowerLawTest:
    """Fit a power law to the degrees' tail, and test it (Clauset, Shalizi and Newman 2009).

    Each replicate keeps the observed shares below the tail, draws the tail from the fit, and is refitted,
    its own tail chosen. The p-value is the share that fit worse than the data, and the exponent's standard
    error is their spread. Degrees are taken as independent, which in a network they are only nearly.
    """
    checked_replicates(replicates)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    counts = DegreeCounts.of(network.degrees)
    law = fit_power_law(counts, tail_from)
    refits = [_refit(counts, law, tail_from, rng) for _ in range(replicates)]
    null = np.array([0.0 if refit is None else refit.distance for refit in refits])
    p_value = sampled_p_value(law.distance, null)
    exponents = [refit.exponent for refit in refits if refit]
    # Where the tail was chosen from the data, the replicates' spread includes the effect of that choice.
    spread = float(np.std(exponents, ddof=1)) if tail_from is None and len(exponents) > 1 else 0.0
    exponent = Estimate.wald(law.exponent, max(law.se, spread))
    ratios = _alternatives(counts, law)
    better = ratios.filter(pl.col("log_ratio") < 0, pl.col("p_value") <= 0.05)["alternative"]
    tail, p = f"From degree {law.tail_from:,} on ({law.vertices:,} vertices)", format_number(p_value)
    alternative = f"a {' or a '.join(better)} fits better" if len(better) else "no alternative fits better"
    plausible = p_value > 0.05 and not len(better)
    undecided = plausible and law.vertices < _LEAST_TAIL
    if undecided:
        verdict = "the tail is too short to tell a power law from other shapes"
    elif plausible:
        verdict = f"a power law is plausible (p = {p}), with exponent {exponent}, and {alternative}"
    elif p_value > 0.05:
        verdict = f"a power law is not rejected (p = {p}), but {alternative}"
    else:
        verdict = f"a power law is rejected (p = {p}), and {alternative}"
    return PowerLawTest(
        "the tail of the degrees follows a power law",
        None if undecided else p_value,
        f"{tail}, {verdict}.",
        f"Kolmogorov-Smirnov bootstrap with {replicates:,} replicates",
        ratios,
        seed,
        null,
        law.distance,
        exponent=exponent if plausible and not undecided else Estimate(law.exponent),
        tail_from=law.tail_from,
        tail_vertices=law.vertices,
        distance=law.distance,
        law=law,
        counts=counts,
    )


def _refit(
    counts: DegreeCounts, law: PowerLaw, tail_from: int | None, rng: np.random.Generator
) -> PowerLaw | None:
    """Fit one replicate, or give None if its tail has a single degree. It is drawn as counts."""
    body = counts.degree < law.tail_from
    head = law.tail_from + np.arange(_HEAD)
    expected = np.append(counts.number[body], law.vertices * np.exp(law.log_probability(head)))
    *number, far = rng.multinomial(counts.vertices, np.append(expected / counts.vertices * (1 - 1e-12), 0))
    log_beyond = math.log(head[-1] + 0.5) + rng.exponential(1 / (law.exponent - 1), far)
    beyond = DegreeCounts.of(np.floor(np.exp(np.minimum(log_beyond, 43)) + 0.5))
    degree = np.concatenate([counts.degree[body], head, beyond.degree])
    drawn = np.append(number, beyond.number)
    try:
        return fit_power_law(DegreeCounts(degree[drawn > 0], drawn[drawn > 0]), tail_from)
    except InputError:
        return None


def _alternatives(counts: DegreeCounts, law: PowerLaw) -> pl.DataFrame:
    """Vuong's test against the lognormal, and the nested test against an exponential cut-off."""
    tail = counts.degree >= law.tail_from
    degree, number, start = counts.degree[tail].astype(float), counts.number[tail], law.tail_from
    ours = law.log_probability(degree)

    def lognormal(point: np.ndarray) -> np.ndarray:
        def above(x: np.ndarray | float) -> np.ndarray:
            return log_ndtr((point[0] - np.log(x)) / np.exp(point[1]))

        lower = above(degree - 0.5)
        return lower + np.log(-np.expm1(above(degree + 0.5) - lower)) - above(start - 0.5)

    edges = np.geomspace(start + _HEAD - 0.5, 1e9 * (degree[-1] + _HEAD), 3000)
    support = np.append(start + np.arange(_HEAD), np.sqrt(edges[1:] * edges[:-1]))
    widths = np.log(np.append(np.ones(_HEAD), support[_HEAD:] * np.diff(np.log(edges))))

    def truncated(point: np.ndarray) -> np.ndarray:
        def weight(x: np.ndarray) -> np.ndarray:
            return -point[0] * np.log(x / start) - np.exp(point[1]) * (x - start)

        return weight(degree) - logsumexp(weight(support) + widths)

    gap = ours - _fitted(lognormal, number, [math.log(start), 0.0], [(-100, 60), (-4, 3)])
    ratio = float(number @ gap)
    spread = math.sqrt(number @ (gap - ratio / law.vertices) ** 2)
    scale = -math.log(degree[-1])
    cut = ours - _fitted(truncated, number, [law.exponent, scale], [(-20, None), (scale - 15, 5)])
    nested = min(float(number @ cut), 0.0)
    vuong = 2 * ndtr(-abs(ratio) / spread) if spread else 1.0
    # No cut-off lies on the boundary, so the nested test is one-sided.
    rows = [("lognormal", ratio, vuong), ("truncated power law", nested, ndtr(-math.sqrt(-2 * nested)))]
    return pl.DataFrame(rows, ["alternative", "log_ratio", "p_value"], orient="row")


def _fitted(
    log_probability: Callable[[np.ndarray], np.ndarray], number: np.ndarray, start: list, bounds: list
) -> np.ndarray:
    """Each degree's log-probability at the maximum likelihood parameters."""
    from scipy.optimize import minimize

    with np.errstate(all="ignore"):
        best = minimize(lambda x: -(number @ log_probability(x)), start, method="Nelder-Mead", bounds=bounds)
        return log_probability(best.x)
