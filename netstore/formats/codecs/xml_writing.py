"""A network as GraphML or GEXF. Each row is one edge, in the network's own order."""

import json
import re
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import manifest, rows, values
from netstore.formats.codecs import graphs
from netstore.networks import History, Interactions, Network
from netstore.networks.columns import INSTANT

_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def graphml(network: Network) -> Iterator[bytes]:
    """The text of a GraphML file, in parts."""
    nodes, edges, record = _tables(network, "GraphML")
    keys = "".join(
        f'<key id="{key}" for="{owner}" attr.name={quoteattr(column.name)} attr.type="{_type(column)}"/>\n'
        for owner, table in (("node", nodes), ("edge", edges))
        for key, column in _attributes(table, owner).items()
    )

    def data(block: pl.DataFrame, owner: str) -> list[pl.Expr]:
        attributes = _attributes(block, owner).items()
        return [f'<data key="{key}">' + _escaped(column) + "</data>" for key, column in attributes]

    yield (
        f'{_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n{keys}'
        f'<key id="{manifest.KEY}" for="graph" attr.name="{manifest.KEY}" attr.type="string"/>\n'
        f'<graph edgedefault="{_direction(network)}">\n<data key="{manifest.KEY}">{record}</data>\n'
    ).encode()
    for block in rows.blocks(nodes):
        yield _lines("<node", *_settings(id=block["vertex"]), ">", *data(block, "node"), "</node>")
    for block in rows.blocks(edges):
        ends = _settings(source=block["source"], target=block["target"])
        yield _lines("<edge", *ends, ">", *data(block, "edge"), "</edge>")
    yield b"</graph>\n</graphml>\n"


def gexf(network: Network) -> Iterator[bytes]:
    """The text of a GEXF file, in parts, with times for Gephi's timeline and counts as weights."""
    nodes, edges, record = _tables(network, "GEXF")
    drawn = _drawn(network, edges)
    mode = 'mode="static"'
    if "start" in drawn:
        mode = f'mode="dynamic" timeformat="{"date" if drawn["start"].dtype == INSTANT else "double"}"'
    yield (
        f'{_DECLARATION}<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        f"<meta><creator>netstore</creator><description>{record}</description></meta>\n"
        f'<graph defaultedgetype="{_direction(network)}" {mode}>\n'
        f"{_gexf_keys(nodes, 'node')}{_gexf_keys(edges, 'edge')}<nodes>\n"
    ).encode()
    for block in rows.blocks(nodes):
        names = _settings(id=block["vertex"], label=block["vertex"])
        yield _lines("<node", *names, ">", *_gexf_values(block, "node"), "</node>")
    yield b"</nodes>\n<edges>\n"
    for block, shown in zip(rows.blocks(edges), rows.blocks(drawn), strict=True):
        yield _lines("<edge", *_settings(**shown.to_dict()), ">", *_gexf_values(block, "edge"), "</edge>")
    yield b"</edges>\n</graph>\n</gexf>\n"


def _drawn(network: Network, edges: pl.DataFrame) -> pl.DataFrame:
    """What Gephi draws of each edge: its ends, when it lasts, and its weight."""
    drawn = edges.select("source", "target", id=pl.int_range(pl.len())).to_dict()
    if isinstance(network, History):
        drawn |= {"start": network.start, "end": network.end}
    elif isinstance(network, Interactions):
        own = {"start": network.time, "end": network.time, "weight": network.count}
        drawn |= {name: column for name, column in own.items() if column is not None}
    if "weight" in edges.columns and edges["weight"].dtype.is_numeric():
        drawn.setdefault("weight", edges["weight"])
    return pl.DataFrame(drawn)


def _gexf_keys(table: pl.DataFrame, owner: str) -> str:
    keys = "".join(
        f'<attribute id="{key}" title={quoteattr(column.name)} type="{_type(column)}"/>\n'
        for key, column in _attributes(table, owner).items()
    )
    return f'<attributes class="{owner}" mode="static">\n{keys}</attributes>\n' if keys else ""


def _gexf_values(block: pl.DataFrame, owner: str) -> list[str | pl.Expr]:
    attributes = _attributes(block, owner).items()
    cells = [f'<attvalue for="{key}" value="' + _escaped(column) + '"/>' for key, column in attributes]
    return ["<attvalues>", *cells, "</attvalues>"] if cells else []


def _tables(network: Network, format: str) -> tuple[pl.DataFrame, pl.DataFrame, str]:
    """The vertices, the edges and the manifest."""
    graphs.require_pairs(network, format)
    edges = manifest.rows_of(network)
    record = manifest.describe(network, edges, vertices_in_file=True)
    record["checksum"] = rows.pairs_checksum(edges["source"], edges["target"])
    return network.vertices.to_frame(), edges, escape(json.dumps(record))


def _attributes(table: pl.DataFrame, owner: str) -> dict[str, pl.Series]:
    """The columns after a node's name or an edge's ends, by their keys in the file."""
    columns = table.get_columns()[1 if owner == "node" else 2 :]
    return {f"{owner}{index}": column for index, column in enumerate(columns)}


def _type(column: pl.Series) -> str:
    """The name that GraphML and GEXF give a column's type."""
    if column.dtype == pl.Duration:  # Seconds, as text if a real number would round them.
        column = values.spelled(column)
    if column.dtype.is_integer():
        return "long"
    if column.dtype.is_float():
        return "double"
    return "boolean" if column.dtype == pl.Boolean else "string"


def _escaped(column: pl.Series) -> pl.Expr:
    """A column as text that is safe within an XML element or attribute."""
    text = values.flattened(column).cast(pl.String)
    if text.str.contains(_NOT_XML).any() or re.search(_NOT_XML, column.name):
        raise InputError(
            f"The column {column.name!r} has control characters, which XML cannot hold. Write Parquet."
        )
    return pl.lit(text.str.replace_many(_ESCAPES))


def _settings(**columns: pl.Series) -> list[pl.Expr]:
    """Columns as XML attributes, such as ` id="ann"`."""
    return [f' {label}="' + _escaped(column) + '"' for label, column in columns.items()]


def _lines(*parts: str | pl.Expr) -> bytes:
    """One line for each row, joined from fixed text and columns. A part that is null is left out."""
    pieces = [pl.lit(part) if isinstance(part, str) else part for part in (*parts, "\n")]
    return bytes(pl.select(pl.concat_str(pieces, ignore_nulls=True).str.join("").cast(pl.Binary)).item())


def _direction(network: Network) -> str:
    return "directed" if network.directed else "undirected"
