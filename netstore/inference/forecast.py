"""What the next interactions will bring: new vertices, new ties, and the chance of a newcomer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.errors import InputError, choose
from netstore.inference.forecast_result import Forecast
from netstore.inference.forecasting.drift import LONGEST
from netstore.inference.forecasting.horizon import Span, interactions_within, read_horizon
from netstore.inference.forecasting.methods import (
    DRAWS,
    Backtested,
    Predictive,
    backtest_stretches,
    good_toulmin,
    misfit,
)
from netstore.inference.forecasting.posterior import HollywoodPosterior
from netstore.inference.forecasting.rare import Frequencies, GoodToulmin
from netstore.inference.forecasting.sightings import Sightings
from netstore.models.context import require_coherent
from netstore.models.contract import require
from netstore.models.relational.hollywood import Hollywood
from netstore.networks import Interactions, Network
from netstore.results import Estimate, figure
from netstore.seeds import settle_seed
from netstore.stats.growth import event_order

METHODS = {
    "auto": "",
    "hollywood": "the Hollywood model's posterior predictive",
    "good-toulmin": "a smoothed Good-Toulmin estimate, from the vertices seen only a few times",
    "drift": "a drift model: recent trends, weighted and calibrated by backtests on this log's own past",
}
#: The order is taken to drift at this p-value, and Hollywood not to fit at this many standard errors.
DRIFT_P_VALUE, MISFIT = 0.01, 2.5
#: Points on the path to the horizon, and on the growth curve of the past.
PATH_POINTS, GROWTH_POINTS = 20, 200

_INTERVAL = ("estimate", "low", "high")


def forecast(
    network: Network,
    horizon: Span | None = None,
    *,
    duration: Span | None = None,
    level: float = 0.9,
    method: str = "auto",
    seed: int | None = None,
    ignore_scheme: bool = False,
) -> Forecast:
    """Forecast the next `horizon` interactions, or as many again as there are if none is given.

    For timed data the horizon may be a `timedelta` or text such as "7d", for which numeric times count as
    seconds; `duration` is a length in the log's own units of time. Estimates are medians, and intervals
    cover both chance and what is not known of the parameters. The cost is linear in the rows.

    If a permutation test finds that the order matters, the method is `drift`. Otherwise it is `hollywood`,
    or `good-toulmin` where that nonparametric estimate contradicts the model.

    >>> calls = Hollywood(alpha=0.6, theta=50).simulate(5000, seed=1)
    >>> forecast(calls, 1000, seed=1).method
    'hollywood'
    """
    require(network, (Interactions,), "A forecast")
    assert isinstance(network, Interactions)
    choose(METHODS, method, "forecast method")
    if not 0.1 <= level <= 0.995:
        raise InputError(f"The level is {level}; it must lie between 0.1 and 0.995, such as 0.9.")
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to forecast from.")
    if not ignore_scheme:
        require_coherent(Hollywood, network)
    count, length = read_horizon(network, horizon, duration)
    seed = settle_seed(seed)
    rng = np.random.default_rng(seed)

    ordered = network.ordered and (network.time is None or network.time[0] != network.time[-1])
    if method == "drift" and not ordered:
        raise InputError("The drift method needs the order of events: give times, or pass --ordered.")
    why = "As you asked" if method != "auto" else _order_finding(network, ordered, seed)
    tied = network.time is not None and network.time.n_unique() < network.rows
    vertices, ties = Sightings.of(network.take(event_order(network, rng), time=None) if tied else network)

    ahead = np.full((DRAWS, 1), count)
    if length is not None:
        ahead = interactions_within(network, vertices.clock, length, DRAWS, rng)
    interactions = _estimate(ahead, level)
    count = int(interactions.estimate or 0)
    stretches = backtest_stretches(vertices, max(count, 1)) if ordered else []
    hollywood = HollywoodPosterior.fit(vertices, DRAWS, rng)
    if method == "drift" or (method == "auto" and why in (_DRIFTS, _BLOCKS)):
        laws = _drift_laws(vertices, ties, stretches, why, rng)
    else:
        laws = _exchangeable_laws(vertices, ties, hollywood, method, why, rng)

    steps = np.linspace(0, 1, PATH_POINTS + 1)
    steps = steps if count > PATH_POINTS or length is not None else np.linspace(0, 1, count + 1)
    path = _quantiles(_new(laws.vertices, vertices, np.round(ahead * steps), rng), level)
    # Each point is drawn afresh, so chance could make the path dip.
    path = np.minimum.accumulate(path[:, ::-1], axis=1)[:, ::-1]
    new_vertices = Estimate(int(path[0, -1]), None, int(path[1, -1]), int(path[2, -1]))
    textbook = _estimate(_new(hollywood, vertices, ahead, rng), level)
    backtest = _backtest(vertices, stretches, laws, level, rng)
    past = np.unique(np.linspace(0, vertices.size, GROWTH_POINTS + 1 if ordered else 0).round().astype(int))
    chance, low, high = _quantiles(laws.newcomer_chances, level).tolist()
    return Forecast(
        size=vertices.size,
        vertices=int(np.count_nonzero(vertices.counts)),
        ties=ties.kinds,
        horizon=count,
        duration=length,
        level=level,
        method=laws.method,
        reason=f"{laws.why}, so this is {METHODS[laws.method]}.".replace("asked, so", "asked,"),
        interactions=interactions,
        new_vertices=new_vertices,
        new_ties=_estimate(_new(laws.ties, ties, ahead, rng), level),
        newcomer_chance=Estimate(chance, None, low, high),
        hollywood=new_vertices if laws.method == "hollywood" else textbook,
        notes=_notes(network, count, length, backtest, None if laws.method == "hollywood" else textbook),
        seed=seed,
        path=pl.DataFrame(
            {"interactions": np.round(count * steps), **dict(zip(_INTERVAL, path, strict=True))}
        ).cast(pl.Int64),
        backtest=backtest,
        growth=pl.DataFrame({"interactions": past, "vertices": vertices.seen(past)}),
    )


_DRIFTS = "The order of the interactions is not exchangeable"
_BLOCKS = "Counted rows bring their interactions in bursts"


def _order_finding(network: Interactions, ordered: bool, seed: int) -> str:
    if not ordered:
        return "The order of the interactions is not known"
    if network.size > network.rows:
        return _BLOCKS
    from netstore.inference.exchangeability import order_test

    p_value = order_test(network, permutations=round(2 / DRIFT_P_VALUE) - 1, seed=seed).p_value
    return _DRIFTS if p_value is not None and p_value <= DRIFT_P_VALUE else "The order shows no clear drift"


@dataclass(frozen=True)
class _Laws:
    """One method's predictive laws. `earlier` is its law of new vertices from a backtest's origin."""

    method: str
    why: str
    vertices: Predictive
    ties: Predictive
    newcomer_chances: np.ndarray
    earlier: Callable[[Sightings, HollywoodPosterior], Predictive]


def _drift_laws(
    vertices: Sightings, ties: Sightings, stretches: list, why: str, rng: np.random.Generator
) -> _Laws:
    people, pairs = Backtested.of(vertices, stretches), Backtested.of(ties, stretches)
    return _Laws(
        "drift",
        why,
        people.now,
        pairs.now,
        people.newcomer_chances(rng),
        lambda past, _: people.at(past.size),
    )


def _exchangeable_laws(
    vertices: Sightings,
    ties: Sightings,
    hollywood: HollywoodPosterior,
    method: str,
    why: str,
    rng: np.random.Generator,
) -> _Laws:
    """Ties always get the Good-Toulmin law: Hollywood takes the members of a tie to be independent."""
    frequencies, new_ties = Frequencies.of(vertices), good_toulmin(ties, rng)
    if method == "auto":
        gap = misfit(hollywood, frequencies)
        method = "hollywood" if gap <= MISFIT else "good-toulmin"
        check = "agrees with a" if gap <= MISFIT else f"is {gap:.1f} standard errors from a"
        why += f", and the Hollywood model {check} nonparametric estimate"
    if method == "hollywood":
        return _Laws(method, why, hollywood, new_ties, hollywood.newcomer_chances(), lambda _, law: law)
    law, chances = GoodToulmin.fit(frequencies, DRAWS, rng), frequencies.newcomer_chances(DRAWS, rng)
    return _Laws(method, why, law, new_ties, chances, lambda past, _: good_toulmin(past, rng))


def _new(law: Predictive, log: Sightings, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws of new items, of which there cannot be more than the interactions have room for."""
    ahead = ahead.astype(float)
    return np.minimum(law.draw(ahead, rng), ahead * log.widest)


