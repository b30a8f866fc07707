"""What a Hollywood fit implies, and the checks that decide whether it may say so."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import betaln, chdtrc, ndtr, ndtri

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Estimate, TestResult, estimates_frame, format_number
from netstore.models.adequacy import IMPLICATION, SIGNIFICANCE, Diagnostic
from netstore.models.interactions import RelationalFit
from netstore.models.relational.hollywood_likelihood import Likelihood, Maximum
from netstore.numerics.overdispersion import overdispersion
from netstore.scans import Log
from netstore.stats.degrees import DegreeCounts
from netstore.stats.scanned_occurrences import first_occurrences

#: Expected degree counts are summed one by one up to this degree, and integrated beyond it.
_EXACT_DEGREES = 512
#: Degrees are checked in classes that double in width, joined until each expects this many vertices.
_LEAST_EXPECTED = 10


@dataclass(frozen=True, kw_only=True)
class SparsityTest(TestResult):
    """The test of a network of interactions for sparsity.

    Attributes:
        index: Alpha times the mean size. Above 1, interactions grow more slowly than the possible ones. None
            where the model does not fit well enough for a verdict.
        growth_exponent: The share of vertices of degree 1, which estimates the present slope of log vertices
            on log interactions under further random sampling.
    """

    index: Estimate | None
    growth_exponent: Estimate


@dataclass(frozen=True, kw_only=True)
class HollywoodFit(RelationalFit):
    """A fit of the Hollywood model. The last three attributes, and the parameter `k`, need an adequate fit.

    Attributes:
        log_likelihood: For the members, given the sizes. Add `size_log_likelihood` for `log_prob`.
        maximum_exists: False where the likelihood keeps rising towards a limit of the parameters.
        sizes: The observed share of each number of members.
        regime: "finite" or "unbounded", for the population.
        sparse: Whether the sparsity test finds the network sparse, or None where it has no verdict.
        new_vertex_chance: The probability that the next interaction has a newcomer.
    """

    maximum_exists: bool
    sizes: Mapping[int, float]
    size_log_likelihood: float
    regime: str | None = field(metadata=IMPLICATION)
    sparse: bool | None = field(default=None, metadata=IMPLICATION)
    new_vertex_chance: float | None = field(metadata=IMPLICATION)
    counts: DegreeCounts = field(repr=False, metadata=NOT_IN_JSON)
    best: Maximum = field(repr=False, metadata=NOT_IN_JSON)

    def judged(self, diagnostics: Sequence[Diagnostic]) -> Self:
        """An adequate fit gains its implications, and intervals that are widened by any small misfit."""
        fit = super().judged(diagnostics)
        if fit.adequate is False:
            return fit
        if diagnostics and (dispersion := fit._dispersion) > 1.2:
            fit = replace(
                fit, parameters=Likelihood(self.counts).estimates(self.best, self.level, dispersion)
            )
        implications, sparse = fit._population_sentences(), None
        if self.counts.total > self.size and 1 < self.counts.vertices < self.counts.total:
            test = fit.sparsity_test()
            sparse = None if test.p_value is None else test.p_value <= 0.05
            implications += [test.conclusion] * bool(self.best.k is None and self.best.alpha and test.index)
        if newcomer := format_number(self.new_vertex_chance):
            implications.append(f"The next interaction has a newcomer with probability {newcomer}.")
        return replace(fit, implications=tuple(implications), sparse=sparse)

    def without_implications(self) -> Self:
        fit = super().without_implications()
        return replace(fit, parameters={name: each for name, each in fit.parameters.items() if name != "k"})

    def without_topics(self, topics: Collection[str]) -> Self:
        fit = super().without_topics(topics)
        return replace(fit, new_vertex_chance=None) if "newcomer" in topics else fit

    @property
    def _dispersion(self) -> float:
        """The mean square of the checks' normal scores, as in quasi-likelihood."""
        return float(np.mean([ndtri(max(each.p_value, 1e-300) / 2) ** 2 for each in self.checks]))

    def _population_sentences(self) -> list[str]:
        """What the fit says about the population, in plain words."""
        best, seen, alpha = self.best, self.counts.vertices, self.parameters["alpha"]
        if alpha.low is None or alpha.high is None:
            return []
        if best.k is not None:
            k = self.parameters["k"]
            low, high = format_number(k.low), format_number(k.high)
            span = f"at least {low}" if k.high == math.inf else f"{low} to {high}"
            about = f"about {best.k:,} vertices ({span}), of which {seen:,} were seen"
            if not best.exists:
                return [f"That limit is uniform choice among {about}."]
            other = " An unbounded population fits almost as well." if alpha.high >= 0 else ""
            return [f"The fit implies a finite population of {about}, so it is dense in the limit.{other}"]
        if best.alpha == 0:
            return ["At alpha = 0 new vertices keep coming, but only logarithmically. There is no power law."]
        exponent = Estimate(1 + best.alpha, alpha.se, 1 + alpha.low, 1 + alpha.high)
        other = " A large finite population fits almost as well." if alpha.low < 0 else ""
        return [f"The fit implies an unbounded population, with a power law of exponent {exponent}.{other}"]

    def sparsity_test(self) -> SparsityTest:
        """Test that the network is dense, against sparse: `alpha > 1 / mean size` (section 9.7).

        Sparsity is a statement about the limit, so even a small misfit of the degrees leaves no verdict. The
        p-value is the larger of two: from the profile likelihood, and from the rarest vertices alone,
        for which `1 - 2 doubletons / singletons` estimates alpha. A finite population shows there first.
        """
        counts, best, mean_size = self.counts, self.best, self.counts.total / self.size
        if counts.vertices in (1, counts.total) or counts.total == self.size:
            raise InputError(
                "Sparsity needs interactions of several members, and vertices of which some repeat."
            )
        share = float(counts.number[counts.degree == 1].sum() / counts.vertices)
        growth = Estimate.wald(share, math.sqrt((share * (1 - share) + 1e-12) / counts.vertices))
        observed, expected, _ = _degree_classes(counts, best)
        pearson = ((observed - expected) ** 2 / expected).sum()
        misfit = self.misfit if self.adequate is False else ""
        if not misfit and len(observed) > 2 and chdtrc(len(observed) - 2, pearson) < 2 * SIGNIFICANCE:
            misfit = "its degrees differ from the data's by more than chance"
        p_value = index = None
        if misfit:
            growth = Estimate(share)
            conclusion = (
                f"There is no verdict on sparsity, because the Hollywood model does not fit: {misfit}."
            )
        else:
            likelihood = Likelihood(counts)
            alpha = vars(self.parameters["alpha"]).values()
            index = Estimate(*(None if part is None else part * mean_size for part in alpha))
            drop = best.log_likelihood - likelihood.constant - likelihood.given_alpha(1 / mean_size)[1]
            signed_root = math.copysign(math.sqrt(2 * max(drop, 0)), 1 / mean_size - best.alpha)
            once, twice = (counts.number[counts.degree == degree].sum() + 0.5 for degree in (1, 2))
            rarest = math.log(2 * twice / once / (1 - 1 / mean_size)) / math.sqrt(1 / once + 1 / twice)
            p_value = float(ndtr(max(signed_root, rarest)))
            conclusion = (
                f"The network is {'sparse' if p_value <= 0.05 else 'not shown to be sparse'} (p = "
                f"{format_number(p_value)}): alpha times the mean size is {index}, and sparse means above 1."
            )
        table = estimates_frame({"index": index or Estimate(None), "growth exponent": growth}, "statistic")
        method = "signed likelihood ratio under the Hollywood model"
        return SparsityTest(
            "the network is dense", p_value, conclusion, method, table, index=index, growth_exponent=growth
        )


