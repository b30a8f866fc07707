"""`read`: any file or object to a network."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from netstore.core.errors import InputError, choose
from netstore.formats import adjusting, benson, conventions, delimited, documents, forms, rows
from netstore.formats.detection import detect, folder_files
from netstore.formats.files import POLARS_ERRORS, File, blaming, suffix_of
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.formats.vertex_tables import vertex_table
from netstore.networks import Network, Provenance, Vertices
from netstore.networks.columns import settle

_DELIMITED = ("csv", "tsv", "snap", "frequencies")
_JSON = ("json", "jsonl", "hif", "xgi")
#: Each format's reader, which takes a `File` and the `Options`. It is imported when it is needed.
READERS = {
    **dict.fromkeys(_DELIMITED, "conventions:read_delimited"),
    **dict.fromkeys(_JSON, "json_files:read_json"),
    "parquet": "rows:read_parquet",
    "excel": "workbooks:read_workbook",
    "konect": "conventions:read_konect",
    "benson": "benson:read_benson",
    "traceroute": "traces:read_traceroute",
    "atlas": "traces:read_atlas",
    "mbox": "mail:read_mbox",
    "graphml": "graph_xml:read_graphml",
    "gexf": "graph_xml:read_gexf",
    "gml": "graph_text:read_gml",
    "pajek": "graph_text:read_pajek",
    "mtx": "matrices:read_matrix_market",
}
_ALIASES = {"xlsx": "excel", "xls": "excel", "ndjson": "jsonl", "net": "pajek", "text": "csv", "txt": "csv"}


def _late(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = resolve_name(f"netstore.formats.{name}")
    return function


def read(source: Any, **given: Any) -> Network:
    """Read a network from a file, a folder, `-` for standard input, an open file, or a library's object.

    An object may be a Polars or pandas frame, a list of rows, a NetworkX, igraph or XGI object, or a SciPy
    sparse matrix. Usual headers need no option, and nothing that could change the result is guessed: the
    `InputError` says which option to pass.

    Args:
        format: One of `READERS`, where the content and the name do not tell.
        kind: `edge`, `hyperedge`, `path`, `graph` or `history`.
        columns: Roles in order (`"source,target,_,time"` or a list) or by header (`"source=From,target=To"`
            or a dict). `_` skips a column and `+name` keeps it as an attribute.
        undirected: The order of members means nothing.
        ordered: The rows are in the order of events.
        vertices: A file or frame of vertices and their attributes.
        messages: Join the rows that share a sender and a time.
        drop_incomplete: Leave out the rows of a table that lack a name, a time or a count.
        encoding, separator, member_separator, header, comments, sheet: How the file is laid out.
        decimal: `point` or `comma`.
        dates: `day-first` or `month-first`.
        timezone: The zone of times that name none, such as `Europe/Paris`. The default is UTC.

    Example:
        >>> read([("ann", "bo"), ("bo", "cy")])
        <Interactions: 2 edges, 3 vertices>
    """
    options = Options.checked(given)
    if options.format is not None:
        name = _ALIASES.get(options.format.lower(), options.format.lower())
        choose(READERS, name, "format")
        options = replace(options, format=name)
    with blaming(str(source) if _is_file(source) else "The data", "a network", *POLARS_ERRORS, UnicodeError):
        network = source if isinstance(source, Network) else _load(source, options)
        network = adjusting.adjusted(network, options)
        if options.vertices is not None:
            network = adjusting.on_vertices(network, _vertices(options, network))
    return network


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) or hasattr(source, "read")


def _load(source: Any, options: Options) -> Network:
    if not _is_file(source):
        found = _late("objects:from_object")(source, options)
    elif isinstance(source, str | os.PathLike) and _spans_files(path := Path(source).expanduser()):
        found = _read_folder(path, options)
    else:
        found = _read_file(source, options)
    if isinstance(found, rows.Restored):
        return found.network
    network: Network = forms.from_any_table(found, options) if isinstance(found, Table) else found
    if _is_file(source):
        name = "standard input" if source == "-" else Path(str(getattr(source, "name", source))).name
        settle(network, provenance=_from_file(network.provenance, name, options))
    return network


def _read_file(source: Any, options: Options) -> Network | Table | rows.Restored:
    """What a file holds. Its bytes are let go before a table's names are numbered."""
    file = File.load(source, options.encoding)
    if own := rows.read_own(file, options):
        return rows.Restored(own)
    format = options.format or detect(file)
    if format in (*_DELIMITED, *_JSON):
        file = file.as_text()
    found: Network | Table | rows.Restored = _late(READERS[format])(file, options)
    return found


def _from_file(provenance: Provenance, name: str, options: Options) -> Provenance:
    """Put the file at the root of what its reader recorded."""
    if provenance.parent:
        return replace(provenance, parent=_from_file(provenance.parent, name, options))
    passed = {
        key: value
        for key, value in vars(options).items()
        if key != "vertices" and value != getattr(Options, key)
    }
    return Provenance("file", name, {**passed, **provenance.details})


def _spans_files(path: Path) -> bool:
    return path.is_dir() or (bool(re.search(r"-(nverts|simplices)\.txt", path.name)) and path.is_file())


def _read_folder(path: Path, options: Options) -> Network:
    paths = folder_files(path) if path.is_dir() else [path]
    if options.format == "benson" or any(benson.PART.fullmatch(path.name) for path in paths):
        return benson.from_folder(path, options)
    konect = [path for path in paths if path.name.startswith("out.")]
    if len(konect) == 1:
        return conventions.read_konect(File.load(konect[0], options.encoding), options)
    texts = (
        File.load(path, options.encoding) for path in paths if suffix_of(path) in ("", ".txt", ".out", ".log")
    )
    traces = [file for file in texts if detect(file) == "traceroute"]
    if not traces:
        raise InputError(
            f"{path} is a folder, and holds neither NAME-nverts.txt, a KONECT out.NAME nor traceroutes. "
            "Name one file in it."
        )
    network: Network = _late("traces:from_traceroutes")(traces)
    return network


def _vertices(options: Options, network: Network) -> Vertices:
    source = options.vertices
    if isinstance(source, Vertices):
        return source
    if _is_file(source):
        file, plain = File.load(source, options.encoding), Options(header=False, comments=options.comments)
        format = detect(file)
        if format == "excel":
            table = _late("workbooks:read_sheets")(file, plain, of_vertices=True)[0]
        elif format == "parquet":
            table = rows.read_parquet(file, plain)
        else:
            table = documents.json_table(file) if format == "json" else delimited.read_table(file, plain)
    else:
        listed = isinstance(source, list | tuple | range) and not any(isinstance(row, dict) for row in source)
        table = _late("objects:from_object")({"vertex": source} if listed else source, Options())
    if not isinstance(table, Table):
        raise InputError("--vertices needs a table with a row for each vertex, not a network.")
    return vertex_table(table, network.vertices.names, options)
