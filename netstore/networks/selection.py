"""Choosing rows by a condition, by their vertices or by time, in the same way for every kind of network."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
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


@dataclass(frozen=True, eq=False, repr=False)
class Selectable(ABC):
    """Base of `Interactions`, `Graph` and `History`. Each selection is recorded in the provenance."""

    vertices: Vertices
    _: KW_ONLY
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    provenance: Provenance = field(default_factory=Provenance)

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of rows."""

    @abstractmethod
    def to_frame(self) -> pl.DataFrame:
        """One row each, with vertices by name."""

    @abstractmethod
    def _gather(self, rows: np.ndarray) -> dict[str, Any]:
        """The fields that have an entry for each row, cut down to the rows with these numbers."""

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

    def take(self, rows: Any, **changes: Any) -> Self:
        """Keep some rows, on the same vertex table. Timed rows return to time order.

        Args:
            rows: Row numbers from 0, or a Boolean mask with an entry for each row.
            **changes: Other fields to replace.

        Returns:
            Those rows. If they are part of a sample, the provenance says that it was cut.

        Raises:
            InputError: If a number is out of range, or the mask has the wrong length.

        Examples:
            >>> import netstore
            >>> netstore.read([("a", "b"), ("b", "c")]).take([False, True]).to_frame().rows()
            [('b', 'c')]
        """
        numbers = _row_numbers(rows, self.rows)
        whole = self.provenance.origin != "sample" or np.array_equal(numbers, np.arange(self.rows))
        changes.setdefault("provenance", self._provenance_of_part(whole))
        return replace(self, **self._gather(numbers) | changes)

    def filter(self, condition: str | pl.Expr) -> Self:
        """Keep the rows for which a condition holds. The vertex table is unchanged.

        Args:
            condition: A Polars expression, or one in Polars' SQL. It sees `source`, `target`, `time`, `count`
                and the attributes. A row for which it is null is left out.

        Returns:
            A network of the same kind, with those rows.

        Raises:
            InputError: If the condition cannot be evaluated, or no row meets it.

        Examples:
            >>> import netstore
            >>> log = netstore.read({"source": ["a", "b"], "target": ["b", "c"], "rating": [4, -1]})
            >>> log.filter("rating < 0").to_frame().rows()
            [('b', 'c', -1)]
        """
        kept = _holds(condition, self.condition_frame())
        return self.take(kept, provenance=self.provenance.converted("filter", where=str(condition)))

    def subgraph(self, vertices: str | pl.Expr | Iterable[Any]) -> Self:
        """Keep some vertices, and the rows whose members are all among them.

        Args:
            vertices: Their names, or a condition on `vertex` and the vertex attributes.

        Returns:
            A network of the same kind, on those vertices.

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

        Returns:
            A network of the same kind, on the same vertex table.

        Raises:
            InputError: If the network has no times, a date does not suit them, or nothing is left.

        Examples:
            >>> import netstore
            >>> netstore.Interactions.from_lists(["ab", "bc", "ca"], time=[1, 2, 3]).between(2, 3).rows
            1
        """
        low, high = period_bounds(since, before, self.time_range, timezone)
        part = self._during(low, high, self.provenance.converted("between", since=low, before=high))
        if part is None:
            raise empty_period(*self.time_range)
        return part

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        """Each vertex's place among some distinct vertices, or -1."""
        place = np.full(len(self.vertices), -1, np.int32)
        place[numbers] = np.arange(len(numbers))
        return place

    def _during(self, since: Any, before: Any, provenance: Provenance) -> Self | None:
        """The part within a period, or None if that is empty."""
        return None

    def condition_frame(self) -> pl.DataFrame:
        """The columns that a condition of `filter` may name."""
        return self.to_frame()

    def _provenance_of_part(self, whole: bool) -> Provenance:
        """The provenance after a selection. A sample that is not left whole no longer follows its design."""
        unchanged = whole or self.provenance.origin != "sample"
        return self.provenance if unchanged else self.provenance.converted("take")


def _row_numbers(rows: Any, height: int) -> np.ndarray:
    """Checked row numbers, from numbers or from a Boolean mask in which null counts as false."""
    is_mask = isinstance(rows, pl.Series) and rows.dtype == pl.Boolean
    numbers = np.asarray(rows.fill_null(False) if is_mask else rows)
    if numbers.dtype == bool:
        if len(numbers) != height:
            raise InputError(f"The mask has {len(numbers):,} entries for {height:,} rows.")
        return np.flatnonzero(numbers)
    if len(numbers) and numbers.dtype.kind not in "iu":
        raise InputError(f"Rows are chosen by whole numbers or a Boolean mask, not by {numbers.dtype}.")
    if len(numbers) and not 0 <= numbers.min() <= numbers.max() < height:
        raise InputError(f"The rows are numbered from 0 to {height - 1:,}; some of these are not.")
    return numbers.astype(np.int64, copy=False)


def period_bounds(since: Any, before: Any, time_range: tuple[Any, Any], timezone: str | None) -> tuple:
    """The two ends of a period as times of a network, given its first and last. None is an open end."""
    if time_range[0] is None:
        raise InputError("Choosing by time needs a network with times, and this one has none.")
    return tuple(None if end is None else time_in(end, *time_range, timezone) for end in (since, before))


def empty_period(first: Any, last: Any) -> InputError:
    """The error for a period that holds nothing of a network with these first and last times."""
    return NothingLeftError(
        "Nothing lies in the chosen period: the times run from "
        f"{show_time(first, first, last)} to {show_time(last, first, last)}."
    )


def within(times: pl.Series, since: Any, before: Any) -> pl.Series:
    """Whether each time is at `since` or later and earlier than `before`. None leaves that side open."""
    return (times.is_not_null() if since is None else times >= since) & (before is None or times < before)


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
