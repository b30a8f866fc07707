"""What a table of rows cannot say about a network, so that it reads back equal.

A manifest is JSON: the kind, the provenance, and a few small tables (the columns' types, the vertices, the
times of observation), each as Parquet in base 64.
"""

import base64
import io
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import values
from netstore.formats.files import POLARS_ERRORS
from netstore.formats.tables import members
from netstore.formats.tables.table import Table
from netstore.networks import History, Interactions, Network, Provenance, Vertices, columns, ties
from netstore.networks.rows import Rows

Manifest = dict[str, Any]

KEY = "netstore"
#: Version 2 gives durations in seconds, and may end the rows with a `type` column.
VERSION = 2

#: What a damaged manifest raises.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OSError, RecursionError, *POLARS_ERRORS)


def _packed(frame: pl.DataFrame) -> str:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, statistics=False)
    return base64.b64encode(buffer.getvalue()).decode()


def _unpacked(text: str) -> pl.DataFrame:
    return pl.read_parquet(base64.b64decode(text))


def rows_of(network: Network) -> pl.DataFrame:
    """The network's rows, with each member attribute as a column of lists."""
    frame = network.to_frame()
    if not isinstance(network, Interactions) or not network.member_attributes.width:
        return frame
    flat = network.member_attributes.select(pl.all().name.prefix("member_"))
    return columns.beside(frame, lists_by_row(flat, network.member_rows))


def lists_by_row(flat: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """Turn columns with a value for each member into a list for each row, given each member's row."""
    return flat.group_by(pl.Series("row", rows), maintain_order=True).agg(pl.all()).drop("row")


def _implied(network: Network) -> bool:
    """Whether the rows alone give the vertex table, in its order."""
    if (
        not isinstance(network, Interactions)
        or network.vertices.attributes.width
        or not network.degrees.all()
    ):
        return False
    return bool((np.diff(np.maximum.accumulate(network.members), prepend=-1) <= 1).all())


def describe(network: Network, rows: pl.DataFrame, vertices_in_file: bool = False) -> Manifest:
    """The manifest of a network whose rows are written as `rows`."""
    record = {
        KEY: VERSION,
        "kind": network.kind,
        "directed": network.directed,
        "provenance": network.provenance.to_dict(),
        "rows": rows.height,
        "isolates": int((network.degrees == 0).sum()),
        "attributes": network.attributes.columns,
        "vertex_attributes": network.vertices.attributes.columns,
        "columns": _packed(rows.clear()),
    }
    if isinstance(network, History):
        record |= {"continuous": network.continuous, "times": _packed(network.times.to_frame())}
    else:
        record["ordered"] = network.ordered
    if isinstance(network, Interactions):
        record["member_attributes"] = network.member_attributes.columns
    if vertices_in_file or not _implied(network):
        table = network.vertices.to_frame()
        record["vertices"] = _packed(table.clear() if vertices_in_file else table)
    return record


def schema(manifest: Manifest) -> pl.Schema:
    """The names and types of the rows' columns."""
    if manifest[KEY] > VERSION:
        raise InputError(f"The file is in version {manifest[KEY]} of netstore's layout. Upgrade netstore.")
    return _unpacked(manifest["columns"]).schema


def conformed(frame: pl.DataFrame, types: pl.Schema, manifest: Manifest) -> pl.DataFrame:
    """The columns of a text file or a document, in the types that they had. One that is absent is null."""
    blank = pl.Series(dtype=pl.Null).clear(frame.height)
    found = {}
    for name, dtype in types.items():
        column = frame.get_column(name, default=blank)
        in_ticks = manifest[KEY] == 1 and dtype == pl.Duration
        found[name] = column.cast(pl.Int64).cast(dtype) if in_ticks else values.typed(column, dtype)
    return pl.DataFrame(found)


def _renamed(found: list[pl.Series], names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(name) for column, name in zip(found, names, strict=True)])


def restore(
    frame: pl.DataFrame, manifest: Manifest, name: str, vertices: pl.DataFrame | None = None
) -> Network:
    """The network that was written, with its own provenance and a `reading` whose shape is "netstore".

    The frame has the network's own columns, then its attributes, and then its members' attributes.
    `vertices` is the vertex table, where the file itself holds that.
    """
    found, by_member = frame.get_columns(), manifest.get("member_attributes", [])
    last = frame.width - len(by_member)
    first = last - len(manifest["attributes"])
    own = frame[:, :first]
    attributes = _renamed(found[first:last], manifest["attributes"])
    member_attributes = _renamed([lists.explode() for lists in found[last:]], by_member)
    if "members" in own:
        table, numbers, offsets = members.listed(own["members"], Table.of(frame, name))
    else:
        table, numbers, offsets = members.pairs(own["source"], own["target"])
    if vertices is None and "vertices" in manifest:
        vertices = _unpacked(manifest["vertices"])
    if vertices is not None:
        described = _renamed(vertices.drop("vertex").get_columns(), manifest["vertex_attributes"])
        declared = Vertices(vertices["vertex"], described)
        table, numbers = declared, declared.numbers(table.names)[numbers]
    provenance = replace(Provenance.from_dict(manifest["provenance"]), reading={"shape": "netstore"})
    fields = {"directed": manifest["directed"], "provenance": provenance}
    if manifest["kind"] != "history":
        fields["ordered"] = manifest["ordered"]
    else:
        fields |= {"times": _unpacked(manifest["times"]).to_series(), "continuous": manifest["continuous"]}
        if "formed" in own:  # A session wrote the changes of its ties.
            edges = Interactions(table, numbers, offsets, directed=manifest["directed"])
            return ties.from_changes(edges, own["time"], own["formed"], **fields)
    own = own.select(name for name in ("time", "count", "start", "end") if name in own)
    rows = Rows(numbers, offsets, own, attributes, member_attributes)
    return rows.to_network(manifest["kind"], table, **fields)


def restore_document(
    rows: pl.DataFrame, vertices: pl.DataFrame, manifest: Manifest, name: str
) -> Network | None:
    """The network in a HIF or XML file that netstore wrote, or None if another tool has changed its shape."""
    types = schema(manifest)
    if "vertices" not in manifest or rows.height != manifest["rows"]:
        return None
    vertex_types = _unpacked(manifest["vertices"]).schema
    if {*vertices.columns} - {*vertex_types} or {*rows.columns} - {*types, "interaction"}:
        return None
    vertices = conformed(vertices, vertex_types, manifest)
    return restore(conformed(rows, types, manifest), manifest, name, vertices)
