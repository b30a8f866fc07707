"""Excel and OpenDocument workbooks, by fastexcel."""

import polars as pl

from netstore.core.errors import InputError, choose
from netstore.formats.adjusting import on_vertices
from netstore.formats.delimited import tidy
from netstore.formats.files import POLARS_ERRORS, File, blaming
from netstore.formats.forms import from_any_table
from netstore.formats.layout import SAMPLE_ROWS, find_layout, names_roles
from netstore.formats.options import Options
from netstore.formats.spreadsheets import unguarded
from netstore.formats.table import Table
from netstore.formats.vertex_tables import vertex_table
from netstore.networks import Network

_VERTEX_SHEETS = ("nodes", "vertices")


def read_workbook(file: File, options: Options) -> Network:
    """The network on one sheet, with the vertices on another if there is one."""
    table, listing = read_sheets(file, options)
    network = from_any_table(table, options)
    if listing is None or options.vertices is not None:
        return network
    return on_vertices(network, vertex_table(listing, network.vertices.names, options))


def read_sheets(file: File, options: Options, of_vertices: bool = False) -> tuple[Table, Table | None]:
    """The sheet that holds the network, and the sheet called Nodes or Vertices if there is one."""
    import fastexcel

    with blaming(file.name, "a workbook", fastexcel.FastExcelError, *POLARS_ERRORS):
        book = fastexcel.read_excel(file.data)
        names = book.sheet_names
        if options.sheet is not None:
            chosen = choose({name: name for name in names}, options.sheet, f"sheet in {file.name} called")
            names = [name for name in names if name == chosen or name.lower() in _VERTEX_SHEETS]
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        frames = {s.name: s.to_polars() for s in sheets if s.visible == "visible" or s.name == options.sheet}
    frames = {name: frame for name, frame in frames.items() if frame.height}
    listing = next(
        (name for name in frames if name.lower() in _VERTEX_SHEETS and name != options.sheet), None
    )
    vertices = None
    if listing and (len(frames) > 1 or of_vertices):
        vertices = _table(frames.pop(listing), f"{file.name}, sheet {listing},", Options(header=False))
        if of_vertices:
            return vertices, None
    tables = [
        _table(frame, f"{file.name}, sheet {name}," if len(frames) > 1 else file.name, options)
        for name, frame in frames.items()
    ]
    headed = [table for table in tables if table.header and names_roles(table.header, options)]
    if len(tables) != 1 and len(headed) != 1:
        advice = f"Choose one with --sheet: {', '.join(frames)}." if frames else "It is empty."
        raise InputError(f"{file.name} has {len(frames)} sheets with data. {advice}")
    return (headed or tables)[0], vertices


def _table(frame: pl.DataFrame, name: str, options: Options) -> Table:
    # A time of day comes with Excel's day zero.
    frame = tidy(
        frame.select(unguarded(pl.all()).str.strip_prefix("1899-12-31 ").str.normalize("NFC")),
        keep_blank_rows=True,
    )
    lines = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
    frame = frame[lines]
    skip, header = find_layout(frame.head(SAMPLE_ROWS).fill_null("").rows(), options)
    used = [
        i for i, column in enumerate(frame) if column.slice(skip).count() or any((header or [])[i : i + 1])
    ]
    first, last = (used[0], used[-1] + 1) if used else (0, 0)
    return Table(
        name,
        frame[skip:, first:last],
        header and header[first:],
        text=True,
        line=lambda row: lines[skip + row] + 1,
    )
