"""Keeping text from being run as a formula when a spreadsheet opens it."""

import polars as pl

_FORMULA = r"'*\s*[=+\-@]|'*[\t\r]"


def guarded(text: pl.Expr) -> pl.Expr:
    """An apostrophe before text that begins as a formula does. A plain negative number needs none."""
    risky = text.str.contains(f"^(?:{_FORMULA})") & ~text.str.contains(r"^-[0-9]+(\.[0-9]+)?$")
    return pl.when(risky).then("'" + text).otherwise(text)


def unguarded(text: pl.Expr) -> pl.Expr:
    """The inverse of `guarded`."""
    return text.str.replace(f"^'({_FORMULA})", "$1")
