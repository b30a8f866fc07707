"""The Hypergraph Interchange Format, and XGI's own JSON, to a network."""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import limits, manifest, rows
from netstore.formats.codecs import graphs
from netstore.formats.codecs.hif_schema import ATTRIBUTE, Fields, attribute_fields, checked_fields
from netstore.formats.documents import frame_of_columns, text_of
from netstore.formats.files import naming_errors
from netstore.formats.options import Options
from netstore.networks import Interactions, Network, Provenance, Vertices, columns
from netstore.numerics import ragged

#: The attribute that keeps an edge's id.
EDGE_ID = "interaction"


def from_hif(document: Any, name: str, options: Options) -> Network:
    """A HIF document. Its metadata, and its edges without members, are kept in the provenance."""
    nodes, edges, incidences = checked_fields(document, name)
    _tell_apart("node", nodes, incidences)
    _tell_apart("edge", edges, incidences)
    metadata = dict(document.get("metadata", {}))
    embedded = metadata.pop(manifest.KEY, None)
    if embedded and not options.columns:
        with naming_errors(name, "netstore wrote it", *manifest.DAMAGE):
            if own := _own(embedded, nodes, edges, incidences, name):
                return own
    kind = document.get("network-type", "undirected")
    details = {"metadata": metadata, "network_type": kind}
    network = _hypergraph(nodes, edges, incidences, name, details, repeats=False)
    return graphs.with_roles(replace(network, directed=kind == "directed"), name, options)


def _tell_apart(key: str, *parts: Fields) -> None:
    """In HIF, 2 and "2" are different ids. Where both occur, the text keeps its quotation marks."""
    if {str} < {type_ for part in parts for type_ in set(map(type, part[key]))}:
        numbers = {text_of(id_) for part in parts for id_ in part[key] if not isinstance(id_, str)}
        for part in parts:
            part[key] = [f'"{id_}"' if id_ in numbers else id_ for id_ in part[key]]


def from_xgi_json(document: dict[str, Any], name: str, options: Options) -> Network:
    """The JSON of XGI's `write_json` and of its collection of data sets."""
    with naming_errors(name, "XGI JSON", TypeError, AttributeError, KeyError, ValueError):
        members = document["edge-dict"]
        if not all(isinstance(listed, list) for listed in members.values()):
            raise InputError(f"Each entry of 'edge-dict' in {name} must be a list of vertices.")
        described = dict.fromkeys(members, ()) | document.get("edge-data", {})
        nodes, edges = (
            {key: list(part)} | attribute_fields([dict(attrs) for attrs in part.values()])
            for key, part in (("node", document.get("node-data", {})), ("edge", described))
        )
        incidences = {
            "edge": [edge for edge, listed in members.items() for _ in listed],
            "node": [node for listed in members.values() for node in listed],
        }
        details = {"metadata": dict(document.get("hypergraph-data", {}))}
    network = _hypergraph(nodes, edges, incidences, name, details, repeats=True)
    return graphs.with_roles(network, name, options)


def _hypergraph(
    nodes: Fields, edges: Fields, incidences: Fields, name: str, details: dict[str, Any], repeats: bool
) -> Interactions:
    """Build the hyperedges. Without `repeats`, an incidence that is listed twice alike counts once."""
    used = graphs.names_of(incidences["edge"])
    edges, empty = _with_members(edges, used)
    ids, edge = _numbered(edges, "edge", used)
    vertices, members = _numbered(nodes, "node", graphs.names_of(incidences["node"]))
    facts, order = _attributes(incidences), np.arange(len(edge))
    if not repeats:
        keys = pl.Series("key", ragged.pair_keys(edge, members, directed=True))
        twice = keys.is_duplicated().arg_true()
        first = columns.beside([keys], facts)[twice].to_struct().is_first_distinct()
        order = np.delete(order, twice.filter(~first).to_numpy())
    place = 2 * edge.astype(np.int64)
    if facts.schema.get("direction") == pl.String:
        place += facts["direction"].ne_missing("tail").to_numpy()  # The tails come first.
    order = order[ragged.stable_order(place[order])]
    sizes = np.bincount(edge[order], minlength=len(ids))
    if sizes.max(initial=0) > limits.MEMBERS:
        raise InputError(f"An edge of {name} has more than the limit of {limits.MEMBERS:,} members.")
    return Interactions(
        vertices,
        members[order],
        ragged.offsets_of(sizes),
        kind="hyperedge",
        directed=False,
        attributes=columns.beside([ids.names.alias(EDGE_ID)], ids.attributes),
        member_attributes=columns.take(facts, order),
        provenance=Provenance(details={"empty_edges": empty, **details} if empty else details),
    )


