"""Commands that fit, check and list models."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.commands import IgnoreScheme, Options, Seed, command, given, pairs
from cli.networks import Cluster, Source, Table, spare_inputs
from cli.plots import Plot, drawn
from netstore import sources

if TYPE_CHECKING:
    from netstore.core.results import Result
    from netstore.models.contract import Fit
    from netstore.networks import Network

app = typer.Typer()
PANEL = "Models"

ModelName = Annotated[str, typer.Argument(help="A model's name. `netstore models` lists them.")]


@dataclass(frozen=True)
class Terms:
    """The terms of a model, and the networks that they refer to."""

    terms: Annotated[
        str | None, typer.Option(help='A model\'s terms, such as "edges + mutual" or "inertia + otp".')
    ] = None
    covariate: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SOURCE", help="A graph for edgecov(NAME) or tie(NAME). Repeatable."),
    ] = None

    @property
    def files(self) -> dict[str, str]:
        """The source of each covariate. A `tie` term may name its own."""
        from netstore.models.terms.formula import parse

        terms = parse(self.terms) if re.search(r"\btie\s*\(", self.terms or "") and self.terms else ()
        own = {str(name): str(name) for term in terms if term.name == "tie" for name in term.arguments}
        return own | {name: str(source) for name, source in pairs(self.covariate).items()}

    def options(self, undirected: bool = False) -> dict[str, Any]:
        graphs = {name: load_graph(source, undirected) for name, source in self.files.items()}
        return given(terms=self.terms, covariates=graphs or None)


def load_graph(source: str, undirected: bool) -> "Network":
    if sources.is_stored(source):
        return sources.load(source)
    return sources.load(source, kind="graph", undirected=undirected)


@dataclass(frozen=True)
class Fitting:
    """A model, its data and the options of its fit."""

    model: ModelName
    source: Source
    family: Terms
    blocks: Annotated[
        str | None, typer.Option(help="The number of blocks, or the vertex attribute that holds them.")
    ] = None
    option: Options = None
    level: Annotated[float | None, typer.Option(help="The intervals' level. 0.95 unless given.")] = None
    ignore_scheme: IgnoreScheme = False
    seed: Seed = None

    def open(self, cluster: str | None, in_memory: bool = False) -> Any:
        """The data, which stay in their files if they are large and the model allows that."""
        from netstore.models.contract import model_class

        scans = model_class(self.model).fits_scans and not in_memory
        return self.source.open(cluster) if scans else self.source.load(cluster=cluster)

    def run(self, network: Any) -> "Fit":
        import netstore
        from netstore.models.contract import model_class

        model = model_class(self.model)
        blocks = int(self.blocks) if self.blocks and self.blocks.isdecimal() else self.blocks
        options = pairs(self.option) | self.family.options(not network.directed)
        options |= given(blocks=blocks, level=self.level, seed=self.seed)
        return netstore.fit(model, network, ignore_scheme=self.ignore_scheme, **options)


@command(app, writes="statistics", rich_help_panel=PANEL)
def fit(
    fitting: Fitting,
    table: Table,
    plot: Plot = None,
    statistics: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write an event model's statistics for each candidate.")
    ] = None,
    cluster: Cluster = None,
) -> "Result":
    """Estimate a model's parameters, with intervals.

    Example: netstore fit markov examples/simulated-mail.csv --seed 1
    """
    import netstore

    spare_inputs(table.output, fitting.source.files)
    spare_inputs(statistics, fitting.source.files)
    fitted = fitting.run(fitting.open(cluster))
    if statistics is not None:
        netstore.write(fitted.statistics_frame(), statistics)
    return drawn(table.keep(fitted), plot)


@command(app, rich_help_panel=PANEL)
def check(fitting: Fitting, table: Table, plot: Plot = None) -> "Result":
    """Fit a model, and see whether its simulations resemble the data.

    Example: netstore check hollywood examples/simulated-mail.csv --plot check.png
    """
    import netstore

    spare_inputs(table.output, fitting.source.files)
    network = fitting.open(None, in_memory=True)
    return drawn(table.keep(netstore.check(fitting.run(network), network, seed=fitting.seed)), plot)


@command(app, rich_help_panel=PANEL)
def models(model: Annotated[str | None, typer.Argument(help="A model to explain.")] = None) -> "Result":
    """List the models, or explain one and its parameters.

    Example: netstore models hollywood
    """
    from netstore.models.catalogue import catalogue, explain

    return catalogue() if model is None else explain(model)
