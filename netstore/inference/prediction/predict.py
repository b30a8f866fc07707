"""Who comes next in an interaction, given its first members."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.prediction import evaluation
from netstore.inference.prediction.predictors import ModelLike, OneAtATime, fit_predictor, likeliest
from netstore.inference.prediction.results import Prediction, Predictions, Recommendations
from netstore.models.context import require_coherent
from netstore.models.contract import Fit, baseline_model
from netstore.models.interactions import event_times
from netstore.models.protocols import Predictor, Queries
from netstore.networks import Interactions, Network, require
from netstore.networks.columns import INSTANT, seconds, time_column
from netstore.networks.times import Time, is_unix_seconds, time_in
from netstore.networks.vertices import MODE
from netstore.numerics.ragged import distinct

#: Pairs are ranked among those of this many of the likeliest sources.
SOURCES_OF_PAIRS = 300


def predict(
    network: Network | Fit,
    given: Sequence[Any] | str | int = (),
    *,
    queries: Any = None,
    every_source: bool = False,
    evaluate: bool = False,
    new: bool = False,
    at: Time | None = None,
    timezone: str | None = None,
    dates: str | None = None,
    time_unit: str | None = None,
    top: int = 10,
    model: ModelLike = None,
    recency: bool | None = None,
    update_every: int = 1,
    seed: Seed = None,
    ignore_scheme: bool = False,
) -> Prediction | Predictions | Recommendations | evaluation.Evaluation:
    """Rank the next member of an interaction that begins with the given vertices.

    Edges and hyperedges in a known order are predicted by the relational event model, which a small neural
    network refines once there are 2,000 choices to learn from. Paths, data in no order and logs of under 100
    rows are predicted by the variable-order Markov model. If the data hold no loop, nor does a prediction.

    Args:
        network: The interactions so far. A fit stands for its own data and model, and is not fitted again.
        given: The first members, in order. With none, first members are ranked, and so are pairs.
        queries: A file or frame with the columns source and time, to be answered with one fit. The fit uses
            the rows before the earliest query. Each query then sees every row strictly before its own time.
        every_source: Rank the next targets of every vertex that has been a source, as recommendations.
        evaluate: Backtest the ranking on the last 15% of the log, beside two simple rules.
        new: Rank only ties that have not been seen.
        at: The time of the interaction. By default one typical gap after the last row.
        timezone: The zone of a time in `at` or `queries` that names none. The default is UTC.
        dates, time_unit: How the times in `queries` are written, as for `netstore.read`.
        top: How many vertices to list.
        model: A model to fit, or a fit to use on these data.
        recency: Use the variable-order Markov model, and say whether the recent past counts more in it.
        update_every: In a backtest, bring the history up to date only after every so many rows.
        seed: A whole number or a NumPy generator. A log that is predicted in time has the seed 0 unless
            given.
        ignore_scheme: Take a sample as a direct draw.

    Returns:
        A `Prediction`; with `queries`, `Predictions`; with `every_source`, `Recommendations`; with
        `evaluate`, an `Evaluation`.

    Raises:
        InputError: If a vertex is unknown, the model cannot predict, or a sample's scheme would bias it.

    Examples:
        >>> calls = Interactions.from_lists([("ann", "bo")] * 5 + [("ann", "cy"), ("cy", "bo")])
        >>> predict(calls, "ann", seed=1).predictions["vertex"][0]
        'bo'
    """
    data, model = (network.network, network) if isinstance(network, Fit) else (network, model)
    log = require(data, (Interactions,), "A prediction")
    if not log.rows:
        raise InputError("The network has no interactions, so there is nothing to predict from.")
    names = tuple(map(str, [given] if isinstance(given, str | int) else given))
    if top < 1:
        raise InputError(f"The number of vertices to list is {top}; it must be at least 1.")
    if bool(names) + every_source + (queries is not None) + evaluate > 1:
        raise InputError("Choose one of `given`, `every_source`, `queries` and `evaluate`.")
    if at is not None and (queries is not None or evaluate):
        raise InputError("`at` does not go with `queries` or `evaluate`, which have times of their own.")
    if update_every != 1 and not evaluate:
        raise InputError("`update_every` is for a backtest, so it needs `evaluate`.")
    if evaluate and isinstance(model, Fit):
        raise InputError(
            "A backtest must not see the rows that it tests on, so give a model's name, not a fit."
        )
    if not ignore_scheme and not isinstance(model, Fit):
        require_coherent(baseline_model(log), log)
    seed = resolve_seed(0 if seed is None and log.time is not None else seed)
    if evaluate:
        return evaluation.evaluate(log, model, recency, new, update_every, seed)
    if queries is not None:
        from netstore.formats.reading import read_queries

        table = read_queries(queries, log.vertices, timezone=timezone, dates=dates, time_unit=time_unit)
        return _answer_many(log, table, model, recency, top, new, seed)

    members = _numbers(log, names)
    if log.kind == "edge" and len(members) > 1:
        raise InputError(f"An edge has 2 members, so give at most one, not {len(members)}.")
    asked = None if at is None else time_column([time_in(at, *_time_range(log), timezone)])
    seen, times = _query_times(log, asked, 1)
    predictor = fit_predictor(model, _before(log, seen[0]), recency, seed)
    if every_source:
        return _recommend(predictor, log, seen[0], times[0], top, new, seed)
    query = Queries(seen, times, members, np.array([0, len(members)]))
    ranked = likeliest(predictor, log, query, len(log.vertices), new and bool(names))
    frame = pl.DataFrame(
        {"vertex": log.vertices.names.gather(ranked.vertex), "probability": ranked.probability}
    )
    frame, pairs = frame.sort("probability", "vertex", descending=[True, False]), None
    if not names and log.kind == "edge" and not isinstance(predictor, OneAtATime):
        sources, probability = ranked.vertex[:SOURCES_OF_PAIRS], ranked.probability[:SOURCES_OF_PAIRS]
        pairs = _likeliest_pairs(predictor, log, query, sources, probability, top, new)
    elif new and not names:
        raise InputError("New ties are ranked for edges in a known order, or from a `given` vertex.")
    return Prediction(
        given=tuple(log.vertices.names.gather(members)),
        predictions=frame.head(top),
        newcomer=float(ranked.newcomer[0]),
        others=float(frame["probability"][top:].sum()),
        pairs=pairs,
        new=new,
        method=predictor.method,
        model=predictor.model,
        notes=_notes(log, members),
        seed=seed,
    )


def _likeliest_pairs(
    predictor: Predictor,
    log: Interactions,
    query: Queries,
    sources: np.ndarray,
    probability: np.ndarray,
    top: int,
    new: bool,
) -> pl.DataFrame:
    """The likeliest next edges, given some `sources` and each one's `probability` of sending next."""
    queries = Queries.of_sources(sources, query.rows, query.times)
    ranked = likeliest(predictor, log, queries, top if log.directed else 5 * top, new)
    if new:
        total = max(probability @ ranked.new_tie, 1e-300)
        probability = probability * ranked.new_tie * probability.sum() / total
    ends = sources[ranked.query], ranked.vertex
    source, target = ends if log.directed or log.modes else (np.minimum(*ends), np.maximum(*ends))
    names, joint = log.vertices.names, probability[ranked.query] * ranked.probability
    pairs = pl.DataFrame(
        {"source": names.gather(source), "target": names.gather(target), "probability": joint}
    )
    pairs = pairs.group_by("source", "target").sum()
    return pairs.sort("probability", "source", "target", descending=[True, False, False]).head(top)


