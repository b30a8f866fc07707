"""What the next interactions will bring: new vertices, new ties, and the chance of a newcomer."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import Estimate, format_number
from netstore.core.seeds import resolve_seed
from netstore.inference.forecasting.backtest import (
    backtest,
    backtest_stretches,
    new_items,
    quantiles,
    track_record,
    usual_factor,
)
from netstore.inference.forecasting.drift import LONGEST
from netstore.inference.forecasting.horizon import Span, interactions_within, read_horizon
from netstore.inference.forecasting.methods import (
    DRAWS,
    METHODS,
    drift_laws,
    exchangeable_laws,
    order_matters,
)
from netstore.inference.forecasting.posterior import HollywoodPosterior
from netstore.inference.forecasting.result import Forecast
from netstore.models.context import require_coherent
from netstore.models.relational.hollywood import Hollywood
from netstore.networks import Interactions, Network, require
from netstore.stats.occurrences import Occurrences
from netstore.stats.ordering import has_order, in_event_order

#: Steps on the path to the horizon, and on the growth curve of the past.
PATH_STEPS, GROWTH_STEPS = 20, 200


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
    blended with a nonparametric estimate, or `good-toulmin` where that estimate contradicts the model.

    >>> calls = Hollywood(alpha=0.6, theta=50).simulate(5000, seed=1)
    >>> forecast(calls, 1000, seed=1).method
    'hollywood'
    """
    network = require(network, (Interactions,), "A forecast")
    _check(network, level, method)
    if not ignore_scheme:
        require_coherent(Hollywood, network)
    count, length = read_horizon(network, horizon, duration)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    log = in_event_order(network, rng)
    vertices = Occurrences.of(log)
    ties, tie_count = Occurrences.of_ties(log, vertices.before)

    ahead = np.full((DRAWS, 1), count)
    if length is not None:
        ahead = interactions_within(network, vertices.before, length, DRAWS, rng)
    count, fewest, most = quantiles(ahead[:, 0], level).tolist()
    stretches = backtest_stretches(vertices, max(count, 1)) if has_order(network) else []
    hollywood = HollywoodPosterior.fit(vertices, DRAWS, rng)
    drifts, *findings = order_matters(log, seed) if method == "auto" else (method == "drift",)
    if drifts:
        laws = drift_laws(vertices, ties, stretches, findings, rng)
    else:
        laws = exchangeable_laws(vertices, ties, hollywood, max(count, 1), method, findings, rng)

    steps = np.linspace(0, 1, min(PATH_STEPS, max(count, 1)) + 1)
    path = new_items(laws.vertices, vertices, np.round(ahead * steps), level, rng)
    textbook = (path if laws.vertices is hollywood else new_items(hollywood, vertices, ahead, level, rng))[-1]
    new_ties = path[-1]
    if vertices.widest > 1:
        (new_ties,) = new_items(laws.ties, ties, ahead, level, rng, tie_count / ties.item_count)
    chance, low, high = quantiles(laws.newcomer_chances, level).tolist()
    tests = backtest(vertices, stretches, laws, level, rng)
    notes = [*laws.notes, *([track_record(tests)] if tests.height else [])]
    notes += [] if laws.method == "hollywood" else [_contrast(textbook, tests, laws.method)]
    return Forecast(
        kind=network.kind,
        size=vertices.size,
        vertices=int(np.count_nonzero(vertices.counts)),
        ties=tie_count,
        horizon=count,
        duration=length,
        level=level,
        method=laws.method,
        reason=laws.reason,
        interactions=Estimate(count, None, fewest, most),
        new_vertices=path[-1],
        new_ties=new_ties,
        newcomer_chance=Estimate(chance, None, low, high),
        hollywood=textbook,
        notes=(*notes, *_cautions(network, count, length)),
        seed=seed,
        path=_path(np.round(count * steps), path),
        backtest=tests,
        growth=_growth(vertices, GROWTH_STEPS + 1 if has_order(network) else 0),
    )


def _path(interactions: np.ndarray, new: list[Estimate]) -> pl.DataFrame:
    rows = [(int(ahead), at.estimate, at.low, at.high) for ahead, at in zip(interactions, new, strict=True)]
    return pl.DataFrame(rows, schema=["interactions", "estimate", "low", "high"], orient="row")


def _growth(vertices: Occurrences, points: int) -> pl.DataFrame:
    past = np.unique(np.linspace(0, vertices.size, points).astype(np.int64))
    return pl.DataFrame({"interactions": past, "vertices": vertices.seen(past)})


def _check(network: Interactions, level: float, method: str) -> None:
    choose({"auto": "", **METHODS}, method, "forecast method")
    if not 0.1 <= level <= 0.995:
        raise InputError(f"The level is {level}; it must lie between 0.1 and 0.995, such as 0.9.")
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to forecast from.")
    if method == "drift" and not has_order(network):
        raise InputError("The drift method needs the order of events: give times, or pass --ordered.")


def _contrast(textbook: Estimate, tests: pl.DataFrame, method: str) -> str:
    limit = ", which cannot follow a change in the rate," if method == "drift" else ""
    record = f" Its reruns were off by {usual_factor(tests, 'hollywood'):.2f}." if tests.height else ""
    return f"The Hollywood model{limit} would say {textbook}.{record}"


def _cautions(network: Interactions, horizon: int, length: float | None) -> Iterator[str]:
    if not has_order(network):
        yield (
            "This takes the data as a random sample of interactions. A real log usually brings more "
            "newcomers than that: if the rows are in the order of events, give their times or pass --ordered."
        )
    if length is not None and network.time is not None and network.time.dtype.is_numeric():
        yield f"The duration is {format_number(length)} in the log's units of time, with a unit taken as a second."
    if horizon > LONGEST * network.size:
        yield (
            f"The horizon is {format_number(horizon / network.size)} times the data. So far ahead, the forecast "
            "rests on the form of the model, and the interval may be too narrow."
        )
    if any(step.origin == "sample" for step in network.provenance.steps()):
        yield "This is a sample, so the forecast is of further interactions sampled in the same way."
