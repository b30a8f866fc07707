"""The vertex table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.networks.columns import beside, check_height, last_values, same_attributes, set_fields, take
from netstore.numerics.ragged import stable_order

#: The vertex attribute that holds each vertex's mode, in a two-mode network.
MODE = "vertex_mode"

#: Names are compared this many at a time, which bounds the memory that it takes.
_BLOCK_ROWS = 2**20
#: A misspelt name is compared with at most this many names, which takes well under a second.
_SUGGESTED_AMONG = 20_000


@dataclass(frozen=True, eq=False)
class Vertices:
    """The vertices of a network. A vertex's number is its row, and isolates have rows too.

    Args:
        names: Distinct names, which are held as text.
        attributes: A row for each vertex. In a two-mode network, `vertex_mode` names each one's mode.

    Raises:
        InputError: If a name is blank or repeated.

    Examples:
        >>> people = Vertices(pl.Series(["ann", "bo"]), pl.DataFrame({"age": [34, 41]}))
        >>> people.numbers(["bo"]).tolist(), people.attribute("age").to_list()
        ([1], [34, 41])
    """

    names: pl.Series
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __post_init__(self) -> None:
        names = _without_blanks(pl.Series("vertex", self.names).cast(pl.String))
        if names.n_unique() < len(names):
            raise InputError(f"Two vertices are named {names.filter(names.is_duplicated())[0]!r}.")
        check_height(self.attributes, len(names), "rows of vertex attributes")
        set_fields(self, names=names)

    @classmethod
    def unchecked(cls, names: pl.Series, attributes: pl.DataFrame | None = None) -> Vertices:
        """A table whose names are distinct, non-empty text by construction."""
        table = object.__new__(cls)
        attributes = pl.DataFrame() if attributes is None else attributes
        set_fields(table, names=names.alias("vertex"), attributes=attributes)
        return table

    @classmethod
    def numbered(cls, size: int, attributes: pl.DataFrame | None = None) -> Vertices:
        """Make vertices named "0", "1" and so on, as models do.

        Args:
            size: The number of vertices.
            attributes: A row for each.

        Returns:
            The vertex table.

        Examples:
            >>> Vertices.numbered(2).names.to_list()
            ['0', '1']
        """
        if size >= 2**31:
            raise InputError(f"There would be {size:,} vertices; the limit is {2**31 - 1:,}.")
        return cls.unchecked(pl.Series(np.arange(size)).cast(pl.String), attributes)

    @classmethod
    def encode(cls, *columns: pl.Series) -> tuple[Vertices, np.ndarray]:
        """Number names by first appearance. Returns the table, and the number of each name given.

        Several columns, of one length, are read row by row. Integers become text once numbered.
        """
        whole = [column.cast(pl.Int64, strict=False) for column in columns if column.dtype.is_integer()]
        if len(whole) < len(columns) or any(column.has_nulls() or column.is_empty() for column in whole):
            _, names, numbers = _by_first_appearance([column.cast(pl.String) for column in columns])
        else:
            names, numbers = _by_table(whole) or _by_first_appearance(whole)[1:]
        return cls.unchecked(_without_blanks(names.cast(pl.String))), numbers

    @classmethod
    def merged(cls, names: pl.Series, attributes: pl.DataFrame) -> tuple[Vertices, np.ndarray]:
        """Like `encode`, for the stacked rows of several vertex tables. An attribute's last value wins."""
        table, numbers = cls.encode(names)
        last = last_values(attributes, numbers, len(table))
        if MODE in last:
            for name in names.filter(attributes[MODE] != last[MODE].gather(numbers)).head(1):
                raise InputError(
                    f"The vertex {name!r} is of one mode in one part, and of the other in another."
                )
        return cls.unchecked(table.names, last), numbers

    def named_ends(self, source: np.ndarray, target: np.ndarray) -> list[pl.Series]:
        """Columns `source` and `target` of names, from vertex numbers."""
        return [self.names.gather(source).alias("source"), self.names.gather(target).alias("target")]

    def numbers(self, names: Iterable[Any]) -> np.ndarray:
        """Look vertices up by name.

        Args:
            names: Their names.

        Returns:
            The number of each, which is its row in this table.

        Raises:
            InputError: If a name is not in the table.

        Examples:
            >>> Vertices(pl.Series(["ann", "bo"])).numbers(["bo"]).tolist()
            [1]
        """
        wanted = pl.Series(names if isinstance(names, pl.Series) else [str(name) for name in names])
        wanted = wanted.cast(pl.String)
        if len(wanted) == 1 and wanted[0] is not None and (same := self.names == wanted[0]).any():
            return np.array([same.arg_max()], np.int32)
        # Finding the rows of a few names costs far less than numbering every name.
        few = len(wanted) < len(self) / 4
        rows = self.names.is_in(wanted.implode()).arg_true() if few else pl.int_range(len(self), eager=True)
        _, _, numbers = _by_first_appearance([pl.concat([self.names.gather(rows), wanted.alias("vertex")])])
        found = numbers[len(rows) :]
        if (unknown := found >= len(rows)).any():
            raise self._unknown(str(wanted[int(unknown.argmax())]))
        return rows.to_numpy().astype(np.int32)[found]

    def _unknown(self, name: str) -> InputError:
        alike = self.names.filter(self.names.str.to_lowercase() == name.strip().lower())
        close = alike.head(1).to_list() or get_close_matches(name, self.names.head(_SUGGESTED_AMONG), 1, 0.8)
        return InputError(
            f"There is no vertex named {name!r}." + (f" Did you mean {close[0]!r}?" if close else "")
        )

    def attribute(self, name: str) -> pl.Series:
        """Get one attribute.

        Args:
            name: The attribute's name.

        Returns:
            Its value for each vertex.

        Raises:
            InputError: If there is no such attribute.

        Examples:
            >>> Vertices.numbered(1, pl.DataFrame({"age": [34]})).attribute("age").to_list()
            [34]
        """
        if not self.attributes.width:
            raise InputError(f"The vertices have no attributes, so no {name!r}. Add them with `vertices`.")
        return choose(self.attributes.to_dict(), name, "vertex attribute")

    @cached_property
    def modes(self) -> dict[str, int] | None:
        """The name and number of vertices of each mode, in order of first appearance. None for one mode."""
        if self.attributes.schema.get(MODE) != pl.String:
            return None
        counts = dict(self.attributes.drop_nulls(MODE).group_by(MODE, maintain_order=True).len().rows())
        return counts if len(counts) == 2 else None

    def in_two_modes(
        self, members: np.ndarray, second: np.ndarray, modes: tuple[str, str]
    ) -> tuple[Vertices, np.ndarray]:
        """Make each id a vertex of each mode in which it appears. Returns the table and the new `members`.

        `second` says which entries of `members` are of the second mode. Names begin with their mode, as in
        "user 1", if some id is a number or appears in both modes. An id that never appears is left out.
        """
        keys = 2 * members.astype(np.int64) + second
        used = pl.Series(keys).unique(maintain_order=True).to_numpy()
        numbers = np.empty(2 * len(self), np.int32)
        numbers[used] = np.arange(len(used))
        ids, mode = self.take(used // 2), pl.Series(MODE, modes).gather(used % 2)
        prefixed = ids.names.is_duplicated().any() or ids.names.str.contains("^[0-9]+$").any()
        names = mode + " " + ids.names if prefixed else ids.names
        return Vertices(names, beside([mode], ids.attributes)), numbers[keys]

    def take(self, numbers: np.ndarray) -> Vertices:
        """Some distinct vertices, renumbered in the order given."""
        return Vertices.unchecked(self.names[np.asarray(numbers, np.int64)], take(self.attributes, numbers))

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
        """Give the vertices as a table.

        Returns:
            A `vertex` column of names, then the attributes.

        Examples:
            >>> Vertices.numbered(2).to_frame().rows()
            [('0',), ('1',)]
        """
        return beside([self.names], self.attributes)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vertices) and self.matching(other) is not None


