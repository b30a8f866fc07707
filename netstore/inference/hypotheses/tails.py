"""Whether degrees follow a power law, and whether a network of interactions is sparse."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import log_ndtr, logsumexp, ndtr

from netstore.core.errors import InputError
from netstore.core.results import EVIDENCE, Estimate, TestResult, estimates_frame, format_number
from netstore.core.seeds import resolve_seed
from netstore.models.context import require_coherent
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.hollywood_likelihood import Likelihood
from netstore.networks import Interactions, Network
from netstore.numerics.monte_carlo import checked_replicates, sampled_p_value
from netstore.stats.degrees import DegreeCounts
from netstore.stats.power_law import PowerLaw, fit_power_law

#: Sums and draws treat this many degrees one by one. Beyond them the continuous form is within 1e-6.
_HEAD = 2000


@dataclass(frozen=True, kw_only=True)
class PowerLawTest(TestResult):
    """`statistics` holds each alternative's log-likelihood ratio, which is positive for the power law."""

    exponent: Estimate
    tail_from: int
    tail_vertices: int
    distance: float
    law: PowerLaw = field(repr=False, metadata=EVIDENCE)
    counts: DegreeCounts = field(repr=False, metadata=EVIDENCE)


def power_law_test(
    network: Network, *, tail_from: int | None = None, replicates: int = 199, seed: int | None = None
) -> PowerLawTest:
    """Fit a power law to the degrees' tail, and test it (Clauset, Shalizi and Newman 2009).

    Each replicate keeps the observed law below the tail, draws the tail from the fit, and is fitted afresh,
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
    chosen = tail_from is None and len(exponents) > 1
    exponent = Estimate.wald(
        law.exponent, max(law.se, float(np.std(exponents, ddof=1))) if chosen else law.se
    )
    ratios = _alternatives(counts, law)
    rivals = ratios.filter(pl.col("log_ratio") < 0, pl.col("p_value") <= 0.05)["alternative"]
    finding = (
        f"From degree {law.tail_from:,} on ({law.vertices:,} vertices), the best power law has exponent "
        f"{exponent}. It is {'plausible' if p_value > 0.05 else 'rejected'} (p = {format_number(p_value)})"
    )
    better = f"a {' or a '.join(rivals)}" if len(rivals) else "no rival"
    finding += f", {'but' if (p_value > 0.05) == (len(rivals) > 0) else 'and'} {better} fits better."
    return PowerLawTest(
        "the tail of the degrees follows a power law",
        p_value,
        finding,
        f"Kolmogorov-Smirnov bootstrap with {replicates:,} replicates",
        ratios,
        seed,
        null,
        law.distance,
        exponent=exponent,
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
    return pl.DataFrame(
        {
            "alternative": ["lognormal", "truncated power law"],
            "log_ratio": [ratio, nested],
            # No cut-off lies on the boundary, so the nested test is one-sided.
            "p_value": [2 * ndtr(-abs(ratio) / spread) if spread else 1.0, ndtr(-math.sqrt(-2 * nested))],
        }
    )


def _fitted(
    law: Callable[[np.ndarray], np.ndarray], number: np.ndarray, start: list, bounds: list
) -> np.ndarray:
    from scipy.optimize import minimize

    with np.errstate(all="ignore"):
        best = minimize(lambda point: -(number @ law(point)), start, method="Nelder-Mead", bounds=bounds)
        return law(best.x)


@dataclass(frozen=True, kw_only=True)
class SparsityTest(TestResult):
    """`index` is alpha times the mean size. Above 1, interactions grow slower than the possible ones."""

    index: Estimate
    #: The share of vertices of degree 1, which estimates the present slope of log vertices on log size.
    growth_exponent: Estimate


def sparsity_test(network: Interactions) -> SparsityTest:
    """Test that the network is dense, against sparse: `alpha > 1 / mean size` (section 9.7).

    The index and p-value come from the Hollywood profile likelihood. The growth exponent needs no model
    beyond exchangeability, but is the slope at today's size, not in the limit. Its interval is conservative.
    """
    require_coherent(Hollywood, network)
    counts = DegreeCounts.of(network.degrees)
    likelihood = Likelihood(counts)
    best = likelihood.maximum()
    if counts.vertices in (1, counts.total) or counts.total == network.size:
        raise InputError("Sparsity needs interactions of several members, and vertices of which some repeat.")
    alpha, mean_size = likelihood.estimates(best, 0.95)["alpha"], counts.total / network.size
    index = Estimate(*(None if part is None else part * mean_size for part in vars(alpha).values()))
    drop = best.log_likelihood - likelihood.constant - likelihood.given_alpha(1 / mean_size)[1]
    p_value = float(ndtr(math.copysign(math.sqrt(2 * max(drop, 0)), 1 / mean_size - best.alpha)))
    share = float(counts.number[counts.degree == 1].sum() / counts.vertices)
    growth = Estimate.wald(share, math.sqrt(share * (1 - share) / counts.vertices))
    verdict = "sparse" if p_value <= 0.05 else "not shown to be sparse"
    return SparsityTest(
        "the network is dense",
        p_value,
        f"The network is {verdict} (p = {format_number(p_value)}): the index alpha times mean size is {index}, and "
        f"sparse means above 1. At this size, vertices grow as interactions to the power {growth}.",
        "signed likelihood ratio under the Hollywood model",
        estimates_frame({"index": index, "growth exponent": growth}, "figure"),
        index=index,
        growth_exponent=growth,
    )
