"""Rows and columns from any source, before they have roles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.options import Answer, Question

#: How many rows are looked at to find a table's layout.
SAMPLE_ROWS = 200
#: The answer to a complaint about a blank cell.
DROP: Answer = {"drop_incomplete": True}


@dataclass(frozen=True)
class Table:
    """`cells` is a frame or, where lines differ in length, one list of cells for each row.

    If `text`, the cells are stripped text whose types are yet to be found, and a blank is null. `line` gives
    a row's line in the file. `skipped` counts, by reason, the lines that are not among the rows.
    `stated` holds the options that the format itself implies.
    """

    name: str
    cells: pl.DataFrame | pl.Series
    header: list[str] | None
    text: bool = False
    separator: str | None = None
    line: Callable[[int], int] | None = None
    skipped: Mapping[str, int] = field(default_factory=dict)
    stated: Answer = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str) -> "Table":
        """A table whose columns already have names and types."""
        return cls(name, frame, frame.columns)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def width(self) -> int:
        """The number of cells in the longest row, not counting blanks at its end."""
        if isinstance(self.cells, pl.Series):
            return int(self.lists.list.len().to_numpy().max(initial=0))
        return max((i + 1 for i, column in enumerate(self.cells) if column.count()), default=0)

    @cached_property
    def lists(self) -> pl.Series:
        """Each row's cells as a list, without the blanks at its end."""
        rows = self.cells
        if isinstance(rows, pl.DataFrame):
            rows = rows.select(pl.concat_list(pl.all().cast(pl.String))).to_series()
        if self.text and rows.list.last().has_nulls():
            filled = pl.first().list.eval(pl.element().is_not_null().arg_true() + 1).list.max().fill_null(0)
            rows = rows.to_frame().select(pl.first().list.head(filled)).to_series()
        return rows

    @cached_property
    def ragged(self) -> bool:
        """Whether the rows differ in length."""
        if isinstance(self.cells, pl.DataFrame):
            return self.text and self.column(max(self.width - 1, 0)).has_nulls()
        return self.lists.list.len().n_unique() > 1

    @cached_property
    def sample(self) -> "Table":
        """A few thousand rows, spread over the table."""
        return self.take(pl.int_range(0, len(self), len(self) // 5000 + 1, eager=True))

    def first_rows(self) -> list[list[str]]:
        """The cells of the first rows of text, with blanks as empty text."""
        rows = replace(self, cells=self.cells.head(SAMPLE_ROWS)).lists.to_list() if len(self) else []
        return [[cell or "" for cell in row] for row in rows]

    def column(self, index: int) -> pl.Series:
        """One column, under its header. It is null where a row is too short."""
        if isinstance(self.cells, pl.Series):
            cells = self.cells.list.get(index, null_on_oob=True)
        elif index < self.cells.width:
            cells = self.cells.to_series(index)
        else:
            cells = pl.Series(dtype=pl.String).clear(len(self))
        named = self.header and index < len(self.header) and self.header[index]
        return cells.alias(literal(named) if named else f"column_{index + 1}")

    def span(self, before: int, after: int = 0) -> pl.Series:
        """Each row's cells as a list, without its first `before` and its last `after`."""
        kept = (pl.first().list.len().cast(pl.Int64) - before - after).clip(0)
        cut = pl.first().list.slice(before, kept) if before or after else pl.first()
        return self.lists.to_frame().select(cut).to_series()

    def take(self, rows: pl.Series, reason: str | None = None) -> "Table":
        """Some rows, which keep their line numbers. The others are counted as skipped for a `reason`."""
        line, lost = self.line, {reason: len(self) - len(rows)} if reason else {}
        numbered = None if line is None else lambda row: line(rows[row])
        return replace(self, cells=self.cells[rows], line=numbered, skipped={**self.skipped, **lost})

    def repeated(self, lists: pl.Series) -> "Table":
        """Each row once for each item of its list."""
        sizes = lists.list.drop_nulls().list.len().fill_null(0)
        return self.take(pl.Series(np.repeat(np.arange(len(self)), sizes)))

    def fault(self, row: int, complaint: str, *answers: Answer) -> InputError:
        """An error that names the row's place. `complaint` continues the sentence."""
        place = f"Line {self.line(row):,}" if self.line else f"Row {row + 1:,}"
        return Question(f"{place} of {self.name} {complaint}", *answers)

    def refuse(self, wrong: pl.Series, cells: pl.Series, complaint: str, *answers: Answer) -> None:
        """Raise for the first wrong row, if there is one. `{}` in the complaint stands for its cell."""
        if wrong.any():
            row = wrong.arg_true()[0]
            raise self.fault(row, complaint.replace("{}", repr(str(cells[row])[:80]), 1), *answers)


def literal(name: str) -> str:
    """A column's name, with an underscore if Polars would take it for a pattern."""
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name
