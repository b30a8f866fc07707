"""Names, numbers and attributes from the cells of a column."""

from collections.abc import Iterable

import polars as pl

from netstore.formats.options import Answer, Options
from netstore.formats.tables.table import DROP, Table

#: What a spreadsheet saves where a formula failed.
ERRORS = ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!"]

#: How logs of changes say that a tie formed, and that it dissolved.
FORMED = ["true", "1", "1.0", "+1", "+", "add", "added", "on", "up", "formed", "create", "created"]
DISSOLVED = [
    "false",
    "0",
    "-1",
    "-1.0",
    "-",
    "remove",
    "removed",
    "delete",
    "deleted",
    "off",
    "down",
    "dissolved",
]

MISSING = [*ERRORS, "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "\\N"]
_GROUPING = "[ '’\u00a0\u202f]"  # noqa: RUF001


def names(cells: pl.Series, table: Table) -> pl.Series:
    """Names as text, null where blank. A whole number is spelled alike whatever its type."""
    if cells.dtype == pl.String and table.text:
        return cells
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        whole = cells.cast(pl.Int64, strict=False)
        cells = whole.cast(pl.String).zip_with((whole == cells).fill_null(False), cells.cast(pl.String))
    elif cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        if len(cells):
            complaint = f"has {cells.dtype} in {cells.name!r}, where a name should be text or a number."
            raise table.fault(0, complaint)
        return pl.Series(cells.name, dtype=pl.String)
    cells = cells.cast(pl.String)
    return cells.replace("", None) if (cells == "").any() else cells


def shown(cells: pl.Series, keep_blanks: bool = False) -> pl.Series:
    """Cells of any type as text, for looking at. Lists and records count as blank."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        cells = pl.Series(dtype=pl.String).clear(len(cells))
    text = cells.dt.to_string() if cells.dtype == pl.Duration else names(cells, Table("", cells, None))
    return text if keep_blanks else text.drop_nulls()


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    """Text without the spaces around it, and null where that leaves nothing."""
    return frame.select(pl.all().str.strip_chars()).select(pl.when(pl.all() != "").then(pl.all()))


def switches(cells: pl.Series, table: Table, *answers: Answer) -> pl.Series:
    """Truth values, however they are spelled."""
    text = names(cells, table).str.to_lowercase()
    known = text.is_in(FORMED + DISSOLVED).fill_null(False)
    table.refuse(~known, text, "has {}, not true or false.", *answers)
    return text.is_in(FORMED)


def _plain(text: pl.Series) -> pl.Series | None:
    """Whole numbers if every cell is one, or else real numbers, or else None."""
    for dtype in (pl.Int64, pl.Float64):
        parts = text.head(20), text  # Most columns that are not numbers show it in their first cells.
        if all((values := part.cast(dtype, strict=False)).count() == part.count() for part in parts):
            return values
    return None


def _with_mark(text: pl.Series, mark: str) -> pl.Series | None:
    """The numbers under one decimal mark, where the other mark may only group thousands."""
    point, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{group}|{_GROUPING})[0-9]{{3}})+"
    if not text.str.contains(rf"^[-+]?(?:[0-9]*|{grouped})(?:{point}[0-9]*)?(?:[eE][-+]?[0-9]+)?$").all():
        return None
    return _plain(text.str.replace_all(f"{group}|{_GROUPING}", "").str.replace(",", "."))


def _readings(text: pl.Series, table: Table, options: Options) -> list[pl.Series]:
    """Each way to read a column as numbers: none, one, or two if it is all like 1,234."""
    plain = _plain(text)
    # A file with semicolons is often from a country in which 1.234 is over a thousand.
    may_group = options.decimal == "comma" or table.separator == ";"
    if plain is not None and (plain.dtype == pl.Int64 or not may_group):
        return [plain]
    if not text.head(20).str.contains(r"^[-+\u2212]?[0-9.,][^:/]*$").all():
        return [] if plain is None else [plain]
    text = text.str.replace("\u2212", "-")
    marks = [options.decimal] if options.decimal else ["point", "comma"]
    found = [values for mark in marks if (values := _with_mark(text, mark)) is not None]
    return found[:1] if len(found) == 2 and (found[0] == found[1]).all() else found


def numbers(text: pl.Series, table: Table, options: Options, whole: bool = False) -> pl.Series | None:
    """A column as numbers, or None if some cell is not one. `whole` helps to choose the decimal mark."""
    found = _readings(text, table, options)
    if whole and len(found) == 2:
        found = [values for values in found if (values == values.floor()).all()] or found
    if len(found) == 2:
        complaint = "has {}, in which the mark may be a decimal mark or may group thousands."
        table.refuse(found[0] != found[1], text, complaint, {"decimal": "point"}, {"decimal": "comma"})
    return found[0] if found else None


def counts(cells: pl.Series, table: Table, options: Options) -> pl.Series:
    """Whole numbers from 0."""
    values = cells
    if not cells.dtype.is_numeric():
        text = names(cells, table)
        found = numbers(text, table, options, whole=True)
        values = text.cast(pl.Float64, strict=False) if found is None else found
    real = values.cast(pl.Float64)
    table.refuse(cells.is_null(), cells, "has no count.", DROP)
    table.refuse(
        ~((real >= 0) & (real < 2**53) & (real == real.floor())).fill_null(False),
        cells,
        "has the count {}; a count is a whole number that is not negative. If the column is a weight or a "
        "rating, keep it as an attribute by calling it +weight in `columns`.",
    )
    return values.cast(pl.Int64)


def attribute(text: pl.Series, table: Table, options: Options) -> pl.Series:
    """Numbers or truth values where every cell is one. Codes such as 007, and doubtful numbers, stay text."""
    known = text.replace(MISSING, None) if text.is_in(MISSING).any() else text
    if not known.count():
        return text
    if all(part.str.to_lowercase().is_in(["true", "false"]).all() for part in (known.head(20), known)):
        return known.str.to_lowercase() == "true"
    found = _readings(known, table, options)
    if len(found) != 1 or known.str.contains(r"^(?:0[0-9]|\+|[0-9]{19,}$)").any():
        return text
    return found[0]


def side_by_side(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Columns as a frame. One with a taken name gains an underscore."""
    frame, latest = dict[str, pl.Series](), dict[str, str]()
    for column in columns:
        name = latest.get(column.name, column.name)
        while name in frame:
            name += "_"
        frame[name], latest[column.name] = column, name
    return pl.DataFrame(frame)
