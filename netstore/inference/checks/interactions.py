"""The curves on which a fit to interactions is checked: degrees, growth, multiplicities and sizes."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.progress import tracked
from netstore.models.context import INTERACTIONS
from netstore.models.contract import Fit
from netstore.networks import Interactions
from netstore.numerics.ragged import key_pairs, pair_keys
from netstore.stats.degrees import DegreeCounts
from netstore.stats.occurrences import Occurrences
from netstore.stats.ordering import event_order, excerpt
from netstore.stats.ties import tie_keys

#: A larger network is checked on a part with about this many appearances.
MAX_APPEARANCES = 300_000

DEGREES = "degrees"
GROWTH = "vertex growth"


#: Where each named curve is taken; the curves of the data and then of each simulation; and any notes.
Curves = tuple[dict[str, np.ndarray], list[dict[str, np.ndarray]], list[str]]


def interaction_curves(
    fit: Fit, network: Interactions, replicates: int, given_degrees: bool, rng: np.random.Generator
) -> Curves:
    """The curves of the data, or of a part of them, and of simulations of the same size."""
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to check.")
    assert fit.model is not None
    model, part, by_interaction = fit.model, network, fit.model.unit == network.unit
    if by_interaction or given_degrees:
        part = _shortened(network, given_degrees or INTERACTIONS in model.contexts({}), rng)
    notes = []
    if part.size < network.size:
        notes.append(f"The check used a part of the data, with {part.size:,} interactions.")
    if part.ordered:
        part = part.take(event_order(part, rng), time=None)
    if given_degrees:
        draws = model.replicates_given_degrees(part, replicates, rng)
    else:
        draws = (model.draw(part.size if by_interaction else fit.size, rng) for _ in range(replicates))
    values = _points(part)
    simulated = [_curves(draw, values) for draw in tracked(draws, "Simulating the fit", replicates)]
    return values, [_curves(part, values), *simulated], notes


def _shortened(network: Interactions, uniform: bool, rng: np.random.Generator) -> Interactions:
    """A part of a long log: a `uniform` sample if the model is coherent with that, or else the beginning."""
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
