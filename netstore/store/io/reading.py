"""Reading a stored network, whole or by the numbers of its rows and vertices."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar, cast

import neo4j
import numpy as np
import polars as pl

from netstore.core.errors import InputError, StoreError
from netstore.core.memory import check_need
from netstore.core.results import counted
from netstore.networks import Network, Vertices, columns
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.store import schema
from netstore.store.commit.header import Header
from netstore.store.connection import Connection, overlapped
from netstore.store.io import conditions
from netstore.store.io.pages import PageReader
from netstore.store.properties import SHORT_TEXT, Codec, NodeId, NodeIds, Property

#: About this many values travel in one record.
_CELLS = 200_000
#: Seeking one row takes as long as passing over about this many in the index.
_SEEK_COST = 10

#: Both ends of a relationship in one number, as `ragged.pair_keys` packs them.
PAIR_KEY = "a.number * 4294967296 + b.number"

_NAME = Property("name", "name", Codec(pl.String()), required=True)
_NUMBER = Property("vertex", "number", Codec(pl.Int32()), required=True)

Numbers = np.ndarray | range
Found = TypeVar("Found", Rows, Vertices)


class ChangedError(StoreError):
    """What is stored no longer agrees with the header."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__(
            f"The stored network {name!r} was changed outside netstore, or is being dropped: {fault}. "
            "Undo the change, or write out what is still whole with the salvage option of "
            "`netstore export` or `Store.load`, and import that."
        )


