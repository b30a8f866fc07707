"""From a table's header and cells to an explicit `Schema`. This is the only step that infers anything.

A role is given by the user, named by a usual header, or shown by the cells. Where more than one reading is
reasonable, a `Question` lists them.
"""

import re
from dataclasses import dataclass

import polars as pl

from netstore.core.errors import InputError
from netstore.formats.options import DURATIONS, KEEP, SKIP, Options
from netstore.formats.tables import cells, headers, matrices
from netstore.formats.tables.draft import Column, Draft, may_be_modes, overlap
from netstore.formats.tables.headers import VERTEX_KINDS, is_complete
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import DATE, OFFSET
from netstore.networks.interactions import KINDS

#: Roles that several columns may share: recipients in To and Cc, or a date and a time of day.
_SHARED = ("target", "members", "time", SKIP)
_PATH_HEADERS = ("path", "hops", "hop", "route", "itinerary", "trip")
#: Sources whose rows are events, even if they have a start and an end.
_EVENT_HEADERS = ("caller", "calling", "callingnumber", "anumber", "sender", "payer", "startstation")
_CLOCK = r"^\d\d?:\d\d"
_ZONE = rf"^(UTC|GMT|{OFFSET}|[A-Z][a-z]+/[A-Z][\w/+-]+)$"
#: A time that states its zone, or is a plain number.
_NOT_LOCAL = r"(Z|[-+]\d\d:?\d\d)( \d{4})?$|^[\d.]+$"
_SEPARATOR = " If its cells are separated in an unusual way, pass `separator`."


@dataclass(frozen=True)
class Schema:
    """How a table is to be read.

    Attributes:
        shape: "rows" (one interaction in each), "memberships", "waves", "spells", "changes", or a shape in
            `matrices`, whose columns have no roles.
        roles: Each column's role: one of `options.ROLES`, `SKIP`, or `KEEP` and an attribute's name.
        paths: Whether the rows are paths. Otherwise their sizes decide between edges and hyperedges.
        directed: The direction, or None if it is the usual one for the roles.
        modes: What the sources and the targets are called, if they are different kinds of vertex.
    """

    shape: str
    roles: tuple[str, ...] = ()
    paths: bool = False
    directed: bool | None = None
    modes: tuple[str, str] | None = None


def infer_schema(table: Table, options: Options) -> Schema:
    """Decide how a table is to be read, or raise a `Question`."""
    if shape := matrices.shape_of(table, options):
        return Schema(shape)
    draft = Draft(table, options)
    if options.in_order:
        _check_width(draft)
    else:
        draft.roles = headers.named_roles(draft.header, draft.given)
        _check_headers(draft)
    if draft.header or not options.in_order:
        _find_time(draft)
    if not options.in_order:
        _find_list_of_people(draft)
        if not (is_complete(draft.roles) or "vertex" in draft.given.values()):
            _find_members(draft)
    for rule in (_find_direction, _find_zone, _find_duration, _find_switch, _check_weight):
        for column in draft.free() if draft.header else ():
            rule(draft, column)
    if draft.at(*DURATIONS) and options.kind == "history":
        draft.assign("start", *draft.at("time"))
    modes = _find_modes(draft)
    if table.text and not draft.header and options.header is None and len(table) > 1:
        _check_first_row(draft)
    roles = draft.all_roles({})
    for role in {role for role in roles if role not in _SHARED and role[0] != KEEP and roles.count(role) > 1}:
        raise InputError(f"`columns` gives the role {role} to two columns.")
    types = [cells.shown(column.cells.unique()).str.to_lowercase() for column in draft.at("direction")]
    stated = set().union(*types)
    directed = any(text.startswith("directed") for text in stated) if stated else None
    named = any(column.word in _PATH_HEADERS for column in draft.at("members", "interaction", "vertex"))
    paths = options.kind == "path" or named or any("path" in text for text in stated)
    return Schema(_shape(draft), tuple(roles), paths, False if options.undirected else directed, modes)


def _shape(draft: Draft) -> str:
    """The `Schema.shape` that the roles and the wanted kind imply."""
    kind = draft.options.kind
    if draft.at("end") and not draft.at("start", "time"):
        raise InputError(f"The columns of {draft.table.name} say when ties end but not when they start.")
    events = not kind and draft.at("start") and any(c.word in _EVENT_HEADERS for c in draft.at("source"))
    shapes = {"formed": "changes", "start": "spells", "wave": "waves", "time": "waves" * (kind == "history")}
    found = [shape for role, shape in shapes.items() if shape and draft.at(role)]
    if found and kind not in KINDS and not events:
        return found[0]
    return "memberships" if draft.at("interaction") and draft.at("vertex") else "rows"


