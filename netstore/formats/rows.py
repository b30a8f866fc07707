"""The formats that hold any network whole, as one table of rows: CSV, TSV, JSON lines and Parquet."""

import io
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import polars as pl

from netstore.errors import InputError
from netstore.formats import manifest
from netstore.formats.files import POLARS_ERRORS, File, blaming
from netstore.formats.manifest import Manifest
from netstore.formats.options import Options
from netstore.formats.spreadsheets import guarded, unguarded
from netstore.formats.table import Table
from netstore.networks import Network

SEPARATORS = {"csv": ",", "tsv": "\t"}
TEXT_FORMATS = (*SEPARATORS, "jsonl")


class Restored(NamedTuple):
    """A network that netstore wrote, which keeps its own provenance."""

    network: Network


def sidecar(path: Path) -> Path:
    """Where a text file's manifest is kept."""
    return path.with_name(f"{path.name}.netstore.json")


def sidecar_text(record: Manifest, format: str, checksum: int) -> bytes:
    """A manifest, tied to the text that it describes."""
    return json.dumps(record | {"format": format, "checksum": checksum}, indent=1).encode()


def checksum(data: bytes, running: int = 0) -> int:
    """Ties a manifest to its file, whatever happens to the line ends."""
    return zlib.crc32(data.replace(b"\r", b"") if b"\r" in data else data, running)


def pairs_checksum(first: pl.Series, second: pl.Series) -> int:
    """Ties a manifest to a document's edges, since other tools keep it when they change or reorder them."""
    return checksum((first + "\0" + second).str.join("\0").item().encode())


def _as_json(column: pl.Series) -> pl.Series:
    wrapped = column.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
    return wrapped.str.slice(5).str.strip_suffix("}").set(column.is_null(), None).alias(column.name)


def spelled(column: pl.Series) -> pl.Series:
    """A column with its dates and other rare types as text or numbers, which any format can hold."""
    if column.dtype == pl.Datetime:
        zone = "%:z" if getattr(column.dtype, "time_zone", None) not in (None, "UTC") else "Z"
        return column.dt.to_string(
            "%Y-%m-%dT%H:%M:%S%.f" + (zone if getattr(column.dtype, "time_zone", None) else "")
        )
    if column.dtype.is_float() and not column.is_finite().all():  # JSON has no infinity or NaN.
        return column.cast(pl.String).replace({"inf": "Infinity", "-inf": "-Infinity"})
    if column.dtype == pl.Duration:
        return column.to_physical()
    if column.dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    if column.dtype == pl.Binary:
        return column.bin.encode("base64")
    return (
        column.cast(pl.String) if column.dtype in (pl.Date, pl.Decimal, pl.Categorical, pl.Enum) else column
    )


def typed(column: pl.Series, dtype: pl.DataType | pl.datatypes.DataTypeClass) -> pl.Series:
    """The inverse of `spelled`, also from the text of the spelled value."""
    if column.dtype == dtype or not column.count():
        return column if column.dtype == dtype else pl.Series(column.name, dtype=dtype).clear(len(column))
    if dtype.is_nested() and column.dtype == pl.String:
        return column.str.json_decode(dtype)
    if isinstance(dtype, pl.Datetime):
        spelling = "%Y-%m-%dT%H:%M:%S%.f" + ("%#z" if dtype.time_zone else "")
        return column.str.to_datetime(spelling, time_unit=dtype.time_unit, cache=False).cast(dtype)
    if dtype == pl.Time:
        return column.str.to_time("%H:%M:%S%.f")
    if dtype == pl.Date:
        return column.str.to_date("%Y-%m-%d")
    if dtype == pl.Binary:
        return column.str.decode("base64")
    if dtype == pl.Boolean and column.dtype == pl.String:
        return column == "true"
    return (column.cast(pl.Int64) if dtype == pl.Duration else column).cast(dtype)


def flattened(column: pl.Series) -> pl.Series:
    """`spelled`, and lists and records as JSON."""
    return _as_json(column) if column.dtype.is_nested() else spelled(column)


def _members_cell(lists: pl.Series) -> pl.Series:
    """`a;b;c` where that reads back by itself, and a JSON list where the names would confuse it."""
    awkward = pl.element().str.contains(r"[;|,\n→>]|^\[|^\s|\s$|^['=+\-@]")
    plain = ~lists.list.eval(awkward).list.any()
    joined = lists.list.join(";")
    plain &= (lists.list.len() > 1) | ~joined.str.contains(r"\s")
    return joined if plain.all() else joined.zip_with(plain, _as_json(lists))


