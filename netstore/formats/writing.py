"""`write`: a network or a frame to a file."""

import bz2
import gzip
import json
import lzma
import os
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

import polars as pl

from netstore.errors import InputError, choose
from netstore.formats import manifest, rows
from netstore.formats.files import POLARS_ERRORS, replacing, suffix_of
from netstore.networks import Network

FilePath = str | os.PathLike[str]

#: The formats that hold a network as one document, and what writes each.
_DOCUMENTS = {"hif": "hif:hif", "graphml": "graph_xml:graphml", "gexf": "graph_xml:gexf"}
FORMATS = (*rows.TEXT_FORMATS, "parquet", *_DOCUMENTS)
_SUFFIXES = {f".{name}": name for name in FORMATS} | {
    ".json": "hif",
    ".ndjson": "jsonl",
    ".txt": "tsv",
    ".pq": "parquet",
}
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda data: gzip.compress(data, 3, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
}


def check_destination(path: FilePath, format: str | None = None) -> str:
    """The format in which a path would be written. Call it before long work, to fail early."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} cannot be written: it is a folder or a device.")
    if format is not None:
        return choose({name: name for name in FORMATS}, format.lower(), "format for writing")
    if suffix_of(path) not in _SUFFIXES or path.suffix.lower() == ".zip":
        raise InputError(
            f"The name {path.name} does not end in a format that is written: {', '.join(_SUFFIXES)}."
        )
    return _SUFFIXES[suffix_of(path)]


def compressed(data: bytes, path: Path) -> bytes:
    """Data as the path's last suffix asks. Compressed blocks may be joined end to end."""
    return _COMPRESSORS.get(path.suffix.lower(), bytes)(data)


def write(
    network: Network | pl.DataFrame,
    path: FilePath,
    format: str | None = None,
    vertices: FilePath | None = None,
) -> None:
    """Write a network so that `read` gives it back equal, provenance included. A frame is written as it is.

    The suffix chooses among CSV, TSV, JSON lines, Parquet, HIF, GraphML and GEXF, and may be followed by
    `.gz`, `.bz2` or `.xz`. CSV, TSV and JSON lines get a small `NAME.netstore.json` beside them. GraphML and
    GEXF hold pairs, so `project` hyperedges and paths first. `vertices` names a second file, for other tools
    to read the vertex table from. On any failure, a file that was already there is left as it was.
    """
    format, path = check_destination(path, format), Path(path).expanduser()
    try:
        if isinstance(network, pl.DataFrame):
            contents = {path: compressed(_table(network, format, path), path)}
        elif isinstance(network, Network):
            contents = _contents(network, format, path)
            if vertices is not None:
                second = Path(vertices).expanduser()
                if second.resolve() == path.resolve():
                    raise InputError(f"The rows and the vertices cannot both go to {path}.")
                contents[second] = compressed(
                    _table(network.vertices.to_frame(), check_destination(second), second), second
                )
        else:
            raise InputError(f"A {type(network).__name__} cannot be written. Pass it to netstore.read first.")
    except POLARS_ERRORS as error:
        raise InputError(f"{path} cannot hold these columns: {str(error).splitlines()[0]}") from error
    with replacing(*contents) as drafts:
        for draft, data in zip(drafts, contents.values(), strict=True):
            draft.write_bytes(data)
    if rows.sidecar(path) not in contents:
        rows.sidecar(path).unlink(missing_ok=True)


def _table(frame: pl.DataFrame, format: str, path: Path) -> bytes:
    if suffix_of(path) == ".json":
        return b"[" + rows.encode(frame, "jsonl").rstrip().replace(b"\n", b",\n") + b"]\n"
    if format in _DOCUMENTS:
        raise InputError(f"{format} holds a network, and this is a table. Write CSV, JSON or Parquet.")
    return rows.parquet(frame) if format == "parquet" else rows.encode(frame, format)


def _contents(network: Network, format: str, path: Path) -> dict[Path, bytes]:
    if format in _DOCUMENTS:
        return {path: compressed(resolve_name(f"netstore.formats.{_DOCUMENTS[format]}")(network), path)}
    frame = manifest.rows_of(network)
    record = manifest.describe(network, frame)
    if format == "parquet":
        return {path: compressed(rows.parquet(frame, {manifest.KEY: json.dumps(record)}), path)}
    data = rows.encode(frame, format, paths=network.kind == "path")
    return {
        path: compressed(data, path),
        rows.sidecar(path): rows.sidecar_text(record, format, rows.checksum(data)),
    }
