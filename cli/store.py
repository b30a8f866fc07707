"""Commands that keep and query stored networks."""

import re
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import netstore
from cli.commands import command
from cli.networks import Conversion, Source
from cli.options import Params, Yes, confirm, given, pairs
from cli.reading import Reading
from netstore import sources
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.core.results import Result

app = typer.Typer()
PANEL = "Stored networks"


@command(app, "import", panel=PANEL)
def import_(
    files: Annotated[
        list[str], typer.Argument(help="Files, folders and globs; or - for standard input, or a stored name.")
    ],
    name: Annotated[str, typer.Option(help="What to call the stored network.")],
    reading: Reading,
    conversion: Conversion,
    append: Annotated[
        bool, typer.Option("--append", help="Add to the network, or create it. Stored files are skipped.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Store files even if they were stored before.")
    ] = False,
) -> "Result":
    """Store files as one network in Neo4j, all or nothing.

    Example: netstore import examples/simulated-mail.csv --name mail
    """
    from netstore.store import check_name
    from netstore.store.io.files import LARGE_IMPORT

    check_name(name)
    first = Path(files[0]).expanduser()
    single_read = not (first.is_file() or first.is_dir()) and (
        first.exists() or files[0] == "-" or sources.is_stored(files[0])
    )
    with netstore.Store() as store:
        if single_read and len(files) == 1 and "*" not in files[0]:  # A pipe or a stored network.
            network = Source(files, reading, conversion).open(None, LARGE_IMPORT)
            return store.append(name, network) if append and name in store else store.save(name, network)
        zone = given(timezone=reading.timezone) if conversion != Conversion() else {}
        convert = partial(sources.load, scan_from=LARGE_IMPORT, **vars(conversion), **zone)
        imported = store.import_files(
            name, files, append=append, again=again, convert=convert, **reading.options()
        )
    return imported if append or imported.skipped else imported.summary


@command(app, writes="file", panel=PANEL)
def export(
    source: Source,
    file: Annotated[str, typer.Argument(help="The file to write. Its suffix gives the format.")],
    salvage: Annotated[
        bool, typer.Option("--salvage", help="Write what is still whole of a network that a query damaged.")
    ] = False,
) -> "Result":
    """Write a network to a file.

    Example: netstore export examples/simulated-mail.csv mail.parquet
    """
    from netstore.formats import check_destination

    written_as = None
    if source.stored:  # Nothing is read from a file, so --format can only mean the output's.
        written_as = source.reading.format
        source = replace(source, reading=replace(source.reading, format=None))
    check_destination(file, written_as)
    if not salvage:
        network = source.open(None)
    elif source.stored_as_is:
        with netstore.Store() as store:
            network = store.load(source.name, salvage=True)
    else:
        raise InputError(
            "--salvage takes the name of a stored network, with no reading or converting options."
        )
    netstore.write(network, file, written_as)
    return netstore.describe(network)


@command(app, "list", panel=PANEL)
def list_(as_json: bool) -> Any:
    """List the stored networks.

    Example: netstore list
    """
    import polars as pl

    from netstore.core.results import format_number

    with netstore.Store() as store:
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


@command(app, panel=PANEL)
def drop(
    name: Annotated[str, typer.Argument(help="A stored network.")], as_json: bool, yes: Yes = False
) -> Any:
    """Delete a stored network for good.

    Example: netstore drop mail
    """
    with netstore.Store() as store:
        confirm(f"Delete the stored network {name!r} for good?", yes or name not in store)
        store.drop(name)
    return {"name": name, "dropped": True} if as_json else print(f"Dropped {name!r}.")


@command(app, panel=PANEL)
def undo(name: Annotated[str, typer.Argument(help="A stored network.")]) -> "Result":
    """Take back the last append to a stored network, all or nothing.

    Example: netstore undo mail
    """
    with netstore.Store() as store:
        return store.undo(name)


@command(app, panel=PANEL)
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
    """Run Cypher on the store. It is read-only unless --write is given.

    Example: netstore query "MATCH (v:Vertex {network: 'mail'}) RETURN count(v)"
    """
    from netstore.core.results import counted
    from netstore.formats import check_destination

    parameters = pairs(param)
    for key, _, text in (item.partition("=") for item in param or []):
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d", text):
            with suppress(ValueError):
                parameters[key.strip()] = datetime.fromisoformat(text)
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
