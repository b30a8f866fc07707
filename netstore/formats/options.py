"""The options of `read`, and the error that asks the user for one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from netstore.core.errors import InputError, choose
from netstore.networks.interactions import KINDS
from netstore.networks.times import TIME_UNITS, time_zone

Columns = str | Sequence[str] | Mapping[str, str | Sequence[str]]
#: Options that choose one reading of an ambiguous source.
Answer = dict[str, Any]

SKIP = "_"
#: `+rating` keeps a column as the attribute `rating`.
KEEP = "+"
#: `source.role` says that a column holds the vertex attribute `role` of each row's source.
_OF_AN_END = re.compile(r"(source|target)\.(.+)")
#: The roles for the length of a spell, and the seconds in their unit.
DURATIONS = {"duration": 1, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
ROLES = (
    *("source", "target", "targets", "members", "interaction", "vertex", "position", "count", "direction"),
    *("time", "zone", "wave", "start", "end", "censored", "formed", *DURATIONS),
)

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {
    "kind": ("kind", (*KINDS, "graph", "history")),
    "dates": ("order of dates", ("day-first", "month-first")),
    "decimal": ("decimal mark", ("point", "comma")),
    "time_unit": ("unit of time", TIME_UNITS),
    "repeated_hour": ("reading of a repeated hour", ("in-order", "first", "second")),
}


class Question(InputError):
    """A source has several readings. Each of the `answers` is a set of options that chooses one."""

    def __init__(self, question: str, *answers: Answer, shown: str = "") -> None:
        self.text, self.answers, self.shown = question, answers, shown
        spelled = (" with ".join(f"`{key}={value!r}`" for key, value in each.items()) for each in answers)
        super().__init__(question + (f" Pass {', or '.join(spelled)}." if answers else "") + shown)


@dataclass(frozen=True)
class Options:
    """The options of `read`, which describes them."""

    format: str | None = None
    kind: str | None = None
    columns: Columns | None = None
    undirected: bool = False
    two_mode: bool | None = None
    ordered: bool = False
    vertices: Any = None
    vertex_columns: str | Sequence[str] | None = None
    encoding: str | None = None
    separator: str | None = None
    member_separator: str | None = None
    header: bool | None = None
    comments: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    time_unit: str | None = None
    timezone: str | None = None
    repeated_hour: str | None = None
    sheet: str | None = None
    network: str | None = None
    messages: bool = False
    drop_incomplete: bool = False

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Options":
        """Options from a user's keywords."""
        values = {name: value for name, value in given.items() if value is not None}
        for name, value in values.items():
            choose({field.name: field for field in fields(cls)}, name, "option for reading")
            if Options.__annotations__[name] == str | None and not isinstance(value, str):
                raise InputError(f"`{name}` is {value!r}; give it as text.")
            if name in _CHOICES:
                choose(dict.fromkeys(_CHOICES[name][1]), value, _CHOICES[name][0])
            elif name in ("separator", "member_separator"):
                values[name] = _SEPARATORS.get(value, value)
            elif name == "timezone":
                time_zone(value)
        if "vertex_columns" in values and "vertices" not in values:
            raise InputError("`vertex_columns` names the columns of a vertex table, so it needs `vertices`.")
        separator = values.get("separator", ",")
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"The separator is {separator!r}; give one character, tab or space.")
        return cls(**values)

    def passed(self) -> dict[str, Any]:
        """The options that differ from their defaults, other than the vertex table."""
        names = (field.name for field in fields(self) if field.name not in ("vertices", "vertex_columns"))
        values = {name: getattr(self, name) for name in names}
        return {name: value for name, value in values.items() if value != getattr(Options, name)}

    @property
    def many_members(self) -> bool:
        """Whether the user asked for interactions of any size."""
        return self.kind in ("hyperedge", "path")

    @property
    def lists_members(self) -> bool:
        """Whether a line without a header is taken to list one interaction's members."""
        return self.many_members and not self.columns

    @cached_property
    def in_order(self) -> list[str]:
        """The roles of the first columns, if `columns` gives them in order."""
        return [] if self.by_header else [item[0] for item in self._items()]

    @cached_property
    def by_header(self) -> list[tuple[str, str]]:
        """Pairs of a role and a header, if `columns` gives roles in that way."""
        items = self._items()
        if all(len(item) == 2 or item[0].startswith(KEEP) for item in items):
            return [(item[0], item[1] if len(item) == 2 else item[0][1:]) for item in items]
        if any(len(item) == 2 for item in items):
            raise InputError("Give `columns` either in order (source,target) or by header (source=From).")
        return []

    @cached_property
    def of_ends(self) -> list[str]:
        """The columns, such as `source.role`, that hold an attribute of a row's source or target."""
        kept = (item[0].removeprefix(KEEP) for item in self._items())
        return list(filter(_OF_AN_END.fullmatch, kept))

    def _items(self) -> list[list[str]]:
        """Each entry of `columns` as its role, followed by its header if it names one."""
        if isinstance(self.columns, Mapping):
            texts = []
            for role, names in self.columns.items():
                texts += [f"{role}={name}" for name in ([names] if isinstance(names, str) else names)]
        else:
            texts = self.columns.split(",") if isinstance(self.columns, str) else list(self.columns or ())
        items = [[part.strip() for part in str(text).split("=", 1)] for text in texts]
        for item in items:
            if _OF_AN_END.fullmatch(item[0]):
                item[0] = KEEP + item[0]
            elif not item[0].startswith(KEEP):
                item[0] = item[0].lower()
                choose(dict.fromkeys((*ROLES, SKIP)), item[0], "role for a column")
        return items


def find_column(header: Sequence[str], name: str) -> int | None:
    """The column that the user means, in any letter case."""
    if name in header:
        return header.index(name)
    folded = [cell.strip().casefold() for cell in header]
    return folded.index(name.casefold()) if name.casefold() in folded else None
