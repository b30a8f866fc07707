"""Consistency by Monte Carlo: samples of large draws against direct draws of the same size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.context import CENSUS
from netstore.models.contract import Model
from netstore.networks import Graph, History, Interactions, Network
from netstore.networks.joining import concat
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.numerics.monte_carlo import max_t_test
from netstore.sampling import Design, Scheme
from netstore.stats.subgraphs import triangles

#: The number of random sign flips behind a p-value.
_FLIPS = 9999


class Pair(NamedTuple):
    """The statistics of a sample and of a direct draw. `census` says that the sample is all of its parent."""

    sampled: dict[str, float]
    direct: dict[str, float]
    census: bool = False


def _of_interactions(network: Interactions) -> dict[str, float]:
    """Statistics that ignore the vertices' names."""
    rows, degrees = Rows.of(network), network.degrees
    source, target = rows.source, rows.target
    return {
        "interactions": network.size,
        "vertices": np.count_nonzero(degrees),
        "vertices seen once": np.count_nonzero(degrees == 1),
        "total degree": degrees.sum(),
        "largest degree": degrees.max(initial=0),
        "sum of squared degrees": degrees @ degrees,
        "different end pairs": len(ragged.distinct(ragged.pair_keys(source, target, True))),
        "rows that end where they begin": np.count_nonzero(source == target),
        "vertices in the first half": len(ragged.distinct(rows.members[: rows.offsets[len(rows) // 2]])),
        "first members that repeat the last row's": np.count_nonzero(source[1:] == source[:-1]),
    }


def _of_graph(graph: Graph, labelled: bool) -> dict[str, float]:
    """Statistics of a graph. If it is `labelled`, one depends on the order of the vertices."""
    degrees = graph.degrees
    found: dict[str, Any] = {
        "vertices": graph.size,
        "ties": graph.rows,
        "isolates": np.count_nonzero(degrees == 0),
        "vertices of degree 1": np.count_nonzero(degrees == 1),
        "largest degree": degrees.max(initial=0),
        "two-stars": degrees @ (degrees - 1) / 2,
        "triangles": triangles(graph),
    }
    if graph.directed:
        found["mutual pairs"] = graph.mutual_count
    if labelled:
        found["total degree of the first half"] = degrees[: graph.size // 2].sum()
    return found


def _statistics(model: Model, network: Network) -> dict[str, float]:
    if isinstance(network, Interactions):
        return _of_interactions(network)
    if isinstance(network, History):
        last = _of_graph(network.snapshot(network.times[-1]), True)
        ended = {"spells": network.rows, "spells that ended": network.end.count()}
        return ended | {f"{name} at the end": value for name, value in last.items()}
    return _of_graph(network, model.unit == "vertex")


def sampling_trial(
    model: Model, scheme: Scheme, size: float, from_size: float, options: Mapping[str, Any], seed: int
) -> Pair | InputError:
    """A sample of a large draw, and a direct draw of the size that the sample came to.

    If the scheme cannot sample the draw, as a walk cannot an empty graph, its error is returned instead.
    """
    large = model.simulate(from_size, seed=seed, **options)
    try:
        sample = scheme.sample(large, seed=seed ^ 1)
    except InputError as refusal:
        return refusal
    units = {"time": size, "vertex": len(sample.vertices)}.get(model.unit, sample.size)
    direct = model.simulate(units, seed=seed ^ 2, **options)
    if isinstance(direct, History) and scheme.name == "vertices-times":
        direct = scheme.sample(direct, seed=seed ^ 3)
    census = Design.of(sample.provenance).context == CENSUS
    return Pair(_statistics(model, sample), _statistics(model, direct), census)


def growth_trial(model: Model, size: float, from_size: float, seed: int) -> Pair:
    """A small draw grown to `from_size`, and a direct draw of that size (section 5.4.2)."""
    small, direct = model.simulate(size, seed=seed), model.simulate(from_size, seed=seed ^ 2)
    if isinstance(small, Interactions):
        grown = concat([small, model.simulate(from_size - size, seed=seed ^ 1, past=small)])
    else:
        grown = model.simulate(from_size, seed=seed ^ 1, past=small)
    return Pair(_statistics(model, grown), _statistics(model, direct))


def usable(outcomes: Sequence[Pair | InputError]) -> tuple[list[Pair], list[str]]:
    """The pairs to compare, and what a reader should know of them. Too many refusals are an error."""
    pairs = [outcome for outcome in outcomes if isinstance(outcome, Pair)]
    refusals = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if len(refusals) > len(pairs):
        raise refusals[0]
    notes = []
    if refusals:
        notes.append(
            f"The scheme could not sample {len(refusals):,} of the draws, which were left out: {refusals[0]}"
        )
    if 2 * (censuses := sum(pair.census for pair in pairs)) > len(pairs):
        notes.append(
            f"In {censuses:,} replicates the sample was the whole network, which tests nothing. Try a "
            "smaller `size`, or a model with more vertices."
        )
    return pairs, notes


def compare(pairs: Sequence[Pair], seed: int) -> pl.DataFrame:
    """Each statistic's two means and its p-value, adjusted for there being several; smallest first.

    If the distributions agree, swapping the two sides of any pair changes nothing, so flipping signs at
    random gives the exact null distribution of the largest standardised difference (Westfall and Young's
    max-T). Differences are taken in ranks, and in distance from the middle rank, which shows a change of
    spread.
    """
    sampled = pl.DataFrame([pair.sampled for pair in pairs], dict.fromkeys(pairs[0].sampled, pl.Float64))
    direct = pl.DataFrame([pair.direct for pair in pairs], sampled.schema)
    n, ranks = len(pairs), pl.concat([sampled, direct]).select(pl.all().rank()).to_numpy()
    scores = np.stack([ranks, abs(ranks - (n + 0.5))], axis=2).reshape(2 * n, -1)
    differences = scores[:n] - scores[n:]
    rng = np.random.default_rng([seed, 1])
    flipped = [rng.choice([-1.0, 1.0], (_FLIPS // 9, n)) @ differences for _ in range(9)]
    test = max_t_test(np.vstack([differences.sum(axis=0), *flipped]), group_sizes=[2] * ranks.shape[1])
    table = {
        "statistic": sampled.columns,
        "sampled": sampled.mean().row(0),
        "direct": direct.mean().row(0),
        "z": test.distances[0],
        "p_value": test.adjusted_p_values,
    }
    return pl.DataFrame(table).sort("z", descending=True, maintain_order=True)
