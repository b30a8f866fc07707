"""What each column is for: from `--columns`, or from the usual headers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import polars as pl

from netstore.core.errors import InputError, choose
from netstore.formats.headers import CALENDAR, HEADERS, THINGS, complete, numbered, usual, word
from netstore.formats.options import Columns, Options
from netstore.formats.table import Table

SKIP = "_"
#: `+rating` keeps a column as the attribute `rating`.
KEEP = "+"

#: Roles that several columns may share: recipients in To and Cc, or a date and a time of day.
_SHARED = ("target", "members", "time", SKIP)
#: What R and pandas put above their row numbers.
_ROW_NAMES = re.compile(r"|Unnamed: 0|\.\.\.1")
#: The most columns for which a message shows their roles.
_EXAMPLE_COLUMNS = 12


class Request(NamedTuple):
    """`--columns`, parsed: roles in order, or pairs of role and header."""

    in_order: list[str]
    by_header: list[tuple[str, str]]


def requested(columns: Columns | None) -> Request:
    """Parse and check `--columns`."""
    if isinstance(columns, Mapping):
        lists = {role: [names] if isinstance(names, str) else names for role, names in columns.items()}
        items = [f"{role}={name}" for role, names in lists.items() for name in names]
    else:
        items = columns.split(",") if isinstance(columns, str) else [str(item) for item in columns or ()]
    parts = [[part.strip() for part in item.split("=", 1)] for item in items]
    for part in parts:
        if not part[0].startswith(KEEP):
            part[0] = part[0].lower()
            choose(dict.fromkeys([*HEADERS, SKIP]), part[0], "role for a column")
    bare = [part[0] for part in parts if len(part) == 1]
    if len(bare) == len(parts) and not all(role.startswith(KEEP) for role in bare):
        return Request(bare, [])
    if not all(role.startswith(KEEP) for role in bare):
        raise InputError(
            "Give --columns either in order (source,target) or by header (source=From), not both."
        )
    return Request([], [(part[0], part[-1] if len(part) == 2 else part[0][1:]) for part in parts])


def find(header: Sequence[str], name: str) -> int | None:
    """The column that the user means, in any letter case."""
    folded = [cell.strip().casefold() for cell in header]
    if name in header:
        return header.index(name)
    return folded.index(name.casefold()) if name.casefold() in folded else None


def assign(table: Table, options: Options) -> list[str]:
    """A role for each column. Where the table does not say, the message shows the option to pass."""
    request, header = requested(options.columns), table.header
    if request.in_order:
        roles = _in_order(table, request.in_order)
    elif header is None:
        roles = _without_header(table, options, request)
    else:
        roles = _by_header(table, header, options, request)
    if not complete(roles) and "vertex" not in roles:
        raise InputError(
            f"The columns of {table.name} need the roles source and target, or members, or interaction and "
            f"vertex; they have {', '.join(roles)}. Pass them with --columns."
        )
    for role in roles:
        if roles.count(role) > 1 and role not in _SHARED and not role.startswith(KEEP):
            raise InputError(f"--columns gives the role {role} to two columns.")
    return roles


def _in_order(table: Table, roles: list[str]) -> list[str]:
    used = max((i + 1 for i, role in enumerate(roles) if role != SKIP), default=0)
    if len(table.cells) and used > max(table.width, len(table.header or ())):
        raise InputError(
            f"--columns names {len(roles)} columns, and {table.name} has {table.width}. "
            "If its cells are separated in an unusual way, pass --separator."
        )
    if (
        table.separator == " "
        and roles[-1] == "time"
        and table.column(len(roles)).head(1).str.contains(r"^\d+:\d\d").any()
    ):
        roles = [*roles, "time"]  # The space between a date and its time of day has made two columns.
    return roles + [KEEP + name for name in (table.header or [])[len(roles) :]]


def _without_header(table: Table, options: Options, request: Request) -> list[str]:
    if request.by_header:
        raise InputError(f"{table.name} has no header, so give --columns in order, as in source,target,time.")
    ragged = not table.text and isinstance(table.cells, pl.Series) and table.cells.list.len().n_unique() > 1
    if options.many_members or ragged:
        return ["members"]
    if table.text and table.width == 3 and table.column(2).is_in(["1", "1.0"]).fill_null(False).all():
        return ["source", "target", "count"]  # As a count or as a weight, it changes nothing.
    if table.width != 1 and not table.longer_than(2):
        return ["source", "target"]
    lines = (
        "If each line lists one interaction's members, pass --kind hyperedge or --kind path "
        "(with --columns _,members if a title comes first)."
    )
    if table.width == 1:
        raise InputError(f"{table.name} has one column. Name its separator with --separator. {lines}")
    row = table.beyond(2).is_not_null().arg_max() or 0
    if table.width > _EXAMPLE_COLUMNS:
        raise InputError(
            f"{table.name} has up to {table.width:,} cells in a line, and no header. "
            f"{lines} Otherwise give each column its role with --columns."
        )
    examples = dict.fromkeys(f"--columns {_example(table, role)}" for role in ("time", "count"))
    raise table.fault(
        row,
        "has more than two cells, and there is no header that says what they are. Give their roles in "
        f"order, such as {' or '.join(examples)} (_ skips a column). {lines}",
    )


def _sample(table: Table, index: int) -> set[str]:
    """The distinct values in a column, from rows spread over the table."""
    spread = replace(table, cells=table.cells.gather_every(len(table.cells) // 5000 + 1))
    return set(map(str, spread.column(index).drop_nulls().to_list()))


def _likely_ends(table: Table, among: Sequence[int]) -> tuple[int, int]:
    """For a message, the two columns that share most values. Failing that, the first two."""
    values = {index: _sample(table, index) for index in among[:_EXAMPLE_COLUMNS]}

    def shared(pair: tuple[int, int]) -> float:
        first, second = values[pair[0]], values[pair[1]]
        return len(first & second) ** 2 / max(len(first | second), 1)

    return max(combinations(values, 2), key=shared)


def _example(table: Table, role: str) -> str:
    """Roles in order that suit a table, with `role` on the other column that varies most."""
    places = range(table.width)
    roles = dict(zip(_likely_ends(table, places), ("source", "target"), strict=True))
    others = {index: _sample(table, index) for index in places if index not in roles}
    numeric = [index for index, values in others.items() if all(text[:1].isdigit() for text in values)]
    if numeric:
        roles[max(numeric, key=lambda index: len(others[index]))] = role
    return ",".join(roles.get(index, SKIP) for index in places)


def _by_header(table: Table, header: list[str], options: Options, request: Request) -> list[str]:
    given = {}
    for role, name in request.by_header:
        index = find(header, name)
        if index is None:
            raise InputError(f"{table.name} has no column {name!r}. Its columns are: {', '.join(header)}.")
        given[index] = role
    roles = usual(header, given)
    if not given and (listing := _listing(table, header, roles)) is not None:
        roles = usual(header, {listing: "members"})
    if not complete(list(roles.values())) and "vertex" not in given.values():
        roles = _by_position(table, header, roles, options)
    if "time" not in given.values():
        roles |= dict.fromkeys(_days_of_clock(table, header, roles), "time")
    for index, role in roles.items():
        twins = [i for i, cell in enumerate(header) if cell.casefold() == header[index].casefold()]
        if table.text and any(i not in roles for i in twins):
            raise InputError(
                f"{table.name} has two columns named {header[index]!r}. Say which is the {role} by giving "
                "--columns in order, with _ for the other."
            )
    return [roles.get(i, KEEP + name) for i, name in enumerate(header)]


def _days_of_clock(table: Table, header: list[str], roles: Mapping[int, str]) -> list[int]:
    """The columns that give the date, where the time is only a time of day."""
    clocks = [table.column(index) for index, role in roles.items() if role == "time"]
    if len(clocks) != 1 or not re.match(r"[0-9]{1,2}:[0-9]{2}", str(next(iter(clocks[0].head(1)), ""))):
        return []
    words = {word(cell): index for index, cell in enumerate(header) if index not in roles}
    if words.keys() >= set(CALENDAR):
        return [words[name] for name in CALENDAR]
    dates = [index for text, index in words.items() if text.endswith("date") or text == "datum"]
    return dates if len(dates) == 1 else []


def _listing(table: Table, header: list[str], roles: Mapping[int, str]) -> int | None:
    """A column such as `Author` that lists several, as reference managers write it."""
    if {"source", "members"} & set(roles.values()):
        return None
    for index, name in enumerate(header):
        column = table.column(index)
        if (
            word(name) in ("author", "actor", "attendee", "member", "participant")
            and column.dtype == pl.String
        ):
            marks = "[;|]| and " if word(name) == "author" else "[;|]"
            if column.str.contains(marks).sum() > 0.1 * len(column):
                return index
    return None


def _by_position(table: Table, header: list[str], roles: dict[int, str], options: Options) -> dict[int, str]:
    """Roles where the words are unfamiliar: two columns are an edge, and numbered ones are members."""
    words = [word(cell) for cell in header]
    named = [i for i, cell in enumerate(header) if not _ROW_NAMES.fullmatch(cell)]
    rest = [i for i in named if i not in roles]
    ends = [i for i in numbered(words) if i in rest] or rest
    alike = bool(numbered(words)) or all(len(words[i]) == 1 for i in ends)
    vertex_table = [words[i] for i in named] in (["id", "name"], ["id", "label"])
    pair = len(ends) == 2 and not (vertex_table or requested(options.columns).by_header)
    if pair and (alike or (len(named) == 2 and words[ends[0]] not in HEADERS["target"])):
        _check_sides(table, *map(table.column, ends))
        return usual(header, dict(zip(ends, ("source", "target"), strict=True)))
    lists = ends and (numbered(words) or len(ends) == 1)
    if lists and (options.many_members or words[ends[0]][:-1] in HEADERS["vertex"]):
        return roles | dict.fromkeys(ends, "members")
    if len(header) < 2:
        advice = "If it lists each interaction's members, pass --kind hyperedge or --kind path."
    else:
        first, second = (
            header[i] for i in _likely_ends(table, rest if len(rest) > 1 else range(len(header)))
        )
        advice = (
            f"Name them, as in --columns 'source={first},target={second}'. For a list of members in each row "
            "it is members=NAME, and for one membership in each row, interaction=NAME,vertex=NAME."
        )
        advice += " A table of vertices goes with --vertices." * (words[0] in ("id", "vertex", "node"))
    listed = ", ".join(header[i] for i in named[:30])
    raise InputError(f"The columns of {table.name} are {listed}, which does not say who took part. {advice}")


def _check_sides(table: Table, first: pl.Series, second: pl.Series) -> None:
    """Users and items are often numbered apart, and then user 1 is not item 1."""
    kinds = {word(first.name), word(second.name)}
    if len(kinds & THINGS) == 2 and not (first.dtype.is_nested() or second.dtype.is_nested()):
        one, other = first.cast(pl.String), second.cast(pl.String)
        table.refuse(
            one.is_in(other.implode()) & one.str.contains("^[0-9]+$"),
            one,
            f"has the {first.name} {{}}, and there is also a {second.name} of that number. If they differ, "
            f"pass --columns 'interaction={second.name},vertex={first.name}' or the reverse. If they are one "
            f"vertex, pass --columns 'source={first.name},target={second.name}'.",
        )
