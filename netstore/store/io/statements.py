"""The Cypher that creates vertices and rows and closes ties, cut into batches of one transaction each."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.networks import Vertices
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.store import schema
from netstore.store.commit.header import Header
from netstore.store.properties import Property

#: The number of vertices or relationships that one transaction creates, unless one row needs more.
BATCH = 10_000
_BATCH_BYTES = 8 << 20
#: Planning takes time quadratic in a statement's entries, so more attributes than this travel as maps.
_MOST_ENTRIES = 100

# Each distinct vertex of a batch is looked up once. If one is missing, nothing is created.
_LOOK_UP = f"""UNWIND $distinct AS wanted
{schema.VERTEX.where("r.number = wanted")}
WITH collect(r) AS found WHERE size(found) = size($distinct)
UNWIND range(0, $rows - 1) AS k"""


class Statement(NamedTuple):
    """Cypher, and how much the server's `counter` must show if it did all that it should."""

    cypher: str
    parameters: dict[str, Any]
    counter: str
    expected: int


class _Values:
    """A statement's parameters, and the Cypher that puts columns of them into properties."""

    def __init__(self, **parameters: Any) -> None:
        self.parameters = parameters
        self._clauses = ""

    def _cell(self, values: list[Any], index: str) -> str:
        self.parameters[name := f"p{len(self.parameters)}"] = values
        return f"${name}[{index}]"

    def entries(self, properties: Iterable[Property], frame: pl.DataFrame, index: str, variable: str) -> str:
        """Map entries, each after a comma, that give the element `variable` row `index` of a frame."""
        found = [(each, frame.get_column(each.column, default=None)) for each in properties]
        filled = [(each, column) for each, column in found if column is not None and column.count()]
        entries, mapped = "", {}
        for each, column in filled:
            lists = each.codec.encode(column)
            if len(filled) > _MOST_ENTRIES and each.codec.write == "{0}":
                mapped[each.key] = lists[0]
                continue
            cells = [self._cell(values, index) for values in lists]
            value = each.codec.write.format(*cells)
            if column.has_nulls() and value != cells[0]:
                value = f"CASE WHEN {cells[0]} IS NOT NULL THEN {value} END"
            entries += f", {each.quoted}: {value}"
        if mapped:
            maps = [dict(zip(mapped, row, strict=True)) for row in zip(*mapped.values(), strict=True)]
            self._clauses += f" SET {variable} += {self._cell(maps, index)}"
        return entries

    def set_clauses(self) -> str:
        """What must follow the CREATE of the elements whose entries were made since the last call."""
        clauses, self._clauses = self._clauses, ""
        return clauses


class Batch(NamedTuple):
    """Some consecutive rows. Their statement is built in its turn, so lists never hold a whole network."""

    build: Callable[[int, int], Statement]
    start: int
    stop: int

    def statement(self) -> Statement:
        return self.build(self.start, self.stop)

    def halves(self) -> tuple[Batch, Batch]:
        middle = (self.start + self.stop) // 2
        return self._replace(stop=middle), self._replace(start=middle)


def _bytes_before(frame: pl.DataFrame, rows: int) -> np.ndarray:
    """About how many bytes of a frame come before each row, and before its end."""
    sizes = np.full(rows, 16.0 * frame.width)
    for column in frame:
        if column.dtype in (pl.String, pl.Binary):
            sizes += column.cast(pl.Binary).bin.size().fill_null(0).to_numpy()
        elif column.dtype.is_nested():
            sizes += column.estimated_size() / max(rows, 1)
    return np.append(0, np.cumsum(sizes))


def _batches(build: Callable[[int, int], Statement], elements: np.ndarray, size: np.ndarray) -> list[Batch]:
    """Cut rows into batches of about equal cost, given the elements and bytes that come before each row."""
    costs = np.append(0, np.cumsum(np.maximum(np.diff(elements) / BATCH, np.diff(size) / _BATCH_BYTES)))
    bounds = np.searchsorted(costs, np.linspace(0, costs[-1], math.ceil(round(costs[-1], 9)) + 1))
    return [Batch(build, *cut) for cut in pairwise(ragged.distinct(bounds).tolist())]


