"""The law of an interaction's number of members."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.networks import Interactions
from netstore.networks.columns import offsets_of
from netstore.networks.interactions import KINDS

MAX_MEMBERS = 1_000_000


@dataclass(frozen=True, eq=False)
class SizeLaw:
    """Sizes drawn independently: `size[i]` has probability `chance[i]`."""

    size: np.ndarray
    chance: np.ndarray

    @classmethod
    def of(cls, sizes: Mapping[Any, float] | int) -> SizeLaw:
        """Check a table of size to probability. A single number is the only size."""
        try:
            given = sizes if isinstance(sizes, Mapping) else {sizes: 1.0}
            table = {int(str(size)): float(chance) for size, chance in given.items()}
        except (TypeError, ValueError):
            table = {}
        if not table or not all(1 <= size <= MAX_MEMBERS and chance >= 0 for size, chance in table.items()):
            raise InputError(
                f"The sizes are {sizes!r}; give whole sizes from 1 to {MAX_MEMBERS:,} with their "
                "probabilities, such as {2: 0.8, 3: 0.2}."
            )
        if abs(sum(table.values()) - 1) > 1e-6:
            raise InputError(f"The probabilities of the sizes add up to {sum(table.values()):g}, not 1.")
        kept = sorted(size for size, chance in table.items() if chance > 0)
        return cls(np.array(kept), np.array([table[size] for size in kept]))

    @classmethod
    def fit(cls, network: Interactions) -> SizeLaw:
        """The observed share of each size, which is the maximum likelihood estimate."""
        size, number = _tally(network)
        return cls(size, number / number.sum())

    @property
    def mean(self) -> float:
        return float(self.size @ self.chance)

    def to_dict(self) -> dict[int, float]:
        return dict(zip(self.size.tolist(), self.chance.tolist(), strict=True))

    def kind(self, wanted: str | None) -> str:
        """The kind of interaction to draw: edges if every size is 2, unless another is wanted."""
        pairs = self.size.tolist() == [2]
        if wanted is None:
            return "edge" if pairs else "hyperedge"
        choose(dict.fromkeys(KINDS), wanted, "kind of interaction")
        if wanted == "edge" and not pairs:
            raise InputError(f"Edges have 2 members, so they cannot have the sizes {self.to_dict()}.")
        return wanted

    def offsets(self, interactions: int, rng: np.random.Generator) -> np.ndarray:
        """Draw sizes, and return where each interaction's members start."""
        if len(self.size) == 1:
            return np.arange(0, (interactions + 1) * self.size[0], self.size[0])
        picks = np.searchsorted(np.cumsum(self.chance)[:-1], rng.random(interactions), "right")
        return offsets_of(self.size[picks])

    def log_prob(self, network: Interactions) -> float:
        """The log-probability of the network's sequence of sizes."""
        size, number = _tally(network)
        if not np.isin(size, self.size).all():
            return -np.inf
        return float(number @ np.log(self.chance[np.searchsorted(self.size, size)]))


def _tally(network: Interactions) -> tuple[np.ndarray, np.ndarray]:
    if network.kind == "edge":
        number = np.array([0, 0, network.size])
    else:
        number = np.bincount(network.sizes, None if network.count is None else network.weights)
    size = np.flatnonzero(number)
    return size, number[size]
