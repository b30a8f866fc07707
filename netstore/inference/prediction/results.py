"""What `predict` returns for one query, for many, and for every source."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from netstore.core.results import NOT_IN_JSON, Result, counted
from netstore.models.contract import Model


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    """The likeliest next members of an interaction, if it goes on.

    Attributes:
        given: The members that the interaction begins with.
        predictions: Each `vertex` with its `probability`, likeliest first.
        newcomer: The probability of a vertex that has not been seen.
        others: The probability of the vertices that are not listed. All the probabilities add up to 1.
        pairs: With no member given, the likeliest next edges: `source`, `target` and `probability`. None if
            the edges have no order.
        new: Whether the probabilities are given that the tie is a new one.
        method: The predictor, in words.
        model: The fitted model that made the prediction, or that a neural network refined.
    """

    unit: str = "interaction"
    given: tuple[str, ...]
    predictions: pl.DataFrame
    newcomer: float
    others: float
    pairs: pl.DataFrame | None = None
    new: bool = False
    method: str
    model: Model
    notes: tuple[str, ...] = ()
    seed: int

    def sentences(self) -> list[str]:
        given = ", ".join(map(repr, self.given))
        place = f"After {given}" if self.given else "As the next interaction's first member"
        place += ", if the tie is new" * (self.new and bool(self.given))
        found = f"{place}, no vertex that has been seen can come."
        if self.predictions.height:
            name, probability = self.predictions.row(0)
            found = f"{place}, the likeliest is {name!r}, with probability {_percent(probability)}."
        unlisted = f", and all the vertices not listed {_percent(self.others)}" if self.others else ""
        said = [found, f"A newcomer has probability {_percent(self.newcomer)}{unlisted}."]
        if self.pairs is not None and self.pairs.height:
            source, target, probability = self.pairs.row(0)
            pair = f"{'new tie' if self.new else 'edge'} is {source!r} with {target!r}"
            said = [f"The likeliest next {pair}, with probability {_percent(probability)}.", found]
        return [*said, *self.notes, f"The predictor is {self.method}."]

    def to_frame(self) -> pl.DataFrame:
        return self.predictions if self.pairs is None else self.pairs


@dataclass(frozen=True, kw_only=True)
class Predictions(Result):
    """The likeliest targets for each of many queries.

    Attributes:
        predictions: The `query` (its row, from 0), a `vertex` and its `probability`, likeliest first.
        queries: The number of queries.
        unknown_sources: How many have a source that is not in the log, which is taken as a newcomer.
        trained_on: The rows before the earliest query, to which the predictor was fitted.
        new: Whether the probabilities are given that the tie is a new one.
        method: The predictor, in words.
        newcomer: For each query, the probability of a target that has not been seen.
    """

    predictions: pl.DataFrame
    queries: int
    unknown_sources: int
    trained_on: int
    new: bool
    method: str
    seed: int
    newcomer: np.ndarray = field(repr=False, metadata=NOT_IN_JSON)

    def sentences(self) -> list[str]:
        asked = f"{self.queries:,} {'query' if self.queries == 1 else 'queries'}"
        said = [
            f"Ranked the {'new ' * self.new}targets for {asked}, each given the rows before its own time.",
            f"The predictor is {self.method}, fitted to {counted(self.trained_on, 'row')}.",
        ]
        unknown = (
            f"In {self.unknown_sources:,} of them the source is not in the log, and is taken as a newcomer."
        )
        return said + [unknown] * bool(self.unknown_sources)

    def to_frame(self) -> pl.DataFrame:
        return self.predictions


@dataclass(frozen=True, kw_only=True)
class Recommendations(Result):
    """The likeliest next targets of every source.

    Attributes:
        predictions: A `source`, a `target` and its `probability`, each source's likeliest first. In two-mode
            data the first two columns are named after the modes, and hold the ids as they were read.
        sources: The number of sources.
        new: Whether the probabilities are given that the tie is a new one.
        method: The predictor, in words.
    """

    predictions: pl.DataFrame
    sources: int
    new: bool
    method: str
    seed: int

    def sentences(self) -> list[str]:
        source, target, _ = self.predictions.columns
        return [
            f"Ranked the likeliest {'new ' * self.new}{target}s for each of {counted(self.sources, source)}. "
            f"A probability is that of being the {source}'s next {'new ' * self.new}{target}.",
            *[f"Those that a {source} has had already are included. `new=True` leaves them out."]
            * (not self.new),
            f"The predictor is {self.method}.",
        ]

    def to_frame(self) -> pl.DataFrame:
        return self.predictions


def _percent(probability: float) -> str:
    if probability < 0.001:
        return "under 0.1%"
    return "over 99.9%" if probability > 0.999 else f"{probability:.1%}"
