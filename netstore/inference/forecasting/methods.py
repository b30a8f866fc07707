"""The ways to forecast a log, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from netstore.inference.forecasting.drift import Drift, Periods, novelty_trends, run_trials
from netstore.inference.forecasting.good_toulmin import Frequencies, GoodToulmin
from netstore.models.contract import Model
from netstore.models.protocols import CountForecast, VertexForecast
from netstore.networks import Interactions
from netstore.stats.occurrences import Occurrences

#: The methods that need no model. A model that can forecast is a method too, under its own name.
MODEL_FREE = {
    "good-toulmin": "a smoothed Good-Toulmin estimate, from the vertices seen only a few times",
    "drift": "a drift model: recent trends, weighted and calibrated by backtests on this log's own past",
}

#: The number of draws behind a forecast's median and interval.
REPLICATES = 4000
#: A long log's order drifts if it is more extreme than all of this many permutations.
PERMUTATIONS = 199
#: A long log is first tested on about this many rows, evenly spaced.
THINNED_ROWS = 4000
#: The horizons, as multiples of the data, at which the Good-Toulmin series is precise enough to check by.
SERIES_RATIOS = (0.1, 0.5)
#: A model's share of a forecast falls to 0 at this many standard errors from a nonparametric estimate.
MISFIT = 2.0


@dataclass(frozen=True, eq=False)
class Mixture:
    """A distribution that is the `first` for a `share` of the draws, and the `second` for the rest."""

    first: CountForecast
    second: CountForecast
    share: float

    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _mixed(self.first.draw(ahead, rng), self.second.draw(ahead, rng), self.share)


def _mixed(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    cut = round(share * len(first))
    return np.concatenate((first[:cut], second[cut:]))


@dataclass(frozen=True, eq=False)
class Method:
    """One method's predictive distributions.

    Attributes:
        name: One of `MODEL_FREE`, or a model's name.
        vertices: For the number of new vertices.
        ties: For the number of new distinct interactions.
        newcomer_probabilities: Draws of the probability that the next interaction has a newcomer.
        earlier: Gives the distribution of new vertices from a backtest's origin, from what was known then.
        remark: What the data showed that bears on the choice of this method.
    """

    name: str
    vertices: CountForecast
    ties: CountForecast
    newcomer_probabilities: np.ndarray
    earlier: Callable[[Occurrences], CountForecast]
    remark: str = ""

    @property
    def description(self) -> str:
        return MODEL_FREE.get(self.name, f"the {self.name} model's posterior predictive distribution")


def order_drifts(network: Interactions, seed: int, permutations: int) -> bool:
    """Whether the rows, in the order given, are more extreme than every one of many permutations."""
    from netstore.inference.hypotheses.exchangeability import order_test

    def extreme(log: Interactions, count: int) -> bool:
        return (order_test(log, replicates=max(count, 19), seed=seed).p_value or 1) <= 1 / (count + 1)

    # Most drift shows in a thinned log, and its absence in a few permutations: the full test is rare.
    log, step = replace(network, ordered=True), network.rows // THINNED_ROWS
    if step > 1 and extreme(log.take(np.arange(0, log.rows, step)), permutations):
        return True
    stages = {min(count, permutations) for count in (19, PERMUTATIONS, permutations)}
    return all(extreme(log, count) for count in sorted(stages))


def drift_method(
    vertices: Occurrences, ties: Occurrences, periods: Periods, rng: np.random.Generator
) -> Method:
    """Vertices and ties each get trends of their own, which are tried on these periods of the past."""
    trials = run_trials(partial(novelty_trends, vertices), vertices.seen, periods)
    tie_trials = run_trials(partial(novelty_trends, ties), ties.seen, periods)

    def earlier(past: Occurrences) -> Drift:
        trends = next(trial.trends for trial in trials if trial.trends.origin == past.size)
        return Drift.learn(trends, [trial for trial in trials if trial.end <= past.size])

    drift = Drift.learn(novelty_trends(vertices, vertices.size), trials)
    # An interaction may bring several newcomers at once.
    recent = vertices.first_rows[vertices.seen(vertices.size / 2) :]
    together = (len(recent) + 1) / (np.count_nonzero(np.diff(recent, prepend=-1)) + 1)
    probabilities = np.minimum(drift.means(np.ones((REPLICATES, 1)), rng)[:, 0] / together, 1)
    tie_drift = Drift.learn(novelty_trends(ties, ties.size), tie_trials)
    return Method("drift", drift, tie_drift, probabilities, earlier)


def good_toulmin_method(vertices: Occurrences, ties: Occurrences, rng: np.random.Generator) -> Method:
    """Good and Toulmin's method, for exchangeable interactions."""

    def fit(log: Occurrences) -> GoodToulmin:
        return GoodToulmin.fit(Frequencies.of(log), REPLICATES, rng)

    rare = fit(vertices)
    turing = rare.frequencies.newcomer_probabilities(REPLICATES, rng)
    return Method("good-toulmin", rare, fit(ties), turing, fit)


def model_method(
    family: type[Model], vertices: Occurrences, base: Method, horizon: int | None, rng: np.random.Generator
) -> Method:
    """A model's method. With a `horizon`, it is mixed with the Good-Toulmin `base` as far as they disagree.

    A misfit too small to prove can still be larger than a model's narrow interval. Ties always get the
    Good-Toulmin estimate, which does not take the members of a tie to be independent.
    """
    from_model = partial(family.vertex_forecast, replicates=REPLICATES, rng=rng)
    posterior, rare = from_model(vertices), cast(GoodToulmin, base.vertices)
    modelled, turing = posterior.newcomer_probabilities(rng), base.newcomer_probabilities
    if horizon is None:
        return Method(family.name, posterior, base.ties, modelled, from_model)
    gap = max(_misfit(posterior, rare, horizon), abs(modelled.mean() - turing.mean()) / turing.std())
    if gap >= MISFIT:
        remark = f"the {family.name} model is {gap:.1f} standard errors from a nonparametric estimate"
        return replace(base, remark=remark)
    share = 1 - gap / MISFIT
    return Method(
        family.name,
        Mixture(posterior, rare, share),
        base.ties,
        _mixed(modelled, turing, share),
        lambda past: Mixture(from_model(past), base.earlier(past), share),
        f"the {family.name} model agrees with a nonparametric estimate, which is weighted {1 - share:.0%}",
    )


def _misfit(posterior: VertexForecast, rare: GoodToulmin, horizon: int) -> float:
    """A model's worst distance, in standard errors, from the plain series nearby and the smoothed one.

    Both sides come from the same data, so a right model is seldom even one standard error away.
    """
    size, ahead = rare.frequencies.size, np.array(min(horizon, 4.0 * rare.frequencies.size))
    checks = [(np.array(ratio * size), *rare.frequencies.good_toulmin(ratio)) for ratio in SERIES_RATIOS]
    smoothed = rare.expected(ahead)
    smoothed_se = float(smoothed.std() * rare.frequencies.dispersion**0.5)
    checks.append((ahead, float(np.median(smoothed)), smoothed_se))
    return max(abs(float(np.median(posterior.expected(at))) - estimate) / se for at, estimate, se in checks)
