"""Commands that answer everyday questions without a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import Seed, command
from cli.networks import Cluster, Conversion, Source, Table, spare_inputs
from cli.plots import Plot, drawn
from cli.reading import Reading

if TYPE_CHECKING:
    from netstore.core.results import Result
    from netstore.networks import Network

app = typer.Typer()
PANEL = "Exploring"


@command(app, rich_help_panel=PANEL)
def rank(
    source: Source,
    table: Table,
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
    plot: Plot = None,
    cluster: Cluster = None,
) -> "Result":
    """Rank vertices, pairs or routes.

    Example: netstore rank examples/simulated-mail.csv --by pagerank
    """
    import netstore

    spare_inputs(table.output, source.files)
    in_store = source.stored_as_is and by in ("degree", "in", "out") and of == "vertices"
    network = source.open(cluster, scan_from=0) if in_store else source.open(cluster)
    found = netstore.rank(
        network, by, top=top, lowest=lowest, sent=sent, of=of, length=length, at_least=at_least
    )
    return drawn(table.keep(found), plot)


@command(app, rich_help_panel=PANEL)
def timeline(
    source: Source,
    table: Table,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="A period, such as 1d or 1mo. Chosen unless given.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="ATTR", help="Count each value of this apart.")] = None,
    plot: Plot = None,
    cluster: Cluster = None,
) -> "Result":
    """Count interactions, active vertices and newcomers in each period.

    Example: netstore timeline examples/simulated-mail.csv --every 1w
    """
    import netstore

    spare_inputs(table.output, source.files)
    found = netstore.timeline(source.open(cluster), every, by=by, timezone=source.reading.timezone)
    return drawn(table.keep(found), plot)


@command(app, rich_help_panel=PANEL)
def mixing(
    source: Source,
    table: Table,
    by: Annotated[str, typer.Option(metavar="ATTR", help="A vertex attribute.")],
    against: Annotated[
        str | None,
        typer.Option(metavar="ATTR", help="Another attribute, for the targets or the second mode."),
    ] = None,
    distinct: Annotated[bool, typer.Option("--distinct", help="Count each pair once.")] = False,
    plot: Plot = None,
) -> "Result":
    """Show who interacts with whom, against what the degrees alone would give.

    Example: netstore mixing examples/simulated-school-contacts.csv --undirected \
--vertices examples/simulated-school-pupils.csv --by class
    """
    import netstore

    return drawn(
        table.keep(netstore.mixing(table.load(source), by, against=against, distinct=distinct)), plot
    )


@command(app, rich_help_panel=PANEL)
def groups(
    source: Source,
    table: Table,
    every: Annotated[
        str | None, typer.Option(metavar="SPAN", help="Follow the groups through periods of this length.")
    ] = None,
    resolution: Annotated[
        float | None, typer.Option(help="Higher gives more groups. Estimated unless given.")
    ] = None,
    plot: Plot = None,
    seed: Seed = None,
) -> "Result":
    """Find groups that interact mostly among themselves. -o writes each vertex's group.

    Example: netstore groups examples/simulated-school-contacts.csv -o groups.csv
    """
    import netstore

    zone = source.reading.timezone
    found = netstore.groups(table.load(source), every=every, resolution=resolution, timezone=zone, seed=seed)
    return drawn(table.keep(found, found.members), plot)


@command(app, rich_help_panel=PANEL)
def reach(
    source: Source,
    table: Table,
    origin: Annotated[
        list[str], typer.Option("--from", metavar="VERTEX", help="Where to start. Repeatable.")
    ],
    plot: Plot = None,
) -> "Result":
    """List who can be reached by steps in time order, and when.

    Example: netstore reach examples/simulated-mail.csv --from ivo.ito --since 2025-03-24
    """
    import netstore

    return drawn(
        table.keep(netstore.reach(table.load(source), origin, timezone=source.reading.timezone)), plot
    )


@command(app, rich_help_panel=PANEL)
def diff(
    a: Annotated[str, typer.Argument(help="A file, folder, glob or stored name.")],
    b: Annotated[str, typer.Argument(help="Another, such as a simulated twin of the first.")],
    table: Table,
    reading: Reading,
    conversion: Conversion,
    plot: Plot = None,
) -> "Result":
    """Compare two networks in structure and timing.

    The options apply to both, except that a stored network or a file that netstore wrote needs no layout.

    Example: netstore diff examples/simulated-mail.csv examples/simulated-school-contacts.csv
    """
    import netstore
    from netstore.formats.rows import is_own
    from netstore.sources import is_stored

    def load(name: str) -> "Network":
        path = Path(name).expanduser()
        described = is_stored(name) or (path.is_file() and is_own(path))
        times_only = Reading(time_unit=reading.time_unit, timezone=reading.timezone)
        return table.load(Source([name], times_only if described else reading, conversion))

    return drawn(table.keep(netstore.diff(load(a), load(b), timezone=reading.timezone)), plot)
