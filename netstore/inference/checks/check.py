"""Goodness of fit by simulation."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.errors import FitError
from netstore.core.progress import progress
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.checks.bands import GIVEN_DEGREES, FitCheck, given_degrees
from netstore.models.context import INTERACTIONS
from netstore.models.contract import Fit
from netstore.networks import Interactions, Network, require_network
from netstore.numerics.monte_carlo import checked_replicates
from netstore.numerics.ragged import key_pairs, pair_keys
from netstore.stats.degrees import DegreeCounts
from netstore.stats.occurrences import Occurrences
from netstore.stats.ordering import event_order, excerpt
from netstore.stats.ties import tie_keys

#: A larger network is checked on a part with about this many appearances.
MAX_APPEARANCES = 300_000

DEGREES = "degrees"
GROWTH = "vertex growth"


def check(
    fit: Fit, network: Network | None = None, *, replicates: int | None = None, seed: Seed = None
) -> FitCheck:
    """Simulate a fitted model at the data's size, and see whether the data stand out.

    This is the slower and more detailed companion of a fit's own `adequate`, with curves to plot.
    Interactions are checked on their degrees, vertex growth, multiplicities, reciprocity and sizes, as far
    as these apply. Graphs and histories are checked on degrees, shared partners and distances.

    Args:
        fit: A fitted model.
        network: The data. By default those that it was fitted to.
        replicates: The number of simulations: 99, or fewer for a large graph.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.

    Returns:
        A p-value for each curve and for all together, and the curves with the range of the simulations.

    Raises:
        FitError: If the likelihood had no maximum, so that there is no model to simulate.

    Examples:
        >>> from netstore.models import Hollywood
        >>> check(Hollywood.fit(Hollywood(0.5, 20).simulate(500, seed=1)), seed=1).p_value > 0.05
        True
    """
    network = require_network(network or fit.network, "A check")
    if not isinstance(network, Interactions):
        from netstore.inference.checks.graphs import check_graph_fit

        return check_graph_fit(fit, network, replicates=replicates, seed=seed)
    if fit.model is None:
        raise FitError(
            f"The {fit.name} likelihood has no maximum here, so there is no fitted model to check."
        )
    replicates = 99 if replicates is None else checked_replicates(replicates)
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    by_interaction, conditional = fit.model.unit == network.unit, given_degrees(fit, network)
    part = network
    if by_interaction or conditional:
        part = _shortened(network, conditional or INTERACTIONS in fit.model.contexts({}), rng)
    if part.ordered:
        part = part.take(event_order(part, rng), time=None)
    values = _points(part)
    size = part.size if by_interaction else fit.size
    draws = (
        fit.model.replicates_given_degrees(part, replicates, rng)
        if conditional
        else (fit.model.draw(size, rng) for _ in range(replicates))
    )
    simulated = []
    with progress("Simulating the fit", replicates) as advance:
        for draw in draws:
            assert isinstance(draw, Interactions)
            simulated.append(_curves(draw, values))
            advance(1)
    notes = [GIVEN_DEGREES] if conditional else []
    if part.size < network.size:
        notes.append(f"The check used a part of the data, with {part.size:,} interactions.")
    observed = _curves(part, values)
    return FitCheck.of(fit.name, values, observed, simulated, seed=seed, notes=notes)


def _shortened(network: Interactions, uniform: bool, rng: np.random.Generator) -> Interactions:
    """A `uniform` sample if the model holds for one just as for the whole, and otherwise the beginning."""
    share = MAX_APPEARANCES / network.degrees.sum()
    if share >= 1:
        return network
    if not uniform and network.count is None:
        return excerpt(network, MAX_APPEARANCES, rng, from_start=True)
    kept = rng.binomial(network.weights, share)
    rows = np.flatnonzero(kept)
    return replace(network.take(rows), count=pl.Series(kept[rows])).without_isolates()


def _log_spaced(top: int, steps: int) -> np.ndarray:
    return np.unique(np.geomspace(1, max(top, 2), steps).round().astype(np.int64))


def _points(network: Interactions) -> dict[str, np.ndarray]:
    """Where each curve that applies is taken."""
    values = {DEGREES: _log_spaced(network.degrees.max(), 40)}
    if network.ordered:
        values[GROWTH] = np.unique(np.linspace(0, network.size, 41)[1:].round().astype(np.int64))
    values["multiplicities"] = _log_spaced(_multiplicities(network)["count"].to_numpy().max(), 20)
    if network.kind != "edge":
        values["sizes"] = _log_spaced(network.sizes.max(), 20)
    elif network.directed:
        values["reciprocity"] = np.zeros(1)
    return values


def _multiplicities(network: Interactions) -> pl.DataFrame:
    """How often each distinct interaction occurs."""
    keys = tie_keys(network)
    if network.count is None:
        keys, counts = np.unique(keys, return_counts=True)
        return pl.DataFrame({"key": keys, "count": counts})
    return pl.DataFrame({"key": keys, "count": network.count}).group_by("key").sum()


def _curves(network: Interactions, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Degrees, multiplicities and sizes are counts at or above each value."""
    repeats = _multiplicities(network)
    curves = {
        DEGREES: DegreeCounts.of(network.degrees).at_least(values[DEGREES]),
        "multiplicities": DegreeCounts.of(repeats["count"]).at_least(values["multiplicities"]),
    }
    if GROWTH in values:
        curves[GROWTH] = Occurrences.of(network).seen(values[GROWTH])
    if "sizes" in values:
        tally = np.bincount(network.sizes, network.weights, values["sizes"][-1] + 1)
        curves["sizes"] = np.cumsum(tally[::-1])[::-1][values["sizes"]]
    if "reciprocity" in values:
        source, target = key_pairs(repeats["key"].to_numpy())
        pairs = np.sort(pair_keys(source, target, False)[source != target])
        curves["reciprocity"] = np.array([2 * np.count_nonzero(np.diff(pairs) == 0) / max(len(pairs), 1)])
    return curves
