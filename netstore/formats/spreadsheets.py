"""Keeping text from being run as a formula when a spreadsheet opens it."""

import polars as pl

_FORMULA = r"'*\s*[=+\-@]|'*[\t\r]"


def guarded(text: pl.Series) -> pl.Series:
    """An apostrophe before text that begins as a formula does. A plain negative number needs none."""
    risky = text.str.contains(f"^(?:{_FORMULA})")
    if not risky.any():
        return text
    risky &= ~text.str.contains(r"^-[0-9]+(\.[0-9]+)?$")
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def unguarded(text: pl.Expr) -> pl.Expr:
    """The inverse of `guarded`."""
    return text.str.replace(f"^'({_FORMULA})", "$1")
