"""What a table of rows cannot say about a network, so that it reads back equal.

A manifest is JSON: the kind, the provenance, and a few small tables (the columns' types, the vertices, the
times of observation), each as Parquet in base 64.
"""

import base64
import io
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import values
from netstore.formats.tables import members
from netstore.formats.tables.table import Table
from netstore.networks import Graph, History, Interactions, Network, Provenance, Vertices, columns, ties

Manifest = dict[str, Any]

KEY = "netstore"
#: Version 2 gives durations in seconds, and may end the rows with a `type` column.
VERSION = 2

#: What a damaged manifest raises, besides Polars' own errors.
DAMAGE = (ValueError, KeyError, IndexError, TypeError, AttributeError, OSError, RecursionError)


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
    lists = network.member_attributes.select(pl.all().name.prefix("member_"))
    lists = (
        lists.group_by(pl.Series("row", network.member_rows), maintain_order=True).agg(pl.all()).drop("row")
    )
    return columns.beside(frame, lists)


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


def vertex_frame(manifest: Manifest) -> pl.DataFrame | None:
    """The vertex table as it was written, unless the rows imply it."""
    return _unpacked(manifest["vertices"]) if "vertices" in manifest else None


def _renamed(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(name) for column, name in zip(frame, names, strict=True)])


def restore(
    rows: pl.DataFrame, manifest: Manifest, name: str, vertices: pl.DataFrame | None = None
) -> Network:
    """The network that was written. `vertices` is its vertex table, where the file itself holds that."""
    table, kind = Table.of(rows, name), manifest["kind"]
    by_member = manifest.get("member_attributes", [])
    last = rows.width - len(by_member)
    first = last - len(manifest["attributes"])
    own = {column.name: column for column in rows.get_columns()[:first]}
    attributes = _renamed(rows.select(rows.columns[first:last]), manifest["attributes"])
    if "members" in own:
        found, numbers, offsets = members.listed(own["members"], table)
    else:
        found, numbers, offsets = members.pairs(own["source"], own["target"])
    vertices = vertex_frame(manifest) if vertices is None else vertices
    if vertices is not None:
        declared = Vertices(
            vertices["vertex"], _renamed(vertices.drop("vertex"), manifest["vertex_attributes"])
        )
        found, numbers = declared, declared.numbers(found.names)[numbers]
    fields = {"directed": manifest["directed"], "provenance": Provenance.from_dict(manifest["provenance"])}
    ends = found, numbers[::2], numbers[1::2]
    if kind == "history":
        fields |= {"times": _unpacked(manifest["times"]).to_series(), "continuous": manifest["continuous"]}
        if "formed" in own:
            return ties.from_changes(*ends, own["time"], own["formed"], **fields)
        return History(*ends, own["start"], own["end"], attributes=attributes, **fields)
    fields |= {"ordered": manifest["ordered"], "attributes": attributes}
    if kind == "graph":
        return Graph(*ends, **fields)
    flat = (
        _renamed(rows.select(pl.col(rows.columns[last:]).explode()), by_member)
        if by_member
        else pl.DataFrame()
    )
    fields |= {"time": own.get("time"), "count": own.get("count"), "member_attributes": flat}
    return Interactions(found, numbers, offsets, kind=kind, **fields)
