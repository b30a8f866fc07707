"""What SNAP, KONECT, NetworkX and Python add to delimited text."""

import ast
import re
import warnings
from dataclasses import replace

import polars as pl

from netstore.formats import delimited, forms, name_lists, roles
from netstore.formats.documents import frame_of
from netstore.formats.files import File, blaming
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.networks import Network, Vertices
from netstore.networks.columns import beside, take

_KONECT = re.compile(r"% *(sym|asym|bip)\b[ \t]*(\w*)")
_EDGE_WITH_DATA = re.compile(rb"[^\s,;]+ \S+ \{('.*)?\}\n")
_PRINTED_ROW = re.compile(rb"(frozenset\(|c)?[\[({].*[\])}],?$", re.MULTILINE)

#: What KONECT's third column is, by the second word of its first line. Any other is a weight.
_KONECT_THIRD = {"unweighted": "count", "positive": "count", "dynamic": "formed"}


def read_konect(file: File, options: Options) -> Network:
    """KONECT's `out.` files: source, target, then a count or weight, then a time."""
    declared = _KONECT.match(next(iter(delimited.leading_comments(file)), ""))
    structure, weights = declared.groups() if declared else ("asym", "")
    table = delimited.read_table(file, replace(options, separator=options.separator or " ", header=False))
    if structure == "bip":  # The two sides are numbered apart, each from 1.
        found = [table.column(index) for index in range(max(table.width, 2))]
        found[:2] = [
            (side + column).alias(column.name)
            for side, column in zip(("left ", "right "), found, strict=False)
        ]
        table = replace(table, cells=pl.DataFrame(found))
    third = _KONECT_THIRD.get(weights, "+weight")
    third = "+weight" if third == "formed" and table.width < 4 else third
    in_order = options.columns or ["source", "target", third, "time"][: max(table.width, 2)]
    table = replace(table, directed=None if structure == "asym" else False)
    return forms.from_any_table(table, replace(options, columns=in_order))


def read_delimited(file: File, options: Options) -> Table:
    """Delimited text, with what its name or its comments say about it."""
    kind = "path" if re.search(r"\.ngram(\.\w+)?$", file.name) else None
    options = replace(options, kind=options.kind or kind)
    told = roles.requested(options.columns).in_order or options.many_members
    if not told and _EDGE_WITH_DATA.match(file.utf8):
        table = _networkx_edges(file)
    else:
        table = _printed_rows(file, options) or delimited.read_table(file, options)
    comments = delimited.leading_comments(file)
    undirected = any(re.match(r"(?i)#\s*undirected graph", line) for line in comments)
    return replace(table, kind=kind, directed=False if undirected else None)


def _printed_rows(file: File, options: Options) -> Table | None:
    """What `print(edge)` writes: a tuple, list or set on each line."""
    if options.separator or not _PRINTED_ROW.match(file.utf8):
        return None
    lines = delimited.read_lines(file)
    cells = name_lists.printed_lines(lines.column(0))
    return None if cells is None else replace(lines, cells=cells)


def _networkx_edges(file: File) -> Table:
    """What NetworkX's `write_edgelist` writes: two names and a dict of attributes."""
    lines = delimited.read_lines(file)
    text = lines.column(0)
    parts = text.str.extract_groups(r"^(?<source>\S+) (?<target>\S+) (?<data>\{.*\})$").struct.unnest()
    lines.refuse(parts["data"].is_null(), text, "is {}, not two names without spaces and then a dict.")
    written, which = Vertices.encode(name_lists.without_numpy(parts["data"]))
    faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
    # What Python's parser only warns of, NetworkX never writes.
    with blaming(file.name, "a NetworkX edge list", *faults), warnings.catch_warnings(action="error"):
        records = [dict(ast.literal_eval(record)) for record in written.names]
    return Table.of(beside(parts.drop("data"), take(frame_of(records), which)), file.name)
