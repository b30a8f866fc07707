"""Commands that keep and query stored networks."""

import typer

app = typer.Typer()
