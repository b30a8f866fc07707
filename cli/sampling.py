"""Commands that sample, estimate from samples and study schemes."""

import typer

app = typer.Typer()
