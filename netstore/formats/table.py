"""Rows and columns from any source, before they have roles."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from netstore.core.errors import InputError

#: Ends a message about a blank cell.
DROP = "To leave out such rows, pass --drop-incomplete."


@dataclass(frozen=True)
class Table:
    """`cells` is a frame or, where lines differ in length, one list of cells for each row.

    If `text`, the cells were typed by someone: they are stripped, a blank is null, and their types are yet
    to be found. `line` gives a row's line in the file, and is called only to write a message.
    `kind` and `directed` are what the source itself states, if it does.
    """

    name: str
    cells: pl.DataFrame | pl.Series
    header: list[str] | None
    text: bool = False
    separator: str | None = None
    line: Callable[[int], int] | None = None
    kind: str | None = None
    directed: bool | None = None

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str) -> "Table":
        """A table whose columns already have names and types."""
        return cls(name, frame, frame.columns)

    @property
    def width(self) -> int:
        """The number of cells in the longest row."""
        if isinstance(self.cells, pl.DataFrame):
            return self.cells.width
        return int(self.cells.list.len().to_numpy().max(initial=0))

    def beyond(self, columns: int) -> pl.Series:
        """The first cell that each row has past so many columns, or null."""
        if self.width <= columns:
            return pl.Series(dtype=pl.String).clear(len(self.cells))
        if isinstance(self.cells, pl.Series):
            return self.cells.list.slice(columns).list.drop_nulls().list.first()
        return self.cells[:, columns:].select(pl.coalesce(pl.all().cast(pl.String))).to_series()

    def longer_than(self, columns: int) -> bool:
        """Whether any row has a cell past so many columns."""
        if isinstance(self.cells, pl.DataFrame):
            return any(column.count() for column in self.cells.get_columns()[columns:])
        return self.width > columns and bool(
            self.cells.head(100).list.get(columns, null_on_oob=True).count() or self.beyond(columns).count()
        )

    def column(self, index: int) -> pl.Series:
        """One column, under its header. It is null where a row is too short."""
        if isinstance(self.cells, pl.Series):
            cells = self.cells.list.get(index, null_on_oob=True)
        elif index < self.cells.width:
            cells = self.cells.to_series(index)
        else:
            cells = pl.Series(dtype=pl.String).extend_constant(None, self.cells.height)
        named = self.header and 0 <= index < len(self.header) and self.header[index]
        return cells.alias(literal(named) if named else f"column_{index + 1}")

    def lists(self) -> pl.Series:
        """Each row's cells as a list, without the blanks that pad it."""
        rows = self.cells
        if isinstance(rows, pl.DataFrame):
            rows = rows.select(pl.concat_list(pl.all().cast(pl.String))).to_series()
        if rows.list.last().has_nulls():
            filled = pl.first().list.eval(pl.element().is_not_null().arg_true() + 1).list.max().fill_null(0)
            rows = rows.to_frame().select(pl.first().list.head(filled)).to_series()
        return rows

    def take(self, rows: pl.Series) -> "Table":
        """Some rows, which keep their line numbers."""
        line = self.line
        return replace(self, cells=self.cells[rows], line=line and (lambda row: line(rows[row])))

    def narrowed(self, columns: int) -> "Table":
        """The first so many columns."""
        cells = (
            self.cells.list.head(columns) if isinstance(self.cells, pl.Series) else self.cells[:, :columns]
        )
        return replace(self, cells=cells, header=self.header and self.header[:columns])

    def fault(self, row: int, complaint: str) -> InputError:
        """An error that names the row's place. `complaint` continues the sentence."""
        place = f"Line {self.line(row):,}" if self.line else f"Row {row + 1:,}"
        return InputError(f"{place} of {self.name} {complaint}")

    def refuse(self, wrong: pl.Series, cells: pl.Series, complaint: str) -> None:
        """Raise for the first wrong row, if there is one. `{}` in the complaint stands for its cell."""
        if wrong.any():
            row = wrong.arg_true()[0]
            raise self.fault(row, complaint.replace("{}", repr(str(cells[row])[:80]), 1))


def inner(lists: pl.Series, before: int, after: int) -> pl.Series:
    """Lists without some cells at their start and at their end."""
    kept = (pl.first().list.len().cast(pl.Int64) - before - after).clip(0)
    return lists.to_frame().select(pl.first().list.slice(before, kept)).to_series()


def literal(name: str) -> str:
    """A column's name, with an underscore if Polars would take it for a pattern."""
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name
