"""The objects through which a model forecasts, and through which it is fitted to a biased sample."""

from typing import Any, Protocol

import numpy as np

from netstore.core.results import Estimate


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
