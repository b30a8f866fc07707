"""The Cypher that creates vertices and rows and closes ties, cut into batches of one transaction each."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.networks import Vertices, columns
from netstore.networks.rows import Rows
from netstore.store import schema
from netstore.store.commit.header import Header
from netstore.store.properties import assignments

#: The number of vertices or relationships that one transaction creates, unless one row needs more.
BATCH = 10_000
_BATCH_BYTES = 8 << 20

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
    return [Batch(build, *cut) for cut in pairwise(columns.distinct(bounds).tolist())]


def vertex_batches(header: Header, vertices: Vertices, first: int) -> list[Batch]:
    """Create vertices, numbered from `first`."""

    def batch(start: int, stop: int) -> Statement:
        parameters = {"first": first + start, "names": vertices.names[start:stop].to_list()}
        more = assignments(header.vertex_properties, vertices.attributes[start:stop], "k", parameters)
        cypher = f"""UNWIND range(0, size($names) - 1) AS k
            CREATE (:Vertex {{network: $network, number: $first + k, name: $names[k]{more}}})"""
        return Statement(cypher, parameters, "nodes_created", stop - start)

    size = _bytes_before(vertices.to_frame(), len(vertices))
    return _batches(batch, np.arange(len(vertices) + 1), size)


def row_batches(header: Header, rows: Rows, first: int) -> list[Batch]:
    """Create edges, ties or interactions, numbered from `first`, among vertices that are committed."""
    element = header.element

    def batch(start: int, stop: int) -> Statement:
        part = rows.take(np.arange(start, stop))
        distinct, places = np.unique(part.members, return_inverse=True)
        parameters = {"first": first + start, "rows": len(part), "distinct": distinct.tolist()}
        values = "network: $network, number: $first + k"
        values += assignments(header.own_properties, part.own, "k", parameters)
        values += assignments(header.row_properties, part.attributes, "k", parameters)
        if element.is_node:
            parameters |= {"members": places.tolist(), "offsets": part.offsets.tolist()}
            more = assignments(header.member_properties[0], part.member_attributes, "j", parameters)
            create = f"""CREATE (i:Interaction {{{values}}})
                WITH i, found, $offsets[k] AS start, $offsets[k + 1] AS stop
                UNWIND range(start, stop - 1) AS j
                WITH i, j, start, found[$members[j]] AS v
                CREATE (i)-[:MEMBER {{position: j - start{more}}}]->(v)"""
        else:
            parameters |= {"source": places[::2].tolist(), "target": places[1::2].tolist()}
            for end, properties in enumerate(header.member_properties):
                values += assignments(properties, part.member_attributes[end::2], "k", parameters)
            create = f"""WITH k, found[$source[k]] AS a, found[$target[k]] AS b
                CREATE (a)-[:{element.label} {{{values}}}]->(b)"""
        expected = len(places) if element.is_node else len(part)
        return Statement(f"{_LOOK_UP}\n{create}", parameters, "relationships_created", expected)

    size = _bytes_before(rows.attributes, len(rows))
    if rows.member_attributes.width:
        size += _bytes_before(rows.member_attributes, len(rows.members))[rows.offsets]
    return _batches(batch, rows.offsets if element.is_node else np.arange(len(rows) + 1), size)


def closing_batches(header: Header, closings: pl.DataFrame) -> list[Batch]:
    """Give each open tie `number` its `end`."""

    def batch(start: int, stop: int) -> Statement:
        parameters = {"numbers": closings["number"][start:stop].to_list()}
        end = assignments(header.own_properties, closings[start:stop], "k", parameters).removeprefix(",")
        cypher = f"""UNWIND range(0, size($numbers) - 1) AS k
            {schema.TIE.where("r.number = $numbers[k]")} SET r += {{{end}}}"""
        return Statement(cypher, parameters, "properties_set", stop - start)

    return _batches(batch, np.arange(closings.height + 1), _bytes_before(closings, closings.height))


def entry_batches(entries: Sequence[tuple[str, Any]], first: int) -> list[Batch]:
    """Add entries, each a kind and its data, to the journal. They are numbered from `first`."""
    if not entries:
        return []
    texts = pl.DataFrame([(kind, json.dumps(data)) for kind, data in entries], ["kind", "data"], orient="row")

    def batch(start: int, stop: int) -> Statement:
        cypher = """UNWIND range(0, size($kind) - 1) AS k
            CREATE (:NetstoreEntry {network: $network, number: $first + k, kind: $kind[k], data: $data[k]})"""
        parameters = {"first": first + start, **texts[start:stop].to_dict(as_series=False)}
        return Statement(cypher, parameters, "nodes_created", stop - start)

    return _batches(batch, np.arange(len(entries) + 1), _bytes_before(texts, len(entries)))
