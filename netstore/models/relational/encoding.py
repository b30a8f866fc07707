"""Vertex numbers for models whose parameters name the vertices, and names for their blips (section 9.5)."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
import polars as pl

from netstore.models.streams import Block, InteractionStream
from netstore.networks import Interactions, Vertices
from netstore.numerics.ragged import offsets_of

#: Interactions are drawn this many at a time, since numbering their members takes many times their memory.
_PART = 1 << 16


class LabelEncoder:
    """Gives vertex numbers in order of appearance. A name that the past has keeps its vertex."""

    def __init__(self, past: Interactions | None) -> None:
        names = past.vertices.names.to_list() if past else []
        self.count = self._old = len(names)
        self._known = dict(zip(names, range(self.count), strict=True))
        self._names: list[str] = []
        self._numbers = np.zeros(0, np.int64)

    def use_names(self, names: list[str]) -> None:
        """Let codes from 0 stand for these names from now on."""
        self._known |= {
            name: n for name, n in zip(self._names, self._numbers.tolist(), strict=True) if n >= 0
        }
        self._names = names
        self._numbers = np.array([self._known.get(name, -1) for name in names], np.int64)

    def number(self, codes: np.ndarray) -> np.ndarray:
        """The vertices for some codes. The code `-1 - k` is a blip that first appeared `k` places earlier."""
        members = np.append(self._numbers, -1)[np.maximum(codes, -1)]
        places = np.flatnonzero(members < 0)
        waiting = codes[places]
        named = waiting >= 0
        first = np.full(len(self._numbers), len(codes))
        np.minimum.at(first, waiting[named], places[named])
        first_places = places + waiting + 1
        first_places[named] = first[waiting[named]]
        newcomers = places[first_places == places]
        members[newcomers] = self.count + np.arange(len(newcomers))
        members[places] = members[first_places]
        self._numbers[waiting[named]] = members[places[named]]
        self.count += len(newcomers)
        return members.astype(np.int32)

    def named(self, table: Vertices) -> Vertices:
        """A table with its newcomers renamed. Blips take the next of 0, -1, -2 and so on (eq. 9.8)."""
        self.use_names(self._names)
        old = table.names.head(self._old)
        taken = pl.concat([old, pl.Series(self._names, dtype=pl.String)])
        lowest = np.min(taken.cast(pl.Int64, strict=False).drop_nulls().to_numpy(), initial=1)
        names = {number - self._old: name for name, number in self._known.items() if number >= self._old}
        blip = np.ones(self.count - self._old, bool)
        blip[list(names)] = False
        new = pl.Series(old.name, lowest - np.cumsum(blip)).cast(pl.String)
        new = new.scatter(list(names), list(names.values())) if names else new
        return Vertices(pl.concat([old, new]), table.attributes)


class NamedStream(InteractionStream):
    """A stream whose vertices take their names from the model, through an `encoder`."""

    encoder: LabelEncoder

    @abstractmethod
    def _part(self, interactions: int) -> Block:
        """Draw the next few interactions."""

    def draw(self, interactions: int) -> Block:
        starts = range(0, max(interactions, 1), _PART)
        members, offsets, attributes = zip(
            *(self._part(min(_PART, interactions - n)) for n in starts), strict=True
        )
        self.vertex_count = self.encoder.count
        return Block(
            np.concatenate(members),
            offsets_of(np.concatenate([np.diff(part) for part in offsets])),
            None if attributes[0] is None else pl.concat(attributes, rechunk=True),
        )

    def vertex_table(self, past: Interactions | None) -> Vertices:
        return self.encoder.named(super().vertex_table(past))
