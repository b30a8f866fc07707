"""Commands that describe and analyse a network, and predict from it."""

import shlex
import sys
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any

import typer

import netstore
from cli.commands import command
from cli.networks import Save, Source
from cli.options import Cluster, IgnoreScheme, Level, Options, Plot, Report, Seed, given, pairs
from netstore import sources

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()
PANEL = "Analysis"


@command(app, table=True, panel=PANEL)
def analyze(
    source: Source,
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
    from netstore.inference.forecasting.horizon import read_horizon
    from netstore.networks import require

    network: Any = source.open(cluster)
    if save is not None:
        scanned = isinstance(network, netstore.Scan)
        if horizon is not None:  # A mistake found after saving would leave the name in use.
            log = network if scanned else require(network, (netstore.Interactions,), "A forecast")
            read_horizon(log, horizon, None)
        with netstore.Store() as store:
            store.save(save, network)
            network = network if scanned else store.load(save)
    name = source.name if save is None and source.stored_as_is else save
    options = given(horizon=horizon, ignore_scheme=ignore_scheme, seed=seed)
    analysis = netstore.analyze(
        network, checks=report is not None, name=name, timezone=source.reading.timezone, **options
    )
    if report is not None:
        again = _command_line(source, options | {"seed": analysis.seed})
        netstore.write_report(analysis, report, command=again)
        print(f"Wrote the report to {report}.", file=sys.stderr)
    return analysis


def _command_line(source: Source, options: dict[str, Any]) -> str:
    """The command that gives the same report. It is sent to others, so it names files without folders."""
    settings = source.reading.options() | vars(source.conversion) | options | {"report": "report.html"}
    inputs = source.inputs if source.stored else map(_without_folder, source.inputs)
    words = ["netstore", "analyze", *inputs]
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is False and name in source.reading.options():
            words.append(f"--no-{flag[2:]}")
        elif value is not None and value is not False:
            words += [flag, _without_folder(value) if name == "vertices" else str(value)]
    return shlex.join(words)


def _without_folder(file: str) -> str:
    name = PurePath(file).name
    return f"./{name}" if sources.is_stored(name) else name


@command(app, table=True, panel=PANEL)
def describe(source: Source, plot: Plot = None, cluster: Cluster = None) -> "Result":
    """Say what a network holds.

    Example: netstore describe examples/simulated-mail.csv --last 30d
    """
    if source.stored_as_is and plot is None and cluster is None:
        with netstore.Store() as store:
            stored = store.open(source.name)
            summary = stored.header.summary()
            if "vertex_mode" in summary.vertex_attributes:
                summary = replace(summary, modes=stored.vertices(range(summary.declared_vertices)).modes)
        return summary
    network = source.open(cluster) if plot is None else source.load(cluster=cluster)
    if plot is not None:
        netstore.plot(network, plot)
    return netstore.describe(network, source.name if source.stored_as_is else None)


@command(app, table=True, plot=True, panel=PANEL)
def test(
    hypothesis: Annotated[
        str,
        typer.Argument(
            help="exchangeability (any network), power-law or sparsity (interactions and graphs), "
            "label (interactions) or levy (histories)."
        ),
    ],
    source: Source,
    label: Annotated[str | None, typer.Option(help="The attribute that the label test is about.")] = None,
    blocks: Annotated[str | None, typer.Option(help="A vertex attribute to stratify a history by.")] = None,
    tail_from: Annotated[
        int | None, typer.Option(help="A power law's least degree. Chosen unless given.")
    ] = None,
    option: Options = None,
    seed: Seed = None,
) -> "Result":
    """Test an assumption.

    Example: netstore test exchangeability examples/simulated-mail.csv
    """
    options = pairs(option) | given(label=label, blocks=blocks, tail_from=tail_from, seed=seed)
    return netstore.test(hypothesis, source.load(), **options)


@command(app, table=True, panel=PANEL)
def flattening(
    source: Source,
    at_least: Annotated[int, typer.Option(help="The interactions that a pair needs to be a tie.")] = 1,
) -> "Result":
    """Show what projecting and thresholding would cost.

    Example: netstore flattening examples/simulated-flights.csv
    """
    return netstore.flattening(source.load(), at_least)


@command(app, table=True, plot=True, panel=PANEL)
def forecast(
    source: Source,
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
    cluster: Cluster = None,
) -> "Result":
    """Forecast the new vertices, and new ties, hyperedges or paths, in the next interactions.

    Example: netstore forecast examples/simulated-mail.csv --horizon 30d
    """
    return netstore.forecast(
        source.open(cluster),
        horizon,
        duration=duration,
        level=level,
        method=method,
        seed=seed,
        ignore_scheme=ignore_scheme,
    )


@command(app, table=True, plot=True, panel=PANEL)
def compare(
    source: Source,
    model: Annotated[
        list[str] | None, typer.Option(help="A model to compare. Repeatable. All that apply unless given.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="An attribute of the interactions, to add the model relative to it.")
    ] = None,
    ignore_scheme: IgnoreScheme = False,
    seed: Seed = None,
) -> "Result":
    """Rank the models that apply by how well they predict held-out data.

    Example: netstore compare examples/simulated-flights.csv
    """
    return netstore.compare(source.load(), model, label=label, seed=seed, ignore_scheme=ignore_scheme)


@command(app, table=True, panel=PANEL)
def predict(
    source: Source,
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
    return netstore.predict(
        source.load(),
        given or (),
        queries=queries,
        every_source=every_source,
        evaluate=evaluate,
        new=new,
        at=at,
        timezone=source.reading.timezone,
        dates=source.reading.dates,
        time_unit=source.reading.time_unit,
        top=top,
        model=model,
        recency=recency,
        update_every=update_every,
        seed=seed,
        ignore_scheme=ignore_scheme,
    )
