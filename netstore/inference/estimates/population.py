"""Which population a sample represents, and the estimator that its scheme declares."""

from __future__ import annotations

from dataclasses import replace

from netstore.core.errors import InputError
from netstore.inference.estimates.from_degree_biased import FromDegreeBiased
from netstore.inference.estimates.from_induced import FromInduced
from netstore.inference.estimates.from_interactions import FromInteractions
from netstore.inference.estimates.from_seeds import FromSeeds
from netstore.inference.estimates.result import Estimates, Estimation
from netstore.inference.estimates.statistics import MAX_PAIRS, Statistics
from netstore.models.context import CENSUS
from netstore.networks import Interactions, Network, require_network
from netstore.networks.conversions import counted_pairs
from netstore.sampling import Design, recorded_scheme

#: The estimation for each value of `Estimator.units`.
_ESTIMATIONS: dict[str | None, type[Estimation]] = {
    "interactions": FromInteractions,
    "vertices": FromInduced,
    "seeds": FromSeeds,
    "degree": FromDegreeBiased,
}


def estimate(sample: Network, *, level: float = 0.95, parent: bool = False) -> Estimates:
    """Estimate a population's totals, means and degree distribution from a sample of it.

    Of the population, only the size of the sampling frame is used: its interactions, its vertices or its
    total degree. Where a sample is too thin for an estimate, only bounds are given.

    Args:
        sample: A network from `netstore.sample`, unchanged since.
        level: The confidence level of the intervals.
        parent: For a sample of a sample, estimate the earlier sample's own statistics. Otherwise the two
            steps must amount to one, as two uniform samples of interactions do.

    Returns:
        Each estimate beside the sample's naive value, and the reason for each that cannot be given.

    Raises:
        InputError: If the network is no sample, was changed after it was drawn, or has no known design.

    Examples:
        >>> from netstore import sample
        >>> from netstore.models import ErdosRenyi
        >>> graph = ErdosRenyi(p=0.1).simulate(200, seed=1)
        >>> estimate(sample("vertices", graph, 50, seed=1)).estimates["ties"].covers(graph.rows)
        True
    """
    return estimate_with_statistics(require_network(sample, "An estimate"), level, parent=parent)[0]


def estimate_with_statistics(
    sample: Network, level: float, *, parent: bool, triangles: bool = True
) -> tuple[Estimates, Statistics]:
    """The estimates, and the statistics that were counted on the sample for them."""
    if not 0 < level < 1:
        raise InputError(f"`level` is {level}; it must lie between 0 and 1, such as 0.95.")
    design = _overall_design(sample, parent)
    estimator = recorded_scheme(design).estimator(sample.directed)
    if estimator.units == "seeds" and isinstance(sample, Interactions) and sample.kind == "edge":
        # The waves reach the hubs, whose pairs repeat very often, and only the count of each pair matters.
        sample = counted_pairs(sample)
    stats = Statistics(sample, isolates=estimator.counts_isolates, triangles=triangles)
    obstacle = estimator.obstacle
    if not (design.probability or design.size):
        obstacle = "the sample is empty"
    elif design.cut:
        obstacle = "the snowball did not finish its first wave, so its seeds' degrees are unknown"
    kind = Estimation if obstacle else _ESTIMATIONS.get(estimator.units, Estimation)
    found = kind(stats, design, estimator, level)
    found.estimate()
    found.rule_out(
        obstacle or f"the {design.scheme} scheme gives the units no known probability of inclusion"
    )
    if not stats.pairwise:
        found.unidentified["triangles"] = "they are counted among pairs, so `project` before sampling"
        if not stats.has_ties:
            found.unidentified["ties"] = f"the sample's rows make over {MAX_PAIRS:,} pairs, so draw fewer"
    return found.result(), stats


def _overall_design(sample: Network, parent: bool) -> Design:
    """The latest design, extended back over every earlier sampling step."""
    steps = list(sample.provenance.steps())
    sampled = [place for place, step in enumerate(steps) if step.origin == "sample"]
    if not sampled:
        raise InputError(
            "This network has no record of having been sampled, so there is no population to estimate. Draw "
            "one with `netstore.sample`; if it is a file, keep the small file that was written beside it."
        )
    if sampled[0]:
        raise InputError(
            f"This sample was converted ({steps[0].name}) after it was drawn, which changes its inclusion "
            "probabilities. Estimate from the sample as it was, or convert first and then sample."
        )
    design = Design.of(steps[0])
    for turn, place in enumerate(() if parent else sampled[1:], 1):
        earlier = Design.of(steps[place])
        if earlier.context == CENSUS:
            continue
        first, second = (recorded_scheme(each) for each in (earlier, design))
        composes = first.estimator(sample.directed).composes and second.estimator(sample.directed).composes
        if not (place == turn and first.unit == second.unit and composes):
            raise InputError(
                f"This is a {design.scheme} sample of a {earlier.scheme} sample, and the two steps together "
                "give no known inclusion probabilities. To estimate the earlier sample, pass `parent=True`."
            )
        probability = design.probability and design.probability * (earlier.probability or 0)
        design = replace(design, parent=earlier.parent, probability=probability)
    return design
