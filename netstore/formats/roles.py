"""What each column is for: from `--columns`, or from the usual headers."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from netstore.errors import InputError, choose
from netstore.formats.options import Columns, Options
from netstore.formats.table import Table

SKIP = "_"
#: `+rating` keeps a column as the attribute `rating`.
KEEP = "+"

#: Headers for a source, and those for the target that go with it.
_PAIRS = {
    "source": "target targets destination dest sink",
    "src": "dst tgt dest",
    "from": "to",
    "sender": "recipient recipients receiver receivers",
    "caller": "callee",
    "origin": "destination dest",
    "orig": "dest",
    "tail": "head",
    "fromnode": "tonode",
    "sourcenode": "targetnode",
    "startnode": "endnode",
    "startstation": "endstation",
    "ego": "alter",
    "citing": "cited",
    "follower": "followee followed",
    "nominator": "nominee",
    "lender": "borrower",
    "payer": "payee",
    "buyer": "seller",
    "exporter": "importer",
    "parent": "child",
    "winner": "loser",
    "predator": "prey",
}
#: Headers for each role, as `word` spells them. Where two columns could have a role, the earlier word wins.
_HEADERS = {
    "source": " ".join(_PAIRS),
    "target": " ".join(_PAIRS.values()),
    "members": "members participants authors nodes vertices hyperedge path hops route itinerary attendees "
    "actors cast items people coauthors",
    "interaction": "interaction hyperedge edge group event message paper meeting thread path movie film "
    "publication article basket order transaction session team project trip",
    "vertex": "vertex node member participant author actor person user attendee item product species hop",
    "time": "time timestamp datetime sentat createdat ts unixtime unixts epoch sent when t date day datum "
    "zeit year",
    "count": "count counts multiplicity frequency freq abundance n",
    "wave": "wave snapshot",
    "start": "start onset starttime startdate begin since",
    "end": "end terminus endtime enddate until stop",
    "formed": "formed",
    "position": "position",
}
HEADERS = {role: words.split() for role, words in _HEADERS.items()}
ROLE_WORDS = frozenset(word for words in HEADERS.values() for word in words) | {"weight"}
#: Roles that several columns may share: recipients in To and Cc, or a date and a time of day.
_SHARED = ("target", "members", "time", SKIP)


class Request(NamedTuple):
    """`--columns`, parsed: roles in order, or pairs of role and header."""

    in_order: list[str]
    by_header: list[tuple[str, str]]


def word(header: str) -> str:
    """A header without its case, punctuation, bracketed unit or a suffix such as `id`."""
    plain = re.sub(r"[\W_]+", "", re.sub(r"\(.*\)|\[.*\]", "", header[:200].casefold()))
    return re.sub(r"(?<=..)(ids?|name|address|email|utc)$", "", plain)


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


def complete(roles: Sequence[str | None]) -> bool:
    """Whether these roles say who took part."""
    held = set(roles)
    shapes = ({"source", "target"}, {"members"}, {"interaction", "vertex"}, {"vertex", "count"})
    return any(shape <= held for shape in shapes)


def numbered(words: Sequence[str]) -> list[int]:
    """The first run of columns such as `node1, node2` or `author_a, author_b, author_c`."""
    for first, text in enumerate(words):
        for marks in ("123456789", "0123456789", "abcdefgh", "ij", "uv"):
            run = [f"{text[:-1]}{mark}" for mark in marks]
            if len(text) > 2 and text == run[0] and run[1] in words:
                stem = re.escape(text[:-1]) + (r"\d+" if marks[0].isdigit() else f"[{marks}]")
                return [i for i in range(first, len(words)) if re.fullmatch(stem, words[i])]
    return []


def usual(header: Sequence[str], given: Mapping[int, str] | None = None) -> dict[int, str]:
    """The roles that headers imply, by column, around those already given."""
    roles, words = dict(given or {}), [word(cell) for cell in header]

    def free(role: str) -> int | None:
        found = (
            i for name in HEADERS[role] for i, text in enumerate(words) if text == name and i not in roles
        )
        return next(found, None)

    def claim(*together: str) -> bool:
        places = {free(role): role for role in together if role not in roles.values()}
        if None not in places:
            roles.update({i: role for i, role in places.items() if i is not None})
        return None not in places

    # In `from, to, source`, the source of the data is not the source of the edge.
    matched = (
        (words.index(first), words.index(second))
        for first, seconds in _PAIRS.items()
        for second in seconds.split()
        if first in words and second in words
    )
    pair = next((ends for ends in matched if roles.keys().isdisjoint(ends)), None)
    if pair and not {"source", "target", "members", "vertex"} & set(roles.values()):
        roles |= dict(zip(pair, ("source", "target"), strict=True))
    for shape in (("source", "target"), ("interaction", "vertex"), ("members",), ("vertex", "count")):
        if not complete(list(roles.values())) and claim(*shape):
            break
    if "members" in roles.values() and "sender" in words and not given:
        claim("source")
    if "target" in roles.values() and not given:
        roles |= {i: "target" for i, text in enumerate(words) if text in ("cc", "bcc")}
    if "interaction" in roles.values():
        claim("position")
    if "time" not in roles.values() and "source" in roles.values() and not claim("wave"):
        claim("start", "end")
    if not {"wave", "start", "time"} & set(roles.values()):
        if claim("time") and {"date", "time"} <= set(words):
            roles.setdefault(words.index("date"), "time")
        elif "time" not in roles.values() and (start := free("start")) is not None:
            roles[start] = "time"
    if {"source", "time"} <= set(roles.values()):
        claim("formed")
    claim("count")
    return roles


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
    if table.width != 1 and not table.longer_than(2):
        return ["source", "target"]
    lines = (
        "If each line lists one interaction's members, pass --kind hyperedge or --kind path "
        "(with --columns _,members if a title comes first)."
    )
    if table.width == 1:
        raise InputError(f"{table.name} has one column. Name its separator with --separator. {lines}")
    row = table.beyond(2).is_not_null().arg_max() or 0
    rest = ",_" * min(table.width - 3, 5)
    raise table.fault(
        row,
        f"has more than two cells, and there is no header that says what they are. Give their roles in "
        f"order, such as --columns source,target,time{rest} or --columns source,target,count{rest} "
        f"(_ skips a column). {lines}",
    )


def _by_header(table: Table, header: list[str], options: Options, request: Request) -> list[str]:
    given = {}
    for role, name in request.by_header:
        index = find(header, name)
        if index is None:
            raise InputError(f"{table.name} has no column {name!r}. Its columns are: {', '.join(header)}.")
        given[index] = role
    roles, words = usual(header, given), [word(cell) for cell in header]
    if not complete(list(roles.values())) and "vertex" not in given.values():
        rest = [i for i in range(len(header)) if i not in roles]
        ends = [i for i in numbered(words) if i in rest] or rest
        alike = bool(numbered(words)) or all(len(words[i]) == 1 for i in ends)
        if (
            len(ends) == 2
            and not given
            and (alike or (len(header) == 2 and words[0] not in HEADERS["target"]))
        ):
            roles = usual(header, dict(zip(ends, ("source", "target"), strict=True)))
        elif (
            ends
            and (numbered(words) or len(ends) == 1)
            and (options.many_members or words[ends[0]][:-1] in HEADERS["vertex"])
        ):
            roles |= dict.fromkeys(ends, "members")
        else:
            first, second = [*(header[i] for i in rest), "A", "B"][:2]
            raise InputError(
                f"The columns of {table.name} are {', '.join(header[:30])}, which does not say who took "
                f"part. Name them, as in --columns 'source={first},target={second}', or give the role "
                "members, or the roles interaction and vertex."
            )
    for index, role in roles.items():
        twins = [i for i, cell in enumerate(header) if cell.casefold() == header[index].casefold()]
        if table.text and any(i not in roles for i in twins):
            raise InputError(
                f"{table.name} has two columns named {header[index]!r}. Say which is the {role} by giving "
                "--columns in order, with _ for the other."
            )
    return [roles.get(i, KEEP + name) for i, name in enumerate(header)]
