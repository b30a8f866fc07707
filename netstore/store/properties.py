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
    """Numbers, text, booleans and bytes. `write` and `read` are the Cypher around a value that travels."""

    write = "{0}"
    read = "{0}"

    def __init__(self, dtype: pl.DataType) -> None:
        self.dtype = dtype

    def encode(self, column: pl.Series) -> list[list[Any]]:
        """One list for each place in `write`."""
        return [column.to_list()]

    def decode(self, values: list[Any]) -> pl.Series:
        return pl.Series(values, dtype=self.dtype)


class Text(Codec):
    """Categories and decimals."""

    def encode(self, column: pl.Series) -> list[list[Any]]:
        return [column.cast(pl.String).to_list()]

    def decode(self, values: list[Any]) -> pl.Series:
        return pl.Series(values, dtype=pl.String).cast(self.dtype)


class WideInteger(Text):
    """A value past Neo4j's 64 signed bits is text, and the others are numbers."""

    read = "toString({0})"

    def encode(self, column: pl.Series) -> list[list[Any]]:
        return [[value if value is None or value.bit_length() < 64 else str(value) for value in column]]


class Temporal(Codec):
    """Written from seconds and nanoseconds, and read in the column's own unit."""

    def __init__(self, dtype: pl.DataType) -> None:
        super().__init__(dtype)
        unit = getattr(dtype, "time_unit", "ns")
        self.per_second = 10**9 // _NANOSECONDS[unit]
        if isinstance(dtype, pl.Duration):
            self.write = "duration({{seconds: {0}, nanoseconds: {1}}})"
            self.read = (
                f"{{0}}.seconds * {self.per_second} + {{0}}.nanosecondsOfSecond / {_NANOSECONDS[unit]}"
            )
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

    def decode(self, values: list[Any]) -> pl.Series:
        return pl.Series(values, dtype=pl.Int64).cast(self.dtype)


class Day(Codec):
    write = "date('1970-01-01') + duration({{days: {0}}})"
    read = "duration.inDays(date('1970-01-01'), {0}).days"

    def encode(self, column: pl.Series) -> list[list[Any]]:
        return [column.to_physical().to_list()]


class Nested(Codec):
    """A flat list is a Neo4j list. One with gaps, or anything deeper, is JSON text."""

    def __init__(self, dtype: pl.DataType) -> None:
        super().__init__(dtype)
        self.plain = _plain_type(dtype)
        self.flat = isinstance(self.plain, pl.List) and not self.plain.inner.is_nested()

    def encode(self, column: pl.Series) -> list[list[Any]]:
        return [
            [
                value if value is None or (self.flat and None not in value) else json.dumps(value)
                for value in column.cast(self.plain).to_list()
            ]
        ]

    def decode(self, values: list[Any]) -> pl.Series:
        parsed = [json.loads(value) if isinstance(value, str) else value for value in values]
        return pl.Series(parsed, dtype=self.plain).cast(self.dtype)


def _plain_type(dtype: Any) -> pl.DataType:
    """The type with only what JSON holds exactly at its leaves."""
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_plain_type(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _plain_type(field.dtype) for field in dtype.fields})
    if dtype == pl.Binary:
        raise TypeError
    if dtype.is_temporal():
        return pl.Int64()
    return pl.String() if isinstance(codec(dtype), Text) else dtype


def codec(dtype: pl.DataType) -> Codec:
    """How a type is stored. Raises TypeError if it cannot be."""
    if dtype.is_nested():
        return Nested(dtype)
    if dtype.is_temporal():
        return Day(dtype) if dtype == pl.Date else Temporal(dtype)
    if dtype in (pl.UInt64, pl.Int128, pl.UInt128):
        return WideInteger(dtype)
    if dtype in (pl.Categorical, pl.Enum, pl.Decimal):
        return Text(dtype)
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
        # Zeros mark strangers, stand at both ends, and take no memory where they fill whole pages.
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
