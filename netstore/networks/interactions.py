"""An ordered sequence of edges, hyperedges or paths."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import counted
from netstore.networks import columns
from netstore.networks.provenance import Provenance
from netstore.networks.selection import Selectable, within
from netstore.networks.vertices import Vertices
from netstore.numerics import ragged

KINDS = ("edge", "hyperedge", "path")

#: The most appearances that a network may stand for, so that every degree is exact as a real number.
MAX_TOTAL_DEGREE = 2**53
#: Rows are searched for loops this many at a time, which bounds the memory.
_LOOP_ROWS = 1 << 16


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Selectable):
    """Rows of members, in order and with repeats. Row `i` is `members[offsets[i]:offsets[i + 1]]`.

    Two networks are equal when they hold the same rows and vertex table by name, whatever their vertex
    numbers and provenance. `from_lists` and `netstore.read` are the usual ways to build one.

    Args:
        vertices: The vertex table, isolates included.
        members, offsets: Vertex numbers, and where each row starts among them. They are kept, not copied.
        kind: "edge", "hyperedge" or "path".
        directed: Whether the order of members matters: source then target, sender then recipients, or hops.
        ordered: Whether the rows are in the order in which they happened.
        time: Numbers or instants. Timed rows are put in time order, stably.
        count: How many observations each row stands for. A counted row is never expanded.
        attributes: A row for each row.
        member_attributes: A row for each entry of `members`.
        provenance: Where the network came from.

    Raises:
        InputError: If the columns differ in length, or a row has too few members for its kind.

    Examples:
        >>> log = Interactions(Vertices.numbered(3), [0, 1, 1, 2], [0, 2, 4], count=[5, 1])
        >>> log.rows, log.size, log.degrees.tolist()
        (2, 6, [5, 6, 1])
    """

    unit: ClassVar[str] = "interaction"

    members: np.ndarray
    offsets: np.ndarray
    _: KW_ONLY
    kind: str = "edge"
    directed: bool = True
    ordered: bool = False
    time: pl.Series | None = None
    count: pl.Series | None = None
    member_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __post_init__(self) -> None:
        choose(dict.fromkeys(KINDS), self.kind, "kind of interaction")
        members = columns.vertex_numbers(self.members, len(self.vertices))
        columns.set_fields(self, members=members, offsets=columns.frozen(self.offsets, np.int64))
        self._check_sizes()
        columns.check_height(self.attributes, self.rows, "rows of attributes")
        columns.check_height(self.member_attributes, len(members), "rows of member attributes")
        if self.count is not None:
            columns.set_fields(self, count=self._checked_count(pl.Series("count", self.count)))
        if self.time is not None:
            time = columns.time_column(self.time)
            columns.check_height(time, self.rows, "times")
            columns.set_fields(self, time=time, ordered=True)
            if not time.is_sorted():
                columns.set_fields(self, **self._gather(ragged.stable_order(time.to_physical().to_numpy())))

    def _check_sizes(self) -> None:
        if not len(self.offsets) or self.offsets[0] != 0 or self.offsets[-1] != len(self.members):
            raise InputError("The offsets must run from 0 to the number of members.")
        sizes = self.sizes
        wrong = sizes != 2 if self.kind == "edge" else sizes < 1
        if wrong.any():
            row = int(wrong.argmax())
            needed = "an edge has 2" if self.kind == "edge" else "it needs at least 1"
            raise InputError(f"Interaction {row + 1} has {counted(sizes[row], 'member')}; {needed}.")

    def _checked_count(self, count: pl.Series) -> pl.Series:
        columns.check_height(count, self.rows, "counts")
        if len(count) and not count.dtype.is_numeric():
            raise InputError(f"The counts are {count.dtype}; they must be whole numbers.")
        values = count.cast(pl.Float64).to_numpy()
        wrong = ~((values >= 1) & (values == np.floor(values)))
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(f"Row {row + 1} has the count {count[row]}; a count is a whole number from 1.")
        if (values * self.sizes).sum() >= MAX_TOTAL_DEGREE:
            raise InputError(f"The counts add up to more than the limit of {MAX_TOTAL_DEGREE:,} appearances.")
        return count.cast(pl.Int64)

    @classmethod
    def from_pairs(cls, vertices: Vertices, source: Any, target: Any, **fields: Any) -> Interactions:
        """Build edges from two columns of vertex numbers.

        Args:
            vertices: The vertex table.
            source, target: The vertex numbers at the two ends of each edge.
            **fields: Further fields, such as `time`.

        Returns:
            The edges, on that vertex table.

        Examples:
            >>> Interactions.from_pairs(Vertices.numbered(3), [0, 1], [1, 2])
            <Interactions: 2 edges, 3 vertices>
        """
        return cls(vertices, *ragged.paired(source, target), **fields)

    @classmethod
    def from_lists(cls, rows: Iterable[Sequence[Any]], **fields: Any) -> Interactions:
        """Build interactions from lists of names.

        Args:
            rows: The members of each interaction.
            **fields: Further fields, such as `time`. Unless a `kind` is given, rows of two members are edges.

        Returns:
            The interactions, with vertices numbered by first appearance.

        Examples:
            >>> Interactions.from_lists([["ann", "bo", "cy"], ["bo"]], directed=False)
            <Interactions: 2 hyperedges, 3 vertices>
        """
        rows = list(rows)
        sizes = np.array([len(row) for row in rows], np.int64)
        names = [None if name is None else str(name) for row in rows for name in row]
        vertices, members = Vertices.encode(pl.Series(names, dtype=pl.String))
        fields.setdefault("kind", "edge" if (sizes == 2).all() else "hyperedge")
        return cls(vertices, members, ragged.offsets_of(sizes), **fields)

    @property
    def rows(self) -> int:
        """The number of rows. A counted row is one row."""
        return len(self.offsets) - 1

    @property
    def size(self) -> int:
        """The number of interactions, with counts added up."""
        return self.rows if self.count is None else int(self.count.sum())

    @property
    def sizes(self) -> np.ndarray:
        """The number of members in each row."""
        return np.diff(self.offsets)

    @property
    def weights(self) -> np.ndarray:
        """The number of interactions that each row stands for."""
        return np.ones(self.rows, np.int64) if self.count is None else self.count.to_numpy()

    @property
    def member_rows(self) -> np.ndarray:
        """The row of each entry of `members`."""
        return np.repeat(np.arange(self.rows), self.sizes)

    @property
    def source(self) -> np.ndarray:
        """The first member of each row."""
        return self.members[::2] if self.kind == "edge" else self.members[self.offsets[:-1]]

    @property
    def target(self) -> np.ndarray:
        """The last member of each row."""
        return self.members[1::2] if self.kind == "edge" else self.members[self.offsets[1:] - 1]

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each vertex's number of appearances. A loop adds 2, and a declared isolate has 0."""
        weights = None if self.count is None else np.repeat(self.weights, self.sizes)
        return columns.frozen(np.bincount(self.members, weights, len(self.vertices)), np.int64)

    @property
    def size_counts(self) -> np.ndarray:
        """Entry `k` is the number of interactions that have `k` members."""
        if self.kind == "edge":
            return np.array([0, 0, self.size])
        return np.bincount(self.sizes, None if self.count is None else self.weights).astype(np.int64)

    @property
    def has_loops(self) -> bool:
        """Whether an edge or a hyperedge holds a vertex twice, or a path steps from a vertex to itself."""
        if self.kind == "edge":
            return bool((self.source == self.target).any())
        for first in range(0, self.rows, _LOOP_ROWS):
            offsets = self.offsets[first : first + _LOOP_ROWS + 1]
            rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            keys = ragged.pair_keys(rows, self.members[offsets[0] : offsets[-1]], True)
            if (np.diff(keys if self.kind == "path" else np.sort(keys)) == 0).any():
                return True
        return False

    def _gather(self, rows: np.ndarray) -> dict[str, Any]:
        if self.kind == "edge" and not self.member_attributes.width:
            (members, offsets), member_attributes = ragged.take_pairs(self.members, rows), pl.DataFrame()
        else:
            positions, offsets = ragged.spans(self.offsets, rows)
            members = self.members[positions]
            member_attributes = columns.take(self.member_attributes, positions)
        return {
            "members": columns.frozen(members, np.int32),
            "offsets": columns.frozen(offsets, np.int64),
            "time": None if self.time is None else self.time.gather(rows),
            "count": None if self.count is None else self.count.gather(rows),
            "attributes": columns.take(self.attributes, rows),
            "member_attributes": member_attributes,
        }

    def induced(self, numbers: np.ndarray, **changes: Any) -> Interactions:
        """The rows within some distinct vertices, which are renumbered in the order given."""
        place = self._places(numbers)
        outside = np.bincount(self.member_rows[place[self.members] < 0], minlength=self.rows)
        part = self.take(outside == 0)
        renumbered = {"vertices": self.vertices.take(numbers), "members": place[part.members]}
        return replace(part, **renumbered | changes)

    @property
    def time_range(self) -> tuple[Any, Any]:
        """The first and last times, or None twice if there are none."""
        return (None, None) if self.time is None else (self.time.first(), self.time.last())

    def _during(self, since: Any, before: Any, provenance: Provenance) -> Interactions | None:
        assert self.time is not None
        kept = within(self.time, since, before)
        return self.take(kept, provenance=provenance) if kept.any() else None

    def condition_frame(self) -> pl.DataFrame:
        """The columns of `to_frame`, with `count`, `source` and `target` added where it lacks them."""
        frame = self.to_frame()
        ends = [] if self.kind == "edge" else self.vertices.named_ends(self.source, self.target)
        implied = [pl.Series("count", self.weights), *ends]
        return frame.with_columns(column for column in implied if column.name not in frame)

    def without_isolates(self) -> Interactions:
        """Leave out the vertices that appear in no row.

        Returns:
            The same rows, on a smaller vertex table.

        Examples:
            >>> Interactions.from_pairs(Vertices.numbered(9), [0], [1]).without_isolates()
            <Interactions: 1 edge, 2 vertices>
        """
        seen = self.degrees > 0
        if seen.all():
            return self
        renumbered = (np.cumsum(seen) - 1)[self.members]
        return replace(self, vertices=self.vertices.take(np.flatnonzero(seen)), members=renumbered)

    def to_frame(self) -> pl.DataFrame:
        """Give the interactions as a table, with vertices by name.

        Returns:
            One row each: `source` and `target`, or a list of `members`; then times, counts and attributes.

        Examples:
            >>> Interactions.from_lists(["ab"], time=[5]).to_frame().rows()
            [('a', 'b', 5)]
        """
        if self.kind == "edge":
            ends = self.vertices.named_ends(self.source, self.target)
        else:
            names = self.vertices.names.gather(self.members)
            flat = pl.DataFrame({"row": self.member_rows, "members": names})
            ends = [flat.set_sorted("row").group_by("row", maintain_order=True).agg("members")["members"]]
        return columns.beside([*ends, self.time, self.count], self.attributes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Interactions):
            return NotImplemented
        numbers = self.vertices.matching(other.vertices)
        time, other_time = (pl.Series() if log.time is None else log.time for log in (self, other))
        return (
            numbers is not None
            and (self.kind, self.directed, self.ordered) == (other.kind, other.directed, other.ordered)
            and np.array_equal(self.offsets, other.offsets)
            and np.array_equal(self.members, numbers[other.members])
            and np.array_equal(self.weights, other.weights)
            and time.equals(other_time, check_dtypes=True)
            and columns.same_attributes(self.attributes, other.attributes)
            and columns.same_attributes(self.member_attributes, other.member_attributes)
        )

    def __repr__(self) -> str:
        return f"<Interactions: {counted(self.size, self.kind)}, {counted(len(self.vertices), 'vertex')}>"
