"""Commands that analyse, describe and test a network."""

import shlex
import sys
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.commands import IgnoreScheme, Options, Seed, command, given, pairs
from cli.networks import Cluster, Save, Source, Table, spare_inputs
from cli.plots import Plot, Report, drawn
from netstore.sources import is_stored

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()
PANEL = "Analysis"


@command(app, rich_help_panel=PANEL)
def analyze(
    source: Source,
    table: Table,
    save: Save = None,
    report: Report = None,
    horizon: Annotated[
        str | None, typer.Option(help="How far to forecast: interactions, or a duration such as 30d.")
    ] = None,
    ignore_scheme: IgnoreScheme = False,
    seed: Seed = None,
    cluster: Cluster = None,
) -> "Result":
    """Say what a network holds, who matters, which groups exist, what drives it and what comes next.

    Example: netstore analyze examples/simulated-mail.csv --report mail.html
    """
    import netstore
    from netstore.inference.forecasting.horizon import read_horizon
    from netstore.networks import require

    spare_inputs(table.output, source.files)
    network = source.open(cluster)
    if save is not None:
        if horizon is not None:  # A mistake found after saving would leave the name in use.
            read_horizon(
                network
                if isinstance(network, netstore.Scan)
                else require(network, (netstore.Interactions,), "A forecast"),
                horizon,
                None,
            )
        with netstore.Store() as store:
            store.save(save, network)
            network = network if isinstance(network, netstore.Scan) else store.load(save)
    name = source.source if save is None and source.stored_as_is else save
    options = given(horizon=horizon, ignore_scheme=ignore_scheme, seed=seed)
    analysis = netstore.analyze(
        network, checks=report is not None, name=name, timezone=source.reading.timezone, **options
    )
    if report is not None:
        netstore.write_report(analysis, report, command=_again(source, options | {"seed": analysis.seed}))
        print(f"Wrote the report to {report}.", file=sys.stderr)
    return table.keep(analysis)


def _again(source: Source, options: dict[str, Any]) -> str:
    """The command that gives the same report. It is sent to others, so it names files without folders."""
    settings = source.reading.options() | vars(source.conversion) | options | {"report": "report.html"}
    words = ["netstore", "analyze", *(source.inputs if source.stored else map(_bare, source.inputs))]
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is False and name in source.reading.options():
            words.append(f"--no-{flag[2:]}")
        elif value is not None and value is not False:
            words += [flag, _bare(value) if name == "vertices" else str(value)]
    return shlex.join(words)


def _bare(file: str) -> str:
    name = PurePath(file).name
    return f"./{name}" if is_stored(name) else name


@command(app, rich_help_panel=PANEL)
def describe(source: Source, table: Table, plot: Plot = None, cluster: Cluster = None) -> "Result":
    """Say what a network holds.

    Example: netstore describe examples/simulated-mail.csv --last 30d
    """
    import netstore

    spare_inputs(table.output, source.files)
    if source.stored_as_is and plot is None and cluster is None:
        with netstore.Store() as store:
            stored = store.open(source.source)
            summary = stored.header.summary()
            if "vertex_mode" in summary.vertex_attributes:
                summary = replace(summary, modes=stored.vertices(range(summary.declared_vertices)).modes)
        return table.keep(summary)
    network = source.open(cluster) if plot is None else drawn(source.load(cluster=cluster), plot)
    return table.keep(netstore.describe(network, source.source if source.stored_as_is else None))


@command(app, rich_help_panel=PANEL)
def test(
    hypothesis: Annotated[
        str,
        typer.Argument(
            help="exchangeability (any network), power-law or sparsity (interactions and graphs), "
            "label (interactions) or levy (histories)."
        ),
    ],
    source: Source,
    table: Table,
    label: Annotated[str | None, typer.Option(help="The attribute that the label test is about.")] = None,
    blocks: Annotated[str | None, typer.Option(help="A vertex attribute to stratify a history by.")] = None,
    tail_from: Annotated[
        int | None, typer.Option(help="A power law's least degree. Chosen unless given.")
    ] = None,
    option: Options = None,
    plot: Plot = None,
    seed: Seed = None,
) -> "Result":
    """Test an assumption.

    Example: netstore test exchangeability examples/simulated-mail.csv
    """
    import netstore

    options = pairs(option) | given(label=label, blocks=blocks, tail_from=tail_from, seed=seed)
    return drawn(table.keep(netstore.test(hypothesis, table.load(source), **options)), plot)


@command(app, rich_help_panel=PANEL)
def flattening(
    source: Source,
    table: Table,
    at_least: Annotated[int, typer.Option(help="The interactions that a pair needs to be a tie.")] = 1,
) -> "Result":
    """Show what projecting and thresholding would cost.

    Example: netstore flattening examples/simulated-flights.csv
    """
    import netstore

    return table.keep(netstore.flattening(table.load(source), at_least))