def _without_blanks(names: pl.Series) -> pl.Series:
    if names.has_nulls() or (names == "").any():
        raise InputError("A vertex has no name. An empty cell is never a vertex.")
    return names


def _by_table(columns: list[pl.Series]) -> tuple[pl.Series, np.ndarray] | None:
    """Distinct integers by first appearance and each entry's number, unless their range is too wide."""
    arrays, size = [column.to_numpy() for column in columns], len(columns) * len(columns[0])
    low, high = min(int(array.min()) for array in arrays), max(int(array.max()) for array in arrays)
    if high - low >= min(4 * size, 2**31):
        return None
    cells = np.empty(size, np.int32)
    for index, array in enumerate(arrays):
        np.subtract(array, low, out=cells[index :: len(arrays)], casting="unsafe")
    table = np.full(high - low + 1, size, np.int32)
    np.minimum.at(table, cells, np.arange(size, dtype=np.int32))
    distinct = cells[np.sort(table[table < size])]
    table[distinct] = np.arange(len(distinct), dtype=np.int32)
    return pl.Series(distinct.astype(np.int64) + low), table[cells]


def _by_first_appearance(columns: list[pl.Series], seed: int = 0) -> tuple[np.ndarray, pl.Series, np.ndarray]:
    """Where each distinct name first appears, those names in order, and each entry's number among them.

    Names are numbered by their hashes. The few that share a hash with another are then numbered afresh.
    """
    first, numbers = _by_hash(columns, seed)
    names = _entries(columns, first)
    clashes = _mismatches(columns, names, numbers)
    if len(clashes):
        del names
        late, _, late_numbers = _by_first_appearance([_entries(columns, clashes)], seed + 1)
        numbers[clashes] = len(first) + late_numbers
        first = np.append(first, clashes[late])
        order, ranks = _ranked(first)
        first, numbers = first[order], ranks[numbers]
        del order, ranks
        names = _entries(columns, first)
    return first, names, numbers


