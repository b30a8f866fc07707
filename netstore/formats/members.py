"""Who took part in each row of a table."""

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import cells, limits
from netstore.formats.table import DROP, Table, inner
from netstore.networks import Vertices
from netstore.networks.columns import offsets_of

Members = tuple[Vertices, np.ndarray, np.ndarray]


def required(column: pl.Series, table: Table, role: str) -> pl.Series:
    """A column of names with no blanks."""
    found = cells.names(column, table)
    table.refuse(found.is_null(), found, f"has no {role}. An empty cell is never a vertex. {DROP}")
    return found


def pairs(source: pl.Series, target: pl.Series) -> Members:
    """The vertex table, members and offsets of edges, from two columns of names."""
    return *Vertices.encode(source, target), np.arange(0, 2 * len(source) + 1, 2)


def listed(lists: pl.Series, table: Table, least: int = 1, gaps: bool = False) -> Members:
    """The same from a list of names for each row. Blanks are dropped at the end, or anywhere if `gaps`."""
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    if sizes.max(initial=0) > limits.MEMBERS:
        raise table.fault(int(sizes.argmax()), f"has more than the limit of {limits.MEMBERS:,} members.")
    flat = cells.names(lists.explode(empty_as_null=False, keep_nulls=False), table)
    if flat.has_nulls():
        rows, blank = np.repeat(np.arange(len(sizes)), sizes), flat.is_null().to_numpy()
        within = blank[:-1] & ~blank[1:] & (rows[:-1] == rows[1:])
        if within.any() and not gaps:
            raise table.fault(
                int(rows[within.argmax()]), "has a blank member. An empty cell is never a vertex."
            )
        flat, sizes = flat.drop_nulls(), np.bincount(rows[~blank], minlength=len(sizes))
    if (sizes < least).any():
        lacking = "members" if least == 1 else "target"
        raise table.fault(
            int((sizes < least).argmax()), f"has no {lacking}. An empty cell is never a vertex. {DROP}"
        )
    return *Vertices.encode(flat), offsets_of(sizes)


def check_uncounted(lists: pl.Series, table: Table) -> None:
    """Refuse lines of names that all end in a number, or begin with one: it may be a count, time or id."""
    for end, columns in ((-1, "members,count"), (0, "time,members")):
        sample = lists.head(1000)
        others = inner(sample, 1 + end, -end).explode()
        numeric = r"^[0-9]+(\.[0-9]*)?$|^[0-9]{4}-[0-9]{2}-"
        numbered = sample.list.get(end, null_on_oob=True).str.contains(numeric).all()
        if numbered and others.count() and not others.str.contains(numeric).any():
            raise InputError(
                f"Every line of {table.name} {'ends' if end else 'begins'} with a number, which may not be a "
                f"member. Pass --columns {columns} (or _ to skip it), or --columns members if it is one."
            )
