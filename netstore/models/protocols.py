"""The objects through which a model forecasts and predicts, and is fitted to a biased sample."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from netstore.core.results import Estimate
from netstore.networks import Interactions


class CountForecast(Protocol):
    """A predictive distribution of the number of new vertices, or new ties, in further interactions."""

    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw the number after `ahead` interactions. Both arrays have a row for each replicate."""


class VertexForecast(CountForecast, Protocol):
    """A model's predictive distribution of new vertices. It holds draws of the parameters."""

    def expected(self, ahead: np.ndarray) -> np.ndarray:
        """Return the mean number of new vertices in `ahead` interactions, for each draw of the parameters."""

    def newcomer_probabilities(self, rng: np.random.Generator) -> np.ndarray:
        """Return the probability that the next interaction has a newcomer, for each draw."""


class SearchSpace(Protocol):
    """A model's parameters as points in a box, which indirect inference searches.

    Attributes:
        start: Where the search begins.
        radius: How far from `start` it first looks, along each axis.
        bounds: The lowest and the highest corner of the box.
    """

    start: np.ndarray
    radius: np.ndarray
    bounds: tuple[np.ndarray, np.ndarray]

    def model_at(self, point: np.ndarray) -> Any:
        """Return the model at a point."""

    def estimates(self, point: np.ndarray, covariance: np.ndarray, level: float) -> dict[str, Estimate]:
        """Return the model's parameters, with intervals, from a point and its covariance."""


class Queries(NamedTuple):
    """Interactions to be continued. Query `q` begins with `members[offsets[q]:offsets[q + 1]]`.

    It is asked at `times[q]`, and sees the log's first `rows[q]` rows. Both are in rising order. A member
    of -1 is a vertex that the log does not hold. Either every query has a member, or none has.
    """

    rows: np.ndarray
    times: np.ndarray
    members: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of_sources(cls, sources: np.ndarray, rows: ArrayLike, times: ArrayLike) -> "Queries":
        """One query for each source. `rows` and `times` may be single values, which all then share."""
        count = len(sources)
        return cls(np.full(count, rows), np.full(count, times), sources, np.arange(count + 1))


class Candidates(NamedTuple):
    """Vertices that may come next, for consecutive queries. A vertex of -1 is any newcomer.

    A candidate may stand for others that are not listed. `probability * weight` adds up to 1 for each query.
    """

    query: np.ndarray
    vertex: np.ndarray
    probability: np.ndarray
    weight: np.ndarray


class Predictor(Protocol):
    """A fitted model that ranks the next member for many queries in one pass over a log.

    Attributes:
        method: How it predicts, in words.
        model: The fitted model behind it, or one that summarises it.
    """

    @property
    def method(self) -> str: ...

    @property
    def model(self) -> Any: ...

    def candidates(
        self, log: Interactions, queries: Queries, breadth: int, among: np.ndarray | None = None
    ) -> Iterator[Candidates]:
        """List at least about `breadth` of the likeliest vertices for each query, or all those in `among`."""