def _by_hash(columns: list[pl.Series], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct hash first appears, in order, and each entry's number among those.

    Sorting hashes, each with its place in the low bits, stays in the cache where a table of text does not,
    and takes a third of the time.
    """
    size = len(columns) * len(columns[0])
    bits = size.bit_length()
    keys = np.empty(size, np.uint64)
    for index, column in enumerate(columns):
        np.left_shift(column.hash(seed).to_numpy(), bits, out=keys[index :: len(columns)])
    keys |= np.arange(size, dtype=np.uint32)
    keys.sort()
    places = keys.astype(np.uint32)
    places &= 2**bits - 1
    keys >>= bits
    starts = np.flatnonzero(np.concatenate(([size > 0], keys[1:] != keys[:-1])))
    del keys
    first = places[starts].astype(np.int64)
    order, ranks = _ranked(first)
    numbers = np.empty(size, np.int32)
    numbers[places] = np.repeat(ranks, np.diff(starts, append=size))
    return first[order], numbers


def _entries(columns: list[pl.Series], places: np.ndarray) -> pl.Series:
    """The names at some places, which count row by row."""
    row, column = np.divmod(places, len(columns))
    return pl.concat(columns).gather(column * len(columns[0]) + row).rechunk().alias("vertex")


def _mismatches(columns: list[pl.Series], names: pl.Series, numbers: np.ndarray) -> np.ndarray:
    """The places, in order, whose entry is not the name that its number stands for."""
    by_row = numbers.reshape(-1, len(columns))
    wrong = np.empty(by_row.shape, bool)
    for start in range(0, len(by_row), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        for index, column in enumerate(columns):
            wrong[rows, index] = names.gather(by_row[rows, index]).ne_missing(column[rows]).to_numpy()
    return np.flatnonzero(wrong)


def _ranked(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts distinct places, and each one's rank."""
    order = stable_order(places)
    ranks = np.empty(len(places), np.int32)
    ranks[order] = np.arange(len(places), dtype=np.int32)
    return order, ranks