def _recommend(
    predictor: Predictor, log: Interactions, rows: int, time: float, top: int, new: bool, seed: int
) -> Recommendations:
    """Rank the next targets of every vertex that is a source in the log's first `rows`."""
    past = _before(log, rows)
    sources = distinct(past.source if log.directed or log.modes else past.members)
    ranked = likeliest(predictor, log, Queries.of_sources(sources, rows, time), top, new)
    ends = {"source": (sources[ranked.query], log.source), "target": (ranked.vertex, log.target)}
    columns = []
    for end, (numbers, usual) in ends.items():
        names = log.vertices.names.gather(numbers).alias(end)
        if log.modes:
            mode = log.vertices.attribute(MODE)[int(usual[0])]
            prefixed = names.str.starts_with(f"{mode} ").all()
            names = (names.str.strip_prefix(f"{mode} ") if prefixed else names).alias(mode)
        columns.append(names)
    table = pl.DataFrame([*columns, pl.Series("probability", ranked.probability)])
    return Recommendations(
        predictions=table, sources=len(sources), new=new, method=predictor.method, seed=seed
    )


def _answer_many(
    log: Interactions,
    table: pl.DataFrame,
    model: ModelLike,
    recency: bool | None,
    top: int,
    new: bool,
    seed: int,
) -> Predictions:
    """Answer a table of queries with one fit, to the rows before the earliest."""
    if not table.height:
        raise InputError("`queries` has no rows.")
    seen, times = _query_times(log, table.get_column("time", default=None), table.height)
    order, names = np.argsort(times, kind="stable"), log.vertices.names
    sources = _with_modes(log, table["source"]).replace_strict(names, np.arange(len(names)), default=-1)
    members = sources.to_numpy()[order]
    if (members < 0).all() and len(members) > 10:
        raise InputError(f"No source in `queries` is in the log. The first is {table['source'][0]!r}.")
    past = _before(log, seen.min())
    predictor = fit_predictor(model, past, recency, seed)
    ranked = likeliest(predictor, log, Queries.of_sources(members, seen[order], times[order]), top, new)
    columns = {
        "query": order[ranked.query],
        "vertex": names.gather(ranked.vertex),
        "probability": ranked.probability,
    }
    return Predictions(
        predictions=pl.DataFrame(columns).sort("query", maintain_order=True),
        queries=table.height,
        unknown_sources=int((members < 0).sum()),
        trained_on=past.rows,
        new=new,
        method=predictor.method,
        seed=seed,
        newcomer=ranked.newcomer[np.argsort(order)],
    )


