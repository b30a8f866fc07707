"""A schema in the making: what each column looks like, the roles found so far, and how to ask for more."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from netstore.formats.options import KEEP, SKIP, Answer, Options, Question, find_column
from netstore.formats.tables import cells, headers, matrices
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import DATE

#: What R and pandas put above their row numbers.
_ROW_NAMES = ("", "Unnamed: 0", "...1")
#: Truth values and fractions, which are never taken for vertices without a header that says so.
_NOT_A_NAME = r"(?i)^(true|false|-?\d+[.,]\d+)$"
#: The most columns that are compared in search of a source and a target, and that a question shows.
_COMPARED, _SHOWN = 12, 30


@dataclass(frozen=True, eq=False)
class Column:
    """One column's header, which may be empty, and what a sample of its cells shows."""

    table: Table
    index: int
    name: str

    @property
    def word(self) -> str:
        return headers.word(self.name)

    @property
    def tokens(self) -> set[str]:
        return set(headers.tokens(self.name))

    @property
    def cells(self) -> pl.Series:
        return self.table.column(self.index)

    @cached_property
    def values(self) -> pl.Series:
        """A sample of the cells, as text and without blanks."""
        return cells.shown(self.table.sample.column(self.index))

    def matches(self, pattern: str) -> bool:
        return bool(len(self.values)) and self.values.str.contains(pattern).all()

    @property
    def is_number(self) -> bool:
        """Whether it holds numbers that its header does not call ids."""
        return self.matches(r"^[-+\d.,e]*\d$") and not self.is_id

    @property
    def is_id(self) -> bool:
        return headers.tokens(self.name)[1:][-1:] == ["id"]

    @cached_property
    def is_time(self) -> bool:
        """Whether it holds dates, or has a header that speaks of time and numbers that suit one."""
        stamped = self.tokens & headers.TIME_TOKENS and self.matches(r"^(\d{8,}(\.\d*)?|(19|20)\d\d)$")
        return bool(stamped or (self.tokens & {"timestamp", "date"} and self.is_number)) or self.matches(DATE)


def overlap(first: Column, second: Column) -> float:
    """The share of the values of the less varied column that the other has too."""
    one, other = set(first.values), set(second.values)
    return len(one & other) / max(min(len(one), len(other)), 1)


def may_be_modes(first: Column, second: Column) -> bool:
    """Whether two columns with unrelated headers hold ids that may have been numbered apart.

    The signs are headers that both end in "id", a row with one number twice, or ranges that differ.
    """
    known = headers.endpoint_pairs([first.name, second.name]) or headers.PEERS & {first.word, second.word}
    alike = first.word[:5] == second.word[:5] or (first.tokens & second.tokens) - {"id"}
    if known or alike or not (first.matches(r"^\d+$") and second.matches(r"^\d+$")):
        return False
    one, other = (column.cells.cast(pl.Float64, strict=False) for column in (first, second))
    low, high = sorted(np.nanmax(column.to_numpy()) for column in (one, other))
    words = min(len(first.word), len(second.word)) > 2
    apart = (first.is_id and second.is_id) or (words and ((one == other).any() or high > 2 * low + 10))
    return bool(apart) and one.is_in(other.implode()).any()


