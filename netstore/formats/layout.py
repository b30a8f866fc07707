"""Where a table begins among its first rows, and whether it has a header."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from netstore.formats import headers, roles
from netstore.formats.options import Options
from netstore.formats.table import Table
from netstore.networks import Interactions

Rows = Sequence[Sequence[str]]

#: The rows that are looked at, and how many of them may be titles and notes above the header.
SAMPLE_ROWS = 200
TITLE_ROWS = 20

_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d|\d:\d\d")


class Layout(NamedTuple):
    """The number of rows before the data, and the header if one of them is that."""

    skip: int
    header: list[str] | None


def trimmed(row: Sequence[str]) -> list[str]:
    """A row without the blank cells at its end."""
    cells = list(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def names_roles(row: Sequence[str], options: Options) -> bool:
    """Whether a row is a header by its words alone."""
    wanted = roles.requested(options.columns).by_header
    if wanted:
        return all(roles.find(row, name) is not None for _, name in wanted)
    if len(row) > 1000 or sum(_shape(cell) in ("number", "address") for cell in row) > len(row) / 2:
        return False
    return headers.complete(list(headers.usual(row).values()))


def _shape(cell: str) -> str:
    if _NUMBER.fullmatch(cell[:40]) or _DATE.search(cell[:40]):
        return "number"
    return "address" if "@" in cell else "code" if any(map(str.isdigit, cell[:40])) else "word"


def stands_out(first: Sequence[str], rest: Rows, used: Sequence[int]) -> bool:
    """Whether a row is a header by contrast: words above numbers, dates or addresses, never seen again."""
    cells = {i: first[i] for i in used if i < len(first) and first[i]}
    unnamed = re.fullmatch(r"0,1(,[0-9]+)*|V1,V2(,V[0-9]+)*|X1,X2(,X[0-9]+)*", ",".join(cells.values()))
    if not unnamed and any(_shape(cell) in ("number", "address") for cell in cells.values()):
        return False
    if not set(cells.values()).isdisjoint(cell for row in rest for cell in row):
        return False
    below = {i: {_shape(row[i]) for row in rest if i < len(row) and row[i]} for i in cells}
    if unnamed and first[0] in ("", "0") and "0" in cells.values():  # As pandas heads columns with no names.
        return all(shapes in ({"word"}, {"address"}) for shapes in below.values())
    if any(shapes in ({"number"}, {"address"}) for shapes in below.values()):
        return True
    words = [headers.word(cell) for cell in cells.values()]
    if (unnamed or headers.numbered(words)) and rest and all(shapes <= {"word"} for shapes in below.values()):
        return True
    coded = len(rest) >= 5 and all(_shape(cells[i]) == "word" and below[i] == {"code"} for i in cells)
    nouns = len(words) > 1 and headers.NOUNS.issuperset(words)
    return bool(cells) and (coded or nouns or sum(text in headers.ROLE_WORDS for text in words) >= 2)


def _recurs(row: Sequence[str], others: Rows) -> bool:
    used = headers.usual(row)
    return "source" not in used.values() and any(cell and cell in other for other in others for cell in row)


def _by_words(rows: list[list[str]], options: Options) -> int | None:
    """The first row whose words name roles, if only titles are above it."""
    by_line = options.many_members and not options.columns
    for index, row in enumerate(rows[:TITLE_ROWS]):
        # A line of members may well hold a word such as `items` or `home`.
        if not names_roles(row, options) or (by_line and _recurs(row, rows[:index] + rows[index + 1 :])):
            continue
        above = {cell for title in rows[:index] for cell in title if cell}
        narrow = all(sum(map(bool, title)) < len(row) for title in rows[:index])
        if narrow or (len(row) > 1 and above.isdisjoint(cell for data in rows[index:] for cell in data)):
            return index
    return None


def find_layout(rows: Rows, options: Options) -> Layout:
    """Look past titles and notes for a header. `rows` are the first rows that are not blank."""
    rows = [trimmed(row) for row in rows]
    if options.header is False or not rows:
        return Layout(0, None)
    if (index := _by_words(rows, options)) is not None:
        return Layout(index + 1, rows[index])
    labels = [row[0] if row else "" for row in rows[1:]]
    if len(rows[0]) > 2 and not rows[0][0] and list(rows[0][1:SAMPLE_ROWS]) == labels:
        return Layout(1, list(rows[0]))  # A matrix, labelled alike along its top and its side.
    request = roles.requested(options.columns)
    titles = next((i for i, row in enumerate(rows[:TITLE_ROWS]) if len(row) != 1 or " " not in row[0]), 0)
    first, rest = rows[titles], rows[titles + 1 :]
    # Members push the other cells along, so that a column has no one role.
    in_order = [] if "members" in request.in_order else request.in_order
    used = [i for i, role in enumerate(in_order) if role != roles.SKIP] or range(len(first))
    timeless = any(
        role in ("time", "count", "wave", "start") and cell.isalpha()
        for role, cell in zip(in_order, first, strict=False)
    )
    if options.header or request.by_header or (timeless and rest) or stands_out(first, rest, used):
        return Layout(titles + 1, list(first))
    return Layout(0, None)


def check_first_edge(edges: Interactions, table: Table) -> None:
    """Ask about a first row that was read as an edge and is unlike the rest."""
    if edges.kind != "edge" or edges.rows < 2 or len(edges.vertices) < 2:
        return
    first = edges.vertices.names.gather(edges.members[:2]).to_list()
    sizes = edges.rows > 10 and first[1] == str(edges.rows - 1) and first[0].isdigit()
    if sizes or _unlike_the_rest(first, edges):
        doubt = "the numbers of vertices and edges" if sizes else "a header"
        raise table.fault(0, f"({', '.join(first)}) may be {doubt} or an edge. Pass --header or --no-header.")


def _unlike_the_rest(first: list[str], edges: Interactions) -> bool:
    """Whether two words are never seen again, and something else suggests a header."""
    if not all(re.fullmatch(r"[^\W\d][^\d#@]{2,}", name) for name in first) or (edges.members[2:] < 2).any():
        return False
    if not headers.NOUNS.isdisjoint(map(headers.word, first)):
        return True
    if edges.rows == 2:
        return False
    others = edges.vertices.names.slice(2, SAMPLE_ROWS)
    cases = [{name.islower() for name in names} for names in (first, others)]
    # Words such as Inviter and Invitee, or Home Team and Away Team.
    akin = first[0][:5] == first[1][:5] or first[0][-5:] == first[1][-5:]
    once = edges.degrees == 1
    apart = (once[edges.source] & once[edges.target])[1:]
    return cases[0].isdisjoint(cases[1]) or akin or apart.mean() < 0.5
