"""The command that predicts who comes next."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import IgnoreScheme, Seed, command
from cli.forecasting import PANEL
from cli.networks import Source

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()


@command(app, rich_help_panel=PANEL)
def predict(
    source: Source,
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VERTEX", help="A member that the interaction begins with. Repeatable, in order."
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model to predict with.")] = None,
    top: Annotated[int, typer.Option(help="How many vertices to list.")] = 10,
    recency: Annotated[
        bool | None, typer.Option(help="Let the recent past count more. On if the order of events is known.")
    ] = None,
    ignore_scheme: IgnoreScheme = False,
    seed: Seed = None,
) -> "Result":
    """Rank the likely next members of an interaction, given its first ones."""
    import netstore

    return netstore.predict(
        source.load(),
        given or (),
        model=model,
        top=top,
        recency=recency,
        seed=seed,
        ignore_scheme=ignore_scheme,
    )
