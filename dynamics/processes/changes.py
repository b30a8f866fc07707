"""Two kinds of scheduled change that are not simply a parameter's new value.

A scaling is relative to the value at time 0, so a what-if that starts from a fit need not spell that out. It
is a multiple, as in `form = { times = 0, pairs = "between" }`, or for a coefficient on a logarithmic scale a
shift, as in `"same(class)" = { plus = 0.69 }`. A thinning, `keep`, drops interactions at random.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY
from netstore.models.streams import Block
from netstore.networks import Vertices
from netstore.numerics.ragged import offsets_of

_KEYS = ("times", "pairs", "blocks")
_KEEP_EXAMPLE = '{ probability = 0.5, by = "role", between = ["nurse", "patient"] }'


def is_scaling(value: Any) -> bool:
    """Whether a change gives this value as a multiple or a shift."""
    return isinstance(value, Mapping) and not value.keys().isdisjoint((*_KEYS, "plus"))


def scaled(
    name: str, scaling: Mapping[str, Any], first: Any, now: Any = None, labels: Sequence[Any] = ()
) -> Any:
    """A multiple of a parameter's `first` value. Pairs of blocks not chosen stay as they are `now`."""
    if scaling.keys() == {"plus"} and all(type(each) in (int, float) for each in (first, scaling["plus"])):
        return first + scaling["plus"]
    if "times" not in scaling or scaling.keys() - _KEYS:
        raise InputError(
            f"{name} is {dict(scaling)}; give `times`, and perhaps `pairs` and `blocks`; or a number as "
            "`plus`."
        )
    factor = scaling["times"]
    if not isinstance(factor, int | float):
        raise InputError(f"`times` for {name} is {factor!r}; it must be a number from 0.")
    NON_NEGATIVE.check(factor, f"`times` for {name}")
    if np.asarray(first).dtype.kind not in "iuf":
        raise InputError(f"{name} started with no number to multiply, so give its new value.")
    multiple = factor * np.asarray(first)
    if len(scaling) == 1:
        return multiple.tolist()
    if len(labels) < 2:
        raise InputError(f"{name} has no blocks to choose among, so give `times` alone.")
    return np.where(_chosen(scaling, labels), multiple, now).tolist()


def _chosen(scaling: Mapping[str, Any], labels: Sequence[Any]) -> np.ndarray:
    """The pairs of blocks that are of the kind `pairs`, and have an end in one of `blocks`."""
    same = np.eye(len(labels), dtype=bool)
    kinds = {"all": np.ones_like(same), "within": same, "between": ~same}
    rows = {str(label): row for row, label in enumerate(labels)}
    blocks = scaling.get("blocks", labels)
    named = np.zeros(len(labels), bool)
    for block in blocks if isinstance(blocks, list | tuple) else [blocks]:
        named[choose(rows, str(block), "block")] = True
    return choose(kinds, str(scaling.get("pairs", "all")), "kind of pairs") & (named[:, None] | named)


@dataclass(frozen=True)
class Thinning:
    """Each interaction that has a member in each of the `sides` is kept with this probability.

    A side is a mask over the vertices. Its last entry, False, stands for any vertex that arrives later.
    """

    probability: float
    sides: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, given: Any, vertices: Vertices) -> Self:
        """Read a change's `keep`: a probability for all interactions, or a table that also chooses some."""
        table = given if isinstance(given, Mapping) else {"probability": given}
        between = table.get("between", ())
        chosen = table.keys() == {"probability", "by", "between"} and isinstance(between, list | tuple)
        if not (table.keys() == {"probability"} or (chosen and len(between) == 2)):
            raise InputError(f"`keep` is {given!r}; give a probability, or a table such as {_KEEP_EXAMPLE}.")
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
