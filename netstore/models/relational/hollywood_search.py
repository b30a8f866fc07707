"""The Hollywood parameters as a box to search, for a fit through a sampling scheme."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.special import softmax

from netstore.core.errors import FitError
from netstore.core.results import Estimate, format_number
from netstore.models.sizes import SizeDistribution
from netstore.networks import Interactions
from netstore.numerics.intervals import critical_value
from netstore.numerics.univariate import find_root


class HollywoodSearch:
    """A point is `-log(1 - alpha)` and the log of the expected number of vertices in the population.

    That spans both regimes, and keeps the search among populations of about the recorded size.
    """

    def __init__(
        self, family: Any, sample: Interactions, vertices: int, size: int, total_degree: int
    ) -> None:
        self._family, self._vertices, self._total = family, vertices, total_degree
        sizes = _population_sizes(sample, total_degree / size)
        self._shape = {"sizes": sizes, "kind": sample.kind, "directed": sample.directed}
        self.start, self.radius = np.array([0.4, math.log(vertices)]), np.array([0.9, 0.3])
        self.bounds = np.array([-6.0, 0.1]), np.array([5.0, math.log(total_degree) - 0.01])

    def model_at(self, point: np.ndarray) -> Any:
        """Return the model with this alpha whose theta gives this expected number of vertices."""
        alpha = -math.expm1(-point[0])

        def at(scale: float) -> Any:
            weight = math.exp(scale)
            theta = weight - alpha if alpha >= 0 else -alpha * max(round(weight / -alpha), 1)
            return self._family(alpha, theta, **self._shape)

        def lacking(scale: float) -> float:
            return point[1] - math.log(at(scale).expected_vertices(self._total))

        low, high = -12.0, math.log(self._total) + 5
        return at(low if lacking(low) <= 0 else find_root(lacking, low, high, 4.0) or high)

    def estimates(self, point: np.ndarray, covariance: np.ndarray, level: float) -> dict[str, Estimate]:
        """Give each parameter's range over the confidence ellipse whose projections have this level."""
        z, angles = critical_value(level), np.linspace(0, 2 * math.pi, 72, endpoint=False)
        values, vectors = np.linalg.eigh(covariance)
        rim = (
            point
            + z * np.column_stack([np.cos(angles), np.sin(angles)]) @ (vectors * values.clip(0) ** 0.5).T
        )
        models = [self.model_at(each) for each in (point, *rim.clip(-20, 20))]
        found = {}
        for name in ("alpha", "theta"):
            value, *_ = reached = [model.parameters[name] for model in models]
            found[name] = Estimate(value, (max(reached) - min(reached)) / (2 * z), min(reached), max(reached))
        if k := models[0].k:
            populations = [model.k or math.inf for model in models]
            found["k"] = Estimate(k, None, min(max(min(populations), self._vertices), k), max(populations))
        return found


def _population_sizes(sample: Interactions, mean: float) -> dict[int, float]:
    """The sample's distribution of sizes, tilted exponentially to have the population's recorded mean."""
    sizes = SizeDistribution.fit(sample)
    if math.isclose(sizes.mean, mean):
        return sizes.to_dict()
    if not sizes.size[0] < mean < sizes.size[-1]:
        raise FitError(
            f"The population's interactions have {format_number(mean)} members on average, and the sample's "
            f"have {sizes.size[0]} to {sizes.size[-1]}, so the distribution of sizes cannot be recovered."
        )

    def tilted(slope: float) -> SizeDistribution:
        return SizeDistribution(sizes.size, softmax(np.log(sizes.probability) + slope * sizes.size))

    side = math.copysign(1, mean - sizes.mean)
    slope = find_root(lambda slope: side * (mean - tilted(slope).mean), 0.0, 50 * side, 0.1)
    return tilted(slope or 0.0).to_dict()
