"""Reading one page of a stored network's columns, in bounded memory on the server.

A page normally comes as one record of collected columns, which is twenty times as fast as a record for each
row. But the server holds such a record whole, and plans each column apart. So a page with long values or very
many columns is streamed row by row.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import neo4j
import polars as pl

from netstore.store.connection import Connection, MemoryLimitError
from netstore.store.properties import Property

#: A Cypher variable, and one of its properties.
Column = tuple[str, Property]

_MOST_COLLECTED = 40
_ROWS_DECODED_AT_ONCE = 2000


class PageReader:
    """Reads whole-number `keys` and then `columns`, for each row of a `match`."""

    def __init__(
        self, connection: Connection, match: str, keys: Sequence[str], columns: Sequence[Column]
    ) -> None:
        # The language version is named because a later one may drop id().
        self._connection, self._match = connection, f"CYPHER 5 {match}\nRETURN "
        self._keys, self._columns = keys, columns
        #: The statements that have been run.
        self.statements: set[str] = set()

    def read(self, parameters: dict[str, Any]) -> list[pl.Series]:
        """One page. Raises `ValueError` if a property that every element needs is missing."""
        types = [prop.codec.dtype for _, prop in self._columns]
        unbounded = any(dtype.is_nested() or dtype == pl.Binary for dtype in types)
        if len(types) <= _MOST_COLLECTED and not unbounded:
            with suppress(MemoryLimitError):
                lists = [f"collect({key})" for key in self._keys]
                lists += [prop.collected(variable) for variable, prop in self._columns]
                page = self._connection.fetch(self._statement(lists), **parameters)[0]
                columns = zip(types, page[len(self._keys) :], strict=True)
                if not any(dtype == pl.String and False in values for dtype, values in columns):
                    return self._decoded(page)
        return self._connection.retried(lambda session: self._streamed(session, parameters))

    def _statement(self, expressions: Iterable[str]) -> str:
        cypher = self._match + ", ".join(f"{each} AS c{place}" for place, each in enumerate(expressions))
        self.statements.add(cypher)
        return cypher

    def _streamed(self, session: neo4j.Session, parameters: dict[str, Any]) -> list[pl.Series]:
        """Read a record for each row. Attributes that are read alike share one expression."""
        direct = dict(enumerate(self._keys))
        alike: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
        for place, (variable, prop) in enumerate(self._columns, len(self._keys)):
            if prop.required:
                direct[place] = prop.value(variable)
            else:
                alike[variable, prop.codec.read][place] = prop.key
        lists = [f"[{', '.join(direct.values())}]"]
        for number, (variable, read) in enumerate(alike):
            cells = f"[key IN $keys[{number}] | {read.format('held[key]')}]"
            lists.append(f"[held IN [properties({variable})] | {cells}][0]")
        places = [direct, *alike.values()]
        keys = [list(group.values()) for group in alike.values()]
        records = iter(session.run(self._statement(lists), parameters, keys=keys))
        parts: list[list[pl.Series]] = []
        while (chunk := list(islice(records, _ROWS_DECODED_AT_ONCE))) or not parts:
            page: list[Sequence[Any]] = [()] * (len(self._keys) + len(self._columns))
            for group, rows in zip(places, zip(*chunk, strict=True), strict=False):
                for place, values in zip(group, zip(*rows, strict=True), strict=True):
                    page[place] = values
            for place in direct:
                page[place] = [value for value in page[place] if value is not None]
            parts.append(self._decoded(list(map(list, page))))
        return [pl.concat(column) for column in zip(*parts, strict=True)]

    def _decoded(self, page: Sequence[list[Any]]) -> list[pl.Series]:
        if len(set(map(len, page))) > 1:
            raise ValueError("a row or vertex has lost a property that the schema needs")
        keys = [pl.Series(values, dtype=pl.Int64) for values in page[: len(self._keys)]]
        columns = zip(self._columns, page[len(self._keys) :], strict=True)
        return keys + [prop.codec.decode(values) for (_, prop), values in columns]