def _check_width(draft: Draft) -> None:
    """Roles that were given in order must fit the rows, and leave no cell behind unnoticed."""
    table, roles = draft.table, draft.options.in_order
    used = max((i + 1 for i, role in enumerate(roles) if role not in (SKIP, "targets")), default=0)
    if len(table) and used > max(table.width, len(draft.header)):
        question = f"`columns` names {len(roles)} columns, and {table.name} has {table.width}."
        raise draft.ask(question + _SEPARATOR)
    if not is_complete(draft.roles) and "vertex" not in roles:
        raise draft.ask("`columns` needs source and target, or members, or interaction and vertex.")
    if roles[-1] == "time" and table.separator == " ":  # A date and its time of day make two columns.
        draft.assign("time", *(column for column in draft.free()[:1] if column.matches(_CLOCK)))
    if roles[-1] == "target" and table.width > len(roles) and table.ragged and not draft.header:
        answers = ({"columns": ",".join(each)} for each in ([*roles[:-1], "targets"], [*roles, SKIP]))
        raise draft.ask(f"Some lines of {table.name} go on after their target.", *answers)


def _check_headers(draft: Draft) -> None:
    """Ask if a header is repeated, or if two pairs of columns could be the source and the target."""
    header, given = draft.header, is_complete(draft.given)
    pairs = [] if given else [(draft.columns[a], draft.columns[b]) for a, b in headers.endpoint_pairs(header)]
    names = [name.casefold() if draft.table.text else name for name in header]
    if not {column.word for column in draft.at("source")} <= {*headers.HEADERS["source"]} and not given:
        names = [re.sub(r"(\.1|_duplicated_0)$", "", name) for name in names]  # As pandas and Polars rename.
    used = draft.given if given else range(len(names))
    repeated = [header[i] for i in used if names[i] and names.count(names[i]) > 1]
    if repeated or len(pairs) > 1:
        draft.unassign("source", "target")
        fault = f"two columns named {repeated[0]!r}" if repeated else "several pairs that could be the ends"
        question = f"{draft.table.name} has {fault}: name the two with `columns`."
        raise draft.ask(question, *draft.readings(pairs))


def _find_time(draft: Draft) -> None:
    """Join a time of day to its date. Where no header names a time, take the one column that holds it."""
    free, times = draft.free(), draft.at("time")
    if len(times) == 1 and times[0].matches(_CLOCK) and times[0].index not in draft.given:
        calendar, dates = [c for c in free if c.word in headers.CALENDAR], [c for c in free if c.is_time]
        draft.assign("time", *(calendar if len(calendar) == 3 else dates if len(dates) == 1 else []))
    if draft.at("time", "wave", "start") or draft.options.kind == "graph":
        return
    dates = [column for column in free if column.is_time]
    if len(dates) > 1 or any(column.cells.has_nulls() for column in dates):
        untimed = draft.answer({column: KEEP + column.cells.name for column in dates})
        question = f"The rows of {draft.table.name} have dates, and no one column is plainly their time."
        raise draft.ask(question, *(draft.answer({column: "time"}) for column in dates), untimed)
    clocks = [column for column in free if "time" in column.tokens and column.matches(_CLOCK)]
    whole_days = dates and len(clocks) == 1 and dates[0].matches("^[^:]*$")
    draft.assign("time", *dates, *(clocks if whole_days else ()))


def _find_list_of_people(draft: Draft) -> None:
    """A column with a header such as `author` holds the members, if many of its cells list several."""
    for column in [] if draft.given or draft.at("source", "members") else draft.columns:
        people = column.word in ("author", "actor", "attendee", "member", "participant")
        marks = "[;|]| and " if column.word == "author" else "[;|]"
        if people and column.values.str.contains(marks).sum() > 0.1 * len(column.values):
            draft.unassign("vertex")
            draft.assign("members", column)
            return


