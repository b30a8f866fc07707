"""The Hypergraph Interchange Format, in and out, and XGI's own JSON."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import graphs, limits, manifest, rows
from netstore.formats.documents import column_of, frame_of, text_of
from netstore.formats.files import POLARS_ERRORS, blaming
from netstore.formats.options import Options
from netstore.networks import Interactions, Network, Provenance, Vertices, columns

Record = dict[str, Any]

#: For each list in a document, the fields that its records need and those that they may have.
_FIELDS = {
    "incidences": ({"edge", "node"}, {"edge", "node", "weight", "attrs", "direction"}),
    "nodes": ({"node"}, {"node", "weight", "attrs"}),
    "edges": ({"edge"}, {"edge", "weight", "attrs"}),
}
_TYPES = ("undirected", "directed", "asc")
#: The attribute that keeps an edge's id.
_ID = "interaction"


def _faults(document: Any) -> Iterator[str]:
    """How a document breaks the HIF schema. A general validator would take far longer than the reading."""
    if not isinstance(document, dict):
        yield "it is not a JSON object"
    for name in document.keys() - {*_FIELDS, "network-type", "metadata"}:
        yield f"it has the unknown field {name!r}"
    if "incidences" not in document:
        yield "it has no 'incidences'"
    if document.get("network-type", "asc") not in _TYPES:
        yield f"its 'network-type' is {document['network-type']!r}, not one of {', '.join(_TYPES)}"
    if not isinstance(document.get("metadata", {}), dict):
        yield "its 'metadata' is not an object"
    for part, (needed, allowed) in _FIELDS.items():
        if not isinstance(document.get(part, []), list):
            yield f"its {part!r} is not a list"
        records = document.get(part, [])
        for number, record in enumerate([] if _plainly_valid(records, needed, allowed) else records, 1):
            if fault := _fault(record, needed, allowed):
                yield f"entry {number:,} of {part!r} {fault}"


def _field(records: list[Record], name: str, default: Any = None) -> Iterator[Any]:
    return map(dict.get, records, repeat(name), repeat(default))


def _plainly_valid(records: list[Any], needed: set[str], allowed: set[str]) -> bool:
    """Whether all records are valid, as far as can be seen without a loop in Python."""
    if set(map(type, records)) != {dict} or not (present := set().union(*records)) <= allowed:
        return False
    usual: dict[str, tuple[object, set[type]]] = {
        "weight": (1, {int, float}),
        "attrs": ({}, {dict}),
        "direction": ("head", {str}),
    }
    for name in needed | present:
        default, types = usual.get(name, (None, {str, int}))
        if not set(map(type, _field(records, name, default))) <= types:
            return False
    return "direction" not in present or set(_field(records, "direction", "head")) <= {"head", "tail"}


def _fault(record: Any, needed: set[str], allowed: set[str]) -> str | None:
    if not isinstance(record, dict):
        return "is not an object"
    if not needed <= record.keys() <= allowed:
        unknown = record.keys() - allowed
        return (
            f"has the unknown field {min(unknown)!r}"
            if unknown
            else f"has no {min(needed - record.keys())!r}"
        )
    for name in needed:
        value = record[name]
        if type(value) not in (str, int) and not (type(value) is float and value.is_integer()):
            return f"has the {name} {value!r}, which is neither text nor a whole number"
    if type(record.get("weight", 1)) not in (int, float):
        return f"has the weight {record['weight']!r}, which is not a number"
    if record.get("direction", "head") not in ("head", "tail"):
        return f"has the direction {record['direction']!r}, which is neither head nor tail"
    return None if isinstance(record.get("attrs", {}), dict) else "has 'attrs' that are not an object"


def _described(record: Record) -> Record:
    """A record's attributes, with its weight and direction among them."""
    values = dict(record.get("attrs", ()))
    for name in ("weight", "direction"):
        if name in record and values.setdefault(name, record[name]) != record[name]:
            values[f"{name}_"] = record[name]
    return values


def _incidence_data(records: list[Record]) -> pl.DataFrame:
    present = set().union(*records)
    if "attrs" in present and any(_field(records, "attrs")):
        return frame_of([_described(record) for record in records])
    return pl.DataFrame(
        [column_of(name, list(_field(records, name))) for name in ("weight", "direction") if name in present]
    )


def _merged(records: list[Record], key: str) -> dict[str, Record]:
    merged: dict[str, Record] = {}
    for record in records:
        merged.setdefault(text_of(record[key]), {}).update(_described(record))
    return merged


