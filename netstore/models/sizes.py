"""Models that draw an interaction's size first, and then its members."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.models.interactions import RelationalModel
from netstore.models.streams import Block, InteractionStream
from netstore.networks import Interactions
from netstore.networks.interactions import KINDS
from netstore.numerics.ragged import offsets_of

MAX_MEMBERS = 1_000_000


@dataclass(frozen=True, eq=False)
class SizeDistribution:
    """Sizes drawn independently: `size[i]` has `probability[i]`."""

    size: np.ndarray
    probability: np.ndarray

    @classmethod
    def of(cls, sizes: Mapping[Any, float] | int) -> SizeDistribution:
        """Check a table of size to probability. A single number is the only size."""
        try:
            given = sizes if isinstance(sizes, Mapping) else {sizes: 1.0}
            table = {int(str(size)): float(probability) for size, probability in given.items()}
        except (TypeError, ValueError):
            table = {}
        if not table or not all(1 <= size <= MAX_MEMBERS and p >= 0 for size, p in table.items()):
            raise InputError(
                f"The sizes are {sizes!r}; give whole sizes from 1 to {MAX_MEMBERS:,} with their "
                "probabilities, such as {2: 0.8, 3: 0.2}."
            )
        if abs(sum(table.values()) - 1) > 1e-6:
            raise InputError(f"The probabilities of the sizes add up to {sum(table.values()):g}, not 1.")
        kept = sorted(size for size, probability in table.items() if probability > 0)
        return cls(np.array(kept), np.array([table[size] for size in kept]))

    @classmethod
    def fit(cls, network: Interactions) -> SizeDistribution:
        """The observed share of each size, which is the maximum likelihood estimate."""
        size, number = _size_counts(network)
        return cls(size, number / number.sum())

    @property
    def mean(self) -> float:
        return float(self.size @ self.probability)

    def to_dict(self) -> dict[int, float]:
        return dict(zip(self.size.tolist(), self.probability.tolist(), strict=True))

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
        picks = np.searchsorted(np.cumsum(self.probability)[:-1], rng.random(interactions), "right")
        return offsets_of(self.size[picks])

    def log_prob(self, network: Interactions) -> float:
        """The log-probability of the network's sequence of sizes."""
        size, number = _size_counts(network)
        if not np.isin(size, self.size).all():
            return -np.inf
        return float(number @ np.log(self.probability[np.searchsorted(self.size, size)]))


def _size_counts(network: Interactions) -> tuple[np.ndarray, np.ndarray]:
    number = network.size_counts
    size = np.flatnonzero(number)
    return size, number[size]


class SizedModel(RelationalModel):
    """A model whose dataclass ends with these fields.

    Attributes:
        sizes: The probability of each number of members.
        kind: "edge", "hyperedge" or "path". By default edges if every size is 2, and otherwise hyperedges.
        directed: Whether the order of members means something. By default it does for all but hyperedges.
        loops: If False, a member that would make a loop is drawn again; `log_prob` and `score` do not allow
            for this. By default there are loops, except after observed data that hold none.
    """

    sizes: Mapping[int, float]
    kind: str | None
    directed: bool | None
    loops: bool | None

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["sizes"] = self.size_distribution.to_dict()
        self.size_distribution.kind(self.kind)

    @cached_property
    def size_distribution(self) -> SizeDistribution:
        return SizeDistribution.of(self.sizes)

    @staticmethod
    def shape_of(network: Interactions) -> dict[str, Any]:
        """Those fields for a model that draws interactions like these."""
        sizes, loops = SizeDistribution.fit(network).to_dict(), allows_loops(network)
        return {"sizes": sizes, "kind": network.kind, "directed": network.directed, "loops": loops}


def allows_loops(network: Interactions) -> bool:
    """Whether the data hold a loop, or were drawn by a model that allows loops."""
    *_, origin = network.provenance.steps()
    drawn = origin.details.get("parameters", {}) if origin.origin == "model" else {}
    return not network.rows or drawn.get("loops", False) is not False or network.has_loops


def stream_shape(sizes: SizeDistribution, model: Any, past: Interactions | None) -> tuple[str, bool]:
    """A stream's kind and direction: the model's if it names them, then the past's, then the usual ones."""
    kind = sizes.kind(model.kind or (past.kind if past else None))
    usual = past.directed if past else kind != "hyperedge"
    return kind, usual if model.directed is None else model.directed


class SizedStream(InteractionStream):
    """Sizes and members have a generator each, so that neither depends on how requests are cut."""

    def __init__(self, model: SizedModel, rng: np.random.Generator, past: Interactions | None) -> None:
        self._sizes = model.size_distribution
        self.kind, self.directed = stream_shape(self._sizes, model, past)
        self._loops = (past is None or allows_loops(past)) if model.loops is None else model.loops
        self._size_rng, self._rng = rng.spawn(2)
        self.vertex_count = len(past.vertices) if past else 0

    @abstractmethod
    def _members(self, offsets: np.ndarray) -> np.ndarray:
        """Draw the members of interactions with these offsets."""

    def draw(self, interactions: int) -> Block:
        offsets = self._sizes.offsets(interactions, self._size_rng)
        return Block(self._members(offsets), offsets)

    def _lookback(self, offsets: np.ndarray) -> np.ndarray | None:
        """How many preceding members each one must differ from. None if loops are allowed."""
        if self._loops:
            return None
        positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
        return np.minimum(positions, 1) if self.kind == "path" else positions

    def _resize(self, model: SizedModel) -> None:
        model.size_distribution.kind(self.kind)
        self._sizes = model.size_distribution
        self._loops = self._loops if model.loops is None else model.loops
