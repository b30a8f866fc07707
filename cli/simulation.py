"""The command that draws a network from a model."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import Params, Seed, command, given, pairs
from cli.models import PANEL, ModelName, Terms, load_graph
from cli.networks import Destination, spare_inputs
from netstore import sources

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()


@command(app, rich_help_panel=PANEL)
def simulate(
    model: ModelName,
    size: Annotated[
        float, typer.Option(help="How many units: interactions, vertices, or time for a graphex.")
    ],
    destination: Destination,
    family: Terms,
    param: Params = None,
    until: Annotated[float | None, typer.Option(help="How long a dynamic model runs.")] = None,
    initial: Annotated[
        str | None, typer.Option(help="A dynamic model's first graph: empty, stationary or a source.")
    ] = None,
    past: Annotated[str | None, typer.Option(metavar="SOURCE", help="A network to go on from.")] = None,
    seed: Seed = None,
) -> "Result":
    """Draw a network from a model."""
    from netstore.models.contract import model_class

    spare_inputs(destination.output, [past, initial, *map(str, pairs(family.covariate).values())])
    parameters = pairs(param)
    undirected = not parameters.get("directed")
    law = model_class(model).from_parameters(parameters | family.options(undirected))
    start = initial if initial in (None, "empty", "stationary") else load_graph(str(initial), undirected)
    options = given(until=until, initial=start, past=past and sources.load(past))
    return destination.keep(law.simulate(size, seed=seed, **options))
