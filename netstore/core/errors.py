"""The errors that netstore raises on purpose. Their messages are written for the user."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class NetstoreError(Exception):
    """Anything that the user can act on. The command line prints the message and no traceback."""


class InputError(NetstoreError, ValueError):
    """A file, frame, option or parameter that cannot be accepted."""


class StoreError(NetstoreError):
    """Neo4j could not be reached, or refused or lost the request."""


class FitError(NetstoreError):
    """An estimator failed, so there is no estimate to report."""


def choose(table: Mapping[str, T], name: str, what: str) -> T:
    """Look a user's word up in a table, or say what would have been accepted."""
    if name in table:
        return table[name]
    close = get_close_matches(str(name).lower(), table, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"There is no {what} {name!r}.{hint} Choose from: {', '.join(table)}.")
