"""Commands that keep and query stored networks."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.commands import Params, command, given, pairs
from cli.networks import Source, spare_inputs
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()
PANEL = "Stored networks"


@command(app, "import", rich_help_panel=PANEL)
def import_(
    source: Source,
    name: Annotated[str, typer.Option(help="What to call the stored network.")],
    append: Annotated[bool, typer.Option("--append", help="Add to the network of that name.")] = False,
) -> "Result":
    """Store a file's network in Neo4j, all or nothing."""
    from netstore.store import Store, check_name

    check_name(name)
    if source.stored and Path(source.source).exists():
        source = replace(source, source=f"./{source.source}")
    network = source.load()
    with Store() as store:
        return store.append(name, network) if append else store.save(name, network)


@command(app, writes="file", rich_help_panel=PANEL)
def export(
    source: Source,
    file: Annotated[str, typer.Argument(help="The file to write. Its suffix gives the format.")],
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Write what is still whole of a network that a query damaged.")
    ] = False,
) -> "Result":
    """Write a network to a file."""
    import netstore
    from netstore.formats import check_destination

    written_as = None
    if source.stored:  # Nothing is read from a file, so --format can only mean the output's.
        written_as = source.reading.format
        source = replace(source, reading=replace(source.reading, format=None))
    check_destination(file, written_as)
    spare_inputs(file, source.files)
    if not salvage:
        network = source.load()
    elif source.stored_as_is:
        with netstore.Store() as store:
            network = store.load(source.source, salvage=True)
    else:
        raise InputError(
            "--salvage takes the name of a stored network, with no reading or converting options."
        )
    netstore.write(network, file, written_as)
    return netstore.describe(network)


@command(app, "list", rich_help_panel=PANEL)
def list_(as_json: bool) -> Any:
    """List the stored networks."""
    import polars as pl

    from netstore.core.results import format_number
    from netstore.store import Store

    with Store() as store:
        summaries = store.list()
    if as_json:
        return summaries
    if not summaries:
        return print("No network is stored yet. Add one with: netstore import FILE --name NAME")
    return pl.DataFrame(
        {
            "name": summary.name,
            "kind": summary.kind,
            "vertices": summary.vertices,
            "interactions or ties": summary.interactions,
            "first time": format_number(summary.first_time),
            "last time": format_number(summary.last_time),
            "from": str(summary.provenance),
        }
        for summary in summaries
    )


@command(app, rich_help_panel=PANEL)
def drop(name: Annotated[str, typer.Argument(help="A stored network.")], as_json: bool) -> Any:
    """Delete a stored network for good."""
    from netstore.store import Store

    with Store() as store:
        store.drop(name)
    return {"name": name, "dropped": True} if as_json else print(f"Dropped {name!r}.")


@command(app, rich_help_panel=PANEL)
def query(
    cypher: Annotated[str, typer.Argument(help="One Cypher statement, or - to read it from standard input.")],
    as_json: bool,
    param: Params = None,
    write: Annotated[bool, typer.Option("--write", help="Allow the query to change the store.")] = False,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows to this file.")
    ] = None,
    max_rows: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Refuse more rows than this.", show_default="1,000,000"),
    ] = None,
) -> Any:
    """Run Cypher on the store. It is read-only unless --write is given."""
    import netstore
    from netstore.core.results import counted
    from netstore.formats import check_destination

    parameters = pairs(param)
    if output is not None:
        check_destination(output)
    text = sys.stdin.read() if cypher == "-" else cypher
    with netstore.Store() as store:
        frame = store.query(text, parameters, write=write, **given(max_rows=max_rows))
    if output is not None:
        netstore.write(frame, output)
    if as_json or (frame.width and output is None):
        return frame
    return print(
        "The query ran." if output is None else f"Wrote {counted(frame.height, 'row')} to {output!r}."
    )
