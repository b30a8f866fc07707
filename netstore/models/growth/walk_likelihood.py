"""The likelihood of random-walk growth, one tie at a time."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from netstore.models.growth.base import TieOrder


def hops_needed(length: float) -> int:
    """Walks of more hops than this have a probability below 1e-9."""
    return int(length + 6.5 * math.sqrt(length) + 9)


def hop_distribution(length: float, hops: int) -> np.ndarray:
    """The probabilities of 1 to `hops` hops: one more than a Poisson number. The last takes the tail."""
    hop_counts = math.exp(-length) * np.cumprod(np.append(1.0, length / np.arange(1, hops)))
    hop_counts[-1] += max(0.0, 1 - hop_counts.sum())
    return hop_counts


class Steps(NamedTuple):
    """For each tie that the model could have made: what its probability needs, whatever the parameters."""

    #: By tie and number of hops, the probability that the walk ends where it must.
    walks: np.ndarray
    #: Whether the tie brought a vertex.
    brings: np.ndarray
    #: The probability of the tie's origin under each way of starting. A tie between old vertices has two
    #: origins, and the walk from the second is folded in by reversibility.
    origins: dict[str, np.ndarray]

    @classmethod
    def of(cls, arrivals: TieOrder, hops: int) -> Steps:
        """Ties that join two newcomers or two components are left out: no walk makes them."""
        from netstore.models.growth.walk_kernels import walk_probabilities

        order = arrivals.vertex_order()
        ranks = np.zeros(order.max(initial=0) + 1, np.uint32)
        ranks[order] = np.arange(len(order))
        ties = np.sort(ranks[np.column_stack([arrivals.source, arrivals.target])], axis=1)
        first = min(max(1, arrivals.given), len(ties))
        walks, degrees = walk_probabilities(ties, first, len(order), hops)
        counts = np.maximum.accumulate(ties[:, 1])[first - 1 : -1] + 1.0
        kept = (degrees[:, 0] > 0) & walks.any(axis=1)
        origin, other = degrees[kept].T
        brings = other == 0
        origins = {
            "uniform": np.where(brings, 1, 1 + origin / np.maximum(other, 1)) / counts[kept],
            "degree": np.where(brings, 1, 2) * origin / (2 * np.arange(first, len(ties))[kept]),
        }
        return cls(walks[kept], brings, origins)

    def reaching(self, length: float) -> np.ndarray:
        """For each tie, the probability that a walk ends where it must."""
        return self.walks @ hop_distribution(length, self.walks.shape[1])

    def log_likelihood(self, alpha: float, reaching: np.ndarray, start: str) -> float:
        """The log-probability of these ties, each given those before it."""
        with np.errstate(divide="ignore"):
            return float(np.log(self.origins[start] * (alpha * self.brings + (1 - alpha) * reaching)).sum())


def graph_probability(
    ties: frozenset[tuple[int, int]], size: int, alpha: float, length: float, start: str
) -> float:
    """The probability of a graph at the moment when its last vertex arrives, over every order of its ties."""
    hop_counts = hop_distribution(length, hops_needed(length))

    @cache
    def next_ties(ties: frozenset[tuple[int, int]], size: int) -> np.ndarray:
        """The probability of each old pair, and on the diagonal of a newcomer at each vertex."""
        matrix = np.zeros((size, size))
        for pair in ties:
            matrix[pair] = matrix[pair[::-1]] = 1
        degrees = matrix.sum(axis=1, keepdims=True)
        if not degrees.all():
            return np.eye(size)
        hop, ends = matrix / degrees, np.zeros((size, size))
        for probability in hop_counts[::-1]:
            ends = hop @ (ends + probability * np.eye(size))
        origins = degrees / degrees.sum() if start == "degree" else 1 / size
        ends = origins * ((1 - alpha) * ends + alpha * np.eye(size))
        probabilities = ends + ends.T
        np.fill_diagonal(probabilities, (ends * (matrix + np.eye(size))).sum(axis=1))
        return probabilities

    @cache
    def reached(ties: frozenset[tuple[int, int]], size: int, just_arrived: bool) -> float:
        if size <= 1:
            return float(not ties)
        newest = [tie for tie in ties if size - 1 in tie]
        total = 0.0
        if len(newest) == 1 and (before := reached(ties - set(newest), size - 1, False)):
            total = before * next_ties(ties - set(newest), size - 1)[newest[0][0], newest[0][0]]
        for tie in ties if newest and not just_arrived and len(ties) >= size else ():
            if before := reached(ties - {tie}, size, False):
                total += before * next_ties(ties - {tie}, size)[tie]
        return total

    return reached(ties, size, True)
