"""What SNAP, KONECT, NetworkX, Cytoscape and Python add to delimited text."""

import ast
import re
import warnings
from dataclasses import replace

from netstore.core.errors import InputError
from netstore.formats.documents import frame_of
from netstore.formats.files import File, naming_errors, suffix_of
from netstore.formats.options import Answer, Options
from netstore.formats.tables import delimited, members
from netstore.formats.tables.table import Table
from netstore.networks import Vertices
from netstore.networks.columns import beside, take

_KONECT = re.compile(r"% *(sym|asym|bip)\b[ \t]*(\w*)")
_EDGE_WITH_DATA = re.compile(rb"[^\s,;]+ \S+ \{('.*)?\}\n")
_PRINTED_ROW = re.compile(rb"(frozenset\(|c)?[\[({].*[\])}],?$", re.MULTILINE)

#: What KONECT's third column is, by the second word of its first line. Any other is a weight.
_KONECT_THIRD = {"unweighted": "count", "positive": "count", "dynamic": "formed"}
#: The columns of the formats in which a line gives a source and all of its targets.
_ADJACENCY_LISTS = {".sif": "source,+interaction,targets", ".adjlist": "source,targets"}


def read_konect(file: File, options: Options) -> Table:
    """KONECT's `out.` files: source, target, then a count or weight, then a time."""
    declared = _KONECT.match(next(iter(delimited.leading_comments(file)), ""))
    structure, weights = declared.groups() if declared else ("asym", "")
    table = delimited.read_table(file, replace(options, separator=options.separator or " ", header=False))
    third = _KONECT_THIRD.get(weights, "+weight")
    third = "+weight" if third == "formed" and table.width < 4 else third
    roles = options.columns or ["source", "target", third, "time"][: max(table.width, 2)]
    stated = {"columns": roles, "header": False, "undirected": options.undirected or structure != "asym"}
    if structure == "bip":  # The two sides are numbered apart, each from 1.
        header = ["left", "right", *[""] * (table.width - 2)]
        return replace(table, header=header, stated=stated | {"two_mode": True})
    return replace(table, stated=stated)


def read_delimited(file: File, options: Options) -> Table:
    """Delimited text, with what its name or its comments say about it."""
    suffix, comments = suffix_of(file.name), delimited.leading_comments(file)
    stated: Answer = {"kind": options.kind or "path"} if suffix == ".ngram" else {}
    if any(re.match(r"(?i)#\s*undirected graph", line) for line in comments):
        stated["undirected"] = True
    if suffix in _ADJACENCY_LISTS:
        roles = (
            [*options.in_order[:-1], "targets"] if options.in_order[-1:] == ["target"] else options.columns
        )
        stated |= {"columns": roles or _ADJACENCY_LISTS[suffix], "header": bool(options.header)}
    options = replace(options, **stated)
    if not (options.in_order or options.many_members) and _EDGE_WITH_DATA.match(file.utf8):
        table = _networkx_edges(file)
    else:
        table = _printed_rows(file, options) or delimited.read_table(file, options)
    if not (len(table) or table.header):
        raise InputError(f"{file.name} is empty{', but for comments' * bool(comments)}.")
    return replace(table, stated=stated)


def _printed_rows(file: File, options: Options) -> Table | None:
    """What `print(edge)` writes: a tuple, list or set on each line."""
    if options.separator or not _PRINTED_ROW.match(file.utf8):
        return None
    lines = delimited.read_lines(file)
    cells = members.printed_lines(lines.column(0))
    return None if cells is None else replace(lines, cells=cells)


def _networkx_edges(file: File) -> Table:
    """What NetworkX's `write_edgelist` writes: two names and a dict of attributes."""
    lines = delimited.read_lines(file)
    text = lines.column(0)
    parts = text.str.extract_groups(r"^(?<source>\S+) (?<target>\S+) (?<data>\{.*\})$").struct.unnest()
    lines.refuse(parts["data"].is_null(), text, "is {}, not two names without spaces and then a dict.")
    written, which = Vertices.encode(members.without_numpy(parts["data"]))
    faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
    # What Python's parser only warns of, NetworkX never writes.
    with naming_errors(file.name, "a NetworkX edge list", *faults), warnings.catch_warnings(action="error"):
        records = [dict(ast.literal_eval(record)) for record in written.names]
    return Table.of(beside(parts.drop("data"), take(frame_of(records), which)), file.name)
