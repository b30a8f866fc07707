"""The conventions of public collections: SNAP, KONECT, Benson's folders, and tables of frequencies."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import adjusting, cells, delimited, graphs, headers, limits, members, roles, shapes
from netstore.formats.documents import frame_of
from netstore.formats.files import File, blaming
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.formats.times import times
from netstore.networks import Interactions, Network, Vertices
from netstore.networks.columns import beside, offsets_of, take

_KONECT = re.compile(r"% *(sym|asym|bip)\b[ \t]*(\w*)")
BENSON = re.compile(r"(.*?)-?(nverts|simplices|times|node-labels|simplex-labels)\.txt(\.gz)?")
_EDGE_WITH_DATA = re.compile(rb"[^\s,;]+ \S+ \{('.*)?\}\n")

#: What KONECT's third column is, by the second word of its first line. Any other is a weight.
_KONECT_THIRD = {"unweighted": "count", "positive": "count", "dynamic": "formed"}

_FREQUENCY_HEADERS = ("frequency", "freq", "degree", "abundance", "timesseen", "k", "j")
_NUMBER_HEADERS = (
    "species",
    "vertices",
    "nodes",
    "number",
    "count",
    "n",
    "types",
    "genes",
    "numberofspecies",
)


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
    options = replace(options, columns=in_order, undirected=options.undirected or structure != "asym")
    return adjusting.adjusted(shapes.from_table(table, options), Options(undirected=options.undirected))


def read_delimited(file: File, options: Options) -> Network:
    """Delimited text, with what its name or its comments say about it."""
    if re.search(r"\.ngram(\.\w+)?$", file.name):
        options = replace(options, kind=options.kind or "path")
    undirected = any(
        re.match(r"#\s*undirected graph", line, re.I) for line in delimited.leading_comments(file)
    )
    options = replace(options, undirected=options.undirected or undirected)
    with_data = _EDGE_WITH_DATA.match(file.utf8) and not (
        roles.requested(options.columns).in_order or options.many_members
    )
    table = _networkx_edges(file) if with_data else delimited.read_table(file, options)
    network = from_any_table(table, options)
    return adjusting.adjusted(
        network, Options(kind="path" if options.kind == "path" else None, undirected=undirected)
    )


def _networkx_edges(file: File) -> Table:
    """What NetworkX's `write_edgelist` writes: two names and a dict of attributes."""
    lines = _lines(file)
    text = lines.column(0)
    parts = text.str.extract_groups(r"^(?<source>\S+) (?<target>\S+) (?<data>\{.*\})$").struct.unnest()
    lines.refuse(parts["data"].is_null(), text, "is {}, not two names without spaces and then a dict.")
    written, which = Vertices.encode(parts["data"])
    with blaming(
        file.name, "a NetworkX edge list", ValueError, SyntaxError, TypeError, MemoryError, RecursionError
    ):
        data = frame_of([dict(ast.literal_eval(record)) for record in written.names])
    return Table.of(beside(parts.drop("data"), take(data, which)), file.name)


def from_any_table(table: Table, options: Options) -> Network:
    """A table of interactions or ties, a table of frequencies, or a labelled adjacency matrix."""
    header = table.header or []
    words = [headers.word(name) for name in header]
    if options.format == "frequencies":
        return _frequencies(
            table,
            options,
            int(words[1:2] != [] and words[1] in _FREQUENCY_HEADERS and words[0] in _NUMBER_HEADERS),
        )
    if len(words) == 2 and not options.columns:
        for at in (0, 1):
            if words[at] in _FREQUENCY_HEADERS and words[1 - at] in _NUMBER_HEADERS:
                frequency, number = (cells.names(table.column(i), table) for i in (at, 1 - at))
                # With one row for each species, the species differ and their frequencies need not.
                if frequency.is_unique().all() and not number.str.contains("[a-df-zA-Z]").any():
                    if at and words[0] == "species" and number.is_unique().all():
                        raise InputError(
                            f"The species column of {table.name} may count species or name them. "
                            "Pass --format frequencies, or --columns vertex,count."
                        )
                    return _frequencies(table, options, at)
    if (
        len(header) > 2
        and len(header) == len(table.cells) + 1
        and cells.names(table.column(0), table).to_list() == header[1:]
    ) or (options.kind == "hyperedge" and not options.columns and _is_incidence(table)):
        return _matrix(table, options)
    if "type" in words and table.column(words.index("type")).dtype == pl.String:  # As Gephi saves edges.
        kinds = table.column(words.index("type")).unique().str.to_lowercase().to_list()
        if kinds == ["undirected"]:
            network = shapes.from_table(table, replace(options, undirected=True))
            return adjusting.adjusted(network, Options(undirected=True))
    return shapes.from_table(table, options)


