"""What the next interactions will bring: new vertices, new ties, and the probability of a newcomer."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import Estimate
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.forecasting.backtest import (
    backtest,
    backtest_periods,
    new_items,
    quantiles,
    track_record,
)
from netstore.inference.forecasting.horizon import Span, interactions_within, read_horizon
from netstore.inference.forecasting.methods import (
    MODEL_FREE,
    PERMUTATIONS,
    REPLICATES,
    drift_method,
    exchangeable_method,
    order_drifts,
)
from netstore.inference.forecasting.result import Forecast
from netstore.models.context import require_coherent
from netstore.models.contract import Fit, baseline_model, model_class
from netstore.models.registry import MODELS
from netstore.networks import Interactions, Network, require
from netstore.scans import Log, Scan, scanned
from netstore.scans.overview import TIE_HASHES
from netstore.scans.rows import LATEST, SAMPLED, excerpts, loaded_if_small
from netstore.stats.modes import marginal
from netstore.stats.occurrences import Occurrences, interactions_before
from netstore.stats.ordering import has_order, in_event_order, may_be_in_event_order
from netstore.stats.scanned_occurrences import occurrence_sequences

#: Steps on the path to the horizon, and on the growth curve of the past.
PATH_STEPS, GROWTH_STEPS = 20, 200


def forecast(
    network: Network | Scan | pl.LazyFrame | Fit,
    horizon: Span | None = None,
    *,
    duration: Span | None = None,
    level: float = 0.9,
    method: str = "auto",
    seed: Seed = None,
    ignore_scheme: bool = False,
) -> Forecast:
    """Forecast the new vertices and new ties that further interactions will bring.

    Estimates are medians, and intervals cover both chance and what is not known of the parameters. The cost
    is linear in the rows.

    Args:
        network: The interactions so far, in memory or as a scan. A fit stands for its own data, and its model
            makes the forecast if it is adequate and able to.
        horizon: A number of interactions, or for timed data a `timedelta` or text such as "7d". As many
            interactions again unless given.
        duration: The horizon as a length in the log's own units of time.
        level: The intervals' level.
        method: "drift", "good-toulmin" or "hollywood". "auto" takes the first if a permutation test finds
            that the order matters, and otherwise the Hollywood model as far as it agrees with Good-Toulmin.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        ignore_scheme: Forecast from a sample, such as a snowball, that would otherwise be refused.

    Returns:
        The forecast, its path to the horizon, and backtests of the same method on the log's own past.

    Raises:
        InputError: If the horizon does not suit the data, a sample's scheme would bias the forecast, or the
            rows of a log without times look like the order of events and nobody has said whether they are.

    Examples:
        >>> from netstore.models import Hollywood
        >>> calls = Hollywood(alpha=0.6, theta=50).simulate(5000, seed=1)
        >>> forecast(calls, 1000, seed=1).method
        'hollywood'
    """
    reasons: list[str] = []
    if isinstance(network, Fit):
        method, reasons = _method_of(network, method)
    data: Any = scanned(network.network if isinstance(network, Fit) else network)
    if isinstance(data, Scan):
        data.summary("tie_hashes")  # Then one pass gives all the totals.
    data = (
        data
        if isinstance(data := loaded_if_small(data), Scan)
        else require(data, (Interactions,), "A forecast")
    )
    _check(data, level, method)
    if not ignore_scheme:
        require_coherent(baseline_model(data), data)
    written = next((each for each in (horizon, duration) if isinstance(each, str)), None)
    run = partial(
        _forecast,
        span=read_horizon(data, horizon, duration),
        written=written,
        level=level,
        seed=resolve_seed(seed),
    )
    if not data.modes:
        return run(data, method, reasons)
    # The whole log gives the new ties and the backtests, and each mode its own newcomers.
    whole = run(data, method if method in (*MODEL_FREE, "auto") else "good-toulmin", reasons)
    parts = {
        mode: run(marginal(data, mode), "drift" if whole.method == "drift" else method, [])
        for mode in data.modes
    }
    first, second = (part.path for part in parts.values())
    # Adding the ends of the intervals is right if the two errors go together, and otherwise errs wide.
    path = first.with_columns(first[name] + second[name] for name in ("estimate", "low", "high"))
    _, estimate, low, high = path.row(-1)
    modes = {mode: part.new_vertices for mode, part in parts.items()}
    return replace(whole, new_vertices=Estimate(estimate, None, low, high), modes=modes, path=path)


def _forecast(
    data: Log,
    method: str,
    reasons: list[str],
    *,
    span: tuple[int, float | None],
    written: str | None,
    level: float,
    seed: int,
) -> Forecast:
    """Forecast so many interactions ahead or, if the `span` has one, for a length of time."""
    count, length = span
    rng = np.random.default_rng(seed)
    log = in_event_order(data, rng)
    before = interactions_before(log)
    ahead = np.full((REPLICATES, 1), count)
    if length is not None:
        ahead = interactions_within(log, length, REPLICATES, rng)
    count, fewest, most = quantiles(ahead[:, 0], level).tolist()
    periods = backtest_periods(before, max(count, 1)) if has_order(data) else []
    drifts = method == "drift"
    if method == "auto":
        drifts, conclusion = _order_matters(log, seed)
        reasons = [*reasons, conclusion]
    vertices, ties, tie_count = occurrence_sequences(log, before, [origin for origin, _ in periods], drifts)
    if drifts:
        chosen = drift_method(vertices, ties, periods, rng)
    elif method == "auto":
        family = None if data.modes else baseline_model(data)
        chosen = exchangeable_method(vertices, ties, family, max(count, 1), rng)
    else:
        chosen = exchangeable_method(
            vertices, ties, None if method in MODEL_FREE else model_class(method), None, rng
        )

    steps = np.linspace(0, 1, min(PATH_STEPS, max(count, 1)) + 1)
    path = new_items(chosen.vertices, vertices, np.round(ahead * steps), level, rng)
    new_ties = path[-1]
    if vertices.widest > 1:
        (new_ties,) = new_items(chosen.ties, ties, ahead, level, rng, tie_count / ties.item_count)
    probability, low, high = quantiles(chosen.newcomer_probabilities, level).tolist()
    tests = backtest(vertices, periods, chosen, level, rng)
    why = ", and ".join(filter(None, [*reasons, chosen.remark]))
    sampled = any(step.origin == "sample" for step in data.provenance.steps())
    return Forecast(
        kind=data.kind,
        size=vertices.size,
        vertices=len(vertices.first_rows),
        ties=tie_count,
        horizon=count,
        duration=length,
        span=None if length is None else written,
        level=level,
        method=chosen.name,
        reason=f"{why[0].upper()}{why[1:]}, so this is {chosen.description}."
        if why
        else f"As asked, this is {chosen.description}.",
        random_sampling=sampled or not has_order(data),
        interactions=Estimate(count, None, fewest, most),
        new_vertices=path[-1],
        new_ties=new_ties,
        newcomer_chance=Estimate(probability, None, low, high),
        hollywood=None if chosen.name in MODEL_FREE else path[-1],
        notes=(*([track_record(tests)] if tests.height else []), *_scan_notes(log, tie_count)),
        seed=seed,
        path=_path(np.round(count * steps), path),
        backtest=tests,
        growth=_growth(vertices, GROWTH_STEPS + 1 if has_order(data) else 0),
    )


def _method_of(fit: Fit, method: str) -> tuple[str, list[str]]:
    """The method for a fit, and the reason for it."""
    if method != "auto":
        return method, []
    if fit.adequate is False:
        return method, [f"the {fit.name} model does not fit"]
    if not model_class(fit.name).can("forecast"):
        return method, [f"the {fit.name} model makes no forecast of its own"]
    return fit.name, []


def _order_matters(log: Log, seed: int) -> tuple[bool, str]:
    """Whether the forecast must allow for drift, and why. Asks if the rows' order may be that of events."""
    if has_order(log):
        if log.size > log.rows:
            return True, "counted rows bring their interactions in bursts"
        # The test has little power on a short log, so weaker evidence of drift is enough there.
        permutations = min(max(log.rows // 50, 4), PERMUTATIONS)
        drifts = any(order_drifts(part, seed, permutations) for part in excerpts(log).distinct())
        return (
            drifts,
            "the order of the interactions is not exchangeable"
            if drifts
            else "the order shows no clear drift",
        )
    sampled = any(step.origin == "sample" for step in log.provenance.steps())
    latest = excerpts(log).latest
    if not sampled and may_be_in_event_order(latest) and order_drifts(latest, seed, 999):
        raise InputError(
            "The rows have no times, but their order is far from random. Is it the order of events? If so, "
            "read the file with `ordered=True`. If not, `method='good-toulmin'` "
            "forecasts further random sampling."
        )
    return False, "the order of events is not known"


def _scan_notes(log: Log, ties: int) -> list[str]:
    """What rests on part of a log that is not in memory."""
    if not isinstance(log, Scan):
        return []
    counted = " The number of distinct ties so far is estimated, to about 0.2%." * (ties >= TIE_HASHES)
    return [
        f"Every vertex is counted, but the order and the pace were judged on {SAMPLED:,} interactions "
        f"drawn at random and the latest {LATEST:,} rows.{counted}"
    ]


def _path(interactions: np.ndarray, new: list[Estimate]) -> pl.DataFrame:
    rows = [(int(ahead), at.estimate, at.low, at.high) for ahead, at in zip(interactions, new, strict=True)]
    return pl.DataFrame(rows, schema=["interactions", "estimate", "low", "high"], orient="row")


def _growth(vertices: Occurrences, points: int) -> pl.DataFrame:
    past = np.unique(np.linspace(0, vertices.size, points).astype(np.int64))
    return pl.DataFrame({"interactions": past, "vertices": vertices.seen(past)})


def _check(network: Log, level: float, method: str) -> None:
    methods = {"auto": "", baseline_model(network).name: "", **MODEL_FREE}
    if method not in MODELS or not model_class(method).can("forecast"):
        choose(methods, method, "forecast method")
    if not 0.1 <= level <= 0.995:
        raise InputError(f"`level` is {level}; it must lie between 0.1 and 0.995, such as 0.9.")
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to forecast from.")
    if method == "drift" and not has_order(network):
        raise InputError(
            "The drift method needs the order of events: give times, or read with `ordered=True`."
        )