def _quantiles(draws: np.ndarray, level: float) -> np.ndarray:
    """The median and the interval's ends, down the first axis."""
    return np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0, method="nearest")


def _estimate(counts: np.ndarray, level: float) -> Estimate:
    median, low, high = map(int, _quantiles(counts[:, 0], level))
    return Estimate(median, None, low, high)


def _backtest(
    log: Sightings, stretches: list[tuple[float, float]], laws: _Laws, level: float, rng: np.random.Generator
) -> pl.DataFrame:
    rows = []
    for origin, horizon in reversed(stretches):
        past, ahead = log.head(int(log.rows_before(origin))), np.full((DRAWS, 1), horizon)
        hollywood = HollywoodPosterior.fit(past, DRAWS, rng)
        law = laws.earlier(past, hollywood)
        ours = _estimate(_new(law, log, ahead, rng), level)
        textbook = ours if law is hollywood else _estimate(_new(hollywood, log, ahead, rng), level)
        actual = int(log.seen(origin + horizon) - log.seen(origin))
        rows.append((origin, horizon, actual, ours.estimate, ours.low, ours.high, textbook.estimate))
    schema = dict.fromkeys(("origin", "horizon", "actual", *_INTERVAL, "hollywood"), pl.Int64)
    return pl.DataFrame(rows, schema=schema, orient="row")


