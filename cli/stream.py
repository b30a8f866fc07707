"""Commands for sessions."""

import json
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import dynamics
from cli.commands import command
from cli.options import Seed
from cli.output import show
from cli.reading import Reading

app = typer.Typer(help="Simulate or follow networks as they grow.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="A stored session's name. `netstore stream list` lists them.")]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="When to end, as a number or a duration such as 2h.")
]
Pace = Annotated[
    float | None,
    typer.Option(help="Units of session time for each second of the wall clock. inf is full speed."),
]
Idle = Annotated[
    str | None,
    typer.Option(metavar="SPAN", help="Stop following after this long with nothing new, such as 5min."),
]
BatchSize = Annotated[
    int | None, typer.Option(help="About how many events to write at once. It never alters the stream.")
]


@command(app)
def run(
    scenario: Annotated[Path, typer.Argument(help="A scenario file, in TOML. Options replace its keys.")],
    as_json: bool,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write to a file, or with - to standard output as JSON lines. {network} stands for a name.",
        ),
    ] = None,
    store: Annotated[
        bool | None,
        typer.Option(
            "--store/--no-store", help="Write to the store. The default, unless there is an output."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The session's name.")] = None,
    seed: Seed = None,
    until: Until = None,
    pace: Pace = None,
    batch_size: BatchSize = None,
) -> Any:
    """Run a scenario. Ctrl-C stops it cleanly, and a stored session can then be resumed.

    Example: netstore stream run examples/scenarios/calls.toml
    """
    where = output if output in (None, "-") else str(Path(output).absolute())
    options = {"output": where, "store": store, "name": name, "seed": seed, "until": until, "pace": pace}
    changed = dynamics.Scenario.read(scenario).changed(**options)
    status = dynamics.run(changed, batch_size=batch_size)
    if changed.output != "-":
        return status
    with redirect_stdout(sys.stderr):
        show(status, as_json)
    return None


@command(app)
def follow(
    source: Annotated[
        str, typer.Argument(help="A growing CSV or JSON-lines file, a folder, or - for a pipe.")
    ],
    name: Annotated[str, typer.Option(help="What to call the session and its stored network.")],
    reading: Reading,
    idle: Idle = None,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="The period that the anomaly alarm scores.")
    ] = None,
) -> Any:
    """Store real events as they come. Run it again, or `stream resume`, to go on from where it stopped.

    Example: netstore stream follow calls.csv --name calls --idle 10min
    """
    return dynamics.follow(source, name, idle=idle, every=every, **reading.options())


@command(app)
def resume(
    name: Name, until: Until = None, pace: Pace = None, batch_size: BatchSize = None, idle: Idle = None
) -> Any:
    """Go on with a stored session, from where it was stopped or killed. --until can extend a finished one.

    Example: netstore stream resume calls
    """
    return dynamics.resume(name, until=until, pace=pace, batch_size=batch_size, idle=idle)


@command(app)
def watch(
    name: Name,
    as_json: bool,
    follow: Annotated[
        bool | None,
        typer.Option(
            "--follow/--once",
            help="Follow until the session ends, or look once. A terminal follows unless --json is given.",
        ),
    ] = None,
    every: Annotated[float, typer.Option(help="Seconds between looks.")] = 0.5,
) -> Any:
    """Show a stored session live: throughput, counts, running estimates and the alarm.

    Example: netstore stream watch calls
    """
    from netstore.core.results import plain

    live = sys.stdout.isatty() and not as_json and follow is not False
    with closing(dynamics.watch(name, every=every, patient=live)) as looks:
        if live:
            from cli.watching import show_live

            return show_live(looks)
        if not follow:
            return next(looks)
        for status in looks:
            if as_json:
                print(json.dumps(plain(status)), flush=True)
            else:
                show(status, as_json)
    return None


@command(app, "list")
def list_sessions(as_json: bool) -> Any:
    """List the stored sessions.

    Example: netstore stream list
    """
    import polars as pl

    sessions = dynamics.sessions()
    return sessions if as_json else sessions.with_columns(pl.col("networks").list.join(", "))
