"""A network as a file of the Hypergraph Interchange Format."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from netstore.formats import manifest, rows, values
from netstore.formats.codecs.hif import EDGE_ID
from netstore.networks import Network, columns
from netstore.networks.rows import Rows
from netstore.numerics import ragged


def hif(network: Network) -> Iterator[bytes]:
    """The text of a HIF file, in parts. Metadata and empty edges that were read from HIF are kept."""
    table, vertices = manifest.rows_of(network), network.vertices.to_frame()
    layout = Rows.of(network)
    first = 1 if table.columns[0] == "members" else 2
    attributes = table[:, first : table.width - layout.member_attributes.width]
    ids = pl.int_range(table.height, eager=True).cast(pl.String)
    own = attributes.get_column(EDGE_ID, default=None)
    if own is not None and own.dtype == pl.String and own.is_unique().all() and not own.has_nulls():
        ids, attributes = own, attributes.drop(EDGE_ID)
    links, facts = _incidences(network, layout, ids)
    record = manifest.describe(network, table, vertices_in_file=True)
    record["checksum"] = rows.pairs_checksum(links["edge"], links["node"])
    kept = next((step.details for step in network.provenance.steps() if step.origin == "file"), {})
    empty = kept.get("empty_edges", {}) if network.provenance.origin == "file" else {}
    undirected = "asc" if kept.get("network_type") == "asc" else "undirected"
    kind = "directed" if "direction" in links.columns else undirected
    metadata = {**kept.get("metadata", {}), manifest.KEY: record}
    yield f'{{"network-type": "{kind}",\n"metadata": {_json(metadata)},\n"nodes": [\n'.encode()
    yield from _records(vertices.select(node="vertex"), vertices.drop("vertex"))
    yield b'],\n"edges": [\n'
    yield from _records(ids.to_frame("edge"), attributes)
    for index, (id_, attrs) in enumerate(empty.items(), table.height):
        yield ((",\n" if index else "") + _json({"edge": id_, "attrs": attrs})).encode()
    yield b'],\n"incidences": [\n'
    yield from _records(links, facts)
    yield b"]}\n"


def _json(value: Any) -> str:
    return json.dumps(value, default=str)


def _incidences(network: Network, layout: Rows, ids: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The fields and attributes of each incidence, with its `position` where order or repeats matter."""
    members, offsets, facts = layout.members, layout.offsets, layout.member_attributes
    row = np.repeat(np.arange(len(ids), dtype=np.int32), np.diff(offsets))
    position = pl.Series("position", np.arange(len(row)) - offsets[row])
    links = {"edge": ids.gather(row), "node": network.vertices.names.gather(members)}
    if network.directed and network.kind != "path":
        links["direction"] = (position > 0).cast(pl.UInt8).cat.to(pl.Enum(["tail", "head"]))
        if facts.schema.get("direction") == pl.String and facts["direction"].is_in(["head", "tail"]).all():
            links["direction"] = facts["direction"].fill_null(links["direction"].cast(pl.String))
    if network.kind == "path" or len(ragged.distinct(ragged.pair_keys(row, members, True))) < len(row):
        facts = columns.beside(facts, position.to_frame())
    return pl.DataFrame(links), facts


def _records(fields: pl.DataFrame, attributes: pl.DataFrame) -> Iterator[bytes]:
    """A JSON object for each row, with commas between. A numeric `weight` is a field as well."""
    weighted = "weight" in attributes.columns and values.spelled(attributes["weight"]).dtype.is_numeric()
    for index, block in enumerate(rows.blocks(columns.beside(fields, attributes))):
        texts = [values.as_json(column) for column in block]
        own = dict(zip(fields.columns, texts, strict=False))
        attrs = dict(zip(attributes.columns, texts[fields.width :], strict=True))
        if weighted:
            own["weight"] = attrs["weight"]
        if attrs:
            own["attrs"] = (objects := _objects(attrs)).set(objects == "{}", None)
        yield (b",\n" if index else b"") + _objects(own).str.join(",\n").cast(pl.Binary).item()


def _objects(texts: dict[str, pl.Series]) -> pl.Series:
    """JSON objects from the JSON text of their values. A null is left out."""
    entries = [f"{_json(key)}: " + pl.lit(text) for key, text in texts.items()]
    return pl.select("{" + pl.concat_str(entries, separator=", ", ignore_nulls=True) + "}").to_series()
