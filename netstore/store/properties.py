"""Polars columns as Neo4j properties.

A column travels as a list and is stored natively wherever Neo4j has the type. Temporal values travel as
whole numbers, since the driver converts them slowly. What Neo4j cannot hold is stored as exact text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError

#: An edge has no MEMBER relationships, so it holds its members' attributes itself, under these prefixes.
EDGE_ENDS = ("source:", "target:")

#: The longest text that is read in whole columns. It bounds the bytes that the server gathers for a page.
SHORT_TEXT = 100

_NANOSECONDS = {"ms": 1_000_000, "us": 1000, "ns": 1}
_INSTANT = "datetime.fromepoch({0}, {1})"
_EPOCH = {
    "ms": "{0}.epochMillis",
    "us": "{0}.epochMillis * 1000 + {0}.microsecond % 1000",
    "ns": "{0}.epochMillis * 1000000 + {0}.nanosecond % 1000000",
}


class Codec:
    """How a column is sent and received. This base serves numbers, text, booleans and bytes.

    `write` is the Cypher that makes a property of what is sent, and `read` is the reverse.
    """

    write = "{0}"
    read = "{0}"

    def __init__(self, dtype: pl.DataType) -> None:
        self.dtype = dtype

    def encode(self, column: pl.Series) -> list[list[Any]]:
        """One list for each place in `write`."""
        return [column.to_list()]

    def decode(self, values: list[Any]) -> pl.Series:
        return pl.Series(values, dtype=self.dtype)


class Cast(Codec):
    """A column that is sent in a plainer type, as categories and decimals are sent as text."""

    def __init__(self, dtype: pl.DataType, sent_as: pl.DataType) -> None:
        self.dtype, self.sent_as = dtype, sent_as

    def encode(self, column: pl.Series) -> list[list[Any]]:
        return [column.cast(self.sent_as).to_list()]

    def decode(self, values: list[Any]) -> pl.Series:
        return pl.Series(values, dtype=self.sent_as).cast(self.dtype)


class WideInteger(Cast):
    """A value past Neo4j's 64 signed bits is text, and the others are numbers."""

    read = "toString({0})"

    def encode(self, column: pl.Series) -> list[list[Any]]:
        return [[value if value is None or value.bit_length() < 64 else str(value) for value in column]]