class Draft:
    """A table's `columns`, the `roles` found so far by column number, and those `given` by the user."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.header = table, options, table.header or []
        # Members or targets without a header take up the rest of their line.
        spread = options.lists_members or {"members", "targets"} & {*options.in_order}
        width = max(len(self.header) or (1 if spread else min(table.width, 1000)), len(options.in_order))
        names = self.header + [""] * (width - len(self.header))
        self.columns = [Column(table, index, name) for index, name in enumerate(names)]
        self.roles = dict(enumerate(options.in_order))
        for role, name in options.by_header:
            if (index := find_column(self.header, name)) is None:
                raise self.ask(f"{table.name} has no column {name!r}.")
            self.roles[index] = role
        self.given = dict(self.roles)

    def at(self, *roles: str) -> list[Column]:
        """The columns that have any of these roles."""
        found = sorted(index for index, role in self.roles.items() if role in roles)
        return [self.columns[index] for index in found if index < len(self.columns)]

    def free(self) -> list[Column]:
        """The columns that have no role yet, other than row numbers."""
        row_names = _ROW_NAMES if self.header else ()
        return [c for c in self.columns if c.index not in self.roles and c.name not in row_names]

    def assign(self, role: str, *columns: Column) -> None:
        self.roles |= {column.index: role for column in columns}

    def unassign(self, *roles: str) -> None:
        self.roles = {index: role for index, role in self.roles.items() if role not in roles}

    def all_roles(self, changes: dict[int, str]) -> list[str]:
        """A role for every column. One without is an attribute if it has a header, and is skipped if not."""
        roles = {c.index: KEEP + c.name if c.index < len(self.header) else SKIP for c in self.columns}
        return list((roles | self.roles | changes).values())

    def answer(self, changes: dict[Column, str], **others: object) -> Answer:
        """The options that give some columns these roles, along with those that the user gave."""
        given = self.given | {column.index: role for column, role in changes.items()}
        distinct = self.header and len({*self.header}) == len(self.header) and not self.options.in_order
        if distinct and all(re.fullmatch("[^,=]+", self.header[index]) for index in given):
            items = [role if role[0] == KEEP else f"{role}={self.header[i]}" for i, role in given.items()]
        else:
            items = [re.sub("[,=]", " ", role) for role in self.all_roles(given)]
        return {"columns": ",".join(items), **others}

    def ask(self, question: str, *answers: Answer) -> Question:
        """A question about the columns, which shows some values of each."""
        shown = f"\nIts {len(self.columns):,} columns hold values such as:"
        for column in self.columns[:_SHOWN]:
            name = f"{column.name[:60]!r}: " if column.name else ""
            examples = ", ".join(repr(cell[:40]) for cell in column.values[:3])
            shown += f"\n  {column.index + 1}. {name}{examples}"
        return Question(question, *answers, shown=shown)

    def ask_role(self, column: Column, question: str, *roles: str) -> Question:
        """A question about one column, which may have one of these roles or be an attribute."""
        answers = (self.answer({column: role}) for role in (*roles, KEEP + column.name))
        return self.ask(f"The column {column.name!r} of {self.table.name} {question}.", *answers)

    def plausibility(self, pair: tuple[Column, Column]) -> float:
        """How far two columns draw on one set of values. It is negative if they cannot be an edge's ends."""
        first, second = (column.values for column in pair)
        one, other = set(first), set(second)
        mostly_loops = len(first) == len(second) and (first == second).sum() > len(first) / 2
        if one | other <= {"0", "1"} or mostly_loops:
            return -1
        # Among many columns, two with nothing in common must at least have repeats and variety.
        arbitrary = len(one | other) == 2 * len(first) or min(len(one), len(other)) == 1
        unlike = pair[0].is_number != pair[1].is_number or (arbitrary and len(self.free()) > 3)
        return -1 if unlike and not one & other else len(one & other) ** 2 / len(one | other)

    def _described(self, pair: tuple[Column, Column], rest: list[Column]) -> dict[Column, str]:
        """Roles that keep what columns without headers say: a class of each end, or one number of the row."""
        if len(rest) == 1 and rest[0].is_number:
            return {rest[0]: KEEP + "value"}
        if len(rest) == 2 and overlap(*rest):
            both = pl.concat(
                pl.DataFrame({"vertex": end.cells, "value": column.cells}).cast(pl.String).unique()
                for end, column in zip(pair, rest, strict=True)
            ).unique()
            if both["value"].n_unique() < both["vertex"].n_unique() == both.height:
                return dict(zip(rest, ("source.group", "target.group"), strict=True))
        return {}

    def readings(self, named: list[tuple[Column, Column]]) -> Iterator[Answer]:
        """The plausible readings of columns without roles: pairs that headers name, then the likeliest."""
        table, free = self.table, self.free()[:_COMPARED]
        names = [c for c in free if len(c.values) and not c.is_time and not c.matches(_NOT_A_NAME)]
        lines = table.text and not self.header and table.ragged
        listing = lines and (table.width > 4 or any(overlap(c, free[1]) for c in free[2:]))
        likeliest = sorted(combinations(names, 2), key=self.plausibility, reverse=True)[:1]
        pairs = [pair for pair in dict.fromkeys(named + likeliest) if self.plausibility(pair) >= 0]
        for pair in [] if listing else pairs:
            ends = dict(zip(pair, ("source", "target"), strict=True))
            numbers = [c for c in free if c not in pair and c.is_number and not c.cells.has_nulls()]
            if numbers and not (self.header or self.at("time")):
                third = max(numbers, key=lambda column: column.values.n_unique())
                roles = ["time"] if third.matches(r"^\d{8}") else ["time", "count", "+weight"]
                others = self._described(pair, [c for c in free if c not in (*pair, third)])
                yield from (self.answer(ends | others | {third: role}) for role in roles)
            elif may_be_modes(*pair):
                yield from (self.answer(ends, two_mode=apart) for apart in (True, False))
            else:
                yield self.answer(ends)
        alike = not self.header and len(names) == table.width > 1 and overlap(names[0], names[-1])
        if not self.header and matrices.is_binary(table, 0):
            yield {"two_mode": True}
        elif lines or alike or (table.width == 1 and self.columns[0].values.str.contains(r"[\s;|>/-]").any()):
            yield from ({"kind": "hyperedge"}, {"kind": "path"}, *[{"columns": "source,targets"}] * lines)
