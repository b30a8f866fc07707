"""`write`: a network or a frame to a file."""

import gzip
import json
import os
from pathlib import Path

import polars as pl

from netstore.errors import InputError, choose
from netstore.formats import manifest, rows
from netstore.formats.files import replacing, suffix_of
from netstore.networks import Network


def check_destination(path, format=None):
    return format or suffix_of(path)[1:]


def write(network, path, format=None):
    path, format = Path(path), check_destination(path, format)
    frame = network if isinstance(network, pl.DataFrame) else manifest.rows_of(network)
    record = None if frame is network else manifest.describe(network, frame)
    if format == "parquet":
        with replacing(path) as (draft,):
            frame.write_parquet(draft, metadata=record and {manifest.KEY: json.dumps(record)})
        return
    data = rows.encode(frame, format)
    with replacing(path, *([rows.sidecar(path)] if record else [])) as drafts:
        drafts[0].write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        if record:
            drafts[1].write_text(json.dumps(record | {"format": format, "checksum": rows.checksum(data)}))
