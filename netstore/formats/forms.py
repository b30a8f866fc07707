"""What a table is: frequencies, a labelled matrix, or rows of interactions or ties."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting, cells, headers, limits, matrices, members, shapes
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.networks import Interactions, Network, Vertices

_FREQUENCY_HEADERS = ("frequency", "freq", "degree", "abundance", "timesseen", "k", "j")
_NUMBER_HEADERS = (
    "species", "vertices", "nodes", "number", "count", "n", "types", "genes", "numberofspecies",
)  # fmt: skip


def from_any_table(table: Table, options: Options) -> Network:
    """The network that a table holds, with the kind and direction that its source states."""
    table = _with_stated_type(table, options)
    kind = None if options.kind else table.kind
    undirected = table.directed is False
    options = replace(options, kind=options.kind or kind, undirected=options.undirected or undirected)
    if (at := _frequency_column(table, options)) is not None:
        network: Network = _frequencies(table, options, at)
    elif _is_adjacency(table) or _is_incidence(table, options):
        network = _matrix(table, options)
    else:
        network = shapes.from_table(table, options)
    if table.directed and isinstance(network, Interactions) and not network.directed:
        network = replace(network, directed=True)
    return adjusting.adjusted(network, Options(kind=kind, undirected=undirected))


def _with_stated_type(table: Table, options: Options) -> Table:
    """Take the direction from a `type` column, as Gephi and netstore write it. A last one is then dropped."""
    header = table.header or []
    for index, name in enumerate(header):
        if headers.word(name) != "type" or (column := table.column(index)).dtype != pl.String:
            continue
        stated = re.fullmatch(r"(un)?directed(?: (path))?", str(column.first()).lower())
        # Files that were joined end to end repeat their header.
        if stated and set(column.unique().str.to_lowercase()) <= {stated[0], name.lower()}:
            table = replace(table, directed=not stated[1], kind=stated[2] or table.kind)
            if index == len(header) - 1 and not (options.columns or table.longer_than(len(header))):
                return table.narrowed(index)
    return table


def _frequency_column(table: Table, options: Options) -> int | None:
    """Which of two columns says how often species were seen, if the other says how many they were."""
    words = [headers.word(name) for name in table.header or ()]
    pair = (0, 1) if len(words) == 2 else ()
    at = next((i for i in pair if words[i] in _FREQUENCY_HEADERS and words[1 - i] in _NUMBER_HEADERS), None)
    if options.format == "frequencies":
        return at or 0
    if at is None or options.columns:
        return None
    frequency, number = (cells.names(table.column(index), table) for index in (at, 1 - at))
    # With one row for each species, the species differ and their frequencies need not.
    if not frequency.is_unique().all() or number.str.contains("[a-df-zA-Z]").any():
        return None
    if words[0] == "species" and number.is_unique().all():
        raise InputError(
            f"The species column of {table.name} may count species or name them. "
            "Pass --format frequencies, or --columns vertex,count."
        )
    return at


def _frequencies(table: Table, options: Options, at: int) -> Interactions:
    """So many species were seen so many times: each species is one counted row with one member."""
    if table.width != 2 and len(table.cells):
        raise InputError(
            f"{table.name} has {table.width} columns; a table of frequencies has frequency,species."
        )
    frequency, number = (cells.counts(table.column(i), table, options).to_numpy() for i in (at, 1 - at))
    limits.check_declared(number.sum(dtype=float), table.name)
    size = int(number.sum())
    species = Interactions(
        Vertices.numbered(size), np.arange(size), np.arange(size + 1), kind="hyperedge", directed=False
    )
    return shapes.timed(species, None, pl.Series(np.repeat(frequency, number)))


def _is_adjacency(table: Table) -> bool:
    """Whether a table has the same names along its top and down its side."""
    top = (table.header or [])[1:]
    return 1 < len(top) == len(table.cells) and cells.names(table.column(0), table).to_list() == top


def _is_incidence(table: Table, options: Options) -> bool:
    """Whether hyperedges are all noughts and ones, under a header and beside a column of names."""
    if options.kind != "hyperedge" or options.columns or not (table.text and table.header):
        return False
    marks = (table.column(index) for index in range(1, table.width))
    binary = table.width > 2 and all(cells.names(column, table).is_in(["0", "1"]).all() for column in marks)
    return binary and table.column(0).is_unique().all()


def _matrix(table: Table, options: Options) -> Network:
    """An adjacency or incidence matrix, whose first column names the vertices."""
    found = []
    for column in map(table.column, range(1, len(table.header or ()))):
        text = cells.names(column, table).replace(["-", "NA"], None).fill_null("0")
        values = cells.numbers(text, table, options)
        if values is None:
            raise InputError(f"{table.name} looks like a matrix, but {column.name!r} is not all numbers.")
        found.append(values.to_numpy())
    matrix = np.column_stack(found)
    directed = not np.array_equal(matrix, matrix.T)
    network = matrices.from_matrix(matrix, table.name, options, first=0, directed=directed)
    return replace(network, vertices=Vertices(members.required(table.column(0), table, "name")))
