"""Commands that forecast, predict and compare."""

import typer

app = typer.Typer()
