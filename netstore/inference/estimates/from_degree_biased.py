"""Estimates from vertices drawn in proportion to their degrees, one by one or by a walk."""

from __future__ import annotations

import numpy as np
import polars as pl

from netstore.inference.estimates import findings as methods
from netstore.inference.estimates.findings import Findings
from netstore.inference.estimates.intervals import exact, quotient, scaled
from netstore.inference.estimates.weighted import Weighted
from netstore.sampling import Design

#: A walk is cut into batches of at least so many steps, so that each forgets the one before.
_LENGTH, _FEWEST, _MOST = 100, 4, 20


def from_degree_biased(findings: Findings, design: Design) -> None:
    figures, level, total_degree = findings.figures, findings.level, design.parent.total_degree

    def column(role: str) -> np.ndarray:
        return design.vertex_column(figures.network, role).cast(pl.Float64).to_numpy()

    degrees = column("population_degree")
    chosen = np.flatnonzero(degrees > 0)
    if "visits" in design.vertex_columns:
        chosen, units = _visits(findings, design, degrees)
    elif design.settings.get("replace"):
        draws = column("draws")[chosen]
        units = Weighted(draws * total_degree / (draws.sum() * degrees[chosen]), level, draws=draws)
    else:
        chances = column("inclusion")[chosen]
        units = Weighted(1 / chances, level, 1 - chances)
    findings.add("total_degree", exact(total_degree), methods.KNOWN)
    if figures.pairwise:
        findings.add(figures.noun, exact(total_degree / 2), methods.KNOWN)
    # The total degree is known, so the share of it that falls to one vertex gives their number.
    vertices = scaled(units.ratio(np.ones(len(chosen)), degrees[chosen]), total_degree)
    findings.add_total("vertices", vertices, methods.REWEIGHTED)
    findings.add(
        "mean_degree", quotient(exact(total_degree), findings.estimates["vertices"]), methods.REWEIGHTED
    )
    findings.add_degree_shares(units, degrees[chosen], by_degree=True)
    findings.add_vertex_means(units, chosen)
    findings.rule_out("the chance of drawing several given vertices together is unknown")


def _visits(findings: Findings, design: Design, degrees: np.ndarray) -> tuple[np.ndarray, Weighted]:
    """The vertex at each place of the walks, and the places as units."""
    places = design.vertex_column(findings.figures.network, "visits").cast(pl.String).str.split(" ")
    visits = places.to_frame("place").with_row_index().drop_nulls().explode("place")
    chosen = visits.sort(pl.col("place").cast(pl.Float64))["index"].to_numpy().astype(np.int64)
    n, walks = len(chosen), design.settings.get("walks", 1)
    batches = min(walks if walks >= _FEWEST else np.clip(n // _LENGTH, _FEWEST, _MOST), n)
    if walks == 1:
        findings.notes.append(
            "One walk stays in one component, and its intervals hold only if it mixes well there. "
            "With --walks 20 they rest on independent walks."
        )
    weights = design.parent.total_degree / (n * degrees[chosen])
    # A walk that finds a vertex tends to come back to it, so its visits are one piece of evidence.
    lumps = np.bincount(chosen, weights)[chosen]
    return chosen, Weighted(weights, findings.level, batches=np.arange(n) * batches // n, lumps=lumps)