class StoredNetwork:
    """A stored network as it was published at one moment, to be read in parts. `Store.open` gives one.

    Rows that are added later are not seen. A method raises `ChangedError` if it finds that what is stored no
    longer agrees with the header.

    Args:
        connection: The connection to its database.
        header: What was published.

    Examples:
        >>> from netstore import Interactions, Store
        >>> with Store() as store:
        ...     _ = store.save("opened-example", Interactions.from_lists(["ab", "bc", "cd"]))
        ...     store.open("opened-example").part(range(1, 2))[0].to_frame().rows()
        ...     store.drop("opened-example")
        [('b', 'c')]
    """

    def __init__(self, connection: Connection, header: Header) -> None:
        self._connection, self.header = connection, header
        self._published = {"network": header.name, "size": header.rows, "vertices": header.vertices}
        #: Each distinct statement that has been run.
        self.queries: list[str] = []

    def fetch(self, cypher: str, /, **parameters: Any) -> list[neo4j.Record]:
        """Run Cypher that may use `$network`, and the published `$size` and number of `$vertices`."""
        if cypher not in self.queries:
            self.queries.append(cypher)
        return self._connection.fetch(cypher, **self._published | parameters)

    def journal(self, kind: str, *, last: bool = False) -> list[Any]:
        """The data of the journal's entries of one kind, oldest first; or of only the `last`."""
        if not self.header.entries:
            return []
        entries = schema.ENTRY.where("r.number < $entries")
        cypher = f"{entries} AND r.kind = $kind\nRETURN r.data ORDER BY r.number"
        rows = self.fetch(cypher + " DESC LIMIT 1" * last, entries=self.header.entries, kind=kind)
        return [json.loads(data) for (data,) in rows]

    @cached_property
    def times(self) -> pl.Series | None:
        """A history's times of observation."""
        if not self.header.waves:
            return self.header.times
        waves = [wave for entry in self.journal("waves") for wave in entry]
        if len(waves) != self.header.waves:
            raise ChangedError(self.header.name, "the times of its waves cannot be found")
        return pl.Series("time", waves, self.header.time_type, strict=False)

    @cached_property
    def time_order(self) -> np.ndarray | None:
        """The stored number of each row of the loaded network, or None if only loading would tell.

        Each append of late rows notes the order that they give the end of the network, as runs of numbers.
        """
        if not (self.header.in_order or self.header.order_in_journal):
            return None
        order = np.arange(self.header.rows)
        for entry in [] if self.header.in_order else self.journal("order"):
            numbers = ragged.runs(np.array(entry["starts"]), np.array(entry["lengths"]))[0]
            order[entry["first"] : entry["first"] + len(numbers)] = numbers
        return order

    @cached_property
    def relationship_counts(self) -> list[np.ndarray] | None:
        """How many relationships each vertex of a log has: those out and those in, or else its memberships.

        A node knows these without visiting them. They are None unless they add up to the log's degrees, as
        they do not if rows have counts or a write is in progress.
        """
        is_node = self.header.element.is_node
        patterns = ["(r)<-[:MEMBER]-()"] if is_node else ["(r)-[:EDGE]->()", "(r)<-[:EDGE]-()"]
        keys = ["r.number", *(f"COUNT {{ {each} }}" for each in patterns)]
        counts = self.scan(schema.VERTEX, range(self.header.vertices), keys)[0][1:]
        return counts if sum(each.sum() for each in counts) == self.header.total_degree else None

    def network(self, vertices: Vertices, rows: Rows, **changes: Any) -> Network:
        """A network of this one's kind, from rows whose members are places in `vertices`."""
        header = self.header
        fields: dict[str, Any] = {"directed": header.directed, "provenance": header.provenance}
        if header.kind == "history":
            fields |= {"times": self.times, "continuous": header.continuous}
        else:
            fields["ordered"] = header.ordered
        return rows.to_network(header.kind, vertices, **fields | changes)

    def load(self) -> Network:
        """The whole network."""
        check_need(self.header.memory, f"Loading {self.header.name!r}")
        return self.whole(*self.contents())

    def candidates(
        self, since: Any = None, before: Any = None, where: str | None = None, where_vertex: str | None = None
    ) -> Network | None:
        """The whole vertex table, and only the rows that could lie in a period and meet some conditions.

        A condition that is too hard for `conditions.translate` is passed over. The result is None if the
        period is empty. This is not for a history, whose spells a period would cut.
        """
        header, numbers = self.header, range(self.header.rows)
        bounds = {name: time for name, time in {"since": since, "before": before}.items() if time is not None}
        period = [f"r.time {'>=' if name == 'since' else '<'} ${name}" for name in bounds]
        if period:
            rows = header.element.by_time + " AND ".join([*period, "r.number < $size"]).removeprefix("r.time")
            first, last = self.fetch(f"{rows}\nRETURN min(r.number), max(r.number)", **bounds)[0]
            if first is None:
                return None
            numbers = range(first, last + 1)
        return self.among(numbers, where, where_vertex, [] if header.in_order else period, bounds)

    def among(
        self,
        numbers: range,
        where: str | None = None,
        where_vertex: str | None = None,
        clauses: Sequence[str] = (),
        parameters: Mapping[str, Any] | None = None,
    ) -> Network:
        """Like `candidates`, among consecutive rows. `clauses` are further conditions in Cypher."""
        parameters = dict(parameters or {})
        clauses = [*clauses, *self._clauses(where, where_vertex, parameters)]
        only = "".join(f" AND {clause}" for clause in clauses)
        vertices, rows = self._read_range(numbers, only, parameters)
        with self._as_stored():
            return self.network(vertices, rows)

    def _clauses(self, where: str | None, where_vertex: str | None, parameters: dict[str, Any]) -> list[str]:
        """Cypher for those conditions that can run on the server. Their constants join `parameters`."""
        header, clauses = self.header, []
        ends = {} if header.element.is_node else {"source": "a", "target": "b"}
        if where is not None:
            seen = conditions.columns_of("r", header.row_properties)
            seen = {name: seen[name] for name in seen.keys() - {"source", "target", "members", "time"}}
            seen |= {name: (pl.String(), f"{end}.name") for name, end in ends.items()}
            seen |= {"count": (pl.Int64(), "coalesce(r.count, 1)")} if header.counted else {}
            clauses.append(conditions.translate(where, seen, parameters))
        # A harder `where`, such as one with a mean, must see the rows that `where_vertex` would take away.
        for end in ends.values() if where_vertex is not None and all(clauses) else ():
            seen = conditions.columns_of(end, header.vertex_properties)
            seen["vertex"] = pl.String(), f"{end}.name"
            clauses.append(conditions.translate(str(where_vertex), seen, parameters))
        return list(filter(None, clauses))

    def contents(self) -> tuple[Vertices, Rows]:
        """Every vertex and every row, by number."""
        return self._read_range(range(self.header.rows))

    def _read_range(self, numbers: range, only: str = "", parameters: Any = None) -> tuple[Vertices, Rows]:
        """Every vertex, and some consecutive rows. `only` and `parameters` are as in `read_rows`."""
        vertices, by_id = self.vertex_table
        keys, rows, _ = self.read_rows(numbers, only, by_id, parameters=parameters)
        return vertices, rows if only else self._as_asked(rows, keys, numbers, "row")

    @cached_property
    def vertex_table(self) -> tuple[Vertices, Property]:
        """Every vertex, and a way to read a member's number from the id of its node."""
        numbers = range(self.header.vertices)
        keys, ids, vertices = self.read_vertices(numbers)
        vertices = self._as_asked(vertices, keys, numbers, "vertex")
        return vertices, NodeId("vertex", "", NodeIds(ids), required=True)

    def whole(self, vertices: Vertices, rows: Rows) -> Network:
        """The whole network, given its contents."""
        if len(rows.members) != self.header.members:
            fault = f"it has {counted(len(rows.members), 'member')} where {self.header.members:,} were stored"
            raise ChangedError(self.header.name, fault)
        with self._as_stored():
            return self.network(vertices, rows)

    def vertices(self, numbers: Numbers) -> Vertices:
        """Distinct vertices, in the order asked."""
        keys, _, vertices = self.read_vertices(numbers)
        return self._as_asked(vertices, keys, numbers, "vertex")

    def rows(self, numbers: Numbers) -> Rows:
        """Rows in the order asked. A number may be repeated."""
        keys, rows, _ = self.read_rows(numbers)
        return self._as_asked(rows, keys, numbers, "row")

    def numbers(self, names: pl.Series) -> np.ndarray:
        """The number of each named vertex, or -1 where there is none."""
        cypher = """UNWIND range(0, size($names) - 1) AS k
MATCH (v:Vertex {network: $network, name: $names[k]}) USING INDEX SEEK v:Vertex(network, name)
WHERE v.number < $vertices RETURN collect(k), collect(v.number)"""
        found = np.full(len(names), -1)
        step = _CELLS // 3 * SHORT_TEXT // max(cast(int, names.str.len_bytes().max() or 0), SHORT_TEXT)

        def look_up(first: int) -> None:
            places, numbers = self.fetch(cypher, names=names[first : first + step].to_list())[0]
            found[first:][places] = numbers

        list(overlapped(look_up, range(0, len(names), step)))
        return found

    def part(self, numbers: Numbers, vertices: np.ndarray | None = None) -> tuple[Network, np.ndarray]:
        """Rows in the order asked as a network, and the stored number of each of its vertices.

        Those are `vertices` in the order given, or else the rows' members in order of number.
        """
        if vertices is None and _scattered(numbers):
            # Scattered rows share few vertices, so it is quicker to read each member in full than to seek it.
            described = [[_NAME], self.header.vertex_properties]
            keys, rows, (names, attributes) = self.read_rows(numbers, besides=described)
            vertices, once, members = np.unique(rows.members, return_index=True, return_inverse=True)
            table = Vertices.unchecked(names["name"].gather(once), columns.take(attributes, once))
            rows = self._as_asked(replace(rows, members=members), keys, numbers, "row")
        else:
            rows = self.rows(numbers)
            vertices = ragged.distinct(rows.members) if vertices is None else vertices
            table, rows = self.vertices(vertices), rows.renumbered(vertices)
        return self.network(table, rows), vertices

    def read_vertices(self, numbers: Numbers, only: str = "") -> tuple[np.ndarray, np.ndarray, Vertices]:
        """The numbers, the node ids and the table of those vertices that exist and meet `only`."""
        groups = [("r", [_NAME]), ("r", self.header.vertex_properties)]
        keys, (names, attributes) = self.scan(schema.VERTEX, numbers, ["r.number", "id(r)"], groups, only)
        return keys[0], keys[1], Vertices.unchecked(names["name"], attributes)

    def read_rows(
        self,
        numbers: Numbers,
        only: str = "",
        vertex: Property = _NUMBER,
        besides: Sequence[list[Property]] = (),
        parameters: Mapping[str, Any] | None = None,
    ) -> tuple[np.ndarray, Rows, list[pl.DataFrame]]:
        """Whichever of these rows exist and meet `only`, with their numbers, in ascending order.

        `vertex` is how a member's number is read. Each group of vertex properties in `besides` gives a
        further frame, with a row for each member. `parameters` are those of `only`.
        """
        header = self.header
        of_rows = [("r", header.own_properties), ("r", header.row_properties)]
        scan = partial(self.scan, header.element, numbers, parameters=parameters)
        if header.element.is_node:
            (keys,), (own, attributes) = scan(["r.number"], of_rows, only)
            (member_keys,), (found, member_attributes, *further) = scan(
                ["r.number * 4294967296 + m.position"],
                [("v", [vertex]), ("m", header.member_properties[0]), *(("v", group) for group in besides)],
                f"{only}\nMATCH (r)-[m:MEMBER]->(v)",
                fan_out=header.members / max(header.rows, 1),
            )
            members = found["vertex"].to_numpy()
            offsets = np.append(np.searchsorted(member_keys, keys << 32), len(member_keys))
        else:
            of_ends = [("a", [vertex]), ("b", [vertex]), *(("r", end) for end in header.member_properties)]
            of_ends += [(end, group) for group in besides for end in "ab"]
            (keys,), frames = scan(["r.number"], of_rows + of_ends, only)
            own, attributes, source, target, *ends = frames
            members, offsets = ragged.paired(source["vertex"], target["vertex"])
            member_attributes, *further = map(_interleaved, ends[::2], ends[1::2])
        if header.counted:
            own = own.with_columns(pl.col("count").fill_null(1))
        if header.horizon is not None:
            own = own.with_columns(pl.when(pl.col("end") <= header.horizon).then("end"))
        return keys, Rows(members, offsets, own, attributes, member_attributes), further

    def scan(
        self,
        element: schema.Element,
        numbers: Numbers,
        keys: Sequence[str],
        groups: Sequence[tuple[str, list[Property]]] = (),
        more: str = "",
        fan_out: float = 1,
        parameters: Mapping[str, Any] | None = None,
    ) -> tuple[list[np.ndarray], list[pl.DataFrame]]:
        """Whole-number expressions, and a frame for each variable's properties, sorted by the first key.

        `more` continues the WHERE clause that selects the elements `r` with these numbers.
        """
        wanted = [(variable, prop) for variable, group in groups for prop in group]
        step = max(int(_CELLS / (len(keys) + len(wanted)) / max(fan_out, 1)), 1)
        match, pages = _selection(element, numbers, step)
        reader = PageReader(self._connection, match + more, keys, wanted)
        shared = {**(parameters or {}), **self._published}
        with self._as_stored():
            parts = list(overlapped(reader.read, [shared | page for page in pages]))
        self.queries += sorted(reader.statements.difference(self.queries))
        joined = (pl.concat(column, rechunk=True) for column in zip(*parts, strict=True))
        arrays = [next(joined).to_numpy() for _ in keys]
        frames = [pl.DataFrame({prop.column: next(joined) for prop in group}) for _, group in groups]
        if (arrays[0][1:] < arrays[0][:-1]).any():
            order = np.argsort(arrays[0], kind="stable")
            return [array[order] for array in arrays], [columns.take(frame, order) for frame in frames]
        return arrays, frames

    def _as_asked(self, found: Found, keys: np.ndarray, numbers: Numbers, noun: str) -> Found:
        """Put rows or vertices that came back sorted by their `keys` in the order of the `numbers` asked for.

        Raises `ChangedError` if one is missing or repeated.
        """
        wanted = np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else np.asarray(numbers)
        if np.array_equal(keys, wanted):
            return found
        if np.array_equal(keys, ragged.distinct(wanted)):
            return found.take(np.searchsorted(keys, wanted))
        missing = len(np.setdiff1d(wanted, keys))
        fault = f"{counted(missing, noun)} cannot be found" if missing else f"a {noun} number repeats"
        raise ChangedError(self.header.name, fault)

    @contextmanager
    def _as_stored(self) -> Iterator[None]:
        """What netstore writes always reads back, so a value that does not was put there by someone else."""
        try:
            yield
        except (InputError, ValueError, TypeError, OverflowError, pl.exceptions.PolarsError) as error:
            raise ChangedError(self.header.name, str(error).splitlines()[0].rstrip(".")) from error


