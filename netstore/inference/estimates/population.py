"""Which population a sample speaks for, and which estimators its scheme allows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.inference.estimates.figures import MAX_PAIRS, Figures
from netstore.inference.estimates.findings import Estimates, Findings
from netstore.inference.estimates.from_degree_biased import from_degree_biased
from netstore.inference.estimates.from_induced import FromInduced
from netstore.inference.estimates.from_interactions import FromInteractions
from netstore.inference.estimates.from_seeds import FromSeeds
from netstore.models.context import CENSUS
from netstore.networks import Network, require_network
from netstore.sampling import Design, Scheme, scheme_class
from netstore.sampling.interactions import UniformInteractions
from netstore.sampling.snowball import Seeded, Snowball
from netstore.sampling.thinning import PSampling
from netstore.sampling.vertices import DegreeBiased, UniformVertices
from netstore.sampling.walk import RandomWalk


def estimate(sample: Network, *, level: float = 0.95, parent: bool = False) -> Estimates:
    """Estimate a population's totals, means and degree distribution from a sample of it.

    Of the population, only the size of the list that was drawn from is used. A sample of a sample speaks
    for the first population where the two steps amount to one, as two uniform samples of interactions do.
    Otherwise it is refused, unless `parent` asks only for the figures of the sample that it was drawn from.
    """
    return with_figures(require_network(sample, "An estimate"), level, parent=parent)[0]


def counts_isolates(scheme: type[Scheme]) -> bool:
    """Whether a scheme draws uniformly from the vertex table, and so speaks for vertices of degree 0 too."""
    return issubclass(scheme, UniformVertices | Seeded | PSampling)


def with_figures(
    sample: Network, level: float, *, parent: bool, triangles: bool = True
) -> tuple[Estimates, Figures]:
    """The estimates, and the figures that were counted on the sample for them."""
    if not 0 < level < 1:
        raise InputError(f"The level is {level}; it must lie between 0 and 1, such as 0.95.")
    design = _overall_design(sample, parent)
    isolates = counts_isolates(scheme_class(design.scheme))
    figures = Figures(sample, isolates=isolates, triangles=triangles)
    findings = Findings(figures, level, design.columns)
    _estimate_by_scheme(findings, design)
    if not figures.pairwise:
        findings.unidentified["triangles"] = "they are counted among pairs, so use --project before sampling"
        if not figures.has_ties:
            findings.unidentified["ties"] = f"the sample's rows make over {MAX_PAIRS:,} pairs, so draw fewer"
    return findings.result(design), figures


def _estimate_by_scheme(findings: Findings, design: Design) -> None:
    sample, scheme, settings = findings.figures.network, scheme_class(design.scheme), design.settings
    if not (design.chance or design.size):
        findings.rule_out("the sample is empty")
    elif settings.get("names") and scheme is not RandomWalk:
        findings.rule_out("vertices that were named, not drawn, have no known chance of inclusion")
    elif issubclass(scheme, UniformInteractions):
        counts = findings.figures.rows.weights
        if "draws" in design.row_columns:
            counts = design.row_column(sample, "draws").cast(pl.Int64).to_numpy()
        _check_size(design, int(counts.sum()))
        FromInteractions(
            findings, counts, design.parent.interactions, settings.get("replace", False)
        ).estimate()
    elif issubclass(scheme, DegreeBiased | RandomWalk):
        from_degree_biased(findings, design)
    elif findings.figures.isolates:
        _from_uniform_vertices(findings, design)
    findings.rule_out(f"the {design.scheme} scheme gives the units no known chance of inclusion")


def _from_uniform_vertices(findings: Findings, design: Design) -> None:
    sample, total, settings = findings.figures.network, design.parent.declared_vertices, design.settings
    if design.cut or (settings.get("waves") == 0 and not settings.get("incident")):
        findings.rule_out("the snowball did not finish its first wave, so its seeds' degrees are unknown")
    elif design.unit == Seeded.unit or settings.get("incident"):
        _from_seeds(findings, design)
    else:
        if design.chance is None:
            _check_size(design, len(sample.vertices))
        FromInduced(findings, total, design.chance).estimate()


def _from_seeds(findings: Findings, design: Design) -> None:
    sample, settings, scheme = findings.figures.network, design.settings, scheme_class(design.scheme)
    if issubclass(scheme, Seeded):
        marked = design.vertex_column(sample, "wave").cast(pl.Float64) == 0
    else:
        marked = design.vertex_column(sample, "draws").is_not_null()
    seeds = marked.arg_true().to_numpy().astype(np.int64)
    _check_size(design, len(seeds))
    waves = settings.get("waves", 1) if issubclass(scheme, Snowball) else 0
    FromSeeds(
        findings,
        seeds,
        design.parent.declared_vertices,
        # Whether a limit cuts a later wave depends on the seeds, so only the first can be relied on.
        waves=min(waves, 1) if settings.get("max_vertices") else waves,
        incident=settings.get("incident", False) or not waves,
        closed=issubclass(scheme, Seeded) and settings.get("waves") != 0,
    ).estimate()


def _check_size(design: Design, found: int) -> None:
    merged = design.settings.get("replace") and design.unit != UniformInteractions.unit
    if found != design.size and not (merged and 0 < found < design.size):
        raise InputError(
            f"This {design.scheme} sample was drawn with {design.size:,} units ({design.unit}) and now holds "
            f"{found:,}. It was changed, or saved in a format that lost part of it; Parquet loses nothing."
        )


def _overall_design(sample: Network, parent: bool) -> Design:
    """The latest design, stretched back over every earlier sampling step."""
    steps = list(sample.provenance.steps())
    sampled = [place for place, step in enumerate(steps) if step.origin == "sample"]
    if not sampled:
        raise InputError(
            "This network has no record of having been sampled, so there is no population to estimate. Draw "
            "one with `netstore sample`; if it is a file, keep the small file that was written beside it."
        )
    if sampled[0]:
        raise InputError(
            f"This sample was converted ({steps[0].name}) after it was drawn, which changes its units' "
            "chances of inclusion. Estimate from the sample as it was, or convert first and then sample."
        )
    design = Design.of(steps[0])
    for turn, place in enumerate(() if parent else sampled[1:], 1):
        earlier = Design.of(steps[place])
        if earlier.context == CENSUS:
            continue
        if place != turn or not _same_kind(design, earlier):
            raise InputError(
                f"This is a {design.scheme} sample of a {earlier.scheme} sample, and the two steps together "
                "give no known chances of inclusion. For the earlier sample's own figures, pass --parent."
            )
        chance = None if design.chance is None else design.chance * (earlier.chance or 0)
        design = replace(design, parent=earlier.parent, chance=chance)
    return design


def _same_kind(later: Design, earlier: Design) -> bool:
    """Whether sampling in two steps has the law of one step of the same scheme."""
    both = (later, earlier)
    if any(design.settings.get("incident") for design in both):
        return False
    kinds: list[type] = [UniformVertices, PSampling]
    kinds += [] if any(design.settings.get("replace") for design in both) else [UniformInteractions]
    return any(all(issubclass(scheme_class(design.scheme), kind) for design in both) for kind in kinds)
