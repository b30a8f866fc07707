"""Consistency by Monte Carlo: samples of large draws against direct draws of the same size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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

_FLIPS = 9999


class Pair(NamedTuple):
    """The statistics of a sample and of a direct draw. `whole` says that the sample is all of its parent."""

    sampled: dict[str, float]
    direct: dict[str, float]
    whole: bool = False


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
    from netstore.stats.subgraphs import triangles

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


@dataclass(frozen=True)
class Trial:
    """A sample of a large draw and a direct draw. With no `size`, the two are of one size.

    A draw that the scheme cannot sample, as a walk cannot an empty graph, gives the refusal instead.
    """

    model: Model
    scheme: Scheme
    from_size: float
    size: float | None
    options: Mapping[str, Any]

    def __call__(self, seed: int) -> Pair | InputError:
        model = self.model
        large = model.simulate(self.from_size, seed=seed, **self.options)
        try:
            sample = self.scheme.sample(large, seed=seed ^ 1)
        except InputError as refusal:
            return refusal
        units = len(sample.vertices) if model.unit == "vertex" else sample.size
        direct = model.simulate(units if self.size is None else self.size, seed=seed ^ 2, **self.options)
        if isinstance(direct, History) and self.scheme.name == "vertices-times":
            direct = self.scheme.sample(direct, seed=seed ^ 3)
        whole = Design.of(sample.provenance).context == CENSUS
        return Pair(_statistics(model, sample), _statistics(model, direct), whole)


@dataclass(frozen=True)
class GrowthTrial:
    """A small draw grown to `from_size`, and a direct draw of that size (section 5.4.2)."""

    model: Model
    from_size: float
    size: float

    def __call__(self, seed: int) -> Pair:
        model = self.model
        small, direct = model.simulate(self.size, seed=seed), model.simulate(self.from_size, seed=seed ^ 2)
        if isinstance(small, Interactions):
            grown = concat([small, model.simulate(self.from_size - self.size, seed=seed ^ 1, past=small)])
        else:
            grown = model.simulate(self.from_size, seed=seed ^ 1, past=small)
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
    if 2 * (whole := sum(pair.whole for pair in pairs)) > len(pairs):
        notes.append(
            f"In {whole:,} replicates the sample was the whole network, which tests nothing. Try a smaller "
            "`size`, or a model with more vertices."
        )
    return pairs, notes


def compare(pairs: Sequence[Pair], seed: int) -> pl.DataFrame:
    """Each statistic's two means and its p-value, adjusted for there being several; smallest first.

    If the distributions agree, swapping the two sides of any pair changes nothing, so flipping signs at
    random gives the exact null distribution of the largest standardised difference (Westfall and Young's
    max-T). Differences are taken in ranks, and in distance from the middle rank, which shows a change of
    spread.
    """
    sides = [
        pl.DataFrame([{k: float(v) for k, v in side.items()} for side in column])
        for column in ([pair.sampled for pair in pairs], [pair.direct for pair in pairs])
    ]
    n, ranks = len(pairs), pl.concat(sides).select(pl.all().rank()).to_numpy()
    scores = np.stack([ranks, abs(ranks - (n + 0.5))], axis=2).reshape(2 * n, -1)
    differences = scores[:n] - scores[n:]
    rng = np.random.default_rng([seed, 1])
    flipped = [rng.choice([-1.0, 1.0], (_FLIPS // 9, n)) @ differences for _ in range(9)]
    test = max_t_test(np.vstack([differences.sum(axis=0), *flipped]), group_sizes=[2] * ranks.shape[1])
    table = {
        "statistic": sides[0].columns,
        "sampled": sides[0].mean().row(0),
        "direct": sides[1].mean().row(0),
        "z": test.distances[0],
        "p_value": test.adjusted_p_values,
    }
    return pl.DataFrame(table).sort("z", descending=True, maintain_order=True)
