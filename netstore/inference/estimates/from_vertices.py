"""Estimates from vertices whose degrees are known: seeds, degree-biased draws and the visits of a walk."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import polars as pl

from netstore.inference.estimates import findings as methods
from netstore.inference.estimates.figures import degree_class
from netstore.inference.estimates.findings import Findings
from netstore.inference.estimates.intervals import Weighted, exact, quantile, scaled
from netstore.results import Estimate
from netstore.sampling import Design

#: A walk is cut into batches of at least so many steps, so that each forgets the one before.
_LENGTH, _FEWEST, _MOST = 100, 4, 20


def _degrees(findings: Findings, units: Weighted, chosen: np.ndarray, degrees: np.ndarray) -> None:
    findings.add("mean_degree", units.mean(degrees.astype(float)), methods.REWEIGHTED)
    classes = degree_class(degrees)
    shares = [units.share(classes == rank) for rank in range(classes.max() + 1)]
    findings.add_distribution("degree", shares, methods.REWEIGHTED)
    findings.add_vertex_means(units, chosen)


def _allowing_for_hubs(units: Weighted, parts: np.ndarray, seeds: np.ndarray) -> Estimate:
    """The seeds' total, with an interval that reaches as high as the other vertices in the sample demand.

    Seeds seldom include a hub, but their neighbours do. What is seen of a neighbour is at most its whole
    part, which bounds both the total and the variance from below.
    """
    found, weight = units.total(parts[seeds]), units.weights[0]
    if found.estimate is None or found.high is None:
        return found
    squares = float(np.square(parts, dtype=float).sum()) - found.estimate**2 / units.weights.sum()
    least = math.sqrt(max(float(units.keep) * weight * squares, 0.0))
    centre = max(found.estimate, float(parts.sum()))
    return replace(found, high=max(found.high, centre + quantile(units.level) * least))


def from_seeds(findings: Findings, seeds: np.ndarray, total: int, *, closed: bool) -> None:
    """Estimates from uniform seeds, all of whose rows are in the sample.

    A thing is shared equally among its vertices, so that every total is one over vertices. If `closed`, the
    rows among each seed's neighbours are in the sample too, and with them its triangles.
    """
    figures, n = findings.figures, len(seeds)
    units = Weighted(np.full(n, total / n), findings.level, 1 - n / total, np.ones(n))
    row, vertex = figures.rows.memberships()
    share = np.bincount(vertex, (figures.rows.weights / np.bincount(row))[row], figures.size)
    degrees = figures.network.degrees
    parts = {figures.noun: share, "total_degree": degrees}
    if figures.has_ties:
        parts["ties"] = figures.at_vertices(figures.ties.key) / 2
    if closed and figures.pairwise:
        parts["triangles"] = figures.at_vertices(figures.links.key, figures.triangles) / 6
    findings.add("vertices", exact(total), methods.KNOWN)
    for name, part in parts.items():
        findings.add_total(name, _allowing_for_hubs(units, part, seeds))
    if not figures.pairwise:
        findings.add("mean_size", units.ratio(degrees[seeds], share[seeds]), methods.REWEIGHTED)
    _degrees(findings, units, seeds, degrees[seeds])
    mean_degree = scaled(findings.estimates["total_degree"], 1 / total)
    findings.add("mean_degree", mean_degree, methods.HORVITZ_THOMPSON)
    findings.rule_out("the ties among a sampled vertex's neighbours were not observed", "triangles")


def from_degree_biased(findings: Findings, design: Design) -> None:
    """Estimates from vertices drawn in proportion to their degrees, one by one or by a walk."""
    sample, level, total_degree = findings.figures.network, findings.level, design.parent.total_degree

    def column(role: str) -> pl.Series:
        return design.vertex_column(sample, role)

    degrees = column("population_degree").cast(pl.Float64).to_numpy()
    chosen = np.flatnonzero(degrees > 0)
    if "visits" in design.vertex_columns:
        places = column("visits").cast(pl.String).str.split(" ").to_frame("place").with_row_index()
        visits = places.drop_nulls().explode("place").sort(pl.col("place").cast(pl.Float64))
        chosen = visits["index"].to_numpy().astype(np.int64)
        n, walks = len(chosen), design.settings.get("walks", 1)
        batches = min(walks if walks >= _FEWEST else np.clip(n // _LENGTH, _FEWEST, _MOST), n)
        units = Weighted(total_degree / (n * degrees[chosen]), level, batches=np.arange(n) * batches // n)
        if walks == 1:
            findings.notes.append(
                "One walk stays in one component, and its intervals hold only if it mixes well there. "
                "With --walks 20 they rest on independent walks."
            )
    elif design.settings.get("replace"):
        draws = column("draws").cast(pl.Float64).to_numpy()[chosen]
        units = Weighted(draws * total_degree / (draws.sum() * degrees[chosen]), level, draws=draws)
    else:
        chances = column("inclusion").cast(pl.Float64).to_numpy()[chosen]
        units = Weighted(1 / chances, level, 1 - chances)
    _degrees(findings, units, chosen, degrees[chosen])
    findings.add("total_degree", exact(total_degree), methods.KNOWN)
    if findings.figures.pairwise:
        findings.add(findings.figures.noun, exact(total_degree / 2), methods.KNOWN)
    # The total degree is known, so the share of it that falls to one vertex gives their number.
    vertices = scaled(units.ratio(np.ones(len(chosen)), degrees[chosen]), total_degree)
    findings.add("vertices", vertices, methods.REWEIGHTED)
    findings.rule_out("the chance of drawing several given vertices together is unknown")
