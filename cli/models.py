"""Commands that simulate, fit, check and list models."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import netstore
from cli.commands import command
from cli.networks import Conversion, Destination, Source
from cli.options import (
    Cluster,
    IgnoreScheme,
    ModelName,
    Options,
    Params,
    Seed,
    Terms,
    given,
    load_graph,
    pairs,
)
from cli.reading import Reading
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.core.results import Result
    from netstore.models.contract import Fit

app = typer.Typer()
PANEL = "Models"


@dataclass(frozen=True)
class Fitting:
    """A model, its data and the options of its fit."""

    model: ModelName
    source: Source
    formula: Terms
    blocks: Annotated[
        str | None, typer.Option(help="The number of blocks, or the vertex attribute that holds them.")
    ] = None
    option: Options = None
    level: Annotated[float | None, typer.Option(help="The intervals' level. 0.95 unless given.")] = None
    ignore_scheme: IgnoreScheme = False
    seed: Seed = None

    def load(self, cluster: str | None, in_memory: bool = False) -> Any:
        """The data, which stay in their files if they are large and the model allows that."""
        from netstore.models.contract import model_class

        scans = model_class(self.model).fits_scans and not in_memory
        return self.source.open(cluster) if scans else self.source.load(cluster=cluster)

    def run(self, network: Any) -> "Fit":
        """Fit the model to the loaded data."""
        blocks = int(self.blocks) if self.blocks and self.blocks.isdecimal() else self.blocks
        options = pairs(self.option) | self.formula.options(not network.directed)
        options |= given(blocks=blocks, level=self.level, seed=self.seed)
        return netstore.fit(self.model, network, ignore_scheme=self.ignore_scheme, **options)


@command(app, panel=PANEL)
def simulate(
    model: ModelName,
    destination: Destination,
    formula: Terms,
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
    if not (like or past) and (reading.options() or conversion != Conversion()):
        raise InputError(
            "The options for reading and converting need `like` or `past`. Parameters go in `param`."
        )
    original, before = (name and Source([name], reading, conversion).load() for name in (like, past))
    parameters = pairs(param)
    undirected = not (original.directed if original else parameters.get("directed"))
    start = initial if initial in (None, "empty", "stationary") else load_graph(str(initial), undirected)
    options = pairs(option) | given(until=until, initial=start, past=before)
    (options if like else parameters).update(formula.options(undirected))
    drawn = netstore.simulate(model, size, like=original or None, parameters=parameters, seed=seed, **options)
    return destination.keep(drawn)


@command(app, table=True, plot=True, writes="statistics", panel=PANEL)
def fit(
    fitting: Fitting,
    statistics: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write an event model's statistics for each candidate.")
    ] = None,
    cluster: Cluster = None,
) -> "Result":
    """Estimate a model's parameters, with intervals.

    Example: netstore fit markov examples/simulated-mail.csv --seed 1
    """
    fitted = fitting.run(fitting.load(cluster))
    if statistics is not None:
        netstore.write(fitted.statistics_frame(), statistics)
    return fitted


@command(app, table=True, plot=True, panel=PANEL)
def check(fitting: Fitting) -> "Result":
    """Fit a model, and see whether its simulations resemble the data.

    Example: netstore check hollywood examples/simulated-mail.csv --plot check.png
    """
    network = fitting.load(None, in_memory=True)
    return netstore.check(fitting.run(network), network, seed=fitting.seed)


@command(app, panel=PANEL)
def models(model: Annotated[str | None, typer.Argument(help="A model to explain.")] = None) -> "Result":
    """List the models, or explain one and its parameters.

    Example: netstore models hollywood
    """
    from netstore.models.catalogue import catalogue, explain

    return catalogue() if model is None else explain(model)