def _frequencies(table: Table, options: Options, at: int) -> Interactions:
    """So many species were seen so many times: each species is one counted row with one member."""
    if table.width != 2 and len(table.cells):
        raise InputError(
            f"{table.name} has {table.width} columns; a table of frequencies has frequency,species."
        )
    frequency, number = (cells.counts(table.column(i), table, options).to_numpy() for i in (at, 1 - at))
    graphs.check_declared(number.sum(dtype=float), table.name)
    size = int(number.sum())
    species = Interactions(
        Vertices.numbered(size), np.arange(size), np.arange(size + 1), kind="hyperedge", directed=False
    )
    return shapes.timed(species, None, pl.Series(np.repeat(frequency, number)))


def _is_incidence(table: Table) -> bool:
    """Whether a table is all noughts and ones, under a header and beside a column of names."""
    marks = (cells.names(table.column(index), table) for index in range(1, table.width))
    plain = table.text and table.header is not None and table.width > 2
    return (
        plain
        and all(column.is_in(["0", "1"]).all() for column in marks)
        and table.column(0).is_unique().all()
    )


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
    network = graphs.from_matrix(matrix, table.name, options, first=0, directed=directed)
    return replace(network, vertices=Vertices(members.required(table.column(0), table, "name")))


def read_benson(file: File, options: Options) -> Network:
    """The set of files that this one belongs to."""
    if file.path is None:
        raise InputError("Benson's format is several files, so name their folder.")
    return benson_folder(file.path, options)


def benson_folder(path: Path, options: Options) -> Network:
    """A folder of `nverts`, `simplices` and perhaps `times` and labels, or any one of those files."""
    folder, own = (path, None) if path.is_dir() else (path.parent, BENSON.fullmatch(path.name))
    matches = [match for entry in sorted(folder.iterdir()) if (match := BENSON.fullmatch(entry.name))]
    stems = {own[1]} if own else {match[1] for match in matches if match[2] == "nverts"}
    parts = {
        match[2]: _lines(File.load(folder / match[0], options.encoding))
        for match in matches
        if match[1] in stems
    }
    if len(stems) != 1 or not {"nverts", "simplices"} <= parts.keys():
        raise InputError(f"{folder} must hold one NAME-nverts.txt and its NAME-simplices.txt.")
    sizes = cells.counts(parts["nverts"].column(0), parts["nverts"], options)
    parts["nverts"].refuse(
        ~sizes.is_between(1, limits.MEMBERS), sizes, f"has the size {{}}, outside 1 to {limits.MEMBERS:,}."
    )
    for part, needed in (("simplices", int(sizes.sum())), ("times", len(sizes))):
        if part in parts and len(parts[part].cells) != needed:
            raise InputError(
                f"{parts[part].name} has {len(parts[part].cells):,} lines, and the sizes call for {needed:,}."
            )
    labels = {part: _labels(parts[part]) for part in ("node-labels", "simplex-labels") if part in parts}
    described = labels.get("simplex-labels")
    network = Interactions(
        *Vertices.encode(members.required(parts["simplices"].column(0), parts["simplices"], "vertex")),
        offsets_of(sizes.to_numpy()),
        kind="hyperedge",
        directed=False,
        time=times(parts["times"].column(0), parts["times"], options) if "times" in parts else None,
        attributes=parts["simplex-labels"].column(0).to_frame("label")
        if described is not None and described.height == len(sizes)
        else pl.DataFrame(),
    )
    if "node-labels" not in labels:
        return network
    return adjusting.on_vertices(
        network, Vertices(labels["node-labels"]["id"], labels["node-labels"].select("label"))
    )


def _lines(file: File) -> Table:
    lines = delimited.lines_of(file.utf8).str.strip_chars()
    kept = (lines != "").arg_true()
    return Table(file.name, lines[kept].to_frame(), None, text=True, line=lambda row: kept[row] + 1)


def _labels(table: Table) -> pl.DataFrame:
    return table.column(0).str.extract_groups(r"^(?<id>\S+)\s*(?<label>.+)?$").struct.unnest()
