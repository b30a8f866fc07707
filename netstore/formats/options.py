"""What the user may say about a source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from netstore.core.errors import InputError, choose
from netstore.networks.interactions import KINDS

Columns = str | Sequence[str] | Mapping[str, str | Sequence[str]]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Options:
    """The options of `read`, which describes them."""

    format: str | None = None
    kind: str | None = None
    columns: Columns | None = None
    undirected: bool = False
    ordered: bool = False
    vertices: Any = None
    encoding: str | None = None
    separator: str | None = None
    member_separator: str | None = None
    header: bool | None = None
    comments: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    timezone: str | None = None
    sheet: str | None = None
    messages: bool = False
    drop_incomplete: bool = False

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> "Options":
        """Options from a user's keywords."""
        values = {name: value for name, value in given.items() if value is not None}
        for name in values:
            choose({field.name: field for field in fields(cls)}, name, "option for reading")
        for name, what, accepted in (
            ("kind", "kind", (*KINDS, "graph", "history")),
            ("dates", "order of dates", ("day-first", "month-first")),
            ("decimal", "decimal mark", ("point", "comma")),
        ):
            if name in values:
                choose(dict.fromkeys(accepted), values[name], what)
        for name in values.keys() & {"separator", "member_separator"}:
            values[name] = _SEPARATORS.get(values[name], values[name])
        separator = values.get("separator", ",")
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"The separator is {separator!r}; give one character, tab or space.")
        return cls(**values)

    @property
    def many_members(self) -> bool:
        """Whether the user asked for interactions of any size."""
        return self.kind in ("hyperedge", "path")
