"""From a table's header and cells to an explicit `Schema`. This is the only step that infers anything.

A role is given by the user, named by a usual header, or shown by the cells. Where more than one reading is
reasonable, a `Question` lists them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import listed
from netstore.formats.options import DURATIONS, KEEP, SKIP, Answer, Options, Question, find_column
from netstore.formats.tables import cells, headers, matrices
from netstore.formats.tables.headers import is_complete, word
from netstore.formats.tables.table import Table
from netstore.networks.interactions import KINDS

#: Roles that several columns may share: recipients in To and Cc, or a date and a time of day.
_SHARED = ("target", "members", "time", SKIP)
#: What R and pandas put above their row numbers.
_ROW_NAMES = ("", "Unnamed: 0", "...1")
_PATH_HEADERS = ("path", "hops", "hop", "route", "itinerary", "trip")
#: Sources whose rows are events, even if they have a start and an end.
_EVENT_HEADERS = ("caller", "calling", "callingnumber", "anumber", "sender", "payer", "startstation")
_DATE = r"(?i)^\d{4}[-/.]\d\d?[-/.]\d\d?([ T]|$)|^\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d ).*|^\d\d?/\d\d?/\d\d$"
_DATE += r"|^[^@]{0,16}\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/., ]+\d.*\d$|^\d{8}T\d{6}"
_CLOCK, _ZONE = r"^\d\d?:\d\d", r"^(UTC|GMT|Z|(UTC|GMT)?[-+]\d\d:?\d\d|[A-Z][a-z]+/[A-Z][\w/-]+)$"


@dataclass(frozen=True)
class Schema:
    """How a table is to be read.

    Attributes:
        shape: "rows" (one interaction in each), "memberships", "waves", "spells", "changes", or a shape in
            `matrices`, whose columns have no roles.
        roles: Each column's role: one of `options.ROLES`, `SKIP`, or `KEEP` and an attribute's name.
        kind: The kind of interaction, or None if the sizes of the rows decide it.
        directed: The direction, or None if it is the usual one for the roles.
        modes: What the sources and the targets are called, if they are different kinds of vertex.
        time_unit, timezone: The unit of numeric times, and the zone of times that name none.
    """

    shape: str
    roles: tuple[str, ...] = ()
    kind: str | None = None
    directed: bool | None = None
    modes: tuple[str, str] | None = None
    time_unit: str | None = None
    timezone: str | None = None


def infer_schema(table: Table, options: Options) -> Schema:
    """Decide how a table is to be read, or raise a `Question`."""
    if shape := matrices.shape_of(table, options):
        return Schema(shape)
    return _Inference(table, options).schema()


class _Inference:
    """The roles found so far, by column, and the rules that find more."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.header = table, options, table.header or []
        self.roles = dict(enumerate(options.in_order))
        # Members or targets without a header take up the rest of their line.
        spread = not self.header and (options.lists_members or {"members", "targets"} & {*options.in_order})
        self.places = range(len(self.header) or (0 if spread else min(table.width, 1000)))
        for role, name in options.by_header:
            if (index := find_column(self.header, name)) is None:
                raise self.ask(f"{table.name} has no column {name!r}.")
            self.roles[index] = role
        self.given = dict(self.roles)

    def schema(self) -> Schema:
        table, options = self.table, self.options
        if options.in_order:
            self.check_width()
        else:
            self.roles = headers.named_roles(self.header, self.given)
            self.check_headers()
        if self.header or not options.in_order:
            self.find_time()
        if not options.in_order:
            self.find_members()
        self.find_extras()
        modes = self.find_modes()
        self.check_first_row()
        kind, directed = self.stated_type()
        roles = self.all_roles({})
        for role in roles:
            if roles.count(role) > 1 and role not in _SHARED and not role.startswith(KEEP):
                raise InputError(f"`columns` gives the role {role} to two columns.")
        shape = "memberships" if self.has("interaction") and self.has("vertex") else "rows"
        events = self.has("start") and not options.kind and self.words("source") & {*_EVENT_HEADERS}
        if options.kind not in KINDS and not events:
            shapes = {"formed": "changes", "start": "spells", "wave": "waves"}
            shapes |= {"time": "waves"} if options.kind == "history" else {}
            shape = next((name for role, name in shapes.items() if self.has(role)), shape)
        if self.has("end") and not self.has("start", "time"):
            raise InputError(f"The columns of {table.name} say when ties end but not when they start.")
        if options.kind == "path" or self.words("members", "interaction", "vertex") & {*_PATH_HEADERS}:
            kind = "path"
        directed = False if options.undirected else directed
        return Schema(shape, tuple(roles), kind, directed, modes, options.time_unit, options.timezone)

    def at(self, *roles: str) -> list[int]:
        """The columns that have any of these roles."""
        return sorted(index for index, role in self.roles.items() if role in roles)

    def has(self, *roles: str) -> bool:
        return bool(self.at(*roles))

    def name(self, index: int) -> str:
        return self.header[index] if index < len(self.header) else ""

    def words(self, *roles: str) -> set[str]:
        return {word(self.name(index)) for index in self.at(*roles)}

    def free(self) -> list[int]:
        """The columns that have no role yet, other than row numbers."""
        numbers = [i for i, name in enumerate(self.header) if name in _ROW_NAMES]
        return [index for index in self.places if index not in self.roles and index not in numbers]

    def values(self, index: int) -> pl.Series:
        """A sample of a column's cells, as text and without blanks."""
        return cells.shown(self.table.sample.column(index))

    def all_match(self, index: int, pattern: str) -> bool:
        values = self.values(index)
        return (
            bool(len(values))
            and values.head(5).str.contains(pattern).all()
            and values.str.contains(pattern).all()
        )

    def all_roles(self, changes: dict[int, str]) -> list[str]:
        """A role for every column. One without is an attribute if it has a header, and is skipped if not."""
        roles = self.roles | changes
        places = range(max(len(self.places), max(roles, default=0) + 1))
        return [roles.get(i, KEEP + self.header[i] if i < len(self.header) else SKIP) for i in places]

    def answer(self, changes: dict[int, str], **others: object) -> Answer:
        """The options that give some columns these roles, along with those that the user gave."""
        given = self.given | changes
        names = [self.name(index) for index in given]
        plain = all(re.fullmatch("[^,=]+", name) and self.header.count(name) == 1 for name in names)
        if plain and not self.options.in_order and len({*self.header}) == len(self.header):
            items = [
                r if r[0] == KEEP else f"{r}={name}" for r, name in zip(given.values(), names, strict=True)
            ]
        else:
            items = [re.sub("[,=]", " ", role) for role in self.all_roles(changes)]
        return {"columns": ",".join(items), **others}

    def ask(self, doubt: str, *answers: Answer) -> Question:
        """A question about the columns, which shows some values of each."""
        width = max(len(self.header), self.table.width)
        lines = [
            f"\n  {index + 1}. {repr(self.name(index)[:60]) + ': ' if self.name(index) else ''}"
            + ", ".join(repr(cell[:40]) for cell in self.values(index).head(3))
            for index in range(min(width, 30))
        ]
        return Question(doubt, *answers, shown=f"\nIts {width:,} columns begin:" + "".join(lines))

    def check_width(self) -> None:
        """Roles that were given in order must fit the rows, and leave no cell behind unnoticed."""
        table, roles = self.table, self.options.in_order
        used = max((i + 1 for i, role in enumerate(roles) if role not in (SKIP, "targets")), default=0)
        if len(table) and used > max(table.width, len(self.header)):
            raise self.ask(
                f"`columns` names {len(roles)} columns, and {table.name} has {table.width}. "
                "If its cells are separated in an unusual way, pass `separator`."
            )
        if not is_complete(self.roles) and not self.has("vertex"):
            raise self.ask("`columns` needs source and target, or members, or interaction and vertex.")
        if roles[-1] == "time" and table.separator == " " and self.all_match(len(roles), _CLOCK):
            self.roles[len(roles)] = "time"  # The space between a date and its time of day made two columns.
        if roles[-1] == "target" and table.width > len(roles) and table.ragged and not self.header:
            raise self.ask(
                f"Some lines of {table.name} go on after their target, with more targets or with other cells.",
                {"columns": ",".join([*roles[:-1], "targets"])},
                {"columns": ",".join([*roles, SKIP])},
            )

    def check_headers(self) -> None:
        """Ask if a header is repeated, or if two pairs of columns could be the source and the target."""
        # pandas and Polars make a repeated header distinct.
        names = [re.sub(r"(\.1|_duplicated_0)$", "", name).casefold() for name in self.header]
        repeated = [i for i, name in enumerate(names) if name and names.count(name) > 1]
        exact = self.words("source") <= {*headers.HEADERS["source"]}
        pairs = [] if is_complete(self.given) else headers.endpoint_pairs(self.header)
        if is_complete(self.given) or (exact and len({*self.header}) == len(names) and not self.table.text):
            repeated = [i for i in repeated if i in self.given and self.header.count(self.header[i]) > 1]
        if repeated or len(pairs) > 1:
            self.roles = {i: role for i, role in self.roles.items() if role not in ("source", "target")}
            doubt = f"two columns named {self.header[repeated[0]]!r}" if repeated else "several pairs of ends"
            raise self.ask(f"{self.table.name} has {doubt}.", *self.readings(pairs, search=bool(repeated)))

    def find_time(self) -> None:
        """Join a time of day to its date. Where no header names a time, take the one column that holds it."""
        free, times = self.free(), self.at("time")
        dates = [index for index in free if self.is_time(index)]
        clocks = [i for i in free if "time" in headers.tokens(self.name(i)) and self.all_match(i, _CLOCK)]
        if len(times) == 1 and self.all_match(times[0], _CLOCK):
            calendar = [index for index in free if word(self.name(index)) in headers.CALENDAR]
            joined = calendar if len(calendar) == 3 else dates if len(dates) == 1 else []
            self.roles |= dict.fromkeys([] if times[0] in self.given else joined, "time")
        elif dates and not self.has("time", "wave", "start") and self.options.kind != "graph":
            if len(dates) > 1 or self.table.column(dates[0]).has_nulls():
                raise self.ask(
                    f"The time of each row of {self.table.name} may be in "
                    f"{listed([repr(self.table.column(index).name) for index in dates])}, or it may have none.",
                    *(self.answer({index: "time"}) for index in dates),
                    self.answer({index: KEEP + self.table.column(index).name for index in dates}),
                )
            whole_days = len(clocks) == 1 and not self.values(dates[0]).str.contains(":").any()
            self.roles |= dict.fromkeys(dates + clocks * whole_days, "time")

    def is_time(self, index: int) -> bool:
        """Whether a column holds dates, or has a header that speaks of time and numbers that suit one."""
        parts = set(headers.tokens(self.name(index)))
        stamped = parts & headers.TIME_TOKENS and self.all_match(index, r"^([0-9]{8,}(\.\d*)?|(19|20)\d\d)$")
        counted = parts & {"timestamp", "datetime", "date"} and self.all_match(index, r"^[0-9.]+$")
        return bool(stamped or counted) or self.all_match(index, _DATE)

    def find_members(self) -> None:
        """Say who took part, where the headers do not or where a column lists several people."""
        table, options = self.table, self.options
        for index, name in enumerate([] if self.given or self.has("source", "members") else self.header):
            marks = "[;|]| and " if word(name) == "author" else "[;|]"
            people = word(name) in ("author", "actor", "attendee", "member", "participant")
            if people and self.values(index).str.contains(marks).sum() > 0.1 * len(self.values(index)):
                self.roles = {i: role for i, role in self.roles.items() if role != "vertex"} | {
                    index: "members"
                }
                break
        if is_complete(self.roles) or "vertex" in self.given.values():
            return
        free = self.free()
        run = [index for index in headers.numbered(self.header) if index in free]
        ends, words = run or free, [word(self.name(index)) for index in run or free]
        kinds = [index for index, text in zip(ends, words, strict=True) if text in headers.VERTEX_KINDS]
        if not self.header and (options.many_members or (table.ragged and not table.text)):
            self.roles, self.places = {0: "members"}, range(1)
        elif not self.header and table.text and len(free) == 3 and self.all_match(2, r"^1(\.0)?$"):
            self.roles = {0: "source", 1: "target", 2: "count"}  # As a count or a weight, it changes nothing.
        elif not (self.header or len(table)):
            self.roles = {0: "source", 1: "target"}
        elif len(pair := kinds if len(kinds) == 2 else ends) == 2 and self.is_edge(pair, bool(run)):
            ends_named = dict(zip(pair, ("source", "target"), strict=True))
            times = {index: "time" for index in self.at("time") if self.is_time(index)}
            self.roles = headers.named_roles(self.header, self.given | ends_named)
            self.roles |= {} if self.has("start", "wave", "time") else times
        elif (run or len(ends) == 1) and (options.many_members or words[0][:-1] in headers.HEADERS["vertex"]):
            self.roles |= dict.fromkeys(ends, "members")
        else:
            doubt = f"The columns of {table.name} do not say who took part: give their roles with `columns`."
            doubt += " A table of vertices goes with `vertices`." * (
                words[:1] in (["id"], ["vertex"], ["node"])
            )
            doubt += " If its cells are separated in an unusual way, pass `separator`." * (table.width == 1)
            if table.ragged and table.line and not self.header:
                longest = table.lists.list.len().arg_max() or 0
                doubt += f" Line {table.line(longest):,} has {table.width:,} cells, and others have fewer."
            raise self.ask(doubt, *self.readings([]))

    def is_edge(self, pair: list[int], numbered: bool) -> bool:
        """Whether the only two columns that could hold vertices can be nothing else."""
        words = [word(self.name(index)) for index in pair]
        if words in (["id", "name"], ["id", "label"]) or self.has("source", "target"):
            return False
        alike = numbered or all(len(text) == 1 for text in words) or {*words} <= headers.VERTEX_KINDS
        measured = self.roles and any(self.all_match(i, r"^[-\d.,]+$") and not self.is_id(i) for i in pair)
        mixed = measured and not {*self.values(pair[0])} & {*self.values(pair[1])}
        return alike or not (mixed or words[0] in headers.HEADERS["target"])

    def is_id(self, index: int) -> bool:
        return headers.tokens(self.name(index))[1:][-1:] == ["id"]

    def readings(self, pairs: list[tuple[int, int]], search: bool = True) -> Iterator[Answer]:
        """The plausible readings of columns whose roles are unknown, the likeliest first."""
        table, free = self.table, self.free()[:12]
        values = {index: self.values(index) for index in range(min(len(self.places), 100))}
        measures = r"(?i)^(true|false|-?\d+[.,]\d+)$"
        names = [i for i in free if not (self.all_match(i, measures) or self.is_time(i)) and len(values[i])]

        def shared(pair: tuple[int, int]) -> float:
            """How far two columns draw on one set of values. It is negative if they cannot be two ends."""
            first, second = (table.sample.column(index) for index in pair)
            one, other = (set(cells.shown(column)) for column in (first, second))
            loops = first.dtype == second.dtype and (first == second).sum() > len(first) / 2
            constant = len(first) > 1 and min(len(one), len(other)) == 1
            numeric = {self.all_match(index, r"^[-\d.]+$") and not self.is_id(index) for index in pair}
            if (
                one | other <= {"0", "1"}
                or (len(numeric) > 1 and not one & other)
                or loops
                or (not one & other and len(free) > 3 and (constant or len(one | other) == 2 * len(first)))
            ):
                return -1
            return len(one & other) ** 2 / max(len(one | other), 1)

        found = sorted(combinations(names, 2), key=shared, reverse=True)[:1] if search else []
        lines = table.text and not self.header and table.ragged
        for pair in [] if lines and table.width > 4 else dict.fromkeys([*pairs, *found]):
            if shared(pair) < 0 and (search or pair not in pairs):
                continue
            ends = dict(zip(pair, ("source", "target"), strict=True))
            numbers = [i for i in free if i not in pair and self.all_match(i, r"^[-+\d.e]+$")]
            numbers = [index for index in numbers if not table.column(index).has_nulls()]
            if self.header or not numbers or self.has("time"):
                apart = [True, False] if self.may_be_modes(*pair) else []
                yield from [self.answer(ends, two_mode=two) for two in apart] or [self.answer(ends)]
                continue
            third = max(numbers, key=lambda index: values[index].n_unique())
            small = ["count", "+weight"] * (not self.all_match(third, r"^\d{8}"))
            yield from (self.answer(ends | {third: role}) for role in ["time", *small])
        if not self.header and matrices.is_binary(table, 0):
            yield {"two_mode": True}
        elif (
            lines
            or table.width == 1
            or (not self.header and len(names) == table.width and shared((0, names[-1])) > 0)
        ):
            listing = table.width > 1 or self.values(0).str.contains(r"[^\w.]").any()
            yield from [{"kind": "hyperedge"}, {"kind": "path"}] * listing

    def find_extras(self) -> None:
        """Give roles to the columns that change what the times or the rows mean."""
        options, name, history = self.options, self.table.name, self.options.kind == "history"
        for index in self.free() if self.header else []:
            header, column = self.header[index], self.table.column(index)
            text, keep = word(header), self.answer({index: KEEP + header})
            dated = any(self.is_time(at) or self.all_match(at, _CLOCK) for at in self.at("time", "start"))
            if (
                text in ("timezone", "tz", "zone", "utcoffset", "offset")
                and dated
                and self.all_match(index, _ZONE)
            ):
                self.roles[index] = "zone"
            elif (
                dated
                and not options.timezone
                and "zone" not in self.roles.values()
                and (
                    {"timezone", "tz"} & {*headers.tokens(header), text}
                    and not all(
                        self.all_match(at, r"(Z|[-+]\d\d:?\d\d)( \d{4})?$|^\d+$") for at in self.at("time")
                    )
                )
            ):
                doubt = f"The column {header!r} of {name} may give the zone of each time."
                raise self.ask(doubt, self.answer({index: "zone"}), keep)
            elif (
                history
                and {"duration", "length"} & {*headers.tokens(header)}
                and not self.has("end", "wave", *DURATIONS)
            ):
                units = [
                    u
                    for u in list(DURATIONS)[1:]
                    if {u[:3], u[:3] + "s", u[:-1], u, u[0]} & {*headers.tokens(header)}
                ]
                if (
                    dated
                    and not units
                    and not self.all_match(
                        index, r"^\d+:\d\d:\d\d|^-?\d+$" if column.dtype == pl.Duration else r"^\d+:\d\d:\d\d"
                    )
                ):
                    doubt = f"The column {header!r} of {name} does not say in what unit it is."
                    raise self.ask(doubt, *(self.answer({index: unit}) for unit in list(DURATIONS)[1:]))
                self.roles[index] = units[0] if units else "duration"
            elif (
                self.has("time")
                and self.has("target")
                and not self.has("formed")
                and options.kind in (None, "history")
                and self.is_switch(index)
            ):
                if not (history or text in ("increment", "change", "delta")):
                    doubt = f"The column {header!r} of {name} may say when ties form and dissolve."
                    raise self.ask(doubt, self.answer({index: "formed"}), keep)
                self.roles[index] = "formed"
            elif text in ("weight", "weights") and not (
                options.columns or self.has("count") or options.kind == "graph"
            ):
                weights = cells.attribute(column, self.table, options) if self.table.text else column
                whole = weights.dtype.is_numeric() and ((weights >= 1) & (weights == weights.floor())).all()
                if whole and (weights > 1).any() and not self.has("wave", "start"):
                    doubt = f"The column {header!r} of {name} may count interactions, or only describe them."
                    raise Question(doubt, self.answer({index: "count"}), keep)
        if self.has(*DURATIONS) and history:
            self.roles |= dict.fromkeys(self.at("time"), "start")

    def is_switch(self, index: int) -> bool:
        """Whether a column switches ties on and off: it has two such values, and only a tie is switched off."""
        found = set(self.values(index).str.to_lowercase().unique())
        off = found - {*cells.FORMED}
        if len(found) != 2 or len(off) != 1 or not off <= {*cells.DISSOLVED}:
            return False
        if off <= {"0", "false"} and self.options.kind != "history":
            return False
        ends = [cells.names(self.table.column(self.at(role)[0]), self.table) for role in ("source", "target")]
        on = cells.names(self.table.column(index), self.table).str.to_lowercase().is_in(cells.FORMED)
        pairs = pl.DataFrame({"low": ends[0], "high": ends[1], "on": on})
        pairs = pairs.group_by(low=pl.min_horizontal("low", "high"), high=pl.max_horizontal("low", "high"))
        return pairs.agg(pl.col("on").mean() >= 0.5)["on"].mean() > 0.9  # type: ignore[operator]

    def may_be_modes(self, first: int, second: int) -> bool:
        """Whether two columns with unfamiliar headers hold ids that may have been numbered apart."""
        words = [word(self.name(index)) for index in (first, second)]
        stems = [{*headers.tokens(self.name(index))} - {"id"} for index in (first, second)]
        known = headers.endpoint_pairs([self.name(first), self.name(second)]) or headers.PEERS & {*words}
        ids = all(self.is_id(i) and self.all_match(i, r"^\d+$") for i in (first, second))
        if known or not ids or stems[0] & stems[1] or words[0][:5] == words[1][:5]:
            return False
        return self.table.column(first).cast(str).is_in(self.table.column(second).cast(str).implode()).any()

    def find_modes(self) -> tuple[str, str] | None:
        """Name the two modes, if the sources and the targets are different kinds of vertex."""
        options, members = self.options, self.at("interaction", "vertex")
        if len(members) == 2 and (options.two_mode or (options.two_mode is None and self.are_events())):
            self.roles |= dict(zip(members, ("source", "target"), strict=True))
        if not (self.has("source") and self.has("target", "targets")):
            if options.two_mode:
                raise self.ask(
                    f"`two_mode` needs a source and a target, and {self.table.name} has neither role."
                )
            return None
        ends = self.at("source")[0], self.at("target", "targets")[0]
        first, second = (word(self.name(index)) for index in ends)
        if options.two_mode is None and not is_complete(self.given) and self.may_be_modes(*ends):
            if not {first, second} <= headers.VERTEX_KINDS:
                doubt = (
                    f"In {self.table.name}, a {first} and a {second} with one id may be two vertices or one."
                )
                raise self.ask(doubt, {"two_mode": True}, {"two_mode": False})
        plain = first != second and {first, second} <= headers.VERTEX_KINDS
        if not (plain if options.two_mode is None else options.two_mode):
            return None
        return (first, second) if first and second and first != second else ("source", "target")

    def are_events(self) -> bool:
        """Whether rows that look like memberships are ratings or visits, each with a time of its own."""
        if "interaction" in self.given.values() or self.options.many_members or self.has("position"):
            return False
        if self.words("interaction") & {*headers.OCCASIONS}:
            return False
        if self.words("vertex") == {"user"} and self.words("interaction") & {"movie", "film", "article"}:
            return True
        keys = [self.table.column(index).alias(str(index)) for index in self.at("interaction", "time")]
        return pl.DataFrame(keys).n_unique() > self.table.column(self.at("interaction")[0]).n_unique()

    def check_first_row(self) -> None:
        """Ask about a first row that is unlike the rest, in a table that seemed to have no header."""
        table, options = self.table, self.options
        if self.header or options.header is not None or not table.text or len(table) < 2:
            return
        if options.lists_members and table.width > 2:
            self.check_numbered_lines()
        if self.has("time", "wave", "start") or not (self.has("source") and self.has("target")):
            return
        ends = [table.column(self.at(role)[0]) for role in ("source", "target")]
        first = [str(column[0]) for column in ends]
        sizes = len(table) > 10 and first[0].isdigit() and first[1] == str(len(table) - 1)
        words = first[0] != first[1] and all(re.fullmatch(r"[^\W\d][^\d#@]{2,}", name) for name in first)
        if sizes or (words and not any(column.slice(1).is_in(first).any() for column in ends)):
            doubt = (
                f"({', '.join(first)}) may be {'the numbers of vertices and edges' if sizes else 'a header'}"
            )
            raise table.fault(0, f"{doubt} or an edge.", {"header": True}, {"header": False})

    def check_numbered_lines(self) -> None:
        """Ask about lines of names that all end with a number, or begin with one: a count, time or id."""
        sample, numeric = self.table.sample, r"^[0-9]+(\.[0-9]*)?$|^[0-9]{4}-[0-9]{2}-"
        for end, roles in (
            (-1, ("members,count", "members,time", "members,_")),
            (0, ("time,members", "_,members")),
        ):
            others = sample.span(1 + end, -end).explode()
            numbered = sample.lists.list.get(end, null_on_oob=True).str.contains(numeric).all()
            if numbered and others.count() and not others.str.contains(numeric).any():
                doubt = f"Every line of {sample.name} {'ends' if end else 'begins'} with a number."
                raise self.ask(doubt, *({"columns": each} for each in (*roles, "members")))

    def stated_type(self) -> tuple[str | None, bool | None]:
        """The kind and direction in a `type` column, as Gephi and netstore write it."""
        for index in self.free():
            stated = r"(?i)^((un)?directed( path)?|mutual)$"
            if word(self.name(index)) == "type" and self.all_match(index, stated):
                self.roles[index] = "direction"
        for index in self.at("direction"):
            types = set(self.table.column(index).drop_nulls().unique().cast(str).str.to_lowercase())
            kind = "path" if any("path" in text for text in types) else None
            return kind, any(text.startswith("directed") for text in types) if types else None
        return None, None