def _time_range(log: Interactions) -> tuple[Any, Any]:
    if log.time is None:
        raise InputError("The log has no times, so a prediction cannot be asked for at one.")
    return log.time_range


def _query_times(log: Interactions, asked: pl.Series | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """How many rows each query sees, and its time as a real number. With no times they follow the log."""
    times = event_times(log)
    if asked is None:
        gaps = np.diff(times[-1000:])
        gap = np.median(gaps[gaps > 0]) if gaps.any() else 1
        return np.full(count, log.rows), np.full(count, times[-1] + gap)
    first, last = _time_range(log)
    asked = time_column(asked)
    assert log.time is not None
    if (asked.dtype == INSTANT) != (log.time.dtype == INSTANT):
        numeric = (first, last) if asked.dtype == INSTANT else (asked.min(), asked.max())
        if not is_unix_seconds(*numeric):
            raise InputError(
                f"A query's time is {asked[0]}, and the log's run from {first} to {last}. Write them alike."
            )
    at = seconds(asked).astype(float)
    return np.searchsorted(times, at), at


def _before(log: Interactions, rows: int) -> Interactions:
    if not rows:
        raise InputError(
            f"A query is no later than the log's first time, {log.time_range[0]}, so there is nothing to fit."
        )
    return log if rows == log.rows else log.take(np.arange(rows))


def _with_modes(log: Interactions, names: pl.Series) -> pl.Series:
    """Give a bare id the sources' mode, where names begin with their mode."""
    if not log.modes:
        return names
    prefixed = log.vertices.attribute(MODE)[int(log.source[0])] + " " + names
    return prefixed.zip_with(prefixed.is_in(log.vertices.names.implode()), names)


def _numbers(network: Interactions, names: tuple[str, ...]) -> np.ndarray:
    try:
        return network.vertices.numbers(_with_modes(network, pl.Series(names, dtype=pl.String)))
    except InputError as error:
        if any("," in name and name not in network.vertices.names for name in names):
            raise InputError(f"{error} Give each member by itself in `given`, without commas.") from None
        raise


def _notes(network: Interactions, given: np.ndarray) -> tuple[str, ...]:
    """How often the data's interactions end after the same beginning."""
    if network.kind == "edge" or not network.directed or not len(given):
        return ()
    rows = np.flatnonzero(network.sizes >= len(given))
    for position, member in enumerate(given):
        rows = rows[network.members[network.offsets[rows] + position] == member]
    if not len(rows):
        return (f"No {network.kind} in the data begins so.",)
    weights = network.weights[rows]
    ended = int(weights[network.sizes[rows] == len(given)].sum())
    begun = f"The data have {counted(int(weights.sum()), network.kind)} with this beginning"
    if not ended:
        return (f"{begun}.",)
    return (f"{begun}, and {ended:,} went no further. The probabilities are for one that goes on.",)