def from_hif(document: Any, name: str, options: Options) -> Network | rows.Restored:
    """A HIF document. Its metadata, and its edges without members, are kept in the provenance."""
    if fault := next(_faults(document), None):
        raise InputError(f"{name} is not valid HIF: {fault}.")
    nodes, edges = _merged(document.get("nodes", []), "node"), _merged(document.get("edges", []), "edge")
    metadata, incidences = dict(document.get("metadata", {})), document["incidences"]
    links = pl.DataFrame({key: graphs.names_of(_field(incidences, key)) for key in ("edge", "node")})
    facts = _incidence_data(incidences)
    embedded = metadata.pop(manifest.KEY, None)
    if embedded and not options.columns:
        with blaming(name, "netstore wrote it", *manifest.DAMAGE, *POLARS_ERRORS):
            if own := _own(
                embedded, nodes, edges, links, [record.get("attrs", {}) for record in incidences], name
            ):
                return own
    # An incidence that is listed twice, with nothing to tell the two apart, is one incidence.
    if links.hash_rows().n_unique() < links.height:
        once = columns.beside(links, facts).select(pl.struct(pl.all()).is_first_distinct()).to_series()
        links, facts = links.filter(once), columns.take(facts, once.arg_true().to_numpy())
    network = _hypergraph(nodes, edges, links, facts, name)
    kind = document.get("network-type", "undirected")
    details = {**network.provenance.details, "metadata": metadata, "network_type": kind}
    network = replace(network, directed=kind == "directed", provenance=Provenance(details=details))
    return graphs.promoted(network, name, options)


def from_xgi_json(document: Record, name: str, options: Options) -> Network:
    """The JSON of XGI's `write_json` and of its collection of data sets."""
    with blaming(name, "XGI JSON", TypeError, AttributeError, KeyError, ValueError):
        members = document["edge-dict"]
        if not all(isinstance(listed, list) for listed in members.values()):
            raise InputError(f"Each entry of 'edge-dict' in {name} must be a list of vertices.")
        nodes, described = (
            {k: dict(v) for k, v in document.get(part, {}).items()} for part in ("node-data", "edge-data")
        )
        links = pl.DataFrame({
            "edge": graphs.names_of(edge for edge, listed in members.items() for _ in listed),
            "node": graphs.names_of(node for listed in members.values() for node in listed),
        })  # fmt: skip
        metadata = dict(document.get("hypergraph-data", {}))
    network = _hypergraph(nodes, {edge: {} for edge in members} | described, links, pl.DataFrame(), name)
    provenance = Provenance(details={**network.provenance.details, "metadata": metadata})
    return graphs.promoted(replace(network, provenance=provenance), name, options)


def _grouped(edges: Mapping[str, Record], links: pl.DataFrame) -> tuple[pl.Series, np.ndarray]:
    """The ids of the edges that have members, declared ones first, and each incidence's edge by number."""
    declared = graphs.names_of(edges)
    ids, numbers = _numbered(declared.filter(declared.is_in(links["edge"].implode())), links["edge"])
    return ids.names, numbers


def _numbered(declared: pl.Series, used: pl.Series) -> tuple[Vertices, np.ndarray]:
    """The declared ids and then any others, and the number of each one that is used."""
    table, numbers = Vertices.encode(pl.concat([declared, used.alias(declared.name)]))
    return table, numbers[len(declared) :]


def _attributes(records: Mapping[str, Record], ids: pl.Series) -> pl.DataFrame:
    return frame_of([records.get(id_, {}) for id_ in ids.to_list()] if any(records.values()) else [])


def _hypergraph(
    nodes: Mapping[str, Record],
    edges: Mapping[str, Record],
    links: pl.DataFrame,
    facts: pl.DataFrame,
    name: str,
) -> Interactions:
    ids, edge = _grouped(edges, links)
    sizes = np.bincount(edge, minlength=len(ids))
    if sizes.max(initial=0) > limits.MEMBERS:
        raise InputError(f"An edge of {name} has more than the limit of {limits.MEMBERS:,} members.")
    heads = np.zeros(len(edge), bool)
    if facts.schema.get("direction") == pl.String:
        heads = facts["direction"].ne_missing("tail").to_numpy()
    order = np.lexsort((heads, edge))
    vertices, members = _numbered(graphs.names_of(nodes), links["node"])
    declared = graphs.names_of(edges)
    empty = {id_: edges[id_] for id_ in declared.filter(~declared.is_in(ids.implode()))}
    return Interactions(
        Vertices.unchecked(vertices.names, _attributes(nodes, vertices.names)),
        members[order],
        columns.offsets_of(sizes),
        kind="hyperedge",
        directed=False,
        attributes=columns.beside([ids.alias(_ID)], _attributes(edges, ids)),
        member_attributes=columns.take(facts, order),
        provenance=Provenance(details={"empty_edges": empty} if empty else {}),
    )


