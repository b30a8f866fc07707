"""Who took part in each row of a table."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.formats import cells, limits, roles
from netstore.formats.options import Options
from netstore.formats.table import Table, inner
from netstore.networks import Interactions, Vertices
from netstore.networks.columns import offsets_of

Members = tuple[Vertices, np.ndarray, np.ndarray]

_LIST_HEADERS = ("to", "cc", "bcc", "recipient", "recipients", "receiver", "receivers", "targets")
_ADDRESS = r"[^\s<>,;|\"]+@[^\s<>,;|\"]+"
#: What may divide the names in a cell. The first that the column holds is the one, and failing all, a space.
_MARKS = (";", "|", "->", "→", " > ", "\n", ",", " and ")


def required(column: pl.Series, table: Table, role: str) -> pl.Series:
    """A column of names with no blanks."""
    found = cells.names(column, table)
    table.refuse(found.is_null(), found, f"has no {role}. An empty cell is never a vertex.")
    return found


def pairs(source: pl.Series, target: pl.Series) -> Members:
    """The vertex table, members and offsets of edges, from two columns of names."""
    rows = len(source)
    turns = np.empty(2 * rows, np.uint32)
    turns[::2], turns[1::2] = np.arange(rows, dtype=np.uint32), np.arange(rows, 2 * rows, dtype=np.uint32)
    return *Vertices.encode(pl.concat([source, target], rechunk=True).gather(turns)), np.arange(
        0, 2 * rows + 1, 2
    )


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
            int((sizes < least).argmax()), f"has no {lacking}. An empty cell is never a vertex."
        )
    return *Vertices.encode(flat), offsets_of(sizes)


def _split(text: pl.Series, separator: str) -> pl.Series:
    if separator == " ":
        return text.str.extract_all(r"\S+")
    piece = pl.element().str.strip_chars()
    return text.str.split(separator).list.eval(pl.when(piece != "").then(piece))


def _written_lists(text: pl.Series) -> pl.Series:
    """Lists as JSON or Python prints them, which is how pandas saves a column of lists."""
    item = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^,\s\[\]][^,\[\]]*)"""
    found = pl.element().str.strip_chars()
    decoded = pl.concat_str(pl.lit("["), found, pl.lit("]")).str.json_path_match("$[0]")
    bare = found.str.replace(r"^'(.*)'$", "$1").str.replace_all(r"\\(['\\])", "$1")
    name = pl.when(found.str.starts_with('"')).then(decoded).otherwise(bare)
    return text.str.extract_all(item).list.eval(pl.when(name != "").then(name))


def _bracketed(text: pl.Series) -> pl.Series:
    """Which cells are such lists: those with quoted names, or all if every cell is in brackets."""
    whole = text.str.starts_with("[") & text.str.ends_with("]")
    return (whole if whole.all() else whole & text.str.contains("^.(?:[\"']|[0-9]+,)")).fill_null(False)


def as_lists(column: pl.Series, table: Table, options: Options) -> pl.Series:
    """A column that holds all of a row's members, split at the mark that it uses."""
    if column.dtype in (pl.List, pl.Array):
        return column.arr.to_list() if column.dtype == pl.Array else column
    text, separator = cells.names(column, table), options.member_separator
    if separator is not None:
        return _split(text, "\0" if separator == "none" else separator)
    bracketed = _bracketed(text)
    plain = text.filter(~bracketed)
    separator = next((mark for mark in _MARKS if plain.str.contains(mark, literal=True).any()), " ")
    lists = _split(text, separator)
    return _written_lists(text).zip_with(bracketed, lists) if bracketed.any() else lists


def recipients(column: pl.Series, source: pl.Series, table: Table, options: Options) -> pl.Series:
    """A column of targets: lists if its cells hold several, and names if not.

    A mark that is also in the senders' names is part of a name. Otherwise it divides recipients if the
    header, the addresses or the user says so, and if it only seems to, the user is asked.
    """
    if column.dtype in (pl.List, pl.Array) or options.member_separator not in (None, "none"):
        return as_lists(column, table, options)
    text = cells.names(column, table)
    if options.member_separator or column.dtype != pl.String or options.kind in ("graph", "history"):
        return text
    marked = text.filter(text.str.contains(r"[;|,\[]"))
    if not len(marked):
        return text
    bracketed = _bracketed(text)
    if bracketed.any() and not source.str.starts_with("[").any():
        return _written_lists(text).zip_with(bracketed, _split(text, "\0"))
    header = roles.word(column.name)
    for mark in ";|,":
        several = marked.filter(marked.str.contains(mark, literal=True))
        if not len(several) or source.str.contains(mark, literal=True).any():
            continue
        pieces = _split(several, mark).explode().drop_nulls()
        addresses = pieces.str.contains(_ADDRESS).all()
        known = (pieces.is_in(source.implode()) | pieces.is_in(text.implode())).sum() * 2 >= max(
            len(pieces), 1
        )
        like_a_name = mark == "," and several.str.contains("^[^,]*, [^,]*$").all() and not known
        said = options.many_members or header in _LIST_HEADERS
        if addresses or (said and not like_a_name):
            return _split(text, mark)
        if said or known:
            table.refuse(
                text == several[0],
                text,
                f"has the target {{}}, which may be one name or several. Pass --member-separator '{mark}' "
                "or --member-separator none.",
            )
    return text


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
    """Allow for typing: an e-mail address is one vertex in any letter case, and a failed formula is none."""
    names = network.vertices.names
    for name in names.filter(names.is_in(cells.ERRORS)):
        raise InputError(
            f"{table.name} has {name} for a vertex, which is where a spreadsheet's formula failed."
        )
    addresses = names.str.contains("@", literal=True)
    if not addresses.any():
        return network
    folded = names.str.to_lowercase().zip_with(names.str.contains(f"^{_ADDRESS}$"), names)
    first = folded.is_first_distinct()
    if first.all():
        return network
    numbers = Vertices.encode(folded)[1]
    return replace(
        network, vertices=Vertices.unchecked(names.filter(first)), members=numbers[network.members]
    )
