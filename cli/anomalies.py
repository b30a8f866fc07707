"""The command that finds what was least expected."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import command
from cli.networks import Source, Table
from cli.plots import Plot, drawn

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()


@command(app, rich_help_panel="Exploring")
def anomalies(
    source: Source,
    table: Table,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="A period, such as 1h or 1d. Chosen unless given.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many periods, and how many vertices, to list.")] = 10,
    plot: Plot = None,
) -> "Result":
    """Find the periods and vertices that were least expected, given all that came before.

    Example: netstore anomalies examples/simulated-mail.csv --top 3
    """
    import netstore

    found = netstore.anomalies(table.load(source), every, top=top, timezone=source.reading.timezone)
    return drawn(table.keep(found), plot)
