"""One vertex that a text file spells in two ways: 100000 and 1e+05, or Ann@x.org and ann@x.org."""

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import cells, name_lists
from netstore.formats.table import Table
from netstore.networks import Vertices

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


def merged(vertices: Vertices, numbers: np.ndarray, table: Table) -> tuple[Vertices, np.ndarray]:
    """The vertices and members of typed text, with each vertex once. An address keeps its first spelling."""
    if not (table.text and vertices.names.str.contains(_SUSPECT).any()):
        return vertices, numbers
    _check_spoiled(vertices.names, table)
    names = name_lists.bare_addresses(_plain(vertices.names))
    distinct, renumbered = Vertices.encode(_identity(names))
    if len(distinct) == len(names):
        return Vertices.unchecked(names), numbers
    return Vertices.unchecked(names.filter(pl.Series(renumbered).is_first_distinct())), renumbered[numbers]


def as_in(used: pl.Series, names: pl.Series) -> pl.Series:
    """Names from a second file, such as a table of vertices, spelled as those in use are."""
    wanted = used.filter(~used.is_in(names.implode()))
    wanted = wanted.filter(_identity(wanted).is_unique())
    spelled = _identity(_plain(names)).replace_strict(_identity(wanted), wanted, default=None)
    return spelled.zip_with(spelled.is_not_null() & ~names.is_in(used.implode()).fill_null(False), names)


def _check_spoiled(names: pl.Series, table: Table) -> None:
    for name in names.filter(names.is_in(cells.ERRORS)):
        raise InputError(
            f"{table.name} has {name} for a vertex, which is where a spreadsheet's formula failed."
        )
    for name in names.filter(names.str.contains(_ROUNDED)):
        raise InputError(
            f"{table.name} has {name} for a vertex: a spreadsheet or a program has rounded long numbers, so "
            "that different ones may now be alike. Save them as text, or read the workbook itself."
        )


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


def _identity(names: pl.Series) -> pl.Series:
    address = names.str.contains(f"^{name_lists.ADDRESS}$").fill_null(False)
    return names.str.to_lowercase().zip_with(address, names)
