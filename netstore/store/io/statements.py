"""The Cypher that creates vertices and rows and closes ties, cut into batches of one transaction each."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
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
_BATCH_BYTES = 16 << 20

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


#: A statement is built only when its turn comes, so that Python lists never hold a whole network.
Batch = Callable[[], Statement]


def _cuts(costs: np.ndarray, *frames: pl.DataFrame) -> list[tuple[int, int]]:
    """Ranges of rows with about equal costs. `costs` is cumulative, from 0."""
    size = sum(frame.estimated_size() for frame in frames)
    batches = max(-(-costs[-1] // BATCH), int(size // _BATCH_BYTES))
    bounds = np.searchsorted(costs, np.linspace(0, costs[-1], batches + 1))
    return list(pairwise(columns.distinct(bounds).tolist()))


def vertex_batches(header: Header, vertices: Vertices, first: int) -> list[Batch]:
    """Create vertices, numbered from `first`."""

    def batch(start: int, stop: int) -> Statement:
        parameters = {"first": first + start, "names": vertices.names[start:stop].to_list()}
        more = assignments(header.vertex_properties, vertices.attributes[start:stop], "k", parameters)
        cypher = f"""UNWIND range(0, size($names) - 1) AS k
            CREATE (:Vertex {{network: $network, number: $first + k, name: $names[k]{more}}})"""
        return Statement(cypher, parameters, "nodes_created", stop - start)

    cuts = _cuts(np.arange(len(vertices) + 1), vertices.names.to_frame(), vertices.attributes)
    return [partial(batch, *cut) for cut in cuts]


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

    costs = rows.offsets if element.is_node else np.arange(len(rows) + 1)
    return [partial(batch, *cut) for cut in _cuts(costs, rows.attributes, rows.member_attributes)]


def closing_batches(header: Header, closings: pl.DataFrame) -> list[Batch]:
    """Give each open tie `number` its `end`."""

    def batch(start: int, stop: int) -> Statement:
        parameters = {"numbers": closings["number"][start:stop].to_list()}
        end = assignments(header.own_properties, closings[start:stop], "k", parameters).removeprefix(",")
        cypher = f"""UNWIND range(0, size($numbers) - 1) AS k
            {schema.TIE.where("r.number = $numbers[k]")} SET r += {{{end}}}"""
        return Statement(cypher, parameters, "properties_set", stop - start)

    return [partial(batch, *cut) for cut in _cuts(np.arange(closings.height + 1))]
