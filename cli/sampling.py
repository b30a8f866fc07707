"""Commands that sample, estimate from samples and study schemes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import netstore
from cli.commands import command
from cli.networks import Destination, Source
from cli.options import Cluster, Level, ModelName, Options, Params, Seed, Terms, given, pairs
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()
PANEL = "Sampling"

_SCHEMES = (
    "edges, hyperedges, paths, vertices, selection, edge-selection, vertex-selection, psi-selection, "
    "snowball, ego, degree-biased, random-walk, traceroute, p-sampling, t-selection, window or vertices-times"
)
Texts = list[str] | None


def _setting(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The scheme", **settings)


@dataclass(frozen=True)
class Settings:
    """Each field is a setting of the schemes that take it."""

    replace: Annotated[bool, _setting("Draw with replacement.", "--replace")] = False
    incident: Annotated[bool, _setting("Keep every row that touches a sampled vertex.", "--incident")] = False
    waves: Annotated[int | None, _setting("A snowball's waves. 1 unless given.")] = None
    follow: Annotated[str | None, _setting("The ties that a snowball follows: both (default) or out.")] = None
    radii: Annotated[
        list[int] | None, _setting("A seed's own waves. Repeatable.", "--radius", "--radii", metavar="N")
    ] = None
    max_vertices: Annotated[int | None, _setting("Stop a snowball at this many vertices.")] = None
    names: Annotated[
        Texts, _setting("A seed, start or chosen vertex. Repeatable.", "--vertex", "--names", metavar="NAME")
    ] = None
    walks: Annotated[int | None, _setting("How many walks share the steps. 20 to 200 unless given.")] = None
    sources: Annotated[Texts, _setting("A traceroute's source. Repeatable.", "--from", metavar="NAME")] = None
    targets: Annotated[Texts, _setting("A traceroute's target. Repeatable.", "--to", metavar="NAME")] = None
    p: Annotated[float | None, _setting("The probability with which p-sampling keeps a vertex.")] = None
    label: Annotated[str | None, _setting("The vertex attribute for t-selection. time unless given.")] = None
    start: Annotated[str | None, _setting("The time at which a window opens.", metavar="TIME")] = None
    end: Annotated[str | None, _setting("The time before which it closes.", metavar="TIME")] = None
    times: Annotated[int | None, _setting("How many times vertices-times draws.")] = None
    at: Annotated[Texts, _setting("A time for vertices-times to keep. Repeatable.", metavar="TIME")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in given(**vars(self)).items() if value is not False}


@dataclass(frozen=True)
class Workers:
    """Where replicates run. The result is the same."""

    workers: Annotated[int | None, typer.Option(help="Local processes. By default one a core.")] = None
    cluster: Cluster = None


@command(app, panel=PANEL)
def sample(
    scheme: Annotated[str, typer.Argument(help=f"One of {_SCHEMES}.")],
    source: Source,
    destination: Destination,
    settings: Settings,
    size: Annotated[
        float | None,
        typer.Option(help="How many of the scheme's units: interactions, vertices, seeds, steps, paths."),
    ] = None,
    seed: Seed = None,
    cluster: Cluster = None,
    explain: Annotated[bool, typer.Option("--explain", help="Also print the Cypher that was run.")] = False,
) -> "Result":
    """Draw a sample that records how it was drawn.

    Example: netstore sample snowball examples/simulated-mail.csv --size 5 --seed 1 -o ball.parquet
    """
    from netstore.sampling import build_scheme
    from netstore.sampling.design import SampleSummary

    chosen = build_scheme(scheme, size=size, **settings.given())
    if not source.stored_as_is or cluster is not None:
        taken, queries = chosen.sample(source.open(cluster), seed=seed), []
    else:
        from netstore.sampling.stored import stored_population

        with netstore.Store() as store:
            stored = store.open(source.name)
            taken, queries = chosen.sample(stored_population(stored), seed=seed), stored.queries
    return SampleSummary.of(destination.keep(taken), queries if explain else None)


@command(app, table=True, plot=True, panel=PANEL)
def estimate(
    sample: Source,
    level: Level = 0.95,
    parent: Annotated[
        bool,
        typer.Option("--parent", help="For a sample of a sample, estimate the earlier sample's statistics."),
    ] = False,
) -> "Result":
    """Estimate a population's totals, means and degree distribution from a saved sample.

    Example: netstore estimate examples/simulated-mail-sample.parquet
    """
    return netstore.estimate(sample.load(), level=level, parent=parent)


def _split_commas(values: Texts) -> list[str]:
    return [part.strip() for value in values or [] for part in value.split(",")]


@command(app, table=True, plot=True, panel=PANEL)
def study(
    scheme: Annotated[str, typer.Argument(help="A scheme, or several with commas between them.")],
    source: Source,
    settings: Settings,
    where: Workers,
    size: Annotated[
        list[float] | None, typer.Option(help="A sample size. Repeatable. A tenth of the units unless given.")
    ] = None,
    statistic: Annotated[Texts, typer.Option(help="A statistic to report. Repeatable.")] = None,
    replicates: Annotated[int, typer.Option(help="Samples of each scheme and size.")] = 200,
    level: Level = 0.95,
    fit: Annotated[str | None, typer.Option(metavar="MODEL", help="Also study this model's fit.")] = None,
    option: Options = None,
    correct: Annotated[bool, typer.Option("--correct", help="Correct each fit by simulation. Slow.")] = False,
    from_size: Annotated[
        float | None, typer.Option(help="Take SOURCE as a model's name, and draw a population of this size.")
    ] = None,
    param: Params = None,
    seed: Seed = None,
) -> "Result":
    """Sample a network many times, and report the bias, spread and coverage of estimates.

    Example: netstore study edges examples/simulated-mail.csv --statistic vertices --replicates 20 --seed 1
    """
    if param and from_size is None:
        raise InputError("--param sets the model that a population is drawn from, which needs --from-size.")
    return netstore.study(
        _split_commas([scheme]),
        source.load() if from_size is None else source.name,
        size or (),
        statistics=_split_commas(statistic),
        replicates=replicates,
        level=level,
        fit=fit,
        fit_options=pairs(option),
        correct=correct,
        from_size=from_size,
        parameters=pairs(param),
        seed=seed,
        **vars(where),
        **settings.given(),
    )


@command(app, table=True, panel=PANEL)
def coherence(
    model: ModelName,
    scheme: Annotated[str, typer.Argument(help=f"One of growth, {_SCHEMES}.")],
    formula: Terms,
    settings: Settings,
    where: Workers,
    param: Params = None,
    size: Annotated[float | None, typer.Option(help="The size of the sample.")] = None,
    from_size: Annotated[float | None, typer.Option(help="The size of the draw that is sampled.")] = None,
    until: Annotated[float | None, typer.Option(help="How long a dynamic model runs.")] = None,
    replicates: Annotated[int, typer.Option(help="Replicates of the Monte Carlo test.")] = 400,
    seed: Seed = None,
) -> "Result":
    """Test whether a sample of a model's large draw is distributed as a small draw.

    Example: netstore coherence hollywood edges --size 2 --from-size 3
    """
    parameters = pairs(param)
    return netstore.coherence(
        model,
        scheme,
        parameters=parameters | formula.options(not parameters.get("directed")),
        size=size,
        from_size=from_size,
        until=until,
        replicates=replicates,
        seed=seed,
        **vars(where),
        **settings.given(),
    )
