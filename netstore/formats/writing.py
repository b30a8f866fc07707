"""`write`: a network or a frame to a file."""

import bz2
import gzip
import json
import lzma
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name

import polars as pl
from polars.io.plugins import register_io_source

from netstore.core.errors import InputError, choose
from netstore.core.outputs import FilePath, check_output, forcing, replacing
from netstore.formats import manifest, rows
from netstore.formats.files import POLARS_ERRORS, suffix_of
from netstore.networks import Network
from netstore.scans import Scan
from netstore.scans.rows import empty_log, in_time_order

#: The formats that hold a network as one document, and what writes each.
_DOCUMENTS = {"hif": "hif_writing:hif", "graphml": "xml_writing:graphml", "gexf": "xml_writing:gexf"}
FORMATS = (*rows.TEXT_FORMATS, "parquet", *_DOCUMENTS)
_SUFFIXES = {f".{name}": name for name in FORMATS}
_SUFFIXES |= {".json": "hif", ".ndjson": "jsonl", ".txt": "tsv", ".pq": "parquet"}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda data: gzip.compress(data, 3, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}


def check_destination(path: FilePath, format: str | None = None) -> str:
    """Return the format in which a path would be written. Call it before long work, to fail early.

    Args:
        path: The file to be written.
        format: The format, where the suffix does not give it.

    Raises:
        InputError: If the file may not be replaced, or the format is not one that is written.

    Examples:
        >>> check_destination("edges.txt.gz")
        'tsv'
    """
    path = check_output(path, is_own=rows.is_own)
    if format is not None:
        return choose({name: name for name in FORMATS}, format.lower(), "format for writing")
    if suffix_of(path) not in _SUFFIXES or path.suffix.lower() == ".zip":
        suffixes = ", ".join(_SUFFIXES)
        raise InputError(f"The name {path.name} does not end in a format that is written: {suffixes}.")
    return _SUFFIXES[suffix_of(path)]


def compressed(data: bytes, path: Path) -> bytes:
    """Data as the path's last suffix asks. Compressed blocks may be joined end to end."""
    return _COMPRESSORS.get(path.suffix.lower(), bytes)(data)


def write(
    network: Network | Scan | pl.DataFrame,
    path: FilePath,
    format: str | None = None,
    vertices: FilePath | None = None,
    *,
    force: bool = False,
) -> None:
    """Write a network so that `read` gives it back equal, provenance included. A frame is written as it is.

    CSV, TSV and JSON lines get a small `NAME.netstore.json` beside them. On any failure, a file that was
    already there is left as it was.

    Args:
        network: A network, a scan or a Polars frame. A scan is loaded only for HIF, GraphML and GEXF.
        path: The file. Its suffix chooses among CSV, TSV, JSON lines, Parquet, HIF, GraphML and GEXF, and
            may be followed by `.gz`, `.bz2` or `.xz`.
        format: The format, where the suffix does not give it.
        vertices: A second file, for other tools to read the vertex table from.
        force: Replace a file that netstore did not write, or that has changed since.

    Raises:
        InputError: If the file would replace someone's data, or the format cannot hold the network. GraphML
            and GEXF hold pairs, so `project` hyperedges and paths first.

    Examples:
        >>> import netstore
        >>> write(netstore.read([("ann", "bo")]), "edges.parquet")
        >>> netstore.read("edges.parquet")
        <Interactions: 1 edge, 2 vertices>
    """
    with forcing(force):
        format, path = check_destination(path, format), Path(path).expanduser()
        vertex_format = None if vertices is None else check_destination(vertices)
    if not isinstance(network, Network | Scan | pl.DataFrame):
        raise InputError(f"A {type(network).__name__} cannot be written. Pass it to netstore.read first.")
    described = not isinstance(network, pl.DataFrame) and format in rows.TEXT_FORMATS
    paths = [path, rows.sidecar(path)] if described else [path]
    if vertices is not None and not isinstance(network, pl.DataFrame):
        paths.append(Path(vertices).expanduser())
        if paths[-1].resolve() == path.resolve():
            raise InputError(f"The rows and the vertices cannot both go to {path}.")
    try:
        with replacing(*paths) as drafts:
            if isinstance(network, pl.DataFrame):
                _save(_table(network, format, path), path, drafts[0])
            else:
                _save_network(network, format, path, drafts)
                if vertex_format is not None:
                    listing = _table(network.vertices.to_frame(), vertex_format, paths[-1])
                    _save(listing, paths[-1], drafts[-1])
    except POLARS_ERRORS as error:
        raise InputError(f"{path} cannot hold these columns: {str(error).splitlines()[0]}") from error
    if not described:
        rows.sidecar(path).unlink(missing_ok=True)


def _save(blocks: Iterable[bytes], path: Path, draft: Path) -> int:
    """Write the draft of a path, and return the checksum of its content."""
    checksum = 0
    with draft.open("wb") as file:
        for block in blocks:
            checksum = rows.checksum(block, checksum)
            file.write(compressed(block, path))
    return checksum


def _save_network(network: Network | Scan, format: str, path: Path, drafts: list[Path]) -> None:
    """Write the first draft and, for a text format, its manifest as the second."""
    compressed_parquet = format == "parquet" and path.suffix.lower() in _COMPRESSORS
    if isinstance(network, Scan) and (format in _DOCUMENTS or compressed_parquet):
        network = network.load()
    if format in _DOCUMENTS:
        _save(resolve_name(f"netstore.formats.codecs.{_DOCUMENTS[format]}")(network), path, drafts[0])
        return
    like, frames, record = _rows_of(network)
    if format != "parquet":
        checksum = _save(_text(frames, format, like), path, drafts[0])
        drafts[1].write_bytes(rows.sidecar_text(record, format, checksum))
    elif isinstance(network, Scan):
        source = register_io_source(lambda *pushed_down: iter(frames), schema=manifest.schema(record))
        source.sink_parquet(drafts[0], metadata={manifest.KEY: json.dumps(record)})
    else:
        _save([rows.parquet(pl.concat(frames), {manifest.KEY: json.dumps(record)})], path, drafts[0])


def _rows_of(network: Network | Scan) -> tuple[Network, Iterable[pl.DataFrame], manifest.Manifest]:
    """A network of the same kind, the rows in one or more frames, and their manifest."""
    if not isinstance(network, Scan):
        frame = manifest.rows_of(network)
        return network, [frame], manifest.describe(network, frame)
    like, isolates = empty_log(network), int((network.degrees == 0).sum())
    # Without a vertex table in the manifest, the rows give the vertices in order of first appearance.
    described = like if isolates or like.vertices.attributes.width else like.without_isolates()
    record = manifest.describe(described, manifest.rows_of(network.example))
    record |= {"rows": network.rows, "isolates": isolates}
    return like, map(manifest.rows_of, in_time_order(network)), record


def _table(frame: pl.DataFrame, format: str, path: Path) -> Iterable[bytes]:
    """The content of a file that holds a plain table, with no manifest."""
    if suffix_of(path) == ".json":
        return [b"[" + rows.encode(frame, "jsonl").rstrip().replace(b"\n", b",\n") + b"]\n"]
    if format in _DOCUMENTS:
        raise InputError(f"{format} holds a network, and this is a table. Write CSV, JSON or Parquet.")
    return [rows.parquet(frame)] if format == "parquet" else _text([frame], format)


def _text(frames: Iterable[pl.DataFrame], format: str, like: Network | None = None) -> Iterable[bytes]:
    blocks = chain.from_iterable(map(rows.blocks, frames))
    return (rows.encode(block, format, not index, like) for index, block in enumerate(blocks))
