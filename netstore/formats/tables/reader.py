"""From a table to a network, with a record of how it was read. Advice is tried before it is given."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from netstore.core.errors import InputError
from netstore.formats.files import POLARS_ERRORS
from netstore.formats.options import KEEP, SKIP, Answer, Options, Question
from netstore.formats.tables import building, layout, matrices, times
from netstore.formats.tables.schema import infer_schema
from netstore.formats.tables.table import Table
from netstore.networks import Network, Provenance
from netstore.networks.columns import set_fields

#: An answer is tried on the whole of a table with up to this many rows, and on a sample of a longer one.
_TRIED_ROWS = 200_000
#: A wide table can have an answer for each column.
_TRIED_ANSWERS = 12


def prepared(table: Table) -> Table:
    """The table without the rows that are not data, and with a row for each time of Gephi's time sets."""
    return times.with_time_sets(layout.data_rows(table))


def from_table(table: Table, options: Options) -> Network:
    """Read the network that a table holds. Its provenance has the `reading`."""
    table, options = prepared(table), replace(options, **table.stated)
    try:
        return _read(table, options)
    except Question as question:
        answers = _working(table if len(table) <= _TRIED_ROWS else table.sample, options, question, depth=3)
        raise Question(question.text, *islice(answers, 6), shown=question.shown) from None


def _working(table: Table, options: Options, question: Question, depth: int) -> Iterator[Answer]:
    """The answers under which a table reads. One that leads to another question is completed by its own."""
    for answer in question.answers[:_TRIED_ANSWERS]:
        try:
            _read(table, tried := replace(options, **answer))
            yield answer
        except Question as further:
            if depth:
                for more in islice(_working(table, tried, further, depth - 1), 2):
                    yield answer | more
        except (InputError, *POLARS_ERRORS):
            continue


def _read(table: Table, options: Options) -> Network:
    """Infer a table's schema, build its network, and note which column took which role."""
    schema = infer_schema(table, options)
    if schema.roles:
        network, table = building.build(table, schema, options)
    else:
        network = matrices.from_table(table, schema.shape, options)
    names = list(table.header or ()) + [""] * len(schema.roles)
    roles: dict[str, list[str]] = {}
    for index, role in enumerate(schema.roles):
        role = role[1:] if role[1:] in options.of_ends else role
        role = "attribute" if role[0] == KEEP else "unused" if role == SKIP else role
        roles.setdefault(role, []).append(names[index] or f"column {index + 1}")
    skipped = {reason: count for reason, count in table.skipped.items() if count}
    details = {"incomplete_rows": skipped["incomplete"]} if "incomplete" in skipped else {}
    reading = {"shape": schema.shape, "columns": roles, "skipped": skipped}
    set_fields(network, provenance=Provenance(details=details, reading=reading))
    return network
