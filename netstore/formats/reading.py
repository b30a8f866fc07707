"""`read`: any file or object to a network."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.memory import check_need
from netstore.formats import adjusting, documents, rows
from netstore.formats.account import note_reading, reported
from netstore.formats.codecs import benson
from netstore.formats.detection import detect
from netstore.formats.files import POLARS_ERRORS, File, naming_errors, suffix_of
from netstore.formats.options import Options
from netstore.formats.sizes import estimated_need
from netstore.formats.tables import delimited, headers, members
from netstore.formats.tables.reader import from_table
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import read_times
from netstore.formats.tables.vertices import vertex_table
from netstore.networks import Network, Provenance, Vertices, concat
from netstore.networks.columns import set_fields

_PATH = str | os.PathLike
DELIMITED = ("csv", "tsv", "snap", "frequencies", "siena")
_JSON = ("json", "jsonl", "hif", "xgi")
#: Each format's reader, which takes a `File` and the `Options`. It is imported when it is needed.
READERS = {
    **dict.fromkeys(DELIMITED, "codecs.edge_lists:read_delimited"),
    **dict.fromkeys(_JSON, "codecs.json_files:read_json"),
    "parquet": "rows:read_parquet",
    "excel": "tables.workbooks:read_workbook",
    "konect": "codecs.edge_lists:read_konect",
    "benson": "codecs.benson:read_benson",
    "traceroute": "codecs.traces:read_traceroute",
    "atlas": "codecs.traces:read_atlas",
    "mbox": "codecs.mail:read_mbox",
    "graphml": "codecs.graphml:read_graphml",
    "gexf": "codecs.gexf:read_gexf",
    "gml": "codecs.gml:read_gml",
    "pajek": "codecs.pajek:read_pajek",
    "mtx": "codecs.matrix_market:read_matrix_market",
}
_ALIASES = {"xlsx": "excel", "xls": "excel", "ndjson": "jsonl", "net": "pajek", "text": "csv", "txt": "csv"}
#: The files of a folder that hold no rows: hidden ones, notes, manifests, and other programs' marks.
NOT_DATA = re.compile(r"(?i)[._]|~\$|readme|licen[cs]e|.*\.netstore\.json$")
_TOO_LARGE = (
    "`netstore.describe`, `netstore.analyze`, `netstore.forecast` and `netstore.sample` can take a log block "
    "by block (in Python, from `netstore.scan`). For other jobs, select or sample its rows first."
)


def imported(name: str) -> Any:
    """A function of this package, such as one of `READERS`."""
    return resolve_name(f"netstore.formats.{name}")


def read(source: Any, **given: Any) -> Network:
    """Read a network from files or from another library's object.

    Usual headers need no option. Where a source has more than one reasonable reading, the error shows its
    columns and the options that choose each reading. `describe(network).reading` says how it was read.

    Args:
        source: A file, `-` for standard input, or an open file; a folder, a glob or a list of paths, which
            are joined as by `concat`; a Polars or pandas frame, a list of rows, a NetworkX, igraph or XGI
            object, or a SciPy sparse matrix.
        **given: Any of the options below.

    Other Args:
        format (str): One of `READERS`, where the content and the name do not tell.
        kind (str): "edge", "hyperedge", "path", "graph" or "history".
        columns (str | list | dict): Roles in order ("source,target,_,time") or by header ("source=From").
            `_` skips a column, and `+name` keeps it as an attribute. `source.name` and `target.name` make
            it an attribute of those vertices.
        undirected (bool): The order of members means nothing.
        two_mode (bool): Sources and targets are different kinds of vertex, even where their ids coincide.
        ordered (bool): The rows are in the order of events.
        vertices (Any): A file or frame of vertices and their attributes.
        vertex_columns (str | list): Names for that table's columns, such as "id,class".
        messages (bool): Join the rows that share a sender and a time.
        drop_incomplete (bool): Leave out the rows of a table that lack a name, a time or a count.
        time_unit (str): Numeric times are instants, in "s", "ms", "us", "ns", "excel" or "yyyymmdd".
        timezone (str): The zone of times that name none, such as "Europe/Paris". The default is UTC.
        repeated_hour (str): A local time that clocks showed twice is the "first", the "second", or the one
            that keeps the rows "in-order".
        dates (str): "day-first" or "month-first".
        decimal (str): "point" or "comma".
        encoding (str): The text's encoding, if it is not UTF-8.
        separator (str): What divides cells.
        member_separator (str): What divides names within a cell, or "none".
        header (bool): Whether the first row is a header.
        comments (bool): Whether a line that begins with # is a comment.
        sheet (str): A workbook's sheet.
        network (str): The title or number of one network, in a file that holds several.

    Returns:
        `Interactions`, a `Graph` or a `History`, according to the source and `kind`.

    Raises:
        InputError: If the source is damaged, past a limit, too large for memory, or open to several readings.

    Examples:
        >>> read([("ann", "bo"), ("bo", "cy")])
        <Interactions: 2 edges, 3 vertices>
        >>> read({"userId": [1, 1, 2], "movieId": [1, 2, 1]}).modes
        {'user': 2, 'movie': 2}
    """
    options, name = checked_options(given), str(source) if _is_file(source) else "The data"
    with naming_errors(name, "a network", *POLARS_ERRORS, UnicodeError):
        sources = source_parts(source, options)
        job = f"Reading {source_name(sources[0])}{' and the rest' * (len(sources) > 1)}"
        check_need(estimated_need(sources), job, _TOO_LARGE)
        parts = [load_part(part, options) for part in sources]
        readings = [dict(part.provenance.reading or {}) for part in parts]
        network = concat(adjusting.adjusted(part, options) for part in parts)
        if options.vertices is not None:
            vertices, skipped = side_vertices(options, network)
            network = adjusting.on_vertices(network, vertices)
            skipped = {f"vertex-table {why}": lines for why, lines in skipped.items() if lines}
            readings[0]["skipped"] = readings[0].get("skipped", {}) | skipped
    if network is not source:
        reading = reported(source_name(sources[0]), readings, network, options)
        set_fields(network, provenance=replace(network.provenance, reading=reading))
    return network


def checked_options(given: Mapping[str, Any]) -> Options:
    """The options of `read`, with the format under its name in `READERS`."""
    options = Options.checked(given)
    if options.format is None:
        return options
    name = _ALIASES.get(options.format.lower(), options.format.lower())
    choose(READERS, name, "format")
    return replace(options, format=name)


def _is_file(source: Any) -> bool:
    return isinstance(source, _PATH) or hasattr(source, "read")


def source_name(source: Any) -> str:
    """A file's name without its folder."""
    if not _is_file(source):
        return "the data"
    return "standard input" if source == "-" else Path(str(getattr(source, "name", source))).name


