"""`scan`: files or a lazy frame as a log that is read block by block."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting, reading, rows
from netstore.formats.account import reported
from netstore.formats.files import DAMAGE, POLARS_ERRORS, File, named_stream, naming_errors, opened
from netstore.formats.manifest import Manifest
from netstore.formats.options import Options
from netstore.formats.scanning.frames import ParquetFile, frame_blocks
from netstore.formats.scanning.plan import NotScannableError, as_log, counting_from
from netstore.formats.scanning.text import TextFile
from netstore.formats.sizes import estimated_need, estimated_rows
from netstore.networks import Interactions, Provenance, Vertices
from netstore.networks.joining import joint_provenance
from netstore.scans import Block, Scan
from netstore.scans.scan import BLOCK_ROWS

#: The first and the last byte to read of a file's decompressed text.
Span = tuple[int, int]

#: A file that cannot be cut is one block, if reading it takes no more than so many bytes.
_LARGEST_WHOLE = 5e8


def scan(source: Any, *, cluster: str | None = None, block_rows: int = BLOCK_ROWS, **options: Any) -> Scan:
    """Open a log that may be larger than memory. Only a sample of it is read now, to settle its columns.

    Parquet, delimited text and JSON lines are cut into blocks. A small file of any format is one block. The
    rows need not be in time order. Memory then follows the number of vertices, not the number of rows.

    Args:
        source: A file, a folder, a glob, a list of paths, or a Polars `LazyFrame`.
        cluster: The address of a Dask scheduler. Its workers read the blocks, at the same paths.
        block_rows: About how many rows to read at once.
        **options: The options of `read`.

    Returns:
        A `Scan`, which `describe`, `analyze`, `rank`, `timeline`, `forecast`, `sample`, `write`, `Store.save`
        and a Hollywood `fit` take in place of a network.

    Raises:
        InputError: If the source is not a log of interactions, or is large and cannot be cut into blocks.

    Examples:
        >>> import netstore
        >>> _ = Path("calls.csv").write_text("caller,callee\\nann,bo\\nbo,cy\\nann,cy\\n")
        >>> netstore.rank(scan("calls.csv"), "out").rows.row(0)
        ('ann', 2)
    """
    return scan_spans(source, {}, cluster, block_rows, options)


def scan_spans(
    source: Any, spans: Mapping[Path, Span], cluster: str | None, block_rows: int, given: Mapping[str, Any]
) -> Scan:
    """The same, where only part of some text files is to be read."""
    if block_rows < 1:
        raise InputError(f"`block_rows` is {block_rows}; it must be at least 1.")
    options = reading.checked_options(given)
    if isinstance(source, pl.LazyFrame | pl.DataFrame):
        blocks, sample = frame_blocks(source.lazy(), options, block_rows)
        name, origins, declared = "the frame", [Provenance()], False
    else:
        files = _files(_paths(source, options), spans, options, block_rows)
        blocks, name = partial(_all_blocks, files), files[0].path.name
        sample = files[0].sample or _whole(files[0].path, options, None, ())
        origins = [file.origin(options) for file in files]
        declared = any("vertices" in (file.record or ()) for file in files) or not sample.degrees.all()
    if options.vertices is not None:
        blocks, declared = partial(_on_vertices, blocks, reading.side_vertices(options, sample)[0]), True
    readings = [{**(sample.provenance.reading or {}), "skipped": {}}, *[{}] * (len(origins) - 1)]
    origin = replace(joint_provenance(origins), reading=reported(name, readings, sample, options))
    return Scan(blocks, origin, cluster, declared)


def _paths(source: Any, options: Options) -> list[Path]:
    parts = reading.source_parts(source, options)
    if not all(isinstance(part, str | os.PathLike) and part != "-" for part in parts):
        raise NotScannableError.of("This source", "it is neither files nor a Polars LazyFrame")
    paths = [Path(part).expanduser() for part in parts]
    for path in paths:
        if not path.is_file():
            raise (
                NotScannableError.of(str(path), "it is not a file")
                if path.exists()
                else InputError(f"There is no file {path}.")
            )
    return paths


@dataclass(frozen=True)
class _File:
    """One file of a scan.

    Attributes:
        blocks: Lists its blocks, given its share of the whole log.
        record: Its manifest, if netstore wrote it.
        sample: The log in some of its rows, if it is cut into blocks.
    """

    path: Path
    blocks: Callable[[float], Iterable[Block]]
    record: Manifest | None
    sample: Interactions | None

    def origin(self, options: Options) -> Provenance:
        if self.record:
            return Provenance.from_dict(self.record["provenance"])
        return Provenance("file", self.path.name, options.passed())


def _files(paths: list[Path], spans: Mapping[Path, Span], options: Options, block_rows: int) -> list[_File]:
    """Decide how each file is cut. Parquet files with the same columns are read as the first of them is."""
    files, alike = [], {}
    for path in paths:
        start, stop = spans.get(path, (0, None))
        with naming_errors(str(path), "a network", *POLARS_ERRORS, *DAMAGE), path.open("rb") as raw:
            if stop is None and opened(raw) is raw:  # Every pass must see the same rows, even if more arrive.
                stop = path.stat().st_size
            record = None if options.columns else rows.own_manifest(path)
            cut: ParquetFile | TextFile | None = None
            try:
                if raw.read(4) == b"PAR1":
                    layout = path if record else str(pl.read_parquet_schema(path))
                    if layout not in alike:
                        alike[layout] = ParquetFile.open(path, options, record)
                    cut, sample = replace(alike[layout][0], path=path.resolve()), alike[layout][1]
                elif start or 4 * estimated_rows(path)[0] > block_rows:
                    text, sample = TextFile.open(path, options, record)
                    cut = replace(text, start=start, stop=stop)
            except NotScannableError:
                if start or estimated_need([path]) > _LARGEST_WHOLE:
                    raise
        if cut:
            files.append(_File(path, partial(cut.blocks, block_rows), record, sample))
        else:
            files.append(_File(path, partial(_one_block, path.resolve(), options, stop), record, None))
    return files


def _one_block(path: Path, options: Options, stop: int | None, share: float) -> list[Block]:
    return [Block(partial(_whole, path, options, stop), share)]


def _whole(path: Path, options: Options, stop: int | None, conditions: Sequence[Any]) -> Interactions:
    with counting_from(str(path), 0):
        network = reading.load_part(path, options)
        if stop and not zipfile.is_zipfile(path) and len(content := File.load(path).data) > stop:
            network = reading.load_part(named_stream(content[:stop], path.name), options)
        return as_log(network, str(path), options)


def _all_blocks(files: Sequence[_File]) -> Iterator[Block]:
    sizes = [file.path.stat().st_size + 1 for file in files]
    for file, size in zip(files, sizes, strict=True):
        yield from file.blocks(size / sum(sizes))


def _on_vertices(blocks: Callable[[], Iterable[Block]], vertices: Vertices) -> Iterator[Block]:
    return (replace(block, read=partial(_declared, block.read, vertices)) for block in blocks())


def _declared(read: Callable, vertices: Vertices, conditions: Sequence[Any]) -> Any:
    return adjusting.on_vertices(read(conditions), vertices)