def _find_members(draft: Draft) -> None:
    """Find the columns that say who took part, where the headers do not."""
    table, options, free = draft.table, draft.options, draft.free()
    numbered = [column for column in free if column.index in headers.numbered(draft.header)]
    kinds = [column for column in free if column.word in VERTEX_KINDS]
    ends = numbered or (kinds if len(kinds) == 2 else free)
    if not draft.header and (options.many_members or (table.ragged and not table.text)):
        draft.roles, draft.columns = {0: "members"}, draft.columns[:1]
    elif not draft.header and table.text and len(free) == 3 and free[2].matches(r"^1(\.0)?$"):
        draft.roles = {0: "source", 1: "target", 2: "count"}  # As a count or a weight, it changes nothing.
    elif not (draft.header or len(table)):
        draft.roles, draft.columns = {0: "source", 1: "target"}, [Column(table, i, "") for i in (0, 1)]
    elif len(ends) == 2 and not draft.at("source", "target") and (numbered or _is_edge(draft, *ends)):
        known = draft.given | {ends[0].index: "source", ends[1].index: "target"}
        draft.roles = headers.named_roles(draft.header, known)
        _find_time(draft)
    elif (numbered or len(ends) == 1) and (
        options.many_members or ends[0].word[:-1] in headers.HEADERS["vertex"]
    ):
        draft.assign("members", *ends)
    else:
        question = f"The columns of {table.name} do not say who took part: give their roles with `columns`."
        if free and free[0].word in ("id", "vertex", "node"):
            question += " A table of vertices goes with `vertices`."
        if table.ragged and table.line and not draft.header:
            longest = table.lists.list.len().arg_max() or 0
            question += f" Line {table.line(longest):,} has {table.width:,} cells."
        raise draft.ask(question + _SEPARATOR * (table.width == 1), *draft.readings([]))


def _is_edge(draft: Draft, first: Column, second: Column) -> bool:
    """Whether the only two columns that could hold vertices can be nothing else."""
    words = first.word, second.word
    if words in (("id", "name"), ("id", "label")) or first.word in headers.HEADERS["target"]:
        return False
    alike = {*words} <= VERTEX_KINDS or max(map(len, words)) <= 1 or overlap(first, second) > 0
    return alike or not (draft.roles and (first.is_number or second.is_number))


def _find_direction(draft: Draft, column: Column) -> None:
    """A `type` column may state the direction, as Gephi and netstore write it."""
    if column.word == "type" and column.matches(r"(?i)^((un)?directed( path)?|mutual)$"):
        draft.assign("direction", column)


def _find_zone(draft: Draft, column: Column) -> None:
    """A column may give the zone of each time, where the times do not."""
    vague = column.word in ("zone", "offset") and not column.is_number
    named = (vague or column.word in ("timezone", "tz", "utcoffset", "tzoffset")) and column.matches(_ZONE)
    if named or "timezone" in column.word or "tz" in column.tokens or column.word == "utcoffset":
        local = not all(time.matches(_NOT_LOCAL) for time in draft.at("time", "start"))
        if local and named:
            draft.assign("zone", column)
        elif local and not (draft.options.timezone or draft.at("zone")):
            raise draft.ask_role(column, "may give the zone of each time", "zone")


def _find_duration(draft: Draft, column: Column) -> None:
    """In a history, a duration gives the ends of the spells. Beside dates, it needs a unit."""
    wanted = draft.options.kind == "history" and not draft.at("end", "wave", *DURATIONS)
    if wanted and column.tokens & {"duration", "length"}:
        units = [unit for unit in DURATIONS if unit != "duration"]
        spellings = {unit: {unit, unit[:-1], unit[:3], unit[:3] + "s", unit[0]} for unit in units}
        named = [unit for unit in units if column.tokens & spellings[unit]]
        dated = any(c.matches(f"{DATE}|{_CLOCK}") for c in draft.at("time", "start"))
        if dated and column.is_number and not named:
            raise draft.ask_role(column, "does not say in what unit it is", *units)
        draft.assign(named[0] if named else "duration", column)


