"""Choosing rows by a condition, by their vertices or by time, in the same way for all three values."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.networks.provenance import Provenance
from netstore.networks.times import Time, show_time, time_in
from netstore.networks.vertices import Vertices

_MOST_OPERATORS = 500


class NothingLeftError(InputError):
    """A selection keeps no row."""


class Selectable(ABC):
    """Base of `Interactions`, `Graph` and `History`. Each selection enters the provenance."""

    vertices: Vertices
    provenance: Provenance

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of rows."""

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """One row each, with vertices by name."""

    @abstractmethod
    def take(self, rows: Any, **changes: Any) -> Self:
        """Keep the rows with these numbers, or those for which a Boolean mask is true."""

    @abstractmethod
    def induced(self, numbers: np.ndarray, **changes: Any) -> Self:
        """Keep some distinct vertices, renumbered in the order given, and the rows that lie within them."""

    @property
    def time_range(self) -> tuple[Any, Any]:
        """The first and last times, or None twice if there are none."""
        return None, None

    @property
    def modes(self) -> dict[str, int] | None:
        """The name and number of vertices of each mode, or None if the network has one mode."""
        return self.vertices.modes

    def filter(self, condition: str | pl.Expr) -> Self:
        """Keep the rows for which a condition holds. The vertex table is unchanged.

        Args:
            condition: A Polars expression, or one in Polars' SQL. It sees `source`, `target`, `time`, `count`
                and the attributes. A row for which it is null is left out.

        Raises:
            InputError: If the condition cannot be evaluated, or no row meets it.

        Examples:
            >>> import netstore
            >>> log = netstore.read({"source": ["a", "b"], "target": ["b", "c"], "rating": [4, -1]})
            >>> log.filter("rating < 0").to_frame().rows()
            [('b', 'c', -1)]
        """
        kept = _holds(condition, self.visible())
        return self.take(kept, provenance=self.provenance.converted("filter", where=str(condition)))

    def subgraph(self, vertices: str | pl.Expr | Iterable[Any]) -> Self:
        """Keep some vertices, and the rows whose members are all among them.

        Args:
            vertices: Their names, or a condition on `vertex` and the vertex attributes.

        Raises:
            InputError: If a name is unknown, the condition cannot be evaluated, or no row is left.

        Examples:
            >>> import netstore
            >>> netstore.read([("a", "b"), ("b", "c")]).subgraph(["a", "b"])
            <Interactions: 1 edge, 2 vertices>
        """
        if isinstance(vertices, str | pl.Expr):
            numbers, which = np.flatnonzero(_holds(vertices, self.vertices.to_frame())), str(vertices)
        else:
            numbers = np.unique(self.vertices.numbers(vertices))
            which = f"{len(numbers):,} named"
        part = self.induced(numbers, provenance=self.provenance.converted("subgraph", vertices=which))
        if self.rows and not part.rows:
            raise NothingLeftError(f"No row lies within the vertices that were chosen ({which}).")
        return part

    def between(
        self, since: Time | None = None, before: Time | None = None, timezone: str | None = None
    ) -> Self:
        """Keep what happened at `since` or later, and earlier than `before`. Spells are cut to fit.

        Args:
            since, before: Numbers in the units of the times, or dates. None leaves that side open.
            timezone: The zone of a date that names none. The default is UTC.

        Raises:
            InputError: If the network has no times, a date does not suit them, or nothing is left.

        Examples:
            >>> import netstore
            >>> netstore.Interactions.from_lists(["ab", "bc", "ca"], time=[1, 2, 3]).between(2, 3).rows
            1
        """
        first, last = self.time_range
        if first is None:
            raise InputError("Choosing by time needs a network with times, and this one has none.")
        low, high = (None if end is None else time_in(end, first, last, timezone) for end in (since, before))
        part = self._during(low, high, self.provenance.converted("between", since=low, before=high))
        if part is None:
            raise empty_period(first, last)
        return part

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        """Each vertex's place among some distinct vertices, or -1."""
        place = np.full(len(self.vertices), -1, np.int32)
        place[numbers] = np.arange(len(numbers))
        return place

    def _during(self, since: Any, before: Any, provenance: Provenance) -> Self | None:
        """The part within a period, or None if that is empty."""
        return None

    def visible(self) -> pl.DataFrame:
        """The columns that a condition sees."""
        return self.to_frame()

    def _chosen(self, rows: Any) -> tuple[np.ndarray, dict[str, Any]]:
        """Row numbers from numbers or a mask, and a new provenance if they cut a sample from its design."""
        numbers = np.asarray(rows.fill_null(False) if _is_mask(rows) else rows)
        if numbers.dtype == bool:
            if len(numbers) != self.rows:
                raise InputError(f"The mask has {len(numbers):,} entries for {self.rows:,} rows.")
            numbers = np.flatnonzero(numbers)
        elif len(numbers) and numbers.dtype.kind not in "iu":
            raise InputError(f"Rows are chosen by whole numbers or a Boolean mask, not by {numbers.dtype}.")
        elif len(numbers) and not 0 <= numbers.min() <= numbers.max() < self.rows:
            raise InputError(f"The rows are numbered from 0 to {self.rows - 1:,}; some of these are not.")
        whole = self.provenance.origin != "sample" or np.array_equal(numbers, np.arange(self.rows))
        return numbers.astype(np.int64, copy=False), self._cut(not whole)

    def _cut(self, changed: bool) -> dict[str, Any]:
        """The provenance of a sample that has lost or gained rows, which no longer follows its design."""
        cut = changed and self.provenance.origin == "sample"
        return {"provenance": self.provenance.converted("take")} if cut else {}


