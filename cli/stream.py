"""Commands for simulation sessions."""

import typer

app = typer.Typer(help="Run, resume and watch simulation sessions.", no_args_is_help=True)
