"""`forecast`: the new vertices and ties that further interactions will bring."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import Estimate
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.forecasting import backtest, methods
from netstore.inference.forecasting.backtest import new_items, quantiles
from netstore.inference.forecasting.horizon import Horizon, Span, interactions_within, read_horizon
from netstore.inference.forecasting.methods import MODEL_FREE, REPLICATES
from netstore.inference.forecasting.result import Forecast
from netstore.models.context import require_coherent
from netstore.models.contract import Fit, baseline_model, model_class
from netstore.models.registry import MODELS
from netstore.networks import Interactions, Network, require
from netstore.scans import Log, Scan, scanned
from netstore.scans.overview import TIE_HASHES
from netstore.scans.rows import LATEST, SAMPLED, excerpts
from netstore.stats.modes import marginal
from netstore.stats.occurrences import Occurrences, interactions_before
from netstore.stats.ordering import has_order, in_event_order, may_be_in_event_order
from netstore.stats.scanned_occurrences import occurrence_sequences
from netstore.stats.summary import is_sample
from netstore.stats.ties import loaded_or_totalled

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
    data: Any = loaded_or_totalled(scanned(network.network if isinstance(network, Fit) else network))
    if not isinstance(data, Scan):
        require(data, (Interactions,), "A forecast")
    _check(data, level, method)
    if not ignore_scheme:
        require_coherent(baseline_model(data), data)
    run = partial(_forecast, read_horizon(data, horizon, duration), level, resolve_seed(seed))
    if not data.modes:
        return run(data, method, reasons)
    # The whole log gives the new ties and the backtests, and each mode its own newcomers.
    whole = run(data, method if method in (*MODEL_FREE, "auto") else "good-toulmin", reasons)
    method = "drift" if whole.method == "drift" else method
    parts = {mode: run(marginal(data, mode), method, []) for mode in data.modes}
    first, second = (part.path for part in parts.values())
    # Adding the ends of the intervals is right if the two errors go together, and otherwise errs wide.
    path = first.with_columns(first[name] + second[name] for name in ("estimate", "low", "high"))
    _, estimate, low, high = path.row(-1)
    modes = {mode: part.new_vertices for mode, part in parts.items()}
    return replace(whole, new_vertices=Estimate(estimate, None, low, high), modes=modes, path=path)


def _forecast(
    horizon: Horizon, level: float, seed: int, data: Log, method: str, reasons: list[str]
) -> Forecast:
    """Forecast a log as a whole. `reasons` are those that have so far led to the choice of `method`."""
    count, length, written = horizon
    rng = np.random.default_rng(seed)
    log = in_event_order(data, rng)
    before = interactions_before(log)
    ahead = np.full((REPLICATES, 1), count)
    if length is not None:
        ahead = interactions_within(log, length, REPLICATES, rng)
    count, fewest, most = quantiles(ahead[:, 0], level).tolist()
    periods = backtest.periods(before, max(count, 1)) if has_order(data) else []
    drifts = method == "drift"
    if method == "auto":
        drifts, conclusion = _order_matters(log, seed)
        reasons = [*reasons, conclusion]
    vertices, ties, tie_count = occurrence_sequences(log, before, [origin for origin, _ in periods], drifts)
    if drifts:
        chosen = methods.drift_method(vertices, ties, periods, rng)
    else:
        chosen = methods.good_toulmin_method(vertices, ties, rng)
        if method == "auto" and not data.modes:
            chosen = methods.model_method(baseline_model(data), vertices, chosen, max(count, 1), rng)
        elif method not in ("auto", *MODEL_FREE):
            chosen = methods.model_method(model_class(method), vertices, chosen, None, rng)

    steps = np.linspace(0, 1, min(PATH_STEPS, max(count, 1)) + 1)
    path = new_items(chosen.vertices, vertices, np.round(ahead * steps), level, rng)
    new_ties = path[-1]
    if vertices.max_items > 1:
        (new_ties,) = new_items(chosen.ties, ties, ahead, level, rng, tie_count / ties.item_count)
    probability, low, high = quantiles(chosen.newcomer_probabilities, level).tolist()
    tests = backtest.run(vertices, periods, chosen, level, rng)
    why = ", and ".join(filter(None, [*reasons, chosen.remark]))
    opening = f"{why[0].upper()}{why[1:]}, so" if why else "As asked,"
    return Forecast(
        kind=data.kind,
        size=vertices.size,
        vertices=len(vertices.first_rows),
        ties=tie_count,
        horizon=count,
        duration=length,
        span=written,
        level=level,
        method=chosen.name,
        reason=f"{opening} this is {chosen.description}.",
        random_sampling=is_sample(data.provenance) or not has_order(data),
        interactions=Estimate(count, None, fewest, most),
        new_vertices=path[-1],
        new_ties=new_ties,
        newcomer_chance=Estimate(probability, None, low, high),
        hollywood=None if chosen.name in MODEL_FREE else path[-1],
        notes=(*([backtest.track_record(tests)] if tests.height else []), *_scan_notes(log, tie_count)),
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
    """Whether the forecast must allow for drift, and why. Refuses rows that only look as if in order."""
    if has_order(log):
        if log.size > log.rows:
            return True, "counted rows bring their interactions in bursts"
        # The test has little power on a short log, so weaker evidence of drift is enough there.
        permutations = min(max(log.rows // 50, 4), methods.PERMUTATIONS)
        if any(methods.order_drifts(part, seed, permutations) for part in excerpts(log).distinct()):
            return True, "the order of the interactions is not exchangeable"
        return False, "the order shows no clear drift"
    latest = excerpts(log).latest
    if (
        not is_sample(log.provenance)
        and may_be_in_event_order(latest)
        and methods.order_drifts(latest, seed, 999)
    ):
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
    """The number of vertices seen at evenly spaced points of the past."""
    past = np.unique(np.linspace(0, vertices.size, points).astype(np.int64))
    return pl.DataFrame({"interactions": past, "vertices": vertices.seen(past)})


def _check(network: Log, level: float, method: str) -> None:
    if method not in MODELS or not model_class(method).can("forecast"):
        choose({"auto": "", baseline_model(network).name: "", **MODEL_FREE}, method, "forecast method")
    if not 0.1 <= level <= 0.995:
        raise InputError(f"`level` is {level}; it must lie between 0.1 and 0.995, such as 0.9.")
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to forecast from.")
    if method == "drift" and not has_order(network):
        raise InputError(
            "The drift method needs the order of events: give times, or read with `ordered=True`."
        )
