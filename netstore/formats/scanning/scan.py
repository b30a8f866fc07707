"""`scan`: files or a lazy frame as a log that is read block by block."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting, reading, rows
from netstore.formats.account import reported
from netstore.formats.files import DAMAGE, PARQUET_MAGIC, POLARS_ERRORS, naming_errors, opened, read_up_to
from netstore.formats.manifest import Manifest
from netstore.formats.options import Options
from netstore.formats.scanning.blocks import NotScannableError, adjusted_log, renumbering_errors
from netstore.formats.scanning.frames import ParquetFile, frame_blocks
from netstore.formats.scanning.text import TextFile
from netstore.formats.sizes import estimated_need, estimated_rows
from netstore.networks import Interactions, Provenance, Vertices
from netstore.networks.joining import joint_provenance
from netstore.scans import Block, Scan
from netstore.scans.scan import BLOCK_ROWS

#: The first and the last byte to read of a file's decompressed text.
Span = tuple[int, int]

#: Lists a file's blocks, given the file's share of the whole log.
FileBlocks = Callable[[float], Iterable[Block]]

#: A file that cannot be cut is one block, if reading it takes no more than this many bytes of memory.
_LARGEST_WHOLE = 5e8


def scan(source: Any, *, cluster: str | None = None, block_rows: int = BLOCK_ROWS, **options: Any) -> Scan:
    """Open a log that may be larger than memory. Only a sample of it is read now, to find its columns' roles.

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
    """Like `scan`, but read only a span of each text file that is among `spans`."""
    if block_rows < 1:
        raise InputError(f"`block_rows` is {block_rows}; it must be at least 1.")
    options = reading.checked_options(given)
    if isinstance(source, pl.LazyFrame | pl.DataFrame):
        blocks, sample = frame_blocks(source.lazy(), options, block_rows)
        name, origins, declared = "the frame", [Provenance()], False
    else:
        paths = _paths(source, options)
        records = {path: None if options.columns else rows.own_manifest(path) for path in paths}
        layouts: dict[Any, tuple[ParquetFile, Interactions]] = {}
        cuts = [_cut(path, spans.get(path), records[path], options, block_rows, layouts) for path in paths]
        blocks, name = partial(_all_blocks, paths, [cut for cut, _ in cuts]), paths[0].name
        sample = cuts[0][1] or _whole(paths[0], options, None, ())
        origins = [_origin(path, records[path], options) for path in paths]
        has_table = any("vertices" in record for record in records.values() if record)
        declared = has_table or not sample.degrees.all()
    if options.vertices is not None:
        blocks, declared = partial(_on_vertices, blocks, reading.side_vertices(options, sample)[0]), True
    readings = [{**(sample.provenance.reading or {}), "skipped": {}}, *[{}] * (len(origins) - 1)]
    origin = replace(joint_provenance(origins), reading=reported(name, readings, sample, options))
    return Scan(blocks, origin, cluster, declared)


def _paths(source: Any, options: Options) -> list[Path]:
    """The files of a source, which must all exist."""
    parts = reading.source_parts(source, options)
    if not all(isinstance(part, str | os.PathLike) and part != "-" for part in parts):
        raise NotScannableError.of("This source", "it is neither files nor a Polars LazyFrame")
    paths = [Path(part).expanduser() for part in parts]
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        if not path.is_file():
            raise NotScannableError.of(str(path), "it is not a file")
    return paths


def _origin(path: Path, record: Manifest | None, options: Options) -> Provenance:
    """A file's provenance, which is in its manifest if netstore wrote it."""
    if record:
        return Provenance.from_dict(record["provenance"])
    return Provenance("file", path.name, options.passed())


def _cut(
    path: Path, span: Span | None, record: Manifest | None, options: Options, block_rows: int, layouts: dict
) -> tuple[FileBlocks, Interactions | None]:
    """Decide how a file is cut into blocks. Also give the log in a sample of it, unless it is one block.

    Parquet files with the same columns are read as the first of them is, which `layouts` remembers.
    """
    start, stop = span or (0, None)
    with naming_errors(str(path), "a network", *POLARS_ERRORS, *DAMAGE), path.open("rb") as raw:
        if stop is None and opened(raw) is raw:  # Every pass must see the same rows, even if more arrive.
            stop = path.stat().st_size
        try:
            if raw.read(4) == PARQUET_MAGIC:
                layout = path if record else str(pl.read_parquet_schema(path))
                if layout not in layouts:
                    layouts[layout] = ParquetFile.open(path, options, record)
                parquet, sample = layouts[layout]
                return partial(replace(parquet, path=path.resolve()).blocks, block_rows), sample
            if start or 4 * estimated_rows(path)[0] > block_rows:
                text, sample = TextFile.open(path, options, record)
                return partial(replace(text, start=start, stop=stop).blocks, block_rows), sample
        except NotScannableError:
            if start or estimated_need([path]) > _LARGEST_WHOLE:
                raise
    read = partial(_whole, path.resolve(), options, None if zipfile.is_zipfile(path) else stop)
    return lambda share: [Block(read, share)], None


def _whole(path: Path, options: Options, stop: int | None, conditions: Sequence[Any]) -> Interactions:
    """Read a file that is one block."""
    with renumbering_errors(str(path), 0):
        network = read_up_to(path, stop, partial(reading.load_part, options=options))
        return adjusted_log(network, str(path), options)


def _all_blocks(paths: Sequence[Path], cuts: Sequence[FileBlocks]) -> Iterator[Block]:
    """Each file's blocks in turn. A file's share of the log is taken from its size."""
    sizes = [path.stat().st_size + 1 for path in paths]
    for blocks, size in zip(cuts, sizes, strict=True):
        yield from blocks(size / sum(sizes))


def _on_vertices(blocks: Callable[[], Iterable[Block]], vertices: Vertices) -> Iterator[Block]:
    """Some blocks, changed so that each is read onto the user's vertex table."""
    return (replace(block, read=partial(_declared, block.read, vertices)) for block in blocks())


def _declared(read: Callable, vertices: Vertices, conditions: Sequence[Any]) -> Any:
    return adjusting.on_vertices(read(conditions), vertices)
