"""Excel and OpenDocument workbooks, by fastexcel."""

import polars as pl

from netstore.core.errors import InputError, choose
from netstore.formats.adjusting import on_vertices
from netstore.formats.files import POLARS_ERRORS, File, naming_errors
from netstore.formats.options import Options, Question
from netstore.formats.tables.cells import stripped
from netstore.formats.tables.layout import find_header, names_roles
from netstore.formats.tables.reader import from_table
from netstore.formats.tables.table import SAMPLE_ROWS, Table
from netstore.formats.tables.vertices import vertex_table
from netstore.formats.values import unguarded
from netstore.networks import Network

_VERTEX_SHEETS = ("nodes", "vertices")


def read_workbook(file: File, options: Options) -> Network:
    """The network on one sheet, with the vertices on another if there is one."""
    table, listing = read_sheets(file, options)
    network = from_table(table, options)
    if listing is None or options.vertices is not None:
        return network
    return on_vertices(network, vertex_table(listing, network.vertices, options)[0])


def read_sheets(file: File, options: Options, of_vertices: bool = False) -> tuple[Table, Table | None]:
    """The sheet that holds the network, and the sheet called Nodes or Vertices if there is one."""
    import fastexcel

    with naming_errors(file.name, "a workbook", fastexcel.FastExcelError, *POLARS_ERRORS):
        book = fastexcel.read_excel(file.data)
        names = book.sheet_names
        if options.sheet is not None:
            chosen = choose({name: name for name in names}, options.sheet, f"sheet in {file.name} called")
            names = [name for name in names if name == chosen or name.lower() in _VERTEX_SHEETS]
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        frames = {s.name: s.to_polars() for s in sheets if s.visible == "visible" or s.name == options.sheet}
    frames = {name: frame for name, frame in frames.items() if frame.height}
    listings = [name for name in frames if name.lower() in _VERTEX_SHEETS and name != options.sheet]
    vertices = None
    if listings and (len(frames) > 1 or of_vertices):
        listing = frames.pop(listings[0])
        vertices = _table(listing, f"{file.name}, sheet {listings[0]},", Options(header=False))
        if of_vertices:
            return vertices, None
    if not frames:
        raise InputError(f"{file.name} is empty.")
    tables = [
        _table(frame, file.name + f", sheet {name}," * (len(frames) > 1), options)
        for name, frame in frames.items()
    ]
    headed = [table for table in tables if table.header and names_roles(table.header, options)]
    if len(tables) > 1 and len(headed) != 1:
        answers = ({"sheet": name} for name in frames)
        raise Question(f"{file.name} has {len(frames)} sheets with data.", *answers)
    return (headed or tables)[0], vertices


def _table(frame: pl.DataFrame, name: str, options: Options) -> Table:
    """A sheet's cells, without its titles, its blank rows and the blank columns on its left."""
    # A time of day comes with Excel's day zero.
    frame = frame.select(unguarded(pl.all()).str.strip_prefix("1899-12-31 ").str.normalize("NFC"))
    frame = stripped(frame)
    lines = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
    skip, header = find_header(frame[lines[:SAMPLE_ROWS]].fill_null("").rows(), options)
    frame, lines = frame[lines[skip:]], lines[skip:]
    first = next((i for i, column in enumerate(frame) if column.count() or any((header or [])[i : i + 1])), 0)
    frame, header, skipped = frame[:, first:], header and header[first:], {"title": max(skip - 1, 0)}
    return Table(name, frame, header, text=True, line=lambda row: lines[row] + 1, skipped=skipped)
