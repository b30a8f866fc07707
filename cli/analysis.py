"""Commands that analyse, describe and test a network."""

from typing import Any

import typer

from cli.commands import command
from cli.networks import Source

app = typer.Typer()
PANEL = "Analysis"


@command(app, rich_help_panel=PANEL)
def describe(source: Source) -> Any:
    """Say what a network holds."""
    import netstore

    if source.stored_as_is:
        with netstore.Store() as store:
            return store.describe(source.source)
    return netstore.describe(source.load())
