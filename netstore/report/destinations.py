"""Checks on the names of plots and reports, which the command line makes without loading Matplotlib."""

from os import PathLike
from pathlib import Path

from netstore.core.errors import InputError
from netstore.core.outputs import check_output


def check_plot(file: str | PathLike[str]) -> Path:
    """Return the path of a plot, or refuse one with a wrong suffix or that would replace the user's data."""
    return _checked(file, "A plot", ".png", ".svg", ".pdf")


def check_report(file: str | PathLike[str]) -> Path:
    """Return the path of a report, with the same checks."""
    return _checked(file, "A report", ".html", ".htm")


def _checked(file: str | PathLike[str], what: str, *suffixes: str) -> Path:
    path = Path(file).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{what} cannot be saved as {str(file)!r}. It must end in {' or '.join(suffixes)}.")
    return check_output(file)