def _notes(
    network: Interactions,
    horizon: int,
    length: float | None,
    backtest: pl.DataFrame,
    textbook: Estimate | None,
) -> tuple[str, ...]:
    notes = []
    if backtest.height:

        def factor(column: str) -> str:
            errors = np.log1p(backtest[column].to_numpy()) - np.log1p(backtest["actual"].to_numpy())
            return f"{np.exp(np.abs(errors).mean()):.2f}"

        held = backtest.filter(pl.col("actual").is_between("low", "high")).height
        rival = "" if textbook is None else f" (the Hollywood model: {factor('hollywood')})"
        notes.append(
            f"Rerun from earlier points in this log, it was off by a factor of {factor('estimate')} on "
            f"average{rival}, and its interval held {held} of {backtest.height} times."
        )
    if textbook is not None:
        notes.append(f"The Hollywood model alone would say {textbook}.")
    if not network.ordered:
        notes.append(
            "This takes the data as a random sample of interactions. A real log usually brings more "
            "newcomers than that: if the rows are in the order of events, give their times or pass --ordered."
        )
    if length is not None and network.time is not None and network.time.dtype.is_numeric():
        notes.append(
            f"The duration is {figure(length)} in the log's units of time; a unit counts as a second."
        )
    if horizon > LONGEST * network.size:
        notes.append(
            f"The horizon is {figure(horizon / network.size)} times the data: they say little so far ahead."
        )
    if any(step.origin == "sample" for step in network.provenance.steps()):
        notes.append("This is a sample, so the forecast is of further interactions sampled in the same way.")
    return tuple(notes)
