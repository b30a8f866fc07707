"""A backtest of the ranking of targets, as in the Temporal Graph Benchmark (Huang et al. 2023)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.core.progress import tracked
from netstore.core.results import NOT_IN_JSON, Result, counted
from netstore.inference.prediction.predictors import FirstTies, ModelLike, OneAtATime, fit_predictor
from netstore.models.interactions import event_times
from netstore.models.protocols import Predictor, Queries
from netstore.networks import Interactions
from netstore.numerics.ragged import pair_keys
from netstore.stats.ordering import has_order

#: The rows after this quantile of time are the test set.
TEST_QUANTILE = 0.85
#: Evenly spaced test rows are used if all of them would have more than this many candidates in all.
MAX_CANDIDATES = 40_000_000
#: The most test rows for a model that reads the whole past for each.
MAX_SLOW_ROWS = 200
#: Standard errors take this many consecutive blocks of test rows as independent.
BLOCKS = 20


@dataclass(frozen=True)
class RankScore:
    """The mean reciprocal rank of the true target, its standard error, and its share in the top ten."""

    mrr: float
    se: float | None
    hits_at_10: float

    @classmethod
    def of(cls, ranks: np.ndarray) -> RankScore:
        blocks = [np.mean(1 / block) for block in np.array_split(ranks, min(BLOCKS, len(ranks)))]
        se = float(np.std(blocks, ddof=1) / np.sqrt(len(blocks))) if len(blocks) > 1 else None
        return cls(float(np.mean(1 / ranks)), se, float(np.mean(ranks <= 10)))


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    """How highly a predictor ranked the true targets of the last rows of a log.

    Attributes:
        mrr: The mean reciprocal rank. `se` is its standard error.
        hits_at_10: The share of true targets that were among the first ten.
        baselines: The same for "recency" (the source's latest target first, then the most popular) and
            "popularity". A new tie has no recency.
        predicted_first: The mean probability that the first-ranked target was given.
        observed_first: How often it was the true one. Calibrated probabilities make the two agree.
        trained_on: The rows that the predictor was fitted to.
        tested_on: The rows that were ranked.
        targets: The vertices among which they were ranked.
        new: Whether only new ties were tested and ranked.
        update_every: The number of test rows after which the history was brought up to date.
        ranks: Each tested `row` and its true target's `rank`.
    """

    method: str
    mrr: float
    se: float | None
    hits_at_10: float
    baselines: Mapping[str, RankScore]
    predicted_first: float
    observed_first: float
    trained_on: int
    tested_on: int
    targets: int
    new: bool
    update_every: int
    seed: int
    ranks: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)

    def sentences(self) -> list[str]:
        every = self.update_every
        seen = "all earlier rows" if every == 1 else f"a history updated every {every:,} rows"
        name, best = max(self.baselines.items(), key=lambda item: item[1].mrr)
        return [
            f"Fitted {self.method}{',' * (',' in self.method)} to the first "
            f"{counted(self.trained_on, 'row')}, and ranked the true target of "
            f"{counted(self.tested_on, 'later new tie' if self.new else 'later row')} among "
            f"{counted(self.targets, 'vertex')}, given {seen}.",
            f"The mean reciprocal rank is {self.mrr:.3f}, against {best.mrr:.3f} for {name}, "
            f"{'a' if self.new else 'the better'} simple rule. "
            f"The true target was in the top ten {self.hits_at_10:.1%} of the time.",
            f"The first choice was given {self.predicted_first:.1%} on average, and was right "
            f"{self.observed_first:.1%} of the time.",
        ]

    def to_frame(self) -> pl.DataFrame:
        scores = {"predictor": RankScore(self.mrr, self.se, self.hits_at_10), **self.baselines}
        return pl.DataFrame([{"ranking": name, **vars(score)} for name, score in scores.items()])


def evaluate(
    log: Interactions, model: ModelLike, recency: bool | None, new: bool, update_every: int, seed: int
) -> Evaluation:
    """Fit on the first rows, and rank each later row's target among all that are ever a target.

    The source's other targets at that time are left out, and tied scores share their middle rank.
    """
    if log.kind == "path":
        raise InputError(
            "This backtest ranks the targets of edges. To score the next hop of held-out paths, "
            "use `netstore.compare`."
        )
    if not has_order(log) or log.kind != "edge":
        raise InputError(
            "A backtest needs edges in a known order. Give times or `ordered=True`, and break up longer "
            "interactions with `project=True`."
        )
    whole_number(update_every, "update_every", 1)
    times = event_times(log)
    first = int(np.searchsorted(times, np.quantile(times, TEST_QUANTILE), "right"))
    rows = np.arange(first, log.rows)
    seen = np.searchsorted(times, times[rows - (rows - first) % update_every])
    if new:
        fresh = ~FirstTies(log).exist(log.source[rows], log.target[rows], seen)
        rows, seen = rows[fresh], seen[fresh]
    if not len(rows):
        raise InputError(f"The last 15% of the log holds no {'new tie' if new else 'later time'} to test on.")
    targets = log.target if log.directed or log.modes else log.members
    among = np.bincount(targets, minlength=len(log.vertices)) > 0
    predictor = fit_predictor(model, log.take(np.arange(first)), recency, seed)
    most = (
        MAX_SLOW_ROWS if isinstance(predictor, OneAtATime) else max(MAX_CANDIDATES // int(among.sum()), 100)
    )
    kept = np.unique(np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int))
    rows, seen = rows[kept], seen[kept]

    queries = Queries.of_sources(log.source[rows], seen, times[rows])
    answers = tracked(_probabilities(predictor, log, queries, among), "Ranking the test rows", len(rows))
    ranks, firsts = np.empty((len(rows), 3)), np.empty((len(rows), 2))
    place, baselines = np.cumsum(among) - 1, _Baselines(log, among)
    for k, (row, probability) in enumerate(zip(rows, answers, strict=True)):
        source, truth = log.source[row], place[log.target[row]]
        latest = baselines.advance(seen[k], source)
        eligible = latest == 0 if new else np.ones(len(latest), bool)
        probability[:-1] *= eligible
        best = probability[:-1].argmax()
        firsts[k] = probability[best] / max(probability.sum(), 1e-300), best == truth
        now = slice(*np.searchsorted(times, [times[row], np.nextafter(times[row], np.inf)]))
        eligible[place[log.target[now][log.source[now] == source]]] = False
        by_recency = latest + baselines.popularity / (2 * log.rows + 1)
        for column, scores in enumerate((probability[:-1], by_recency, baselines.popularity)):
            higher = np.count_nonzero(eligible & (scores > scores[truth]))
            ranks[k, column] = 1 + higher + np.count_nonzero(eligible & (scores == scores[truth])) / 2
    own, latest_first, popular_first = map(RankScore.of, ranks.T)
    return Evaluation(
        method=predictor.method,
        **vars(own),
        baselines=({} if new else {"recency": latest_first}) | {"popularity": popular_first},
        predicted_first=float(firsts[:, 0].mean()),
        observed_first=float(firsts[:, 1].mean()),
        trained_on=first,
        tested_on=len(rows),
        targets=int(among.sum()),
        new=new,
        update_every=update_every,
        seed=seed,
        ranks=pl.DataFrame({"row": rows, "rank": ranks[:, 0]}),
    )


def _probabilities(
    predictor: Predictor, log: Interactions, queries: Queries, among: np.ndarray
) -> Iterator[np.ndarray]:
    """Each query's probabilities of the vertices in `among`, with 0 for an unseen one, and of a newcomer."""
    size = int(among.sum())
    place = np.append(np.where(among, np.cumsum(among) - 1, size + 1), size)
    for query, vertex, probability, _ in predictor.candidates(log, queries, size, among):
        dense = np.zeros((query[-1] - query[0] + 1, size + 2))
        dense[query - query[0], place[vertex]] = probability
        yield from dense[:, :-1]


class _Baselines:
    """The state of the two baselines: each target's count so far, and when each source last chose it."""

    def __init__(self, log: Interactions, among: np.ndarray) -> None:
        ends = np.column_stack([log.source, log.target])
        self._both = 1 + (not log.directed and not log.modes)
        self._ends = np.hstack([ends, ends[:, ::-1]]).reshape(-1, 2) if self._both == 2 else ends
        self._target = (np.cumsum(among) - 1)[self._ends[:, 1]]
        self._order = np.repeat(np.unique(event_times(log), return_inverse=True)[1] + 1, self._both)
        self._by_source = np.argsort(self._ends[:, 0], kind="stable")
        self._keys = pair_keys(self._ends[self._by_source, 0], self._by_source, True)
        self._seen, self.popularity = 0, np.zeros(among.sum())

    def advance(self, rows: int, source: int) -> np.ndarray:
        """Count the log's first `rows`. Returns the rank in time of the source's last row to each target."""
        np.add.at(self.popularity, self._target[self._seen : rows * self._both], 1)
        self._seen, latest = rows * self._both, np.zeros(len(self.popularity))
        start, stop = np.searchsorted(self._keys, (int(source) << 32) + np.array([0, self._seen]))
        own = self._by_source[start:stop]
        latest[self._target[own]] = self._order[own]
        return latest