def source_parts(source: Any, options: Options) -> list[Any]:
    """The sources to join: the files of a list, a glob or a folder, or else the source itself."""
    if isinstance(source, list | tuple) and source and all(isinstance(item, _PATH) for item in source):
        return list(source)
    if not isinstance(source, _PATH):
        return [source]
    path = Path(source).expanduser()
    if path.is_dir():
        paths = _data_files(path)
        konect = [path for path in paths if path.name.startswith("out.")]
        if _is_benson(path, options) or _traceroutes(path, options):
            return [source]
        paths = konect if len(konect) == 1 else paths
    elif not path.exists() and re.search(r"[*?[]", str(path)):
        paths = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        paths = [path for path in paths if path.is_file() and not path.name.endswith(".netstore.json")]
    else:
        return [source]
    if isinstance(options.vertices, _PATH):
        paths = [path for path in paths if path.resolve() != Path(options.vertices).expanduser().resolve()]
    if not paths:
        raise InputError(f"There are no files in {source}.")
    return paths


def _data_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and not NOT_DATA.match(path.name))


def _is_benson(path: Path, options: Options) -> bool:
    names = [entry.name for entry in (path.iterdir() if path.is_dir() else [path])]
    named = any(re.search(r"(^|-)(nverts|simplices)\.txt", name) for name in names)
    return named or options.format == "benson"


