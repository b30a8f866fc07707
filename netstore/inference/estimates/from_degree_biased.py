"""Estimates from vertices drawn in proportion to their degrees, one by one or by random walks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.inference.estimates import result as methods
from netstore.inference.estimates.intervals import exact, half_width, quotient, scaled
from netstore.inference.estimates.result import Estimation
from netstore.inference.estimates.weighted import Weighted
from netstore.numerics.intervals import critical_value


class FromDegreeBiased(Estimation):
    """Weights each vertex by one over its degree (Hansen and Hurwitz), or over its inclusion probability."""

    def estimate(self) -> None:
        degrees, total_degree = self.column("population_degree"), self.design.parent.total_degree
        chosen, units = self._units(degrees)
        self.add("total_degree", exact(total_degree), methods.KNOWN)
        if self.stats.pairwise:
            self.add(self.stats.noun, exact(total_degree / 2), methods.KNOWN)
        # The total degree is known, so the mean of 1 / degree gives the number of vertices.
        vertices = scaled(units.ratio(np.ones(len(chosen)), degrees[chosen]), total_degree)
        # Vertices of degree 1 could be this many and still all be missed.
        hidden = half_width(0.0, total_degree / self.design.size, critical_value(self.level))
        hidden = min(hidden, total_degree - degrees[degrees > 0].sum())
        thin = hidden > 2 * (vertices.estimate or 0) and _uneven(1 / degrees[degrees > 0])
        method = methods.BOUNDS if thin else methods.REWEIGHTED
        vertices = replace(vertices, high=(vertices.high or 0) + hidden) if thin else vertices
        vertices = self.add_total("vertices", vertices, method)
        self.add("mean_degree", quotient(exact(total_degree), vertices), method)
        if thin:
            self.rule_out("the sample is too thin to show the low degrees", "degree_distribution")
        else:
            self.add_degree_shares(units, degrees[chosen], by_degree=True)
            self.add_vertex_means(units, chosen)
        self.rule_out("the probability of drawing several given vertices together is unknown")

    def _units(self, degrees: np.ndarray) -> tuple[np.ndarray, Weighted]:
        """The vertex of each sampled unit, and the units' weights."""
        if "visits" in self.design.vertex_columns:
            return self._visits(degrees)
        chosen = np.flatnonzero(degrees > 0)
        if self.design.with_replacement:
            draws = self.column("draws")[chosen]
            weights = draws * self.design.parent.total_degree / (draws.sum() * degrees[chosen])
            return chosen, Weighted(weights, self.level, draws=draws)
        inclusion = self.column("inclusion")[chosen]
        return chosen, Weighted(1 / inclusion, self.level, 1 - inclusion)

    def _visits(self, degrees: np.ndarray) -> tuple[np.ndarray, Weighted]:
        """The same for random walks. Each step is a unit, and each walk an independent batch of them."""
        positions = self.design.column(self.stats.network, "visits").cast(pl.String).str.split(" ")
        visits = positions.to_frame("position").with_row_index().drop_nulls().explode("position")
        chosen = visits.sort(pl.col("position").cast(pl.Float64))["index"].to_numpy().astype(np.int64)
        n, weights = len(chosen), self.design.parent.total_degree / (len(chosen) * degrees[chosen])
        walk = np.arange(n) * self.design.settings["walks"] // n
        # A walk that finds a vertex tends to come back to it, so its visits count as one observation.
        clustered = np.bincount(chosen, weights)[chosen]
        return chosen, Weighted(weights, self.level, batches=walk, cluster_weights=clustered)


def _uneven(weights: np.ndarray) -> bool:
    """Whether Kish's effective sample size is under a third of the size, so heavier weights are likely."""
    return 3 * weights.sum() ** 2 < len(weights) * (weights @ weights)
