"""Users' own Cypher, with its results as Polars frames."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

import neo4j
import polars as pl
import psutil
from neo4j import graph, spatial, time as temporal
from neo4j.exceptions import BrokenRecordError, DriverError, Neo4jError

from netstore.core.errors import InputError, NetstoreError, StoreError
from netstore.core.results import plain
from netstore.networks.columns import INSTANT, time_column
from netstore.store.connection import Connection, in_utc

MAX_ROWS = 1_000_000

#: Such a query commits as it goes, and so cannot run inside a transaction.
_BATCHED = re.compile(r"\}\s*IN\s+(\S+\s+){0,2}TRANSACTIONS\b", re.IGNORECASE)

_SIMPLE: dict[type, pl.DataType] = {
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
    bytes: pl.Binary(),
    date: pl.Date(),
    time: pl.Time(),
    timedelta: pl.Duration("us"),
}


def run(
    connection: Connection, cypher: str, parameters: Mapping[str, Any], write: bool, max_rows: int
) -> pl.DataFrame:
    """Run a query. One that fails or returns too much is rolled back."""
    cypher = cypher.removeprefix("\N{BYTE ORDER MARK}")
    if not cypher.strip():
        raise InputError("The query is empty.")
    parameters = _sendable(parameters)
    label = {"netstore_query": uuid.uuid4().hex}
    batched = write and _BATCHED.search(cypher)

    def work(session: neo4j.Session) -> pl.DataFrame:
        with ExitStack() as opened:
            if batched:
                start = partial(session.run, neo4j.Query(cypher, metadata=label))
            else:
                start = partial(opened.enter_context(session.begin_transaction(label)).run, cypher)
            try:
                return _frame(_started(start, parameters), max_rows)
            except KeyboardInterrupt as interrupt:
                # Closing a transaction waits for its query, so the server must first be told to end that.
                with suppress(NetstoreError):
                    _terminate(connection, label)
                with suppress(Neo4jError, DriverError), closing(session):
                    opened.__exit__(KeyboardInterrupt, interrupt, interrupt.__traceback__)
                raise

    if not batched:
        return connection.retried(work, read_only=not write)
    with connection.session() as session:
        return work(session)


def with_instants(
    cypher: str, parameters: Mapping[str, Any], instants: Callable[[], set[str]]
) -> dict[str, Any]:
    """Make dates and times without a zone into UTC instants, where the query compares them with instants.

    To Cypher a date is neither before nor after an instant, so such a comparison would match nothing.
    `instants` gives the properties that hold instants. A parameter that stands directly beside another
    property, or beside `date(...)`, is left as it is.
    """
    converted = dict(parameters)
    for name, value in parameters.items():
        items = value if isinstance(value, list | tuple) else [value]
        zoneless = all(isinstance(item, date) and not getattr(item, "tzinfo", None) for item in items)
        if not (items and zoneless):
            continue
        this, sign = rf"\${re.escape(name)}\b", r"\s*(?:[<>=:]+|(?i:\bIN\b))\s*"
        other = r"((?i:date|localdatetime)[.\w]*\([^()]*\)|\w+\.`?\w+`?)"
        beside = re.findall(rf"{other}{sign}{this}|{this}{sign}{other}|(\w+)\s*:\s*{this}", cypher)
        keys = {re.sub(r"^\w+\.|`", "", "".join(match)) for match in beside}
        if (keys or set(re.findall(r"\.`?(\w+)", cypher))) & instants():
            times = time_column(list(items)).to_list()
            converted[name] = times if items is value else times[0]
    return converted


def _terminate(connection: Connection, label: dict[str, str]) -> None:
    running = "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData = $label RETURN transactionId"
    for (transaction,) in connection.fetch(running, label=label):
        connection.fetch("TERMINATE TRANSACTION $transaction", transaction=transaction)


def _sendable(value: Any) -> Any:
    """A parameter with its columns as lists, and its instants at any depth in UTC."""
    if isinstance(value, Mapping):
        return {key: _sendable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | pl.Series):
        return [_sendable(item) for item in value]
    return in_utc(value)


def _started(start: Callable[[Any], neo4j.Result], parameters: Any) -> neo4j.Result:
    try:
        return start(parameters)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"A parameter of the query cannot be sent to Neo4j: {error}.") from error


def _frame(result: neo4j.Result, max_rows: int) -> pl.DataFrame:
    """A query's rows, or the steps of its plan if it began with EXPLAIN or PROFILE."""
    names = result.keys()
    try:
        records = _records(result, max_rows)
        summary = result.consume()
        if plan := summary.profile or summary.plan:
            return pl.DataFrame(list(_operators(plan)), infer_schema_length=None)
        columns = map(_uniform, zip(*records, strict=True) if records else [()] * len(names))
        typed = zip(names, columns, strict=True)
        return pl.DataFrame({name: pl.Series(cells, dtype=dtype) for name, (cells, dtype) in typed})
    except (BrokenRecordError, OverflowError, pl.exceptions.InvalidOperationError) as error:
        raise InputError(
            "The query returns a date, time or duration that Python cannot hold, such as a year past 9999. "
            "Return it as text, with toString()."
        ) from error


