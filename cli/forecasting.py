"""Commands that forecast and compare."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import IgnoreScheme, Seed, command
from cli.networks import Cluster, Source, Table, spare_inputs
from cli.plots import Plot, drawn
from cli.sampling import Level

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()
PANEL = "Analysis"


@command(app, rich_help_panel=PANEL)
def forecast(
    source: Source,
    table: Table,
    horizon: Annotated[
        str | None,
        typer.Option(
            metavar="N",
            help="A number of interactions or, for timed data, a duration such as 7d. "
            "As many interactions again unless given.",
        ),
    ] = None,
    duration: Annotated[
        str | None, typer.Option(metavar="T", help="The horizon as a length in the log's own units of time.")
    ] = None,
    level: Level = 0.9,
    method: Annotated[str, typer.Option(help="auto, drift, hollywood or good-toulmin.")] = "auto",
    ignore_scheme: IgnoreScheme = False,
    seed: Seed = None,
    plot: Plot = None,
    cluster: Cluster = None,
) -> "Result":
    """Forecast the new vertices, and new ties, hyperedges or paths, in the next interactions.

    Example: netstore forecast examples/simulated-mail.csv --horizon 30d
    """
    import netstore

    spare_inputs(table.output, source.files)
    ahead = netstore.forecast(
        source.open(cluster),
        horizon,
        duration=duration,
        level=level,
        method=method,
        seed=seed,
        ignore_scheme=ignore_scheme,
    )
    return drawn(table.keep(ahead), plot)


@command(app, rich_help_panel=PANEL)
def compare(
    source: Source,
    table: Table,
    model: Annotated[
        list[str] | None, typer.Option(help="A model to compare. Repeatable. All that apply unless given.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="An attribute of the interactions, to add the model relative to it.")
    ] = None,
    ignore_scheme: IgnoreScheme = False,
    seed: Seed = None,
    plot: Plot = None,
) -> "Result":
    """Rank the models that apply by how well they predict held-out data.

    Example: netstore compare examples/simulated-flights.csv
    """
    import netstore

    ranking = netstore.compare(table.load(source), model, label=label, seed=seed, ignore_scheme=ignore_scheme)
    return drawn(table.keep(ranking), plot)
