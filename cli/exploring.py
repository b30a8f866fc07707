"""Commands for rankings, timelines, groups and anomalies, which need no model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import netstore
from cli.commands import command
from cli.networks import Conversion, Source
from cli.options import Cluster, Seed
from cli.reading import Reading
from netstore import sources

if TYPE_CHECKING:
    from netstore.core.results import Result
    from netstore.networks import Network

app = typer.Typer()
PANEL = "Exploring"


@command(app, table=True, plot=True, panel=PANEL)
def rank(
    source: Source,
    by: Annotated[
        str, typer.Option(help="degree, in, out, partners, pagerank, sum:ATTR or mean:ATTR.")
    ] = "degree",
    top: Annotated[int, typer.Option(help="How many to list, in each mode. 0 lists all.")] = 10,
    lowest: Annotated[bool, typer.Option("--lowest", help="Put the lowest first.")] = False,
    sent: Annotated[
        bool, typer.Option("--sent", help="Take a sum or mean over the rows sent, not those received.")
    ] = False,
    of: Annotated[str, typer.Option(help="vertices, pairs, subpaths or interactions.")] = "vertices",
    length: Annotated[int, typer.Option(help="The number of vertices in a subpath.")] = 3,
    at_least: Annotated[int, typer.Option(help="The fewest interactions for a sum or mean.")] = 1,
    cluster: Cluster = None,
) -> "Result":
    """Rank vertices, pairs or routes.

    Example: netstore rank examples/simulated-mail.csv --by pagerank
    """
    in_store = source.stored_as_is and by in ("degree", "in", "out") and of == "vertices"
    network = source.open(cluster, scan_from=0) if in_store else source.open(cluster)
    return netstore.rank(
        network, by, top=top, lowest=lowest, sent=sent, of=of, length=length, at_least=at_least
    )


@command(app, table=True, plot=True, panel=PANEL)
def timeline(
    source: Source,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="A period, such as 1d or 1mo. Chosen unless given.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="ATTR", help="Count each value of this apart.")] = None,
    cluster: Cluster = None,
) -> "Result":
    """Count interactions, active vertices and newcomers in each period.

    Example: netstore timeline examples/simulated-mail.csv --every 1w
    """
    return netstore.timeline(source.open(cluster), every, by=by, timezone=source.reading.timezone)


@command(app, table=True, plot=True, panel=PANEL)
def mixing(
    source: Source,
    by: Annotated[str, typer.Option(metavar="ATTR", help="A vertex attribute.")],
    against: Annotated[
        str | None,
        typer.Option(metavar="ATTR", help="Another attribute, for the targets or the second mode."),
    ] = None,
    distinct: Annotated[bool, typer.Option("--distinct", help="Count each pair once.")] = False,
) -> "Result":
    """Show who interacts with whom, against what the degrees alone would give.

    Example: netstore mixing examples/simulated-school-contacts.csv --undirected \
--vertices examples/simulated-school-pupils.csv --by class
    """
    return netstore.mixing(source.load(), by, against=against, distinct=distinct)


@command(app, table=lambda found: found.members, plot=True, panel=PANEL)
def groups(
    source: Source,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Follow the groups through periods of this length.")
    ] = None,
    resolution: Annotated[
        float | None, typer.Option(help="Higher gives more groups. Estimated unless given.")
    ] = None,
    seed: Seed = None,
) -> "Result":
    """Find groups that interact mostly among themselves. -o writes each vertex's group.

    Example: netstore groups examples/simulated-school-contacts.csv -o groups.csv
    """
    zone = source.reading.timezone
    return netstore.groups(source.load(), every=every, resolution=resolution, timezone=zone, seed=seed)


@command(app, table=True, plot=True, panel=PANEL)
def reach(
    source: Source,
    origin: Annotated[
        list[str], typer.Option("--from", metavar="VERTEX", help="Where to start. Repeatable.")
    ],
) -> "Result":
    """List who can be reached by steps in time order, and when.

    Example: netstore reach examples/simulated-mail.csv --from ivo.ito --since 2025-03-24
    """
    return netstore.reach(source.load(), origin, timezone=source.reading.timezone)


@command(app, table=True, plot=True, panel=PANEL)
def diff(
    a: Annotated[str, typer.Argument(help="A file, folder, glob or stored name.")],
    b: Annotated[str, typer.Argument(help="Another, such as a simulated twin of the first.")],
    reading: Reading,
    conversion: Conversion,
) -> "Result":
    """Compare two networks in structure and timing.

    The options apply to both, except that a stored network or a file that netstore wrote needs no layout.

    Example: netstore diff examples/simulated-mail.csv examples/simulated-school-contacts.csv
    """
    from netstore.formats.rows import is_own

    def load(name: str) -> "Network":
        path = Path(name).expanduser()
        described = sources.is_stored(name) or (path.is_file() and is_own(path))
        times_only = Reading(time_unit=reading.time_unit, timezone=reading.timezone)
        return Source([name], times_only if described else reading, conversion).load()

    return netstore.diff(load(a), load(b), timezone=reading.timezone)


@command(app, table=True, plot=True, panel=PANEL)
def anomalies(
    source: Source,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="A period, such as 1h or 1d. Chosen unless given.")
    ] = None,
    top: Annotated[int, typer.Option(help="How many periods, and how many vertices, to list.")] = 10,
) -> "Result":
    """Find the periods and vertices that were least expected, given all that came before.

    Example: netstore anomalies examples/simulated-mail.csv --top 3
    """
    return netstore.anomalies(source.load(), every, top=top, timezone=source.reading.timezone)
