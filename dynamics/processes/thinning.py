"""Keeping only a share of some interactions, as a change's `keep` asks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.models.parameters import PROBABILITY
from netstore.models.streams import Block
from netstore.networks import Vertices
from netstore.numerics.ragged import offsets_of

_EXAMPLE = '{ probability = 0.5, by = "role", between = ["nurse", "patient"] }'


@dataclass(frozen=True)
class Thinning:
    """Each interaction that has a member in each of the `sides` is kept with this probability.

    A side says of each vertex whether it belongs. Its last entry stands for any later vertex.
    """

    probability: float
    sides: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, given: Any, vertices: Vertices) -> Thinning:
        """Read a change's `keep`: a probability for all interactions, or a table that also chooses some."""
        table = given if isinstance(given, Mapping) else {"probability": given}
        between = table.get("between", ())
        chosen = table.keys() == {"probability", "by", "between"} and isinstance(between, list | tuple)
        if not (table.keys() == {"probability"} or (chosen and len(between) == 2)):
            raise InputError(f"`keep` is {given!r}; give a probability, or a table such as {_EXAMPLE}.")
        PROBABILITY.check(table["probability"], "The probability in `keep`")
        sides = []
        for level in map(str, between):
            values = vertices.attribute(str(table["by"])).cast(pl.String)
            choose(dict.fromkeys(values.drop_nulls()), level, f"value of {table['by']!r}")
            sides.append(np.append(values.eq_missing(level).to_numpy(), False))
        return cls(table["probability"], tuple(sides))

    def applied(self, block: Block, rng: np.random.Generator) -> tuple[Block, np.ndarray]:
        """What is left of a block, and which rows those are. It takes one random number for each row."""
        sizes = np.diff(block.offsets)
        kept = rng.random(len(sizes)) < self.probability
        if self.sides:
            first, second = (side.take(block.members, mode="clip") for side in self.sides)
            one, other, either = (
                np.add.reduceat(each.astype(np.int64), block.offsets[:-1])
                for each in (first, second, first | second)
            )
            kept |= (one == 0) | (other == 0) | (either < 2)
        attributes = None if block.attributes is None else block.attributes.filter(kept)
        return Block(block.members[np.repeat(kept, sizes)], offsets_of(sizes[kept]), attributes), kept
