"""The ways to forecast a log, and the choice among them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from netstore.inference.forecasting.drift import Drift, run_trials
from netstore.inference.forecasting.posterior import HollywoodPosterior
from netstore.inference.forecasting.rare import Frequencies, GoodToulmin
from netstore.inference.forecasting.trends import novelty_trends
from netstore.networks import Interactions
from netstore.stats.occurrences import Occurrences
from netstore.stats.ordering import has_order

METHODS = {
    "hollywood": "the Hollywood model's posterior predictive",
    "good-toulmin": "a smoothed Good-Toulmin estimate, from the vertices seen only a few times",
    "drift": "a drift model: recent trends, weighted and calibrated by backtests on this log's own past",
}

#: Draws behind a forecast's median and interval.
DRAWS = 4000
#: The order drifts if it is more extreme than all of this many shuffles.
SHUFFLES = 199
#: A long log is first tested on about this many rows, evenly spaced.
GLANCE = 4000
#: The horizons, as multiples of the data, at which the Good-Toulmin series is precise enough to check by.
SERIES_RATIOS = (0.1, 0.5)
#: Hollywood's share of a forecast falls to 0 at this many standard errors from a nonparametric estimate.
MISFIT = 2.0


class Predictive(Protocol):
    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws of the number of new items so many interactions ahead, with a row for each draw."""


@dataclass(frozen=True, eq=False)
class Blend:
    """A law that is the `first` for a `share` of the draws, and the `second` for the rest."""

    first: Predictive
    second: Predictive
    share: float

    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _blended(self.first.draw(ahead, rng), self.second.draw(ahead, rng), self.share)


def _blended(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    cut = round(share * len(first))
    return np.concatenate((first[:cut], second[cut:]))


@dataclass(frozen=True, eq=False)
class Laws:
    """One method's predictive laws, and what was found in choosing it.

    `earlier` gives its law of new vertices from a backtest's origin: it is handed what was known then.
    """

    method: str
    findings: list[str]
    vertices: Predictive
    ties: Predictive
    newcomer_chances: np.ndarray
    earlier: Callable[[Occurrences, HollywoodPosterior], Predictive]
    notes: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        if not self.findings:
            return f"As asked, this is {METHODS[self.method]}."
        return f"{', and '.join(self.findings)}, so this is {METHODS[self.method]}."


def order_matters(network: Interactions, seed: int) -> tuple[bool, str]:
    """Whether the forecast must allow for drift, and why."""
    if not has_order(network):
        return False, "The order of the interactions is not known"
    if network.size > network.rows:
        return True, "Counted rows bring their interactions in bursts"
    from netstore.inference.hypotheses.exchangeability import order_test

    def extreme(log: Interactions, shuffles: int) -> bool:
        return (order_test(log, permutations=shuffles, seed=seed).p_value or 1) <= 1 / (shuffles + 1)

    # Most drift shows in a thinned log, and its absence in a few shuffles, so the full test is seldom run.
    step = network.rows // GLANCE
    plain = step > 1 and extreme(network.take(np.arange(0, network.rows, step)), SHUFFLES)
    if plain or (extreme(network, 19) and extreme(network, SHUFFLES)):
        return True, "The order of the interactions is not exchangeable"
    return False, "The order shows no clear drift"


def drift_laws(
    vertices: Occurrences,
    ties: Occurrences,
    stretches: list[tuple[float, float]],
    findings: list[str],
    rng: np.random.Generator,
) -> Laws:
    """Vertices and ties each get trends of their own, tried on these stretches of the past."""
    trials, tie_trials = (
        run_trials(partial(novelty_trends, log), log.seen, stretches) for log in (vertices, ties)
    )

    def earlier(past: Occurrences, _: HollywoodPosterior) -> Drift:
        trends = next(trial.trends for trial in trials if trial.trends.origin == past.size)
        return Drift.learn(trends, [trial for trial in trials if trial.end <= past.size])

    law = Drift.learn(novelty_trends(vertices, vertices.size), trials)
    # An interaction may bring several newcomers at once.
    recent = vertices.first_rows[vertices.seen(vertices.size / 2) :]
    together = (len(recent) + 1) / (np.count_nonzero(np.diff(recent, prepend=-1)) + 1)
    chances = np.minimum(law.means(np.ones((DRAWS, 1)), rng)[:, 0] / together, 1)
    return Laws(
        "drift", findings, law, Drift.learn(novelty_trends(ties, ties.size), tie_trials), chances, earlier
    )


def exchangeable_laws(
    vertices: Occurrences,
    ties: Occurrences,
    hollywood: HollywoodPosterior,
    horizon: int,
    method: str,
    findings: list[str],
    rng: np.random.Generator,
) -> Laws:
    """Hollywood's law, Good and Toulmin's, or a blend in which Hollywood counts less the worse it fits.

    A misfit too small to prove can still be larger than Hollywood's narrow interval. Ties always get the
    Good-Toulmin law, since Hollywood takes the members of a tie to be independent.
    """

    def good_toulmin(log: Occurrences, *_: object) -> GoodToulmin:
        return GoodToulmin.fit(Frequencies.of(log), DRAWS, rng)

    rare, new_ties = good_toulmin(vertices), good_toulmin(ties)
    modelled, turing = hollywood.newcomer_chances(rng), rare.frequencies.newcomer_chances(DRAWS, rng)
    if method == "hollywood":
        return Laws(method, findings, hollywood, new_ties, modelled, lambda _, law: law)
    if method == "good-toulmin":
        return Laws(method, findings, rare, new_ties, turing, good_toulmin)
    gap = max(_misfit(hollywood, rare, horizon), abs(modelled.mean() - turing.mean()) / turing.std())
    if gap >= MISFIT:
        findings = [
            *findings,
            f"the Hollywood model is {gap:.1f} standard errors from a nonparametric estimate",
        ]
        return Laws("good-toulmin", findings, rare, new_ties, turing, good_toulmin)
    share = 1 - gap / MISFIT
    return Laws(
        "hollywood",
        [*findings, "the Hollywood model agrees with a nonparametric estimate"],
        Blend(hollywood, rare, share),
        new_ties,
        _blended(modelled, turing, share),
        lambda past, law: Blend(law, good_toulmin(past), share),
        (f"To allow for some misfit, that estimate is blended in, with {1 - share:.0%} of the weight.",),
    )


def _misfit(hollywood: HollywoodPosterior, rare: GoodToulmin, horizon: int) -> float:
    """Hollywood's worst distance, in standard errors, from the plain series nearby and the smoothed one.

    Both sides come from the same data, so a right model is seldom even one standard error away.
    """
    size, ahead = rare.frequencies.size, np.array(min(horizon, 4.0 * rare.frequencies.size))
    checks = [(np.array(ratio * size), *rare.frequencies.good_toulmin(ratio)) for ratio in SERIES_RATIOS]
    smoothed = rare.expected(ahead)
    checks.append((ahead, float(np.median(smoothed)), float(smoothed.std() * rare.frequencies.clumping**0.5)))
    return max(abs(float(np.median(hollywood.expected(at))) - estimate) / se for at, estimate, se in checks)
