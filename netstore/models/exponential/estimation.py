"""Maximum likelihood for ERGM terms on one or more graphs: the choice of method, and what is held fixed."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netstore.core.errors import FitError, InputError
from netstore.models.exponential import exact
from netstore.models.exponential.exact import Observation
from netstore.models.exponential.solution import Solution, named
from netstore.models.exponential.space import FEW_PAIRS
from netstore.models.terms.design import not_identifiable
from netstore.numerics.newton import LIMITING_ODDS, Maximum

#: The limits of a Monte Carlo fit whose effort is not given. A step costs about the degrees of its two ends.
MAX_SWEEP = 500_000
MAX_SQUARED_DEGREES = 50_000_000


def solve(
    observations: Sequence[Observation],
    rng: np.random.Generator,
    effective_size: int | None,
    *,
    pseudo: bool = False,
) -> Solution:
    """Exact where the dyads are independent or the graphs are few, and else by Monte Carlo or `pseudo`."""
    design = observations[0].space.design
    few = all(space.free_count <= FEW_PAIRS for space, _ in observations)
    if not (design.independent or few or pseudo or effective_size):
        _check_size(observations)
    totals = [space.totals(graph) for space, graph in observations]
    observed = np.sum(totals, axis=0)
    if design.independent:
        maximum = exact.independent_maximum(observations)
    elif few:
        every = [space.enumerated for space, _ in observations]
        maximum = exact.enumerated_maximum(every, totals, design.units)
    elif pseudo:
        maximum = exact.pseudo_maximum(observations, rng)
        _require_identified(design.labels, maximum)
        return Solution(design.labels, observed, replace(maximum, log_likelihood=math.nan), pseudo=True)
    else:
        from netstore.models.exponential.monte_carlo import MonteCarlo

        return MonteCarlo(observations, _dyadic_start(observations, observed), rng).solve(effective_size)
    if any(space.free_count for space, _ in observations):
        _require_identified(design.labels, maximum)
    return Solution(design.labels, observed, maximum)


def _check_size(observations: Sequence[Observation]) -> None:
    """Refuse a Monte Carlo fit that could run for hours: it takes thousands of sweeps of the graphs."""
    graphs = [graph for _, graph in observations]
    for what, found, limit in (
        ("vertices and ties", sum(graph.size + graph.rows for graph in graphs), MAX_SWEEP),
        ("squared degrees", sum(int(graph.degrees @ graph.degrees) for graph in graphs), MAX_SQUARED_DEGREES),
    ):
        if found > limit:
            raise InputError(
                f"The {what} add up to {found:,}, past the limit of {limit:,} for a Monte Carlo fit, which "
                "could take hours. Use dyad-independent terms or, for ergm, `method='pseudo'`. To run "
                "it all the same, pass `effective_size=100`."
            )


def _require_identified(labels: Sequence[str], maximum: Maximum) -> None:
    """Refuse a likelihood that is flat in some direction, unless an infinite estimate explains that."""
    if np.isnan(maximum.limits).any() and not np.isinf(maximum.limits).any():
        raise not_identifiable(named(labels, ~maximum.finite))


def _dyadic_start(observations: Sequence[Observation], observed: np.ndarray) -> Maximum:
    """The fit of the dyadic terms alone, as a point of the whole model.

    What is infinite there is infinite in the whole model, and so is the coefficient of a count that is zero.
    Those are held at their limits if the chain can still reach every graph that remains.
    """
    design = observations[0].space.design
    point, limits = np.zeros(len(observed)), np.zeros(len(observed))
    log_likelihood = -math.log(2) * sum(space.free_count for space, _ in observations)
    if design.dyadic.any():
        dyadic = exact.independent_maximum([each.dyadic_part() for each in observations])
        _require_identified(design.dyadic_part.labels, dyadic)
        point[design.dyadic], limits[design.dyadic] = dyadic.point, dyadic.limits
        log_likelihood = dyadic.log_likelihood
        if not (dyadic.finite.any() and (dyadic.limits <= 0).all()):
            raise FitError(
                f"No finite estimate exists for {named(design.labels, limits != 0)}: the observed graph is "
                "at an extreme of these statistics. Fit the dyad-independent terms alone to see the limits."
            )
    absent = ~design.dyadic & (np.abs(observed) < 1e-9)
    if (stuck := absent & [not statistic.avoidable for statistic in design.statistics]).any():
        raise FitError(
            f"No finite estimate exists for {named(design.labels, stuck)}: the observed count is 0, so the "
            "likelihood keeps rising towards minus infinity. Drop the term."
        )
    limits[absent] = -math.inf
    point = np.where(limits < 0, -LIMITING_ODDS / design.units, point)
    return Maximum(point, np.empty((0, 0)), math.nan if absent.any() else log_likelihood, limits)