def _find_switch(draft: Draft, column: Column) -> None:
    """Two values, such as 1 and -1, form and dissolve ties, if only ties that formed dissolve."""
    kind, ends = draft.options.kind, draft.at("source", "target")
    if kind not in (None, "history") or len(ends) != 2 or not draft.at("time") or draft.at("formed"):
        return
    found = set(column.values.unique().str.to_lowercase())
    off = found & {*cells.DISSOLVED} - ({"0", "false"} if kind is None else set())
    if len(found) != 2 or not (off and found & {*cells.FORMED}) or column.word in ("sign", "rating", "vote"):
        return
    a, b, state = (pl.lit(cells.shown(each.cells, keep_blanks=True)) for each in (*ends, column))
    rows = pl.select(
        low=pl.min_horizontal(a, b), high=pl.max_horizontal(a, b), off=state.str.to_lowercase().is_in(off)
    )
    shares = rows.group_by("low", "high").mean()["off"]
    if 5 * (shares > 0.5).sum() < (shares > 0).sum():
        if kind is None and column.word not in ("increment", "change", "delta"):
            raise draft.ask_role(column, "may say when ties form and dissolve", "formed")
        draft.assign("formed", column)


def _check_weight(draft: Draft, column: Column) -> None:
    """A weight in whole numbers may be a count, which would change every degree."""
    table, options = draft.table, draft.options
    decided = options.columns or options.kind in ("graph", "history") or draft.at("count", "wave", "start")
    if column.word in ("weight", "weights") and not decided:
        values = cells.attribute(column.cells, table, options) if table.text else column.cells
        if values.dtype.is_numeric() and ((values >= 1) & (values % 1 == 0)).all() and (values > 1).any():
            raise draft.ask_role(column, "may count interactions, or only describe them", "count")


def _find_modes(draft: Draft) -> tuple[str, str] | None:
    """Name the two modes, if the sources and the targets are different kinds of vertex."""
    wanted, members = draft.options.two_mode, draft.at("interaction", "vertex")
    if len(members) == 2 and (_are_visits(draft) if wanted is None else wanted):
        draft.roles |= {members[0].index: "source", members[1].index: "target"}
    if not (draft.at("source") and draft.at("target", "targets")):
        return None
    first, second = draft.at("source")[0], draft.at("target", "targets")[0]
    named = first.word and second.word and first.word != second.word
    if wanted is None and named and {first.word, second.word} <= VERTEX_KINDS:
        wanted = first.matches(r"^\d+$") or overlap(first, second) < 0.2  # Shared names are shared vertices.
    elif wanted is None and not is_complete(draft.given) and may_be_modes(first, second):
        doubt = f"a {first.word} and a {second.word} with one id may be two vertices"
        raise draft.ask(f"In {draft.table.name}, {doubt}.", {"two_mode": True}, {"two_mode": False})
    return ((first.word, second.word) if named else ("source", "target")) if wanted else None


def _are_visits(draft: Draft) -> bool:
    """Whether rows that look like memberships are ratings or visits, each with a time of its own."""
    group, vertex = draft.at("interaction")[0], draft.at("vertex")[0]
    decided = group.index in draft.given or draft.options.many_members or draft.at("position")
    if decided or group.word in headers.OCCASIONS:
        return False
    keys = pl.DataFrame({str(column.index): column.cells for column in draft.at("interaction", "time")})
    rated = vertex.word == "user" and group.word in ("movie", "film", "article")
    return rated or keys.n_unique() > group.cells.n_unique()


def _check_first_row(draft: Draft) -> None:
    """Where there is no header, ask about a first row or an outer column that is unlike the rest."""
    table, ends, numeric = draft.table, draft.at("source", "target"), r"^\d+(\.\d*)?$|^\d{4}-\d\d-"
    outer = {-1: ("members,count", "members,time", "members,_"), 0: ("time,members", "_,members")}
    for end, roles in outer.items() if draft.options.lists_members and table.width > 2 else ():
        others, lists = table.sample.span(1 + end, -end).explode(), table.sample.lists
        if lists.list.get(end).str.contains(numeric).all() and not others.str.contains(numeric).any():
            question = f"Every line of {table.name} {'ends' if end else 'begins'} with a number."
            raise draft.ask(question, *({"columns": each} for each in (*roles, "members")))
    if len(ends) == 2 and not draft.at("time", "wave", "start"):
        first = [str(column.cells[0]) for column in ends]
        sizes = len(table) > 10 and first[0].isdigit() and first[1] == str(len(table) - 1)
        words = first[0] != first[1] and all(re.fullmatch(r"[^\W\d][^\d#@]{2,}", name) for name in first)
        if sizes or (words and not any(column.cells.slice(1).is_in(first).any() for column in ends)):
            other = "the numbers of vertices and edges" if sizes else "a header"
            complaint = f"({', '.join(first)}) may be {other} or an edge."
            raise table.fault(0, complaint, {"header": True}, {"header": False})
