"""Tables whose cells are numbers and not names: adjacency and incidence matrices, and frequencies."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.limits import check_declared
from netstore.formats.options import Options, Question
from netstore.formats.tables import cells, headers, members
from netstore.formats.tables.table import Table
from netstore.networks import Interactions, Network, Vertices, columns, ties
from netstore.numerics import ragged

_FREQUENCIES = ("frequency", "freq", "degree", "abundance", "timesseen", "k", "j")
_NUMBERS = ("species", "vertices", "nodes", "number", "count", "n", "types", "genes", "numberofspecies")


def is_binary(table: Table, first: int, others: tuple[str, ...] = ()) -> bool:
    """Whether three or more columns, or two after a column of names, hold only noughts and ones."""
    found = (cells.shown(table.column(index)) for index in range(first, table.width))
    return table.width > 2 and all(column.is_in(["0", "1", "0.0", "1.0", *others]).all() for column in found)


def shape_of(table: Table, options: Options) -> str | None:
    """Which shape of table this is, or None if its rows are interactions."""
    words = [headers.word(name) for name in table.header or ()]
    if options.format == "frequencies":
        return "frequencies"
    if options.in_order or any(role not in ("count", "+weight") for role, _ in options.by_header):
        return None
    for at in (0, 1) if len(words) == 2 and not options.columns else ():
        if words[at] in _FREQUENCIES and words[1 - at] in _NUMBERS:
            frequency, number = (cells.shown(table.column(index)) for index in (at, 1 - at))
            # With one row for each species, the species differ and their frequencies need not.
            if frequency.is_unique().all() and not number.str.contains("[a-df-zA-Z]").any():
                if words[0] == "species" and number.is_unique().all():
                    question = f"The species column of {table.name} may count species or name them."
                    raise Question(question, {"format": "frequencies"}, {"columns": "vertex,count"})
                return "frequencies"
    top, size = (table.header or [])[1:], len(table)
    if 1 < len(top) == size and sorted(cells.shown(table.column(0))) == sorted(top):
        return "adjacency"
    plain = not headers.is_complete(headers.named_roles(table.header or [], {}))
    if plain and (options.kind == "hyperedge" or options.two_mode) and table.text:
        labelled = table.header and is_binary(table, 1) and table.column(0).is_unique().all()
        if labelled or (options.two_mode and is_binary(table, 0)):
            return "incidence"
    if plain and size == table.width and not (options.many_members or table.ragged):
        diagonal = size > 3 and all(table.column(i)[i] in ("0", "0.0", "NA", 0) for i in range(size))
        if options.format == "siena" or diagonal or is_binary(table, 0, ("10", "11", "NA") * (size > 3)):
            return "adjacency"
    return None


def from_table(table: Table, shape: str, options: Options) -> Network:
    """Build the network in a table that has one of the shapes of `shape_of`."""
    if shape == "frequencies":
        return _frequencies(table, options)
    width = max(table.width, len(table.header or ()))
    labelled = int(width > len(table) if shape == "adjacency" else not is_binary(table, 0))
    found = []
    for column in map(table.column, range(labelled, width)):
        text = cells.names(column, table).replace(["-", "NA"], None).fill_null("0")
        if (values := cells.numbers(text, table, options)) is None:
            raise InputError(f"{table.name} looks like a matrix, but {column.name!r} is not all numbers.")
        found.append(values.to_numpy())
    matrix, top = np.column_stack(found), table.header and table.header[labelled:]
    side = members.required(table.column(0), table, "name").to_list() if labelled else None
    if shape == "adjacency":
        side = side or top
        matrix = matrix[:, [top.index(name) for name in side]] if top and side else matrix
        if options.format == "siena":  # RSiena codes a structural zero as 10, and a structural one as 11.
            matrix = matrix % 10
        elif not options.columns and {0, 1, 10, 11} >= set(np.unique(matrix)) and matrix.max() > 1:
            doubt = "may be RSiena's structural zeros and ones, or may be weights"
            raise Question(f"10 and 11 in {table.name} {doubt}.", {"format": "siena"}, {"columns": "+weight"})
    directed = options.format == "siena" or not np.array_equal(matrix, matrix.T)
    return from_matrix(matrix, table.name, options, 1, directed, side, top)


def _frequencies(table: Table, options: Options) -> Interactions:
    """Read how many species were seen once, twice and so on. Each is one counted row with one member."""
    if table.width != 2 and len(table):
        raise InputError(f"{table.name} has {table.width} columns; a table of frequencies has two.")
    at = int([headers.word(name) in _FREQUENCIES for name in table.header or ()] == [False, True])
    frequency, number = (cells.counts(table.column(i), table, options).to_numpy() for i in (at, 1 - at))
    check_declared(number.sum(dtype=float), table.name)
    count = np.repeat(frequency, number)
    seen = np.flatnonzero(count)
    fields: dict[str, Any] = {"kind": "hyperedge", "directed": False, "count": pl.Series(count[seen])}
    return Interactions(Vertices.numbered(len(count)), seen, np.arange(len(seen) + 1), **fields)


def from_matrix(
    matrix: Any,
    name: str,
    options: Options,
    first: int,
    directed: bool,
    row_names: list[str] | None = None,
    column_names: list[str] | None = None,
) -> Network:
    """Read an adjacency matrix, or one of two modes, or an incidence matrix with a row for each vertex.

    Vertices without names are numbered from `first`.
    """
    from scipy import sparse

    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must have two dimensions and real entries.")
    check_declared(max(matrix.shape), name)
    entries, (height, width) = sparse.csr_array(matrix, copy=True), matrix.shape
    entries.sum_duplicates()
    entries.eliminate_zeros()
    vertices = Vertices(pl.Series(row_names or np.arange(height) + first))
    rows, across = np.repeat(np.arange(height, dtype=np.int32), np.diff(entries.indptr)), entries.indices
    weights = pl.DataFrame({"weight": entries.data} if (entries.data != 1).any() else None)
    if options.kind == "hyperedge":
        order, sizes = np.argsort(across, kind="stable"), np.unique(across, return_counts=True)[1]
        fields: dict[str, Any] = {"directed": False, "member_attributes": columns.take(weights, order)}
        return Interactions(vertices, rows[order], ragged.offsets_of(sizes), kind="hyperedge", **fields)
    if options.two_mode:
        tops = pl.Series("vertex", column_names or np.arange(width) + first).cast(pl.String)
        ids, numbers = Vertices.encode(pl.concat([vertices.names, tops]))
        vertices, _ = ids.in_two_modes(numbers, np.arange(len(numbers)) >= height, ("row", "column"))
        across, directed = across + height, False
    elif height != width:
        fault = f"is {height:,} by {width:,}, so its rows and its columns are not one set of vertices"
        raise Question(f"{name} {fault}.", {"two_mode": True}, {"kind": "hyperedge"})
    kept = np.arange(len(rows)) if directed else np.flatnonzero(rows <= across)
    weights = columns.take(weights, kept)
    edges = Interactions.from_pairs(vertices, rows[kept], across[kept], directed=directed, attributes=weights)
    if weights.width and "count" in dict(options.by_header):
        return replace(edges, count=weights["weight"], attributes=pl.DataFrame())
    return edges if options.kind else ties.graph_if_simple(edges) or edges
