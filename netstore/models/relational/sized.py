"""What laws share that draw an interaction's size first, and then its members."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from netstore.models.interactions import RelationalModel
from netstore.models.relational.sizes import SizeLaw
from netstore.models.streams import Block, InteractionStream
from netstore.networks import Interactions


class SizedModel(RelationalModel):
    """A law with the fields `sizes`, `kind` and `directed`."""

    sizes: Mapping[int, float]
    kind: str | None
    directed: bool | None

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["sizes"] = self.size_law.to_dict()
        self.size_law.kind(self.kind)

    @cached_property
    def size_law(self) -> SizeLaw:
        return SizeLaw.of(self.sizes)

    @staticmethod
    def shape_of(network: Interactions) -> dict[str, Any]:
        """Those fields for a law that draws interactions like these."""
        return {"sizes": SizeLaw.fit(network).to_dict(), "kind": network.kind, "directed": network.directed}


def stream_shape(sizes: SizeLaw, model: Any, past: Interactions | None) -> tuple[str, bool]:
    """A stream's kind and direction: the model's if it names them, then the past's, then the usual ones."""
    kind = sizes.kind(model.kind or (past.kind if past else None))
    usual = past.directed if past else kind != "hyperedge"
    return kind, usual if model.directed is None else model.directed


class SizedStream(InteractionStream):
    """Sizes and members have a generator each, so that neither depends on how requests are cut."""

    def __init__(self, model: SizedModel, rng: np.random.Generator, past: Interactions | None) -> None:
        self._sizes = model.size_law
        self.kind, self.directed = stream_shape(self._sizes, model, past)
        self._size_rng, self._rng = rng.spawn(2)
        self.vertex_count = len(past.vertices) if past else 0

    @abstractmethod
    def _members(self, offsets: np.ndarray) -> np.ndarray:
        """Draw the members of interactions with these offsets."""

    def draw(self, interactions: int) -> Block:
        offsets = self._sizes.offsets(interactions, self._size_rng)
        return Block(self._members(offsets), offsets)

    def _resize(self, model: SizedModel) -> None:
        model.size_law.kind(self.kind)
        self._sizes = model.size_law


def follows_another(offsets: np.ndarray) -> np.ndarray:
    """Whether each member comes after another in its interaction."""
    later = np.ones(offsets[-1], bool)
    later[offsets[:-1]] = False
    return later
