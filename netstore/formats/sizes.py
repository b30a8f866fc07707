"""How much memory a file's network would take, judged without reading it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from netstore.core.memory import log_bytes
from netstore.formats.files import DAMAGE, PARQUET_MAGIC, POLARS_ERRORS, opened, suffix_of

_DOCUMENTS = (".json", ".hif", ".graphml", ".gexf", ".gml", ".xlsx")
#: A text file smaller than this is not opened to be judged.
_SMALL = 2**18
_SAMPLE_BYTES = 2**20


def estimated_rows(path: Path) -> tuple[float, float]:
    """About how many rows a file has, and how many bytes they take once decompressed."""
    size = path.stat().st_size
    with suppress(*DAMAGE, *POLARS_ERRORS), path.open("rb") as raw:  # The reader will say what is wrong.
        if raw.peek(4).startswith(PARQUET_MAGIC):
            table = pl.scan_parquet(path, glob=False)
            rows = table.select(pl.len()).collect().item()
            return rows, max(size, 8 * rows * table.collect_schema().len())
        sample = opened(raw).read(_SAMPLE_BYTES)
        scale = size / max(raw.tell(), 1) if len(sample) == _SAMPLE_BYTES else 1
        return scale * sample.count(b"\n"), scale * len(sample)
    return 0, size


def estimated_need(sources: Iterable[Any]) -> float:
    """About how many bytes it takes to read and analyse some files. Anything else counts for nothing."""
    paths = [Path(source).expanduser() for source in sources if isinstance(source, str | os.PathLike)]
    return sum(map(_need, filter(Path.is_file, paths)))


def _need(path: Path) -> float:
    if path.stat().st_size < _SMALL and suffix_of(path) not in (".parquet", ".pq"):
        return 8 * path.stat().st_size
    rows, size = estimated_rows(path)
    return 8 * size if suffix_of(path) in _DOCUMENTS else max(log_bytes(rows, 2 * rows), 3 * size + 90 * rows)