def vertex_batches(header: Header, vertices: Vertices, first: int) -> list[Batch]:
    """Create vertices, numbered from `first`."""

    def batch(start: int, stop: int) -> Statement:
        values = _Values(first=first + start, names=vertices.names[start:stop].to_list())
        more = values.entries(header.vertex_properties, vertices.attributes[start:stop], "k", "v")
        cypher = f"""UNWIND range(0, size($names) - 1) AS k
            CREATE (v:Vertex {{network: $network, number: $first + k, name: $names[k]{more}}})"""
        return Statement(cypher + values.set_clauses(), values.parameters, "nodes_created", stop - start)

    size = _bytes_before(vertices.to_frame(), len(vertices))
    return _batches(batch, np.arange(len(vertices) + 1), size)


def row_batches(header: Header, rows: Rows, first: int) -> list[Batch]:
    """Create edges, ties or interactions, numbered from `first`, among vertices that are committed."""
    element = header.element

    def batch(start: int, stop: int) -> Statement:
        part = rows.take(np.arange(start, stop))
        distinct, places = np.unique(part.members, return_inverse=True)
        values = _Values(first=first + start, rows=len(part), distinct=distinct.tolist())
        row = "network: $network, number: $first + k"
        row += values.entries(header.own_properties, part.own, "k", "r")
        row += values.entries(header.row_properties, part.attributes, "k", "r")
        if element.is_node:
            values.parameters |= {"members": places.tolist(), "offsets": part.offsets.tolist()}
            create = f"CREATE (r:Interaction {{{row}}}){values.set_clauses()}"
            more = values.entries(header.member_properties[0], part.member_attributes, "j", "m")
            create += f"""
                WITH r, found, $offsets[k] AS start, $offsets[k + 1] AS stop
                UNWIND range(start, stop - 1) AS j
                WITH r, j, start, found[$members[j]] AS v
                CREATE (r)-[m:MEMBER {{position: j - start{more}}}]->(v)"""
        else:
            values.parameters |= {"source": places[::2].tolist(), "target": places[1::2].tolist()}
            for end, properties in enumerate(header.member_properties):
                row += values.entries(properties, part.member_attributes[end::2], "k", "r")
            create = f"""WITH k, found[$source[k]] AS a, found[$target[k]] AS b
                CREATE (a)-[r:{element.label} {{{row}}}]->(b)"""
        cypher = f"{_LOOK_UP}\n{create}{values.set_clauses()}"
        expected = len(places if element.is_node else part)
        return Statement(cypher, values.parameters, "relationships_created", expected)

    size = _bytes_before(rows.attributes, len(rows))
    if rows.member_attributes.width:
        size += _bytes_before(rows.member_attributes, len(rows.members))[rows.offsets]
    return _batches(batch, rows.offsets if element.is_node else np.arange(len(rows) + 1), size)


def closing_batches(header: Header, closings: pl.DataFrame) -> list[Batch]:
    """Give each open tie `number` its `end`."""

    def batch(start: int, stop: int) -> Statement:
        values = _Values(numbers=closings["number"][start:stop].to_list())
        end = values.entries(header.own_properties, closings[start:stop], "k", "r").removeprefix(",")
        cypher = f"""UNWIND range(0, size($numbers) - 1) AS k
            {schema.TIE.where("r.number = $numbers[k]")} SET r += {{{end}}}"""
        return Statement(cypher, values.parameters, "properties_set", stop - start)

    return _batches(batch, np.arange(closings.height + 1), _bytes_before(closings, closings.height))


def entry_batches(entries: Sequence[tuple[str, Any]], first: int) -> list[Batch]:
    """Add entries, each a kind and its data, to the journal. They are numbered from `first`."""
    if not entries:
        return []
    texts = pl.DataFrame([(kind, json.dumps(data)) for kind, data in entries], ["kind", "data"], orient="row")

    def batch(start: int, stop: int) -> Statement:
        cypher = """UNWIND range(0, size($kind) - 1) AS k
            CREATE (e:NetstoreEntry {network: $network, number: $first + k, kind: $kind[k], data: $data[k]})
            SET e += $shown[k]"""
        parameters = {"first": first + start, **texts[start:stop].to_dict(as_series=False)}
        parameters["shown"] = list(starmap(_shown_properties, entries[start:stop]))
        return Statement(cypher, parameters, "nodes_created", stop - start)

    return _batches(batch, np.arange(len(entries) + 1), _bytes_before(texts, len(entries)))


def _shown_properties(kind: str, data: Any) -> dict[str, Any]:
    """An alarm's fields as properties of its entry, where users' queries can reach them. Others have none."""
    if kind != "alarm":
        return {}
    instants = [end for end in ("start", "end") if isinstance(data[end], str)]
    return data | {end: datetime.fromisoformat(data[end]) for end in instants}
