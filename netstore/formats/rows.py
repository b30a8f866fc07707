"""The formats that hold any network whole, as one table of rows: CSV, TSV, JSON lines and Parquet."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import manifest, values
from netstore.formats.files import DAMAGE, File, naming_errors, opened
from netstore.formats.manifest import Manifest
from netstore.formats.options import Options
from netstore.formats.tables.table import Table
from netstore.formats.values import guarded, unguarded
from netstore.networks import Network
from netstore.networks.columns import beside

SEPARATORS = {"csv": ",", "tsv": "\t"}
TEXT_FORMATS = (*SEPARATORS, "jsonl")
_BLOCK_ROWS = 2**18


def sidecar(path: Path) -> Path:
    """Where a text file's manifest is kept."""
    return path.with_name(f"{path.name}.netstore.json")


def sidecar_text(record: Manifest, format: str, checksum: int) -> bytes:
    """A manifest, tied to the text that it describes."""
    return json.dumps(record | {"format": format, "checksum": checksum}, indent=1).encode()


def checksum(data: bytes, running: int = 0) -> int:
    """Ties a manifest to its file, whatever happens to the line ends."""
    return zlib.crc32(data.replace(b"\r", b"") if b"\r" in data else data, running)


def blocks(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A frame in parts whose text takes little memory. There is at least one."""
    return (frame.slice(start, _BLOCK_ROWS) for start in range(0, max(frame.height, 1), _BLOCK_ROWS))


def pairs_checksum(first: pl.Series, second: pl.Series) -> int:
    """Ties a manifest to a document's edges, since other tools keep it when they change or reorder them."""
    running = 0
    for index, block in enumerate(blocks(pl.DataFrame({"first": first, "second": second}))):
        text = (block["first"] + "\0" + block["second"]).str.join("\0").cast(pl.Binary).item()
        running = checksum(b"\0" + text if index else text, running)
    return running


def _members_cell(lists: pl.Series) -> pl.Series:
    """`a;b;c` where that reads back by itself, and a JSON list where the names would confuse it."""
    awkward = pl.element().str.contains(r"[;|,\n→>]|^\w*[\[({]|^\s|\s$|^['=+\-@]")
    plain = ~lists.list.eval(awkward).list.any()
    joined = lists.list.join(";")
    plain &= (lists.list.len() > 1) | ~joined.str.contains(r"[\s/:+-]")
    return joined if plain.all() else joined.zip_with(plain, values.as_json(lists))


def encode(frame: pl.DataFrame, format: str, header: bool = True, like: Network | None = None) -> bytes:
    """Rows as text. Those of a network `like` this one say its kind and direction, if they are not usual."""
    paths = like is not None and like.kind == "path"
    if like is not None and (stated := _stated_type(like, format)):
        frame = beside(frame, pl.select(type=pl.repeat(stated, frame.height)))
    buffer = io.BytesIO()
    if format == "jsonl":
        pl.DataFrame([values.spelled(column) for column in frame]).write_ndjson(buffer)
    elif frame.width:
        cells = pl.DataFrame([_cells(column) for column in frame])
        names = ["path", *frame.columns[1:]] if paths and "path" not in frame.columns else frame.columns
        cells.columns = guarded(pl.Series(names)).to_list()
        first = cells.to_series()
        commentlike = first.dtype == pl.String and first.str.contains("^[#%]").any()
        quoting: Any = "non_numeric" if commentlike else "necessary"
        cells.write_csv(buffer, separator=SEPARATORS[format], include_header=header, quote_style=quoting)
    return buffer.getvalue()


def _stated_type(network: Network, format: str) -> str | None:
    """What the `type` column says, where the headers alone would give another kind or direction."""
    direction = "directed" if network.directed else "undirected"
    if network.kind == "path":
        headed = format in SEPARATORS and "path" not in network.attributes.columns
        return None if headed and network.directed else f"{direction} path"
    return direction if network.directed == (network.kind == "hyperedge") else None


def _cells(column: pl.Series) -> pl.Series:
    if column.name == "members" and column.dtype == pl.List(pl.String):
        return _members_cell(column)
    text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return guarded(column.cast(pl.String)) if text else values.flattened(column)


def decode(data: bytes, record: Manifest) -> pl.DataFrame:
    """The inverse of `encode`, for text that a manifest describes."""
    schema = manifest.schema(record)
    if record["format"] == "jsonl":
        written = {name: values.as_read(dtype) for name, dtype in schema.items()}
        cells = pl.read_ndjson(data, schema=written) if data else pl.DataFrame(schema=written)
    else:
        cells = pl.read_csv(data, separator=SEPARATORS[record["format"]], infer_schema=False)
        cells = cells[:, : len(schema)]  # A `type` column may follow.
        cells.columns = schema.names()
        cells = cells.select(unguarded(pl.all())) if b"'" in data else cells
        if cells.columns[0] == "members":
            cell = pl.col("members")
            listed = pl.when(cell.str.starts_with("[")).then(cell).str.json_decode(pl.List(pl.String))
            cells = cells.with_columns(pl.coalesce(listed, cell.str.split(";")))
    return manifest.conformed(cells, schema, record)


def _loses_meaning(record: Manifest) -> bool:
    """Whether the rows alone would be read as another network."""
    usual = (record["kind"], record["directed"]) in (("edge", True), ("hyperedge", False))
    return not usual or bool(record["vertex_attributes"]) or bool(record.get("isolates"))


def file_checksum(path: Path) -> int:
    """The `checksum` of a file's content."""
    running = 0
    with path.open("rb") as raw:
        for block in iter(partial(opened(raw).read, 2**24), b""):
            running = checksum(block, running)
    return running


def own_manifest(path: Path) -> Manifest | None:
    """A file's manifest, if that shows that netstore wrote it and that it is unchanged."""
    with suppress(*manifest.DAMAGE, *DAMAGE):
        if sidecar(path).is_file():
            record = json.loads(sidecar(path).read_bytes())
            return record if record["checksum"] == file_checksum(path) else None
        record = json.loads(pl.read_parquet_metadata(path)[manifest.KEY])
        rows = pl.scan_parquet(path, glob=False)
        shape = rows.select(pl.len()).collect().item(), rows.collect_schema()
        return record if shape == (record["rows"], manifest.schema(record)) else None
    return None


def is_own(path: Path) -> bool:
    """Whether netstore wrote a file, and it is unchanged."""
    return own_manifest(path) is not None


def read_own(file: File, options: Options) -> Network | None:
    """A text file that netstore wrote, or None if it has no manifest that still describes it."""
    if file.path is None or options.columns or not sidecar(file.path).is_file():
        return None
    path = sidecar(file.path)
    with naming_errors(str(path), f"the description of {file.name}", *manifest.DAMAGE):
        record = json.loads(path.read_bytes())
        if record["checksum"] == checksum(file.data):
            return manifest.restore(decode(file.data, record), record, file.name)
        if _loses_meaning(record) and not options.kind:
            raise InputError(
                f"{file.name} has changed since netstore wrote it, so {path.name} (its kind, direction and "
                f"vertex table) no longer applies. To read the rows alone, pass `kind={record['kind']!r}`"
                f"{'' if record['directed'] else ' with `undirected=True`'} or delete that file."
            )
    return None


def read_parquet(file: File, options: Options) -> Network | Table:
    """A network if netstore wrote the file, and otherwise its table."""
    with naming_errors(file.name, "Parquet", *manifest.DAMAGE):
        frame = pl.read_parquet(file.data)
        embedded = pl.read_parquet_metadata(io.BytesIO(file.data)).get(manifest.KEY)
        if embedded and not options.columns:
            record = json.loads(embedded)
            # Other tools keep the metadata when they filter rows or change columns.
            if record["rows"] == frame.height and manifest.schema(record) == frame.schema:
                return manifest.restore(frame, record, file.name)
    return Table.of(frame, file.name)


def parquet(frame: pl.DataFrame, metadata: dict[str, str] | None = None) -> bytes:
    """Rows as Parquet."""
    buffer = io.BytesIO()
    frame.write_parquet(buffer, metadata=metadata)
    return buffer.getvalue()
