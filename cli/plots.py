"""The options that draw a command's result, or write it as a report."""

from typing import Annotated, TypeVar

import typer

from netstore.core.outputs import forcing

T = TypeVar("T")


def _checked(option: typer.CallbackParam, file: str | None) -> str | None:
    """Refuse a bad name before the work, not after it."""
    if file is not None:
        from netstore.report.destinations import check_plot, check_report

        with forcing():  # Whether the file may be replaced is checked once every option is known.
            (check_report if option.name == "report" else check_plot)(file)
    return file


Plot = Annotated[
    str | None, typer.Option(metavar="FILE", help="Draw it to a .png, .svg or .pdf file.", callback=_checked)
]
Report = Annotated[
    str | None,
    typer.Option(metavar="FILE.html", help="Run every check, and write one page to send.", callback=_checked),
]


def drawn(result: T, file: str | None) -> T:
    """Write the plot of a result or a network if a file was named."""
    if file is not None:
        import netstore

        netstore.plot(result, file)
    return result
