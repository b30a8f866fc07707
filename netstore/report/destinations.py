"""The files that a plot or a report may go to. Any other name may well be the user's data."""

from os import PathLike
from pathlib import Path

from netstore.core.errors import InputError
from netstore.core.outputs import check_output


def check_plot(file: str | PathLike[str]) -> Path:
    """The path of a plot."""
    return _checked(file, "A plot", ".png", ".svg", ".pdf")


def check_report(file: str | PathLike[str]) -> Path:
    """The path of a report."""
    return _checked(file, "A report", ".html", ".htm")


def _checked(file: str | PathLike[str], what: str, *suffixes: str) -> Path:
    path = Path(file).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{what} cannot be saved as {str(file)!r}. It must end in {' or '.join(suffixes)}.")
    return check_output(file)