def _traceroutes(folder: Path, options: Options) -> list[File]:
    texts = (path for path in _data_files(folder) if suffix_of(path) in ("", ".txt", ".out", ".log"))
    return [file for path in texts if detect(file := File.load(path, options.encoding)) == "traceroute"]


def load_part(source: Any, options: Options) -> Network:
    """One source's network as it holds it, with its `reading` and, for a file, the file as its origin."""
    path = Path(source).expanduser() if isinstance(source, _PATH) else None
    if isinstance(source, Network):
        return source
    if not _is_file(source):
        found, format = imported("objects:from_object")(source, options), None
    elif path and path.exists() and _is_benson(path, options):
        found, format = benson.from_folder(path, options), "benson"
    elif path and path.is_dir():
        found, format = imported("codecs.traces:from_traceroutes")(_traceroutes(path, options)), "traceroute"
    else:
        found, format = _read_file(source, options)
    network = from_table(found, options) if isinstance(found, Table) else found
    own = network.provenance
    if format and (own.reading or {}).get("shape") != "netstore":  # What netstore wrote keeps its provenance.
        details = {**options.passed(), **own.details}
        set_fields(network, provenance=Provenance("file", source_name(source), details, reading=own.reading))
    note_reading(network, format=format)
    return network


def _read_file(source: Any, options: Options) -> tuple[Network | Table, str]:
    """What a file holds, and its format. Its bytes are let go before a table's names are numbered."""
    file = File.load(source, options.encoding)
    if own := rows.read_own(file, options):
        return own, suffix_of(file.name)[1:] or "csv"
    if not file.data or file.data.isspace():
        raise InputError(f"{file.name} is empty.")
    format = options.format or detect(file)
    file = file.as_text() if format in (*DELIMITED, *_JSON) else file
    return imported(READERS[format])(file, options), format


def read_queries(source: Any, vertices: Vertices, **reading: Any) -> pl.DataFrame:
    """Read a table of queries: its `source` column, spelled as in a network, and any `time` column."""
    options = Options.checked(reading)
    table = _side_table(source, options, True)
    found = [table.column(index) for index in range(table.width)] if isinstance(table, Table) else []
    sources = [column for column in found if headers.word(column.name) in headers.HEADERS["source"]]
    times = [column for column in found if headers.word(column.name) in headers.HEADERS["time"]]
    if not sources:
        raise InputError("`queries` needs a table with a header that names the columns source and time.")
    columns = {"source": members.as_in(vertices.names, members.required(sources[0], table, "source"))}
    return pl.DataFrame(columns | ({"time": read_times(times[0], table, options)} if times else {}))


def _side_table(source: Any, options: Options, header: bool) -> Any:
    """The cells of a table that goes with a network, from a file, a frame or a list of names."""
    if not _is_file(source):
        listed = isinstance(source, list | tuple | range) and not any(isinstance(row, dict) for row in source)
        return imported("objects:from_object")({"vertex": source} if listed else source, Options())
    file, plain = File.load(source, options.encoding), Options(header=header, comments=options.comments)
    format = detect(file)
    if format == "excel":
        return imported("tables.workbooks:read_sheets")(file, plain, of_vertices=True)[0]
    if format == "parquet":
        return rows.read_parquet(file, plain)
    return documents.json_table(file) if format == "json" else delimited.read_table(file, plain)


def side_vertices(options: Options, network: Network) -> tuple[Vertices, Mapping[str, int]]:
    """The user's vertex table, and the lines of it that were skipped."""
    source = options.vertices
    if isinstance(source, Vertices):
        return source, {}
    table = _side_table(source, options, False)
    if not isinstance(table, Table):
        raise InputError("`vertices` needs a table with a row for each vertex, not a network.")
    vertices, table = vertex_table(table, network.vertices, options)
    return vertices, table.skipped