def encode(frame: pl.DataFrame, format: str, header: bool = True, paths: bool = False) -> bytes:
    """Rows as text. In CSV and TSV the members of `paths` are headed `path`, so that the file says so."""
    buffer = io.BytesIO()
    if format == "jsonl":
        pl.DataFrame([spelled(column) for column in frame]).write_ndjson(buffer)
    elif frame.width:
        lists = frame.schema.get("members") == pl.List(pl.String)
        cells = pl.DataFrame(
            [_members_cell(c) if lists and c.name == "members" else flattened(c) for c in frame]
        )
        text = [name for name, dtype in frame.schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)]
        cells = cells.with_columns(guarded(pl.nth(frame.get_column_index(name))).alias(name) for name in text)
        names = ["path", *frame.columns[1:]] if paths and "path" not in frame.columns else frame.columns
        cells.columns = pl.select(guarded(pl.lit(pl.Series(names)))).to_series().to_list()
        first = cells.to_series()
        commentlike = first.dtype == pl.String and first.str.contains("^[#%]").any()
        cells.write_csv(
            buffer,
            separator=SEPARATORS[format],
            include_header=header,
            quote_style="non_numeric" if commentlike else "necessary",
        )
    return buffer.getvalue()


def _decode(data: bytes, format: str, schema: pl.Schema) -> pl.DataFrame:
    if format == "jsonl":
        written = {column.name: spelled(column).dtype for column in pl.DataFrame(schema=schema)}
        if b'Infinity"' in data or b'"NaN"' in data:
            written = {name: pl.String() if dtype.is_float() else dtype for name, dtype in written.items()}
        cells = pl.read_ndjson(data, schema=written) if data else pl.DataFrame(schema=written)
    else:
        cells = pl.read_csv(data, separator=SEPARATORS[format], infer_schema=False)
        cells.columns = schema.names()
        cells = cells.select(unguarded(pl.all())) if b"'" in data else cells
        if cells.columns[0] == "members":
            cell = pl.col("members")
            listed = pl.when(cell.str.starts_with("[")).then(cell).str.json_decode(pl.List(pl.String))
            cells = cells.with_columns(pl.coalesce(listed, cell.str.split(";")))
    return pl.DataFrame([typed(column, schema[column.name]) for column in cells])


def _loses_meaning(record: Manifest) -> bool:
    """Whether the rows alone would be read as another network."""
    usual = (record["kind"], record["directed"]) in (("edge", True), ("hyperedge", False))
    return not usual or bool(record["vertex_attributes"]) or bool(record.get("isolates"))


def read_own(file: File, options: Options) -> Network | None:
    """A text file that netstore wrote, or None if it has no manifest that still describes it."""
    if file.path is None or options.columns or not sidecar(file.path).is_file():
        return None
    beside = sidecar(file.path)
    with blaming(str(beside), f"the description of {file.name}", *manifest.DAMAGE, *POLARS_ERRORS):
        record = json.loads(beside.read_bytes())
        if record["checksum"] == checksum(file.data):
            return manifest.restore(
                _decode(file.data, record["format"], manifest.schema(record)), record, file.name
            )
        if _loses_meaning(record) and not options.kind:
            raise InputError(
                f"{file.name} has changed since netstore wrote it, so {beside.name} (its kind, direction and "
                f"vertex table) no longer applies. To read the rows alone, pass --kind {record['kind']}"
                f"{'' if record['directed'] else ' --undirected'} or delete that file."
            )
    return None


def read_parquet(file: File, options: Options) -> Restored | Table:
    """A network if netstore wrote the file, and otherwise its table."""
    with blaming(file.name, "Parquet", *manifest.DAMAGE, *POLARS_ERRORS):
        frame = pl.read_parquet(file.data)
        embedded = pl.read_parquet_metadata(io.BytesIO(file.data)).get(manifest.KEY)
        if embedded and not options.columns:
            record = json.loads(embedded)
            # Other tools keep the metadata when they filter rows or change columns.
            if record["rows"] == frame.height and manifest.schema(record) == frame.schema:
                return Restored(manifest.restore(frame, record, file.name))
    return Table.of(frame, file.name)


def parquet(frame: pl.DataFrame, metadata: dict[str, str] | None = None) -> bytes:
    """Rows as Parquet."""
    buffer = io.BytesIO()
    frame.write_parquet(buffer, metadata=metadata)
    return buffer.getvalue()


def restore_records(
    found: pl.DataFrame, vertices: pl.DataFrame, record: Manifest, name: str
) -> Restored | None:
    """A network from a document that netstore wrote, or None if another tool has since changed its shape."""
    schema, declared = manifest.schema(record), manifest.vertex_frame(record)
    if declared is None or found.height != record["rows"] or set(vertices.columns) - set(declared.columns):
        return None
    if set(found.columns) - {*schema.names(), "interaction"}:
        return None

    def conformed(frame: pl.DataFrame, types: pl.Schema) -> pl.DataFrame:
        blank = pl.Series(dtype=pl.Null).clear(frame.height)
        return pl.DataFrame(
            {name: typed(frame.get_column(name, default=blank), dtype) for name, dtype in types.items()}
        )

    return Restored(
        manifest.restore(conformed(found, schema), record, name, conformed(vertices, declared.schema))
    )
