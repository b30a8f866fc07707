"""Blocks of a Parquet file or a lazy frame, which Polars' streaming engine reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import manifest
from netstore.formats.account import note_reading
from netstore.formats.files import POLARS_ERRORS
from netstore.formats.objects import frame_table
from netstore.formats.options import KEEP, Options
from netstore.formats.scanning.blocks import BlockReader, renumbering_errors, restored_log
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import read_times
from netstore.networks import Interactions, columns
from netstore.networks.selection import as_expression
from netstore.scans import Block

_SAMPLE_ROWS = 3000


@dataclass(frozen=True)
class ParquetFile:
    """A Parquet file that is read in slices.

    Attributes:
        build: Makes the log of a slice, given the file's name.
        attributes: The columns that become attributes as they are. A condition on them is applied first.
        time: The column that alone gives the rows' times, if there is one.
    """

    path: Path
    build: Callable[[str, pl.DataFrame], Interactions]
    options: Options
    attributes: frozenset[str]
    time: str | None

    @classmethod
    def open(
        cls, path: Path, options: Options, record: manifest.Manifest | None
    ) -> tuple[ParquetFile, Interactions]:
        """The file, and the log in a sample of its rows. `record` is its manifest, if netstore wrote it."""
        table, name = pl.scan_parquet(path, glob=False), str(path)
        height, types = table.select(pl.len()).collect().item(), table.collect_schema()
        starts = sorted({0, height // 2, max(height - _SAMPLE_ROWS, 0)})
        sample = pl.concat(table.slice(start, _SAMPLE_ROWS) for start in starts).collect()
        if record:
            build: Callable = partial(restored_log, record, options)
            log, roles = build(name, sample), [KEEP + n if n in record["attributes"] else n for n in types]
        else:
            try:
                reader, log = BlockReader.from_sample(Table.of(sample, name), options)
            except InputError:  # From the first rows alone, an error names the right row.
                first_rows = sample.head(min(height, _SAMPLE_ROWS))
                reader, log = BlockReader.from_sample(Table.of(first_rows, name), options)
            build, roles = reader.read_frame, list(reader.schema.roles)
        named = dict(zip(types, roles, strict=False))
        own = {"source", "target", "members", "time", "count"}
        attributes = frozenset(column for column, role in named.items() if role == KEEP + column) - own
        times = [column for column, role in named.items() if role in ("time", "zone")]
        plain = len(times) == 1 and (types[times[0]].is_numeric() or types[times[0]].is_temporal())
        time = times[0] if plain and named[times[0]] == "time" and not options.drop_incomplete else None
        note_reading(log, format="parquet", shape="netstore" if record else "rows")
        return cls(path.resolve(), build, options, attributes, time), log

    def blocks(self, block_rows: int, share: float) -> Iterator[Block]:
        """Slices of equal length, which together have some share of the whole log."""
        height = pl.scan_parquet(self.path, glob=False).select(pl.len()).collect().item()
        count = -(-height // block_rows)
        for number in range(count):
            first, stop = (height * each // count for each in (number, number + 1))
            times = partial(self._time_range, first, stop) if self.time else None
            yield Block(partial(self._read, first, stop), share / count, times)

    def _slice(self, first: int, stop: int) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False).slice(first, stop - first)

    def _read(self, first: int, stop: int, conditions: Sequence[str | pl.Expr]) -> Interactions:
        """Read a slice. Conditions on attributes alone are applied by Polars, before names are numbered."""
        table = self._slice(first, stop)
        for condition in map(as_expression, conditions):
            with suppress(*POLARS_ERRORS):  # The selection itself will say what is wrong.
                known = set(condition.meta.root_names()) <= self.attributes
                if known and condition.meta.is_row_separable(schema=table.collect_schema()):
                    (narrower := table.filter(condition)).head(0).collect()
                    table = narrower
        with renumbering_errors(str(self.path), first):
            return self.build(str(self.path), table.collect(engine="streaming"))

    def _time_range(self, first: int, stop: int) -> tuple[Any, Any]:
        """A slice's first and last times, from its column of times alone."""
        time, name = pl.col(str(self.time)), str(self.path)
        with renumbering_errors(name, first):
            ends = self._slice(first, stop).select(first=time.min(), last=time.max()).collect()
            both = pl.concat(ends.get_columns())
            times = columns.time_column(read_times(both, Table.of(both.to_frame(), name), self.options))
        return times[0], times[1]


def frame_blocks(
    frame: pl.LazyFrame, options: Options, block_rows: int
) -> tuple[Callable[[], Iterator[Block]], Interactions]:
    """A function that lists a lazy frame's blocks by running its query, and the log in its first rows."""
    with renumbering_errors("The frame", 0):
        sample = frame.head(10 * _SAMPLE_ROWS).collect(engine="streaming")
        reader, log = BlockReader.from_sample(frame_table(sample), options)

    def blocks() -> Iterator[Block]:
        first = 0
        with renumbering_errors("The frame", 0):
            for batch in frame.collect_batches(chunk_size=block_rows, engine="streaming"):
                yield Block(partial(_read_batch, reader, batch, first), 0)
                first += batch.height

    return blocks, log


def _read_batch(reader: BlockReader, batch: pl.DataFrame, first: int, conditions: Any) -> Interactions:
    with renumbering_errors("The frame", first):
        return reader.read_frame("the frame", batch)