def empty_period(first: Any, last: Any) -> InputError:
    """The error for a period that holds nothing of a network with these first and last times."""
    return NothingLeftError(
        "Nothing lies in the chosen period: the times run from "
        f"{show_time(first, first, last)} to {show_time(last, first, last)}."
    )


def within(times: pl.Series, since: Any, before: Any) -> pl.Series:
    """Whether each time is at `since` or later and earlier than `before`. None leaves that side open."""
    return (times.is_not_null() if since is None else times >= since) & (before is None or times < before)


def _is_mask(rows: Any) -> bool:
    return isinstance(rows, pl.Series) and rows.dtype == pl.Boolean


def as_expression(condition: str | pl.Expr) -> pl.Expr:
    """A user's condition, parsed if it is text."""
    if not isinstance(condition, str | pl.Expr):
        raise InputError(f'The condition is {condition!r}; give text, such as "rating < 0".')
    with _explaining(condition):
        return _parsed(condition) if isinstance(condition, str) else condition


def _parsed(condition: str) -> pl.Expr:
    """A condition in SQL. Polars takes time cubic in its operators, and thousands overflow its stack."""
    bare = re.sub(r"""'[^']*'|"[^"]*"|,\s*-""", "", condition)
    if len(re.findall(r"(?i)[-+*/%|&^~=<>\[(:]|\b(?:and|x?or|not|is|in|i?like)\b", bare)) > _MOST_OPERATORS:
        raise InputError(
            f"The condition has more than {_MOST_OPERATORS} operators. List many values as in x IN (1, 2)."
        )
    try:
        return pl.sql_expr(condition)
    except UnicodeEncodeError:
        raise InputError(f"The condition {condition!r} is not UTF-8 text.") from None


@contextmanager
def _explaining(condition: str | pl.Expr) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The condition {str(condition)!r} cannot be used: {cause}") from None


def _holds(condition: str | pl.Expr, frame: pl.DataFrame) -> np.ndarray:
    """Evaluate a user's condition on each row of a frame."""
    shown, expression = repr(str(condition)), as_expression(condition)
    with _explaining(condition):
        for name in expression.meta.root_names():
            choose(dict.fromkeys(frame.columns), name, "column")
        mask = frame.with_columns(expression.alias("\0"))["\0"]
    if mask.dtype != pl.Boolean:
        raise InputError(f"The condition {shown} gives {mask.dtype}, not true or false.")
    if frame.height and not mask.any():
        raise NothingLeftError(f"Nothing meets the condition {shown}.")
    return mask.fill_null(False).to_numpy()
