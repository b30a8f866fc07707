"""Who took part in each row: several names in one cell, and one name in several spellings."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import limits
from netstore.formats.options import Options
from netstore.formats.tables import cells, headers
from netstore.formats.tables.table import DROP, Table
from netstore.networks import Vertices
from netstore.numerics.ragged import offsets_of

#: A vertex table, and the members and offsets of `Interactions`.
Members = tuple[Vertices, np.ndarray, np.ndarray]

_PART_ROWS = 2**17
_LIST_HEADERS = ("to", "cc", "bcc", "recipient", "recipients", "receiver", "receivers", "targets")
ADDRESS = r"[^\s<>,;|\"]+@[^\s<>,;|\"]+"
#: What mail programs put where every recipient is hidden.
UNDISCLOSED = r"(?i)^.?undisclosed.recipients.?: *;?$"
_BYLINE_HEADERS = ("author", "authors", "coauthors", "au")
#: A surname and initials, as in `Lee, A. B.`
_CITED = r"[^,&\s][^,&]*, (?:[- ]?\p{Lu}\.)+"
#: What may divide the names in a cell. The first that the column holds is the one, and failing all, a space.
_MARKS = (";", "|", "->", "→", " > ", "\n", ",", " and ")
#: What a cell with several names must hold.
_SEVERAL = r"[;|,\[{(]"
#: A separator that no text holds.
_NONE = "\0"
_QUOTED = r"\x22(?:[^\x22\\]|\\.)*\x22|'(?:[^'\\]|\\.)*'"
_UNQUOTED = r"[^,\s\[\]](?:[^,\[\]]*[^,\s\[\]])?"
_ESCAPE = r"\\(['\\])"
_WHOLE = "-?(?:0|[1-9][0-9]*)"
#: How R, pandas and NumPy print a whole number that they hold as a real one. 100.000 may be 100,000.
_AS_REAL = rf"{_WHOLE}\.(?:0{{0,2}}|0{{4,}})|-?[0-9](?:\.[0-9]+)?e\+[0-9]{{2}}"
_GROUPED = "[1-9][0-9]{0,2}(?:[, ][0-9]{3})+"
#: Numbers that may have lost their last digits: in a spreadsheet, and in R or pandas.
_ROUNDED = r"^[1-9](?:\.[0-9]{2,5}E\+[0-9]{2}|\.[0-9]{10,}e\+(?:1[6-9]|2[0-9]))$"
_NO_BREAK_SPACE = "[\u00a0\u202f]"
_CAPITAL = r"\p{Changes_When_Lowercased}"
#: What a spoiled name, or one with a second spelling, must hold.
_SUSPECT = rf"#|{_NO_BREAK_SPACE}|^-?[0-9][0-9 ]*(?:[.,]|e\+)|(?s:(?:<|{_CAPITAL}).*@|@.*{_CAPITAL})"


def required(column: pl.Series, table: Table, role: str) -> pl.Series:
    """A column of names with no blanks."""
    found = cells.names(column, table)
    table.refuse(found.is_null(), found, f"has no {role}. An empty cell is never a vertex.", DROP)
    return found


def pairs(source: pl.Series, target: pl.Series) -> Members:
    """The vertex table, members and offsets of edges, from two columns of names."""
    return *Vertices.encode(source, target), np.arange(0, 2 * len(source) + 1, 2)


def listed(
    lists: pl.Series | Iterator[pl.Series], table: Table, least: int = 1, gaps: bool = False
) -> Members:
    """The vertex table, members and offsets from a list of names for each row, whole or in parts.

    Blanks are dropped at the end of a list, or anywhere if `gaps`.
    """
    found, first = [], 0
    for part in _in_parts(lists) if isinstance(lists, pl.Series) else lists:
        names, sizes = _flattened(part, table, first, gaps)
        own, places = Vertices.encode(names)
        found.append((own.names + "", places, sizes))  # A copy, so that the part's text is let go.
        first += len(part)
    tables, numbers, lengths = zip(*found, strict=True)
    if (short := np.concatenate(lengths) < least).any():
        raise table.fault(int(short.argmax()), f"has no {'members' if least == 1 else 'target'}.", DROP)
    vertices, places = Vertices.encode(pl.concat(tables))
    starts = offsets_of(np.array([len(part) for part in tables]))
    members = [places[start:].take(part) for start, part in zip(starts, numbers, strict=False)]
    return vertices, np.concatenate(members), offsets_of(np.concatenate(lengths))


def _flattened(lists: pl.Series, table: Table, first: int, gaps: bool) -> tuple[pl.Series, np.ndarray]:
    """The names in the lists of the rows from `first` on, end to end, and how many each row has."""
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    if sizes.max(initial=0) > limits.MEMBERS:
        row = first + int(sizes.argmax())
        raise table.fault(row, f"has more than the limit of {limits.MEMBERS:,} members.")
    flat = cells.names(lists.explode(empty_as_null=False, keep_nulls=False), table)
    if not flat.has_nulls():
        return flat, sizes
    rows, blank = np.repeat(np.arange(len(sizes)), sizes), flat.is_null().to_numpy()
    within = blank[:-1] & ~blank[1:] & (rows[:-1] == rows[1:])
    if within.any() and not gaps:
        raise table.fault(first + int(rows[within.argmax()]), "has a blank member.")
    return flat.drop_nulls(), np.bincount(rows[~blank], minlength=len(sizes))


def _in_parts(column: pl.Series) -> Iterator[pl.Series]:
    """A column in one or more parts. A name takes many times the memory of its number."""
    return (column.slice(start, _PART_ROWS) for start in range(0, max(len(column), 1), _PART_ROWS))


def joined(columns: list[pl.Series], table: Table) -> pl.Series:
    """Columns of names, or of lists of names, as one list for each row."""
    if len(columns) == 1 and columns[0].dtype == pl.List:
        return columns[0]
    named = partial(cells.names, table=table)
    each = pl.element().map_batches(named, pl.String, is_elementwise=True)
    lists = [c.list.eval(each).fill_null([]) if c.dtype == pl.List else named(c) for c in columns]
    return pl.select(pl.concat_list(lists)).to_series()


def sent(
    source: pl.Series, lists: list[pl.Series], targets: list[pl.Series], table: Table, options: Options
) -> Members:
    """The members of rows that have a source, and then lists of members or columns of targets."""
    single = len(targets) == 1 and not (lists or options.member_separator)
    if single and all(column.dtype.is_integer() and not column.has_nulls() for column in (source, *targets)):
        return pairs(source, targets[0])
    source = required(source, table, "source")
    if single and targets[0].dtype == pl.String and not targets[0].head(1000).str.contains(_SEVERAL).any():
        # Most logs have one target in each cell, and that is seen soonest among the distinct names.
        found = pairs(source, required(targets[0], table, "target"))
        if not found[0].names.str.contains(_SEVERAL).any():
            return found
    lists = [*lists, *(recipients(column, source, table, options) for column in targets)]
    if len(lists) == 1 and not lists[0].dtype.is_nested():
        return pairs(source, required(lists[0], table, "target"))
    return listed(joined([source, *lists], table), table, 2, gaps=options.kind != "path")


def _ask(doubtful: pl.Series, text: pl.Series, mark: str, table: Table) -> None:
    """Ask whether a mark divides names, if any cell is doubtful."""
    answers = {"member_separator": mark}, {"member_separator": "none"}
    table.refuse(doubtful, text, "has {}, which may be one name or several.", *answers)


def _split(text: pl.Series, separator: str) -> pl.Series:
    """Each cell as a list of stripped names, in which a blank one is null."""
    if separator == " ":
        return text.str.extract_all(r"\S+")
    pieces, mark = text.str.split(separator), pl.escape_regex(separator)
    if not text.str.contains(rf"(?:^|{mark})(?:\s|{mark}|$)|\s(?:{mark}|$)").any():
        return pieces  # No name is padded or blank, so none need be copied.
    piece = pl.element().str.strip_chars()
    return pieces.list.eval(pl.when(piece != "").then(piece))


def without_numpy(text: pl.Series) -> pl.Series:
    """Printed values, with `np.int64(1)` as `1` and `np.str_('a')` as `'a'`."""
    return text.str.replace_all(rf"\bnp\.\w+\(({_QUOTED}|[^()]*)\)", "$1")


def _in_square_brackets(text: pl.Series) -> pl.Series:
    """The sets, tuples, arrays and vectors of Python, R and SQL, printed as lists are."""
    text = without_numpy(text).str.replace(r"^(?:set\(\)|frozenset\(\)|character\(0\))$", "[]")
    text = text.str.replace(r"(?s)^(?:frozenset|array)\(([\[{].*[\]}])(?:,\s*dtype=.*)?\)$", "$1")
    if text.str.contains("[,'\"]").any():  # Otherwise the brackets may be part of a name, as in a GUID.
        text = text.str.replace(r"""(?s)^(?:\{|(?:c|list)?\()(['"].*|[^(){}]*)[})]$""", "[$1]")
    spaced = text.str.contains(r"^\[[-0-9.\s]*\]$").fill_null(False)  # NumPy's numbers have no commas.
    return text.str.replace_all(r"\s+", ",").zip_with(spaced, text) if spaced.any() else text


def _printed_lists(text: pl.Series) -> pl.Series:
    """The names in each cell that a program printed as a list, and null for any other cell.

    A cell in brackets is such a list if it holds quoted names or numbers, or if every cell is in brackets.
    """
    if not text.str.contains(r"[\])}]$").any():
        return pl.Series(text.name, dtype=pl.List(pl.String)).clear(len(text))
    text = _in_square_brackets(text)
    listed = text.str.starts_with("[") & text.str.ends_with("]")
    if not listed.all():
        listed &= text.str.contains(r"""^.(?:["']|[0-9]*,|\]$)""")
    items = text.set(~listed.fill_null(False), None).str.extract_all(rf"{_QUOTED}|{_UNQUOTED}")
    item = pl.element()
    quoted = item.str.contains("(?s)^(?:'.*'|\".*\")$")
    name = pl.when(quoted).then(item.str.slice(1).str.head(-1)).otherwise(item)
    if text.str.contains("\\", literal=True).any():
        decoded = pl.concat_str(pl.lit("["), item, pl.lit("]")).str.json_path_match("$[0]")
        name = pl.when(item.str.starts_with('"')).then(decoded).otherwise(name.str.replace_all(_ESCAPE, "$1"))
    return items.list.eval(name.replace("", None))


def printed_lines(lines: pl.Series) -> pl.Series | None:
    """The cells of lines that are each one printed tuple, list or set, or None if some line is not."""
    inner = rf"(?:{_QUOTED}|\{{[^{{}}]*\}}|[^\[\](){{}}])*"
    items = without_numpy(lines).str.extract(rf"^(?:frozenset\(|c)?[\[({{]({inner})[\])}}]\)?,?$")
    return None if items.has_nulls() else _printed_lists("[" + items + "]")


def bare_addresses(text: pl.Series) -> pl.Series:
    """`Ann Lee <ann@example.org>` as the address alone, wherever it stands in a list."""
    if not text.str.contains("<", literal=True).any():
        return text
    shown = rf'"[^"]*"|[^<>;@"]*|{ADDRESS}'
    return text.str.replace_all(rf"(^|[;,])\s*(?:{shown})\s*<({ADDRESS})>", "$1$2")


def _bylines(text: pl.Series, table: Table) -> pl.Series:
    """Authors as BibTeX, a list of references or a sentence gives them."""
    text = text.str.replace_all(r",? (?:and|&) ", " & ")
    if (text.str.replace_all(_CITED, "").str.strip_chars(", &") == "").all():
        return text.str.extract_all(_CITED)
    if text.str.contains(" & [^&]*,[^&]*$").any():  # In a sentence, no comma follows the last "and".
        return _split(text, " & ")
    parts = text.str.extract_groups(r"^(?<last>[^,&]+), (?<first>[^,&]+)$").struct.unnest()
    surnames = (~parts["last"].str.contains(" ")).sum() > len(text) / 2
    if surnames and not parts["last"].has_nulls() and not parts["last"].is_in(parts["first"].implode()).any():
        _ask(text.is_not_null(), text, ",", table)
    return _split(text.str.replace_all(" & ", ","), ",")


def as_lists(column: pl.Series, table: Table, options: Options) -> pl.Series:
    """A column that holds all of a row's members, split at the mark that it uses."""
    return pl.concat(split_parts(column, table, options))


def split_parts(column: pl.Series, table: Table, options: Options) -> Iterator[pl.Series]:
    """The lists of `as_lists` in parts, each of which is split only when it is wanted."""
    if column.dtype in (pl.List, pl.Array):
        return _in_parts(column.arr.to_list() if column.dtype == pl.Array else column)
    text, separator = cells.names(column, table), options.member_separator
    if separator is not None:
        return (_split(part, _NONE if separator == "none" else separator) for part in _in_parts(text))
    text = bare_addresses(text) if table.text else text
    printed = _printed_lists(text)
    plain = text.filter(printed.is_null())
    separator = next((mark for mark in _MARKS if plain.str.contains(mark, literal=True).any()), " ")
    if printed.count():
        # Beside printed lists, a cell with spaces is one name, as R prints a vector of one.
        others = _split(text, _NONE if separator == " " else separator)
        return _in_parts(printed.zip_with(printed.is_not_null(), others))
    byline = headers.word(column.name) in _BYLINE_HEADERS and text.str.contains(r"\p{Lu}").any()
    if byline and separator in (",", " and "):
        return _in_parts(_bylines(text, table))
    if byline and separator == " ":
        _ask(text.str.contains(" "), text, " ", table)
    if separator == " " and not text.str.contains(" ").any():
        for mark in "->/:+":  # Each row would have one member, which is seldom what such a column means.
            if (joined := text.str.contains(mark, literal=True)).sum() > len(text) / 2:
                _ask(joined, text, mark, table)
    return (_split(part, separator) for part in _in_parts(text))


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
    if not text.str.contains(_SEVERAL).any():
        return text
    text = text.set(text.str.contains(UNDISCLOSED).fill_null(False), None)
    if table.text:
        text, source = bare_addresses(text), bare_addresses(source)
    printed = _printed_lists(text)
    if printed.count():
        if source.str.starts_with("[").any() or _printed_lists(source).count():
            return text  # The vertices are tuples, as those of a grid are.
        return printed.zip_with(printed.is_not_null(), _split(text, _NONE))
    header = headers.word(column.name)
    for mark in ";|,":
        several = text.filter(text.str.contains(mark, literal=True))
        if not len(several) or source.str.contains(mark, literal=True).any():
            continue
        stated = options.many_members or header in _LIST_HEADERS
        like_a_name = mark == "," and several.str.contains("^[^,]*, [^,]*$").all()
        if stated and not like_a_name:
            return _split(text, mark)
        pieces = _split(several, mark).explode().drop_nulls()
        seen = pieces.is_in(pl.concat([source, text]).implode())
        known = seen.any() and seen.sum() >= len(pieces) / 2
        if (stated and known) or pieces.str.contains(ADDRESS).all():
            return _split(text, mark)
        if stated or known:
            _ask(text == several[0], text, mark, table)
    return text


def merged(vertices: Vertices, numbers: np.ndarray, table: Table) -> tuple[Vertices, np.ndarray]:
    """Merge spellings of one vertex, such as 100000 and 1e+05, or Ann@x.org and ann@x.org."""
    if not (table.text and vertices.names.str.contains(_SUSPECT).any()):
        return vertices, numbers
    for name in vertices.names.filter(vertices.names.is_in(cells.ERRORS)):
        raise InputError(f"{table.name} has {name} for a vertex, where a spreadsheet's formula failed.")
    for name in vertices.names.filter(vertices.names.str.contains(_ROUNDED)):
        raise InputError(
            f"{table.name} has {name} for a vertex: long numbers were rounded, so that different ones may "
            "now be alike. Save them as text, or read the workbook itself."
        )
    names = bare_addresses(_plain(vertices.names))
    distinct, renumbered = Vertices.encode(canonical(names))
    if len(distinct) == len(names):
        return Vertices.unchecked(names), numbers
    return Vertices.unchecked(names.filter(pl.Series(renumbered).is_first_distinct())), renumbered[numbers]


def as_in(used: pl.Series, names: pl.Series) -> pl.Series:
    """Names from a second file, such as a table of vertices, spelled as those in use are."""
    wanted = used.filter(~used.is_in(names.implode()))
    wanted = wanted.filter(canonical(wanted).is_unique())
    spelled = canonical(_plain(names)).replace_strict(canonical(wanted), wanted, default=None)
    return spelled.zip_with(spelled.is_not_null() & ~names.is_in(used.implode()).fill_null(False), names)


def _plain(names: pl.Series) -> pl.Series:
    """Ordinary spaces, and whole numbers in digits alone. 1.0 stays as it is among names of other sorts."""
    names = names.str.replace_all(_NO_BREAK_SPACE, " ")
    if not names.str.contains(f"^(?:{_WHOLE}|{_AS_REAL}|{_GROUPED}|NA)$").all():
        return names
    digits = names.str.replace_all("[, ]", "")
    real = digits.set(~digits.str.contains("[.e]").fill_null(False), None).cast(pl.Float64)
    if (real != real.floor()).any():
        return names
    return real.cast(pl.Int64, strict=False).cast(pl.String).fill_null(digits)


def canonical(names: pl.Series) -> pl.Series:
    """What the spellings of one name share: an email address in lower case, and any other name as it is."""
    address = names.str.contains(f"^{ADDRESS}$").fill_null(False)
    return names.str.to_lowercase().zip_with(address, names)
