"""The command that draws a network from a model."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import Options, Params, Seed, command, given, pairs
from cli.models import PANEL, ModelName, Terms, load_graph
from cli.networks import Conversion, Destination, Source, spare_inputs
from cli.reading import Reading
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()


@command(app, rich_help_panel=PANEL)
def simulate(
    model: ModelName,
    destination: Destination,
    family: Terms,
    reading: Reading,
    conversion: Conversion,
    size: Annotated[
        float | None, typer.Option(help="How many units: interactions, vertices, or time for a graphex.")
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="Fit the model to this log, and draw a synthetic twin."),
    ] = None,
    param: Params = None,
    option: Options = None,
    until: Annotated[float | None, typer.Option(help="How long a dynamic model runs.")] = None,
    initial: Annotated[
        str | None, typer.Option(help="A dynamic model's first graph: empty, stationary or a source.")
    ] = None,
    past: Annotated[str | None, typer.Option(metavar="SOURCE", help="A network to go on from.")] = None,
    seed: Seed = None,
) -> "Result":
    """Draw a network from a model, or a synthetic twin of a log.

    The options for reading and converting apply to --like or --past.

    Example: netstore simulate relational-event --like examples/simulated-mail.csv -o twin.csv
    """
    import netstore

    inputs = [like, past, initial, reading.vertices, *family.files.values()]
    spare_inputs(destination.output, inputs)
    if not (like or past) and (reading.options() or conversion != Conversion()):
        raise InputError(
            "The options for reading and converting need `like` or `past`. Parameters go in `param`."
        )
    original, before = (name and Source([name], reading, conversion).load() for name in (like, past))
    parameters = pairs(param)
    undirected = not (original.directed if original else parameters.get("directed"))
    start = initial if initial in (None, "empty", "stationary") else load_graph(str(initial), undirected)
    options = pairs(option) | given(until=until, initial=start, past=before)
    (options if like else parameters).update(family.options(undirected))
    drawn = netstore.simulate(model, size, like=original or None, parameters=parameters, seed=seed, **options)
    return destination.keep(drawn)
