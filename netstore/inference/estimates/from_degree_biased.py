"""Estimates from vertices drawn in proportion to their degrees, one by one or by random walks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.inference.estimates import result as methods
from netstore.inference.estimates.intervals import exact, half_width, quotient, scaled
from netstore.inference.estimates.result import EstimatesBuilder
from netstore.inference.estimates.weighted import Weighted
from netstore.numerics.intervals import critical_value
from netstore.sampling import Design


def from_degree_biased(builder: EstimatesBuilder, design: Design) -> None:
    """Weight each vertex by one over its degree (Hansen and Hurwitz), or over its inclusion probability."""
    stats, level, total_degree = builder.stats, builder.level, design.parent.total_degree

    def column(role: str) -> np.ndarray:
        return design.column(stats.network, role).cast(pl.Float64).to_numpy()

    degrees = column("population_degree")
    chosen = distinct = np.flatnonzero(degrees > 0)
    if "visits" in design.vertex_columns:
        chosen, units = _visits(builder, design, degrees)
    elif design.settings.get("replace"):
        draws = column("draws")[chosen]
        units = Weighted(draws * total_degree / (draws.sum() * degrees[chosen]), level, draws=draws)
    else:
        inclusion = column("inclusion")[chosen]
        units = Weighted(1 / inclusion, level, 1 - inclusion)
    builder.add("total_degree", exact(total_degree), methods.KNOWN)
    if stats.pairwise:
        builder.add(stats.noun, exact(total_degree / 2), methods.KNOWN)
    # The total degree is known, so the mean of 1 / degree gives the number of vertices.
    vertices = scaled(units.ratio(np.ones(len(chosen)), degrees[chosen]), total_degree)
    # Vertices of degree 1 could be this many and still all be missed.
    hidden = half_width(0.0, total_degree / design.size, critical_value(level))
    hidden = min(hidden, total_degree - degrees[distinct].sum())
    thin = hidden > 2 * (vertices.estimate or 0) and _uneven(1 / degrees[distinct])
    method = methods.BOUNDS if thin else methods.REWEIGHTED
    vertices = replace(vertices, high=(vertices.high or 0) + hidden) if thin else vertices
    vertices = builder.add_total("vertices", vertices, method)
    builder.add("mean_degree", quotient(exact(total_degree), vertices), method)
    if thin:
        builder.rule_out("the sample is too thin to show the low degrees", "degree_distribution")
    else:
        builder.add_degree_shares(units, degrees[chosen], by_degree=True)
        builder.add_vertex_means(units, chosen)
    builder.rule_out("the probability of drawing several given vertices together is unknown")


def _uneven(weights: np.ndarray) -> bool:
    """Whether Kish's effective sample size is under a third of the size, so heavier weights are likely."""
    return 3 * weights.sum() ** 2 < len(weights) * (weights @ weights)


def _visits(builder: EstimatesBuilder, design: Design, degrees: np.ndarray) -> tuple[np.ndarray, Weighted]:
    """The vertex at each position of the walks, and the positions as units in independent batches."""
    positions = design.column(builder.stats.network, "visits").cast(pl.String).str.split(" ")
    visits = positions.to_frame("position").with_row_index().drop_nulls().explode("position")
    chosen = visits.sort(pl.col("position").cast(pl.Float64))["index"].to_numpy().astype(np.int64)
    n, weights = len(chosen), design.parent.total_degree / (len(chosen) * degrees[chosen])
    # A walk that finds a vertex tends to come back to it, so its visits count as one observation.
    clustered, batches = np.bincount(chosen, weights)[chosen], np.arange(n) * design.settings["walks"] // n
    return chosen, Weighted(weights, builder.level, batches=batches, cluster_weights=clustered)
