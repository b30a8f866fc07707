"""The command that predicts who comes next."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import IgnoreScheme, Seed, command
from cli.forecasting import PANEL
from cli.networks import Source, Table, spare_inputs

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()


@command(app, rich_help_panel=PANEL)
def predict(
    source: Source,
    table: Table,
    given: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VERTEX", help="A member that the interaction begins with. Repeatable, in order."
        ),
    ] = None,
    queries: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of source and time, answered with one fit.")
    ] = None,
    every_source: Annotated[
        bool,
        typer.Option("--every-source", help="Rank the next targets of every source, as recommendations."),
    ] = False,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Backtest the ranking on the last 15% of the log.")
    ] = False,
    new: Annotated[bool, typer.Option("--new", help="Rank only ties that have not been seen.")] = False,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When it happens. Just after the log unless given.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many vertices to list.")] = 10,
    model: Annotated[str | None, typer.Option(help="The model to predict with.")] = None,
    recency: Annotated[
        bool | None, typer.Option(help="Use the Markov model, with the recent past counting more or not.")
    ] = None,
    update_every: Annotated[
        int, typer.Option(metavar="N", help="In a backtest, update the history only every N rows.")
    ] = 1,
    ignore_scheme: IgnoreScheme = False,
    seed: Seed = None,
) -> "Result":
    """Rank who comes next: for given members, for every source, or among all pairs.

    Example: netstore predict examples/simulated-mail.csv --top 5
    """
    import netstore

    spare_inputs(table.output, [queries])
    made = netstore.predict(
        table.load(source),
        given or (),
        queries=queries,
        every_source=every_source,
        evaluate=evaluate,
        new=new,
        at=at,
        top=top,
        model=model,
        recency=recency,
        update_every=update_every,
        seed=seed,
        ignore_scheme=ignore_scheme,
    )
    return table.keep(made)
