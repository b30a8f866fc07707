"""Commands for the private Neo4j."""

import typer

app = typer.Typer(help="Manage the private Neo4j.", no_args_is_help=True)
