"""`read`: any source to a network."""

from dataclasses import replace

import polars as pl

from netstore.formats import adjusting, delimited, rows, shapes
from netstore.formats.files import File
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.networks import Provenance


def _load(source, options):
    if isinstance(source, pl.DataFrame):
        return Table.of(source, "the frame")
    file = File.load(source, options.encoding)
    if file.data.startswith(b"PAR1"):
        return rows.read_parquet(file, options)
    return rows.read_own(file, options) or delimited.read_table(file, options)


def read(source, **given):
    options = Options.checked(given)
    network = _load(source, options)
    if isinstance(network, Table):
        network = replace(shapes.from_table(network, options), provenance=Provenance("file", network.name))
    network = adjusting.adjusted(network, options)
    if options.vertices is not None:
        table = _load(options.vertices, Options(header=True))
        network = adjusting.on_vertices(
            network, adjusting.vertex_table(table, network.vertices.names, options)
        )
    return network