def _degree_classes(counts: DegreeCounts, best: Maximum) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The observed and the expected number of vertices in classes of degree, and each class's least degree.

    The expected number with degree `k` is `m / k` times the beta-binomial probability that the first vertex
    returns `k - 1` times. The classes are scaled to the number of vertices that were seen.
    """
    (alpha, theta), m = best.finite_parameters(counts), counts.total
    edges = np.arange(0.5, min(m, _EXACT_DEGREES) + 1)
    if m > _EXACT_DEGREES:
        edges = np.append(edges, np.geomspace(edges[-1], m + 0.5, 4000)[1:])
    k = np.minimum((edges[1:] + edges[:-1]) / 2, m)
    logs = betaln(k - alpha, m - k + theta + alpha) - betaln(k, m - k + 1) + np.log(np.diff(edges) / k)
    weights = np.exp(logs - logs.max())
    at_least = np.append(np.cumsum(weights[::-1])[::-1], 0) * counts.vertices / weights.sum()
    lows, tails = [1], [float(counts.vertices)]
    for low in (2**power + 1 for power in range(int(m).bit_length())):
        tail = float(np.interp(low - 0.5, edges, at_least))
        if min(tails[-1] - tail, tail) >= _LEAST_EXPECTED:
            lows, tails = [*lows, low], [*tails, tail]
    return -np.diff(counts.at_least(np.array(lows)), append=0), -np.diff(tails, append=0), np.array(lows)


def _count_diagnostic(what: str, observed: float, expected: float, variance_ratio: float = 1.0) -> Diagnostic:
    """Judge a count on the square-root scale, where a Poisson count has the standard deviation 1/2."""
    score = 2 * (math.sqrt(observed + 3 / 8) - math.sqrt(expected + 1 / 8)) / math.sqrt(variance_ratio)
    return Diagnostic(f"the number of {what}", int(observed), float(expected), float(2 * ndtr(-abs(score))))


def degree_diagnostics(counts: DegreeCounts, best: Maximum) -> list[Diagnostic]:
    """Compare the number of vertices in each class of degree with the fitted model's."""
    if counts.vertices in (1, counts.total):
        return []
    observed, expected, lows = _degree_classes(counts, best)
    spans = [
        str(low) if low == high else f"{low:,} to {high:,}"
        for low, high in zip(lows, lows[1:] - 1, strict=False)
    ]
    classes = zip([*spans, f"{lows[-1]:,} or more"], observed, expected, strict=True)
    return (
        [_count_diagnostic(f"vertices of degree {span}", *both) for span, *both in classes] if spans else []
    )


def late_arrival_diagnostic(network: Log) -> Diagnostic:
    """Compare the vertices that first appear in the second half of a log with those of a shuffled one."""
    log = first_occurrences(network)
    half = int(log.rows_before(log.size / 2))
    late = log.first_rows[log.first_rows >= half]
    expected = ((1 - log.before[half] / log.size) ** network.degrees[network.degrees > 0]).sum()
    return _count_diagnostic(
        "vertices first seen in the second half", len(late), expected, overdispersion(late)
    )
