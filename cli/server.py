"""Commands for the private Neo4j."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from cli.commands import command
from cli.options import Yes, confirm
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.core.results import Result
    from netstore.store import PrivateServer

app = typer.Typer(help="Manage the private Neo4j.", no_args_is_help=True)


def _server() -> "PrivateServer":
    from netstore.store import PrivateServer

    return PrivateServer()


def _server_in_use() -> "PrivateServer":
    if os.environ.get("NETSTORE_URI"):
        raise InputError(
            "NETSTORE_URI is set, so your networks are not in the private Neo4j, the only one that this "
            "command can back up or restore. Use your server's own tools, or unset NETSTORE_URI."
        )
    return _server()


@command(app)
def start() -> "Result":
    """Start the server and keep it running. One that another command starts stops after 30 idle minutes.

    Example: netstore server start
    """
    return _server().start()


@command(app)
def stop() -> "Result":
    """Stop the server. Stored networks are kept.

    Example: netstore server stop
    """
    return _server().stop()


@command(app)
def status() -> "Result":
    """Say whether the server is running, and how to connect another Cypher client.

    Example: netstore server status
    """
    if os.environ.get("NETSTORE_URI"):
        typer.echo("NETSTORE_URI is set, so commands use that server and not the private one.", err=True)
    return _server().status()


@command(app, writes="file")
def backup(file: Annotated[str, typer.Argument(help="The file to write.")]) -> "Result":
    """Write the whole store to one file. The server pauses meanwhile.

    Example: netstore server backup store.dump
    """
    return _server_in_use().backup(file)


@command(app)
def restore(
    file: Annotated[str, typer.Argument(help="A file that `server backup` wrote.")], yes: Yes = False
) -> "Result":
    """Replace the whole store by a backup. What it held is moved aside, not deleted.

    Example: netstore server restore store.dump
    """
    server = _server_in_use()
    if server.exists:
        confirm(f"Replace every stored network by those in {file!r}?", yes)
    return server.restore(file)
