"""A file that grows block by block, in constant memory."""

import json
import shutil
from pathlib import Path

import polars as pl

from netstore.core.errors import InputError
from netstore.core.outputs import FilePath, draft_beside, note_written, replacing
from netstore.formats import manifest, rows
from netstore.formats.writing import check_destination, compressed, write
from netstore.networks import Network


class Appender:
    """Writes CSV, TSV, JSON lines or Parquet. Text can be read after every block, and Parquet once closed.

    A block is `Interactions.to_frame()`, or changes to ties as `time, source, target, formed`. A file that
    is already there is untouched until the first block of text, or until Parquet is closed.

    Args:
        path: The file. Its suffix gives the format.
        like: A network of the kind and direction to come. Text then states those in its rows.

    Raises:
        InputError: If the file may not be replaced, or its format cannot be written in blocks.

    Examples:
        >>> import netstore
        >>> log, appender = netstore.read([("ann", "bo")]), Appender("calls.csv")
        >>> for _ in range(2):
        ...     appender.append(log.to_frame())
        >>> appender.close(log.take([]))
        >>> netstore.read("calls.csv")
        <Interactions: 2 edges, 2 vertices>
    """

    def __init__(self, path: FilePath, like: Network | None = None) -> None:
        self._like = like
        self._format, self._path = check_destination(path), Path(path).expanduser()
        if self._format not in (*rows.TEXT_FORMATS, "parquet"):
            raise InputError(f"{path} cannot be written block by block. Use .csv, .tsv, .jsonl or .parquet.")
        self._columns: pl.DataFrame | None = None
        self._rows = self._checksum = 0
        self._spool: Path | None = None

    def append(self, block: pl.DataFrame) -> None:
        """Add rows with the same columns as those before."""
        if not block.height:
            return
        first = self._columns is None
        if self._columns is None:
            self._columns = block.clear()
        elif block.schema != self._columns.schema:
            raise InputError(f"The rows for {self._path} changed their columns to {dict(block.schema)}.")
        if self._format == "parquet":
            self._spool = self._spool or draft_beside(self._path)
            self._spool.mkdir(0o700, exist_ok=True)
            block.write_ipc(self._spool / f"{self._rows:020}.arrow", compression="lz4")
        else:
            data = rows.encode(block, self._format, first, self._like)
            self._checksum = rows.checksum(data, self._checksum)
            if first:
                rows.sidecar(self._path).unlink(missing_ok=True)
            with self._path.open("wb" if first else "ab") as file:
                file.write(compressed(data, self._path))
            note_written(self._path)
        self._rows += block.height

    def close(self, like: Network) -> None:
        """Finish the file. `like` has no rows, and gives the kind, the vertex table and the provenance."""
        if self._columns is None:
            write(like, self._path, force=True)
            return
        record = manifest.describe(like, self._columns) | {"rows": self._rows}
        if self._spool is None:
            with replacing(rows.sidecar(self._path)) as (draft,):
                draft.write_bytes(rows.sidecar_text(record, self._format, self._checksum))
            return
        with replacing(self._path) as (draft,):
            blocks = pl.scan_ipc(sorted(self._spool.iterdir()), glob=False)
            blocks.sink_parquet(draft, metadata={manifest.KEY: json.dumps(record)})
        shutil.rmtree(self._spool)