def _own(
    record: manifest.Manifest,
    nodes: dict[str, Record],
    edges: dict[str, Record],
    links: pl.DataFrame,
    facts: list[Record],
    name: str,
) -> rows.Restored | None:
    if record["checksum"] != rows.pairs_checksum(links["edge"], links["node"]):
        return None  # Another tool has changed the edges, and kept the metadata.
    ids, edge = _grouped(edges, links)
    schema, by_member = manifest.schema(record), record.get("member_attributes", [])
    flat = {"members": links["node"]}
    for label, (column, dtype) in zip(reversed(by_member), reversed(schema.items()), strict=False):
        if not isinstance(dtype, pl.List):
            raise ValueError(f"its metadata lists the member attribute {label!r}, which has no column")
        flat[column] = rows.typed(column_of(column, [fact.get(label) for fact in facts]), dtype.inner)
    lists = pl.DataFrame(flat).group_by(pl.Series("row", edge), maintain_order=True).agg(pl.all()).drop("row")
    if schema.names()[0] == "source":
        members = lists.drop_in_place("members")
        lists = pl.DataFrame(
            [*lists, members.list.first().alias("source"), members.list.last().alias("target")]
        )
    table = pl.DataFrame([*lists, *frame_of([{_ID: id_, **edges[id_]} for id_ in ids.to_list()])])
    vertices = frame_of([{**values, "vertex": node} for node, values in nodes.items()])
    return rows.restore_records(table, vertices, record, name)


def _records(ids: dict[str, pl.Series], values: pl.DataFrame) -> list[Record]:
    records = pl.DataFrame(ids).to_dicts()
    spelled = pl.DataFrame([rows.spelled(column) for column in values])
    for record, row in zip(records, spelled.iter_rows(named=True), strict=False):
        attrs = {key: value for key, value in row.items() if value is not None}
        if type(attrs.get("weight")) in (int, float):
            record["weight"] = attrs["weight"]
        if attrs:
            record["attrs"] = attrs
    return records


def to_hif(network: Network) -> Record:
    """A network as a HIF document. Where order or repeats matter, each incidence has its `position`."""
    table = manifest.rows_of(network)
    if isinstance(network, Interactions):
        members, offsets, facts = network.members, network.offsets, network.member_attributes
    else:
        members = np.column_stack([network.source, network.target]).ravel()
        offsets, facts = np.arange(0, len(members) + 1, 2), pl.DataFrame()
    kept = next((step.details for step in network.provenance.steps() if step.origin == "file"), {})
    empty = kept.get("empty_edges", {}) if network.provenance.origin == "file" else {}
    values = table.select(
        table.columns[1 if table.columns[0] == "members" else 2 : table.width - facts.width]
    )
    ids = pl.int_range(table.height, eager=True).cast(pl.String)
    if values.schema.get(_ID) == pl.String and values[_ID].is_unique().all() and not values[_ID].has_nulls():
        ids, values = values[_ID], values.drop(_ID)
    row = np.repeat(np.arange(table.height), np.diff(offsets))
    position = pl.Series("position", np.arange(len(row)) - offsets[row])
    links = {"edge": ids.gather(row), "node": network.vertices.names.gather(members)}
    if network.kind == "path" or pl.DataFrame(links).is_duplicated().any():
        facts = columns.beside(facts, position.to_frame())
    directed = network.directed and network.kind != "path"
    if directed:
        links["direction"] = (position > 0).replace_strict(
            {False: "tail", True: "head"}, return_dtype=pl.String
        )
        if facts.schema.get("direction") == pl.String and facts["direction"].is_in(["head", "tail"]).all():
            links["direction"] = facts["direction"].fill_null(links["direction"])
    record = manifest.describe(network, table, vertices_in_file=True)
    record["checksum"] = rows.pairs_checksum(links["edge"], links["node"])
    vertices = network.vertices.to_frame()
    return {
        "network-type": "directed"
        if directed
        else "asc"
        if kept.get("network_type") == "asc"
        else "undirected",
        "metadata": {**kept.get("metadata", {}), manifest.KEY: record},
        "nodes": _records({"node": vertices["vertex"]}, vertices.drop("vertex")),
        "edges": _records({"edge": ids}, values)
        + [{"edge": id_, "attrs": attrs} for id_, attrs in empty.items()],
        "incidences": _records(links, facts),
    }


def hif(network: Network) -> bytes:
    """A network as the text of a HIF file."""
    return json.dumps(to_hif(network), default=str).encode()
