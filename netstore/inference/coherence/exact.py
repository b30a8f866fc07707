"""Consistency by enumeration: sample every large outcome in every way, and compare with small draws."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise, product
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.models.contract import Model
from netstore.networks import Graph, History, Interactions, Network, Vertices
from netstore.numerics import ragged
from netstore.sampling import Scheme
from netstore.sampling.population import InMemory

#: The most outcomes of the large draw that are listed. A history costs about ten graphs.
MAX_OUTCOMES = 4200
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Difference:
    """The total variation between the two distributions, and the outcome on which they differ most."""

    distance: float
    outcomes: int
    outcome: str
    sampled: float
    direct: float


def _partitions(length: int, used: int = 0) -> Iterator[tuple[int, ...]]:
    """Sequences of vertices that are numbered by first appearance."""
    if not length:
        yield ()
        return
    for first in range(used + 1):
        yield from ((first, *rest) for rest in _partitions(length - 1, max(used, first + 1)))


def _bell(length: int) -> int:
    """The number of `_partitions`."""
    numbers = [1]
    for n in range(length):
        numbers.append(sum(math.comb(n, k) * number for k, number in enumerate(numbers)))
    return numbers[-1]


def _graphs(vertices: Vertices, directed: bool) -> Iterator[Graph]:
    """Every graph on these vertices."""
    pairs = np.argwhere(~np.eye(len(vertices), dtype=bool) if directed else np.tri(len(vertices), k=-1).T)
    for present in product([False, True], repeat=len(pairs)):
        yield Graph(vertices, *pairs[np.array(present, bool)].T, directed=directed, ordered=True)


def _outcomes(model: Model, size: int) -> list[list[Network]] | None:
    """Every outcome, in groups that each have probability 1: a history's by its first wave."""
    if size > 8:
        return None
    pattern = model.simulate(200 if model.value is Interactions else size, seed=0)
    if isinstance(pattern, Interactions):
        lengths = ragged.distinct(pattern.sizes).tolist()
        if lengths[-1] * size > 8:
            return None
        shapes = list(product(lengths, repeat=size))
        if sum(_bell(sum(shape)) for shape in shapes) > MAX_OUTCOMES:
            return None
        fields: dict[str, Any] = {"kind": pattern.kind, "directed": pattern.directed, "ordered": True}
        logs: list[Network] = [
            Interactions(Vertices.numbered(max(members) + 1), np.array(members), offsets, **fields)
            for offsets in map(ragged.offsets_of, np.array(shapes))
            for members in _partitions(offsets[-1])
        ]
        return [logs]
    count = 2 ** (size * (size - 1) // (1 if pattern.directed else 2))
    if (10 * count**2 if isinstance(pattern, History) else count) > MAX_OUTCOMES:
        return None
    graphs = list(_graphs(pattern.vertices, pattern.directed))
    if isinstance(pattern, History):
        return [[History.from_graphs([before, after]) for after in graphs] for before in graphs]
    return [[*graphs]]


def _key(network: Network) -> tuple[Hashable, ...]:
    """An outcome without its vertices' names."""
    if isinstance(network, Interactions):
        numbers: dict[int, int] = {}
        members = [numbers.setdefault(member, len(numbers)) for member in network.members.tolist()]
        return tuple(tuple(members[a:b]) for a, b in pairwise(network.offsets))
    waves = network.waves() if isinstance(network, History) else [network]
    return tuple(tuple(zip(wave.source.tolist(), wave.target.tolist(), strict=True)) for wave in waves)


def _described(network: Network) -> str:
    """An outcome in words."""

    def listed(rows: Any) -> str:
        return ", ".join("-".join(map(str, row)) for row in rows) or "none"

    key = _key(network)
    if isinstance(network, Interactions):
        return f"the interactions {listed(key)}"
    return "the ties " + ", and next ".join(f"{{{listed(wave)}}}" for wave in key)


def enumerated(model: Model, scheme: Scheme, from_size: int) -> Difference | None:
    """The largest difference between the two distributions, or None if they cannot be listed.

    A history is one step from each possible first wave. Samples whose size is random are compared at each
    size that they can have.
    """
    if not model.can("log_prob") or model.unit != model.value.unit:  # type: ignore[attr-defined]
        return None
    groups = _outcomes(model, int(from_size))
    if groups is None or scheme.outcomes(InMemory(groups[0][0])) is None:
        return None
    try:
        probabilities = [np.exp([model.log_prob(network) for network in group]) for group in groups]
    except InputError:
        return None
    # A model whose outcomes hold more than is listed here, such as labels, does not add up.
    if any(abs(group.sum() - 1) > TOLERANCE for group in probabilities):
        return None
    found = chain.from_iterable(map(partial(_differences, model, scheme), groups, probabilities))
    worst = max(found, key=lambda difference: difference.distance)
    return replace(worst, outcomes=sum(map(len, groups)))


def _differences(
    model: Model, scheme: Scheme, outcomes: list[Network], probabilities: np.ndarray
) -> Iterator[Difference]:
    """Compare the distribution of samples with that of direct draws, for each size and first wave."""
    masses: dict[Hashable, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    samples: dict[Hashable, Network] = {}
    for network, probability in zip(outcomes, probabilities, strict=True):
        drawn = list(scheme.outcomes(InMemory(network)) or ()) if probability else []
        for sample in (each.network for each in drawn):
            key = (sample.size, _key(sample))
            samples.setdefault(key, sample)
            first_wave = key[1][0] if isinstance(sample, History) else None
            masses[sample.size, first_wave][key] += probability / len(drawn)
    for mass in masses.values():
        sampled = np.array(list(mass.values())) / sum(mass.values())
        direct = np.exp([model.log_prob(samples[key]) for key in mass])
        worst = int(abs(sampled - direct).argmax())
        distance = float((sampled - direct).clip(0).sum())
        yield Difference(distance, 0, _described(samples[list(mass)[worst]]), sampled[worst], direct[worst])