class Temporal(Cast):
    """Written from seconds and nanoseconds, and read in the column's own unit."""

    def __init__(self, dtype: pl.DataType) -> None:
        super().__init__(dtype, pl.Int64())
        unit = getattr(dtype, "time_unit", "ns")
        self.per_second = 10**9 // _NANOSECONDS[unit]
        if isinstance(dtype, pl.Duration):
            self.write = "duration({{seconds: {0}, nanoseconds: {1}}})"
            fraction = f"{{0}}.nanosecondsOfSecond / {_NANOSECONDS[unit]}"
            self.read = f"{{0}}.seconds * {self.per_second} + {fraction}"
        elif isinstance(dtype, pl.Time):
            self.write = f"localtime({_INSTANT})"
            self.read = "(({0}.hour * 60 + {0}.minute) * 60 + {0}.second) * 1000000000 + {0}.nanosecond"
        elif getattr(dtype, "time_zone", None):
            self.write, self.read = _INSTANT, _EPOCH[unit]
        else:
            self.write = f"localdatetime({_INSTANT})"
            in_utc = _EPOCH[unit].format("datetime({{datetime: {0}, timezone: 'Z'}})")
            self.read = f"CASE WHEN {{0}} IS NOT NULL THEN {in_utc} END"

    def encode(self, column: pl.Series) -> list[list[Any]]:
        ticks = column.to_physical()
        fraction = ticks % self.per_second * (10**9 // self.per_second)
        return [(ticks // self.per_second).to_list(), fraction.to_list()]


class Day(Cast):
    """A date is sent as its number of days since 1970."""

    write = "date('1970-01-01') + duration({{days: {0}}})"
    read = "duration.inDays(date('1970-01-01'), {0}).days"


class Nested(Cast):
    """A flat list is a Neo4j list. One with gaps, or anything deeper, is JSON text."""

    def encode(self, column: pl.Series) -> list[list[Any]]:
        flat = isinstance(self.sent_as, pl.List) and not self.sent_as.inner.is_nested()
        (cells,) = super().encode(column)
        return [[cell if cell is None or (flat and None not in cell) else json.dumps(cell) for cell in cells]]

    def decode(self, values: list[Any]) -> pl.Series:
        return super().decode([json.loads(value) if isinstance(value, str) else value for value in values])


def _plain_type(dtype: Any) -> pl.DataType:
    """The type with only what JSON holds exactly at its leaves."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_plain_type(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _plain_type(field.dtype) for field in dtype.fields})
    if dtype == pl.Binary:
        raise TypeError
    return leaf.sent_as if isinstance(leaf := codec(dtype), Cast) else dtype


def codec(dtype: pl.DataType) -> Codec:
    """How a type is stored. Raises TypeError if it cannot be."""
    if dtype.is_nested():
        return Nested(dtype, _plain_type(dtype))
    if dtype.is_temporal():
        return Day(dtype, pl.Int64()) if dtype == pl.Date else Temporal(dtype)
    if dtype in (pl.UInt64, pl.Int128, pl.UInt128):
        return WideInteger(dtype, pl.String())
    if dtype in (pl.Categorical, pl.Enum, pl.Decimal):
        return Cast(dtype, pl.String())
    if dtype.is_numeric() or dtype in (pl.String, pl.Boolean, pl.Binary, pl.Null):
        return Codec(dtype)
    raise TypeError


@dataclass(frozen=True)
class Property:
    """A column, and the property that holds it. Every element has a value for a `required` one."""

    column: str
    key: str
    codec: Codec
    required: bool = False

    @property
    def quoted(self) -> str:
        return "`" + self.key.replace("`", "``") + "`"

    def value(self, variable: str) -> str:
        """Cypher for one element's value, as it travels."""
        return self.codec.read.format(f"{variable}.{self.quoted}")

    def collected(self, variable: str) -> str:
        """Cypher for the whole column as one list, with `false` in place of each text that is not short."""
        value = self.value(variable)
        if self.codec.dtype == pl.String and not self.required:  # A name has a limit of its own.
            value = f"CASE WHEN size({value}) > {SHORT_TEXT} THEN false ELSE {value} END"
        # A bare `collect` is faster, but drops nulls.
        return f"collect({value})" if self.required else f"[cell IN collect([{value}]) | cell[0]]"


class NodeIds(Codec):
    """Vertex numbers, from the ids of their nodes."""

    def __init__(self, ids: np.ndarray) -> None:
        super().__init__(pl.Int32())
        self._before = ids.min() - 1 if len(ids) else 0
        # Zeros mark unknown ids, stand at both ends, and take no memory where they fill whole pages.
        self._table = np.zeros(ids.max(initial=0) - self._before + 2, np.int32)
        self._table[ids - self._before] = np.arange(1, len(ids) + 1)

    def decode(self, values: list[Any]) -> pl.Series:
        places = pl.Series(values, dtype=pl.Int64).to_numpy() - self._before
        numbers = self._table.take(places, mode="clip") - 1
        if (numbers < 0).any():
            raise ValueError("a relationship leads to a node that is not one of its vertices")
        return pl.Series(numbers)


class NodeId(Property):
    """A relationship's record holds the ids of its ends, so reading those visits no node."""

    def value(self, variable: str) -> str:
        return f"id({variable})"


def attribute_properties(
    schema: Mapping[str, pl.DataType], reserved: Iterable[str], prefix: str = ""
) -> list[Property]:
    """Attributes keep their names, with an underscore added to one that is taken.

    Backslashes and control characters become underscores, since Cypher reads escapes even within quotes.
    So does the colon of a name that begins like one of `EDGE_ENDS`.
    """
    taken, properties = {"", "network", "number", *reserved}, []
    for column, dtype in schema.items():
        key = prefix + re.sub(r"[\\\x00-\x1f]|(?<=^source):|(?<=^target):", "_", column[:200])
        while key in taken:
            key += "_"
        taken.add(key)
        try:
            properties.append(Property(column, key, codec(dtype)))
        except TypeError:
            raise InputError(
                f"The attribute {column!r} holds {dtype}, which cannot be stored. Cast it or drop it."
            ) from None
    return properties