def _scattered(numbers: Numbers) -> bool:
    """Whether it is quicker to seek each of these numbers than to pass over their whole span."""
    if isinstance(numbers, range):
        return False
    return len(numbers) < _SEEK_COST or len(numbers) * _SEEK_COST < np.ptp(numbers)


def _selection(element: schema.Element, numbers: Numbers, step: int) -> tuple[str, list[dict[str, Any]]]:
    """Cypher that finds the elements with some numbers, and its parameters for each `step` of them.

    There is always one query, so that an empty result has its types.
    """
    if isinstance(numbers, range):
        starts = numbers[::step] or [numbers.start]
        spans = [{"first": first, "stop": min(first + step, numbers.stop)} for first in starts]
        return element.where(schema.IN_RANGE), spans
    wanted = ragged.distinct(np.asarray(numbers))
    parts = [wanted[first : first + step] for first in range(0, len(wanted) or 1, step)]
    if _scattered(wanted):
        seek = f"UNWIND $numbers AS wanted {element.where('r.number = wanted')}"
        return seek, [{"numbers": part.tolist()} for part in parts]
    masks = [
        {"first": int(part[0]), "stop": int(part[-1]) + 1, "wanted": np.bincount(part - part[0]).tolist()}
        for part in parts
    ]
    return element.where(f"{schema.IN_RANGE} AND $wanted[r.number - $first] = 1"), masks


def _interleaved(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """A row of one frame and then a row of the other, in turn."""
    if not first.width:
        return first
    return pl.concat([first, second])[np.arange(2 * first.height).reshape(2, -1).T.reshape(-1)]
