"""The `netstore` command."""

import atexit
import copy
import gc
import os
import sys
from typing import Annotated

import typer

from cli import analysis, exploring, models, sampling, server, store, stream
from cli.commands import Group
from netstore.core.errors import NetstoreError
from netstore.core.text import printable

app = typer.Typer(
    cls=Group,
    help="Statistics for networks made of interactions, kept whole in Neo4j.",
    epilog="Begin with: netstore analyze FILE. Every command has --help and --json.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (analysis, exploring, models, sampling, store):
    app.add_typer(module.app)
app.add_typer(server.app, name="server", cls=Group, rich_help_panel=store.PANEL)
app.add_typer(stream.app, name="stream", cls=Group, rich_help_panel=models.PANEL)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("netstore", version("netstore"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    pass


def _for_command(name: str) -> typer.Typer:
    """The application with only the named command, since building them all takes a tenth of a short run."""
    unnamed = (group.typer_instance for group in app.registered_groups if not isinstance(group.name, str))
    for command in (each for part in unnamed if part for each in part.registered_commands):
        if name == (command.name or getattr(command.callback, "__name__", None)):
            alone = copy.copy(app)
            alone.registered_groups, alone.registered_commands = [], [command]
            return alone
    return app


def main() -> None:
    """Run the command line. A mistake gives one message and exit status 1."""
    # Importing the libraries makes a million objects that all live to the end, so collecting is wasted.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # The matrices here are small, and idle BLAS threads spin on the cores that Polars and Neo4j need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _for_command("".join(sys.argv[1:2]))(prog_name="netstore")
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (NetstoreError, OSError, MemoryError) as error:
        message = f"there is not enough memory. {error}" if isinstance(error, MemoryError) else str(error)
        sys.exit(f"Error: {printable(message)}")