def _with_members(edges: Fields, used: pl.Series) -> tuple[Fields, dict[str, dict[str, Any]]]:
    """The declared edges that have members, and the attributes of each that has none."""
    ids = graphs.names_of(edges["edge"])
    kept = ids.is_in(used.implode()) if len(ids) else ids.is_null()
    if kept.all():
        return edges, {}
    empty, by_key = dict[str, dict[str, Any]](), _attrs(edges)
    for row in (~kept).arg_true():
        weight = {"weight": edges["weight"][row]} if "weight" in edges else {}
        attrs = {key: values[row] for key, values in by_key.items() if values[row] is not ...}
        empty.setdefault(ids[row], {}).update((weight if None not in weight.values() else {}) | attrs)
    return {field: list(compress(values, kept)) for field, values in edges.items()}, empty


def _numbered(declared: Fields, key: str, used: pl.Series) -> tuple[Vertices, np.ndarray]:
    """The declared ids with their attributes and then any others, and the number of each one that is used."""
    ids, attributes = graphs.names_of(declared[key]), _attributes(declared)
    table, numbers = Vertices.encode(pl.concat([ids, used]))
    # What is declared twice has the attributes of both.
    merged = columns.last_values(attributes, numbers[: len(ids)], len(table))
    return Vertices.unchecked(table.names, merged), numbers[len(ids) :]


def _attrs(fields: Fields) -> Fields:
    return {name.removeprefix(ATTRIBUTE): fields[name] for name in fields if name.startswith(ATTRIBUTE)}


def _filled(fields: Fields) -> Fields:
    """The attributes that some record has, with None where another lacks them."""
    return {
        key: [None if value is ... else value for value in values] if absent else values
        for key, values in _attrs(fields).items()
        if (absent := values.count(...)) < len(values)
    }


def _attributes(fields: Fields) -> pl.DataFrame:
    """The records' `attrs`, with their weight and direction among them."""
    found = _filled(fields)
    for name in ("weight", "direction"):
        if any(value is not None for value in fields.get(name, ())):
            values = fields[name]
            if name in found:
                both = partial(zip, found[name], values, strict=True)
                if any(None not in pair and pair[0] != pair[1] for pair in both()):
                    name += "_"
                else:
                    values = [outer if inner is None else inner for inner, outer in both()]
            found[name] = values
    return frame_of_columns(found.items())


def _own(
    record: manifest.Manifest, nodes: Fields, edges: Fields, incidences: Fields, name: str
) -> Network | None:
    """The network that netstore wrote, or None if its manifest no longer describes the document."""
    used, members = (graphs.names_of(incidences[key]) for key in ("edge", "node"))
    if record["checksum"] != rows.pairs_checksum(used, members):
        return None  # Another tool has changed the edges, and kept the metadata.
    ids, edge = _numbered(_with_members(edges, used)[0], "edge", used)
    schema, by_member = manifest.schema(record), record.get("member_attributes", [])
    flat, facts = {"members": members}, frame_of_columns(_filled(incidences).items() if by_member else ())
    for label, (column, dtype) in zip(reversed(by_member), reversed(schema.items()), strict=False):
        if not isinstance(dtype, pl.List):
            raise ValueError(f"its metadata lists the member attribute {label!r}, which has no column")
        if label in facts.columns:
            flat[column] = manifest.conformed(facts, pl.Schema({label: dtype.inner}), record).to_series()
        else:
            flat[column] = pl.Series(dtype=dtype.inner).clear(len(members))
    lists = manifest.lists_by_row(pl.DataFrame(flat), edge)
    if schema.names()[0] == "source":
        ends = lists.drop_in_place("members").list
        lists = pl.DataFrame([*lists, ends.first().alias("source"), ends.last().alias("target")])
    table = pl.DataFrame({EDGE_ID: ids.names} | lists.to_dict() | ids.attributes.to_dict())
    vertices = _numbered(nodes, "node", members.clear())[0]
    listed = pl.DataFrame(vertices.attributes.to_dict() | {"vertex": vertices.names})
    return manifest.restore_document(table, listed, record, name)
