"""The vertex table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError, choose
from netstore.networks.columns import beside, check_height, same_attributes, settle, take


@dataclass(frozen=True, eq=False)
class Vertices:
    """Distinct names as text, and attributes. A vertex's number is its row, and isolates have rows too."""

    names: pl.Series
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __post_init__(self) -> None:
        names = _named(pl.Series("vertex", self.names).cast(pl.String))
        if names.n_unique() < len(names):
            raise InputError(f"Two vertices are named {names.filter(names.is_duplicated())[0]!r}.")
        check_height(self.attributes, len(names), "rows of vertex attributes")
        settle(self, names=names)

    @classmethod
    def unchecked(cls, names: pl.Series, attributes: pl.DataFrame | None = None) -> Vertices:
        """A table whose names are distinct, non-empty text by construction."""
        table = object.__new__(cls)
        attributes = pl.DataFrame() if attributes is None else attributes
        settle(table, names=names.alias("vertex"), attributes=attributes)
        return table

    @classmethod
    def numbered(cls, size: int, attributes: pl.DataFrame | None = None) -> Vertices:
        """Vertices named "0", "1" and so on, as models make them."""
        return cls.unchecked(pl.Series(np.arange(size)).cast(pl.String), attributes)

    @classmethod
    def encode(cls, names: pl.Series) -> tuple[Vertices, np.ndarray]:
        """Number names by first appearance. Returns the table, and the number of each name given."""
        names = names.cast(pl.String).rechunk()
        first, numbers = _by_first_appearance(names)
        return cls.unchecked(_named(names.gather(first))), numbers

    def numbers(self, names: Iterable[Any]) -> np.ndarray:
        """The numbers of named vertices."""
        wanted = pl.Series(names if isinstance(names, pl.Series) else [str(name) for name in names])
        wanted = wanted.cast(pl.String)
        found = wanted.cast(pl.Enum(self.names), strict=False)
        if found.has_nulls():
            raise InputError(f"There is no vertex named {wanted.filter(found.is_null())[0]!r}.")
        return found.to_physical().cast(pl.Int32).to_numpy()

    def attribute(self, name: str) -> pl.Series:
        """One attribute's column."""
        if not self.attributes.width:
            raise InputError(f"The vertices have no attributes, so no {name!r}. Add them with --vertices.")
        return choose(self.attributes.to_dict(), name, "vertex attribute")

    def take(self, numbers: np.ndarray) -> Vertices:
        """Some distinct vertices, renumbered in the order given."""
        return Vertices.unchecked(self.names.gather(numbers), take(self.attributes, numbers))

    def grown(self, size: int) -> Vertices:
        """This table with newcomers up to `size` rows. A newcomer is named by its number.

        Where older names could collide with those, newcomers' names get a prefix, the same at any size.
        """
        prefix = ""
        while (self.names.str.extract(f"^{prefix}([0-9]{{1,10}})$").cast(pl.Int64) >= len(self)).any():
            prefix += "new-"
        added = prefix + pl.Series("vertex", np.arange(len(self), size)).cast(pl.String)
        blank = self.attributes.clear(len(added)) if self.attributes.width else None
        attributes = None if blank is None else pl.concat([self.attributes, blank])
        return Vertices.unchecked(pl.concat([self.names, added.alias("vertex")]), attributes)

    def matching(self, other: Vertices) -> np.ndarray | None:
        """This table's number for each of the other's vertices, or None if the tables differ."""
        if len(self) != len(other) or not other.names.is_in(self.names.implode()).all():
            return None
        numbers = self.numbers(other.names)
        return numbers if same_attributes(take(self.attributes, numbers), other.attributes) else None

    def to_frame(self) -> pl.DataFrame:
        """A `vertex` column of names, then the attributes."""
        return beside([self.names], self.attributes)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vertices) and self.matching(other) is not None


def _named(names: pl.Series) -> pl.Series:
    if names.has_nulls() or (names == "").any():
        raise InputError("A vertex has no name. An empty cell is never a vertex.")
    return names


def _by_first_appearance(names: pl.Series, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct name first appears, in order, and each entry's number among those.

    Sorting hashes, each with its place in the low bits, stays in the cache where a table of text does not,
    and takes a third of the time. The few names that share a hash with another are then numbered afresh.
    """
    size, bits = len(names), len(names).bit_length()
    keys = names.hash(seed).to_numpy() << bits
    keys |= np.arange(size, dtype=np.uint32)
    keys.sort()
    places = keys.astype(np.uint32) & (2**bits - 1)
    keys >>= bits
    starts = np.flatnonzero(np.concatenate(([size > 0], keys[1:] != keys[:-1])))
    del keys
    first, ranks = _ranked(places[starts])
    numbers = np.empty(size, np.int32)
    numbers[places] = np.repeat(ranks, np.diff(starts, append=size))
    clashes = names.gather(first).gather(numbers).ne_missing(names).arg_true().to_numpy()
    if len(clashes):
        late, late_numbers = _by_first_appearance(names.gather(clashes), seed + 1)
        numbers[clashes] = len(first) + late_numbers
        first, ranks = _ranked(np.append(first, clashes[late]))
        numbers = ranks[numbers]
    return first, numbers


def _ranked(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distinct places in ascending order, and each one's rank."""
    order = np.argsort(places)
    ranks = np.empty(len(places), np.int32)
    ranks[order] = np.arange(len(places))
    return places[order], ranks