def _operators(plan: dict[str, Any], depth: int = 0) -> Iterator[dict[str, Any]]:
    """The steps of a plan, each before those that feed it. Only a PROFILE has counted rows and hits."""
    yield {
        "depth": depth,
        "operator": plan["operatorType"].partition("@")[0],
        "details": plan["args"].get("Details"),
        "estimated_rows": plan["args"].get("EstimatedRows"),
        **({"rows": plan["rows"], "db_hits": plan.get("dbHits")} if "rows" in plan else {}),
    }
    for child in plan.get("children", []):
        yield from _operators(child, depth + 1)


def _records(result: neo4j.Result, max_rows: int) -> list[neo4j.Record]:
    """Fetch a query's records, and stop it if they are too many or take half of the free memory."""
    records: list[neo4j.Record] = []
    stream, spare = iter(result), psutil.virtual_memory().available // 2
    # The pieces grow, so that memory is watched closely even when each row is huge.
    while piece := list(islice(stream, min(len(records) + 1, 10_000))):
        records += piece
        if len(records) > max_rows:
            raise StoreError(
                f"The query returns more than {max_rows:,} rows, so it was stopped. Add a LIMIT, aggregate, "
                "or raise `max_rows`. `netstore export` writes a whole network much faster."
            )
        if psutil.virtual_memory().available < spare:
            raise StoreError(
                f"The query's first {len(records):,} rows took half of the free memory, so it was stopped. "
                "Add a LIMIT, or return properties rather than whole nodes and paths."
            )
    return records


def _native(value: Any) -> Any:
    """A driver's value as Python's own. Nodes and relationships are their properties."""
    if isinstance(value, graph.Path):
        return {"nodes": list(value.nodes), "relationships": list(value.relationships)}
    if isinstance(value, graph.Node):
        return {**dict(sorted(value.items())), "_labels": sorted(value.labels)}
    if isinstance(value, graph.Relationship):
        return {**dict(sorted(value.items())), "_type": value.type}
    if isinstance(value, temporal.DateTime):
        instant = value.to_native()
        return instant.astimezone(UTC) if instant.tzinfo else instant
    if isinstance(value, temporal.Time) and value.tzinfo:
        return value.iso_format()
    if isinstance(value, temporal.Date | temporal.Time):
        return value.to_native()
    if isinstance(value, temporal.Duration):
        exact = timedelta(value.days, value.seconds, value.nanoseconds / 1000)
        return value.iso_format() if value.months else exact
    if isinstance(value, spatial.Point):
        return {"srid": value.srid, **dict(zip("xyz", value, strict=False))}
    return bytes(value) if isinstance(value, bytearray) else value


def _uniform(values: Sequence[Any]) -> tuple[Sequence[Any], pl.DataType]:
    """Values in one Polars type. Where Cypher has mixed types that no column can hold, they become text."""
    types = set(map(type, values)) - {type(None)}
    if not types <= _SIMPLE.keys():
        values = list(map(_native, values))
        types = set(map(type, values)) - {type(None)}
    if not types:
        return values, pl.Null()
    if types == {int, float}:
        if all(float(value) == value for value in values if isinstance(value, int)):
            return [value if value is None else float(value) for value in values], pl.Float64()
    elif types == {datetime}:
        zoned = {value.tzinfo is not None for value in values if value}
        if len(zoned) == 1:
            return values, INSTANT if zoned.pop() else pl.Datetime("us")
    elif types == {list}:
        items, inner = _uniform(list(chain.from_iterable(filter(None, values))))
        rest = iter(items)
        return [value and list(islice(rest, len(value))) for value in values], pl.List(inner)
    elif types == {dict} and any(values):
        keys = dict.fromkeys(chain.from_iterable(filter(None, values)))
        fields = {key: _uniform([(value or {}).get(key) for value in values]) for key in keys}
        cells = zip(*(column for column, _ in fields.values()), strict=True)
        records = (dict(zip(keys, row, strict=True)) for row in cells)
        maps = [None if value is None else record for value, record in zip(values, records, strict=True)]
        return maps, pl.Struct({key: dtype for key, (_, dtype) in fields.items()})
    elif len(types) == 1 and types <= _SIMPLE.keys():
        return values, _SIMPLE[types.pop()]
    return list(map(_text, values)), pl.String()


def _text(value: Any) -> str | None:
    cell = plain(_uniform([value])[0][0] if isinstance(value, list | dict) and value else value)
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
