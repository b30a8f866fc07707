"""Who took part in each row of a table."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import cells, limits, name_lists
from netstore.formats.table import DROP, Table, inner
from netstore.networks import Interactions, Vertices
from netstore.networks.columns import offsets_of

Members = tuple[Vertices, np.ndarray, np.ndarray]

#: Edges are numbered so many at a time, which bounds the memory that it takes.
_BLOCK_ROWS = 2**20


def required(column: pl.Series, table: Table, role: str) -> pl.Series:
    """A column of names with no blanks."""
    found = cells.names(column, table)
    table.refuse(found.is_null(), found, f"has no {role}. An empty cell is never a vertex. {DROP}")
    return found


def pairs(source: pl.Series, target: pl.Series) -> Members:
    """The vertex table, members and offsets of edges, from two columns of names."""
    rows = len(source)
    blocks = [
        _pair_block(source.slice(start, _BLOCK_ROWS), target.slice(start, _BLOCK_ROWS))
        for start in range(0, max(rows, 1), _BLOCK_ROWS)
    ]
    vertices, numbers = blocks[0]
    if len(blocks) > 1:
        vertices, overall = Vertices.encode(pl.concat([seen.names for seen, _ in blocks]))
        starts = offsets_of(np.array([len(seen) for seen, _ in blocks]))
        numbers = np.concatenate(
            [overall[start:][own] for start, (_, own) in zip(starts, blocks, strict=False)]
        )
    return vertices, numbers, np.arange(0, 2 * rows + 1, 2)


def _pair_block(source: pl.Series, target: pl.Series) -> tuple[Vertices, np.ndarray]:
    rows = len(source)
    turns = np.empty(2 * rows, np.uint32)
    turns[::2], turns[1::2] = np.arange(rows, dtype=np.uint32), np.arange(rows, 2 * rows, dtype=np.uint32)
    return Vertices.encode(pl.concat([source, target], rechunk=True).gather(turns))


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


def as_typed(network: Interactions, table: Table) -> Interactions:
    """An e-mail address is one vertex however it is typed, and what a spreadsheet has spoiled is none."""
    names = network.vertices.names
    for name in names.filter(names.is_in(cells.ERRORS)):
        raise InputError(
            f"{table.name} has {name} for a vertex, which is where a spreadsheet's formula failed."
        )
    for name in names.filter(names.str.contains(r"^[1-9]\.[0-9]{2,5}E\+[1-9][0-9]$")):
        raise InputError(
            f"{table.name} has {name} for a vertex: a spreadsheet has rounded long numbers, so that "
            "different ones may now be alike. Save them as text, or read the workbook itself."
        )
    if not names.str.contains("@", literal=True).any():
        return network
    names = name_lists.bare_addresses(names)
    folded = names.str.to_lowercase().zip_with(names.str.contains(f"^{name_lists.ADDRESS}$"), names)
    first = folded.is_first_distinct()
    members = network.members if first.all() else Vertices.encode(folded)[1][network.members]
    return replace(network, vertices=Vertices.unchecked(names.filter(first)), members=members)


def spelled_alike(source: pl.Series, target: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Whole numbers at both ends, where pandas has saved one column as 1.0, 2.0 and the other as 1, 2."""
    for endings in (("", r"\.0"), (r"\.0", "")):
        if all(
            column.head(rows).str.contains(f"^[0-9]+{ending}$").all()
            for rows in (1, len(source))
            for column, ending in zip((source, target), endings, strict=True)
        ):
            return source.str.strip_suffix(".0"), target.str.strip_suffix(".0")
    return source, target
