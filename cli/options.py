"""The options that several commands share, and how their values are read."""

import ast
import json
import re
import sys
import tomllib
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netstore import sources
from netstore.core.errors import InputError
from netstore.core.outputs import forcing
from netstore.core.text import printable

if TYPE_CHECKING:
    from netstore.networks import Network

#: The options that name a file to write, each with the function that checks the name.
_OUTPUT_CHECKS = {
    "output": "netstore.formats:check_destination",
    "plot": "netstore.report.destinations:check_plot",
    "report": "netstore.report.destinations:check_report",
}


def _checked_output(option: typer.CallbackParam, file: str | None) -> str | None:
    """Refuse an output whose folder or suffix is wrong before the work, not after it."""
    if file is not None:
        with forcing():  # Whether the file may be replaced is checked once every option is known.
            resolve_name(_OUTPUT_CHECKS[str(option.name)])(file)
    return file


def _output(text: str, *names: str, metavar: str = "FILE") -> Any:
    return typer.Option(*names, metavar=metavar, help=text, callback=_checked_output)


TableFile = Annotated[str | None, _output("Write the table as CSV, JSON or Parquet.", "--output", "-o")]
NetworkFile = Annotated[str | None, _output("Write the network to this file.", "--output", "-o")]
Plot = Annotated[str | None, _output("Draw it to a .png, .svg or .pdf file.")]
Report = Annotated[str | None, _output("Run every check, and write one page to send.", metavar="FILE.html")]
Seed = Annotated[
    int | None, typer.Option(help="Seed for the random numbers. Drawn and reported if not given.")
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="K=V", help="A parameter, as a number, text, JSON or TOML. Repeatable."),
]
Options = Annotated[
    list[str] | None, typer.Option(metavar="K=V", help="A further option of this method. Repeatable.")
]
IgnoreScheme = Annotated[
    bool, typer.Option("--ignore-scheme", help="Take a sample as though it were a direct draw.")
]
Level = Annotated[float, typer.Option(help="The intervals' level.")]
ModelName = Annotated[str, typer.Argument(help="A model's name. `netstore models` lists them.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the work.")
]


def pairs(items: list[str] | None) -> dict[str, Any]:
    """Read repeated K=V options. A value is JSON, TOML or a Python literal if it can be, and else text."""
    values = {}
    for item in items or []:
        key, equals, text = item.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{item!r} is not of the form NAME=VALUE.")
        values[key.strip()] = _value(text)
    return values


def _value(text: str) -> Any:
    for parse in (json.loads, lambda value: tomllib.loads(f"value = {value}")["value"], ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError):
            continue
    return text


def given(**options: Any) -> dict[str, Any]:
    """The options that the user passed."""
    return {name: value for name, value in options.items() if value is not None}


def confirm(question: str, yes: bool) -> None:
    """On a terminal, ask before something is lost. A script is never asked."""
    if not yes and sys.stdin.isatty():
        typer.confirm(printable(question), abort=True, err=True)


@dataclass(frozen=True)
class Terms:
    """The terms of a model, and the networks that they refer to."""

    terms: Annotated[
        str | None, typer.Option(help='A model\'s terms, such as "edges + mutual" or "inertia + otp".')
    ] = None
    covariate: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SOURCE", help="A graph for edgecov(NAME) or tie(NAME). Repeatable."),
    ] = None

    @property
    def files(self) -> dict[str, str]:
        """The source of each covariate. A `tie` term may name its own."""
        from netstore.models.terms.formula import parse

        terms = parse(self.terms) if re.search(r"\btie\s*\(", self.terms or "") and self.terms else ()
        own = {str(name): str(name) for term in terms if term.name == "tie" for name in term.arguments}
        return own | {name: str(source) for name, source in pairs(self.covariate).items()}

    def options(self, undirected: bool) -> dict[str, Any]:
        """The `terms` and `covariates` arguments of a model or its fit."""
        graphs = {name: load_graph(source, undirected) for name, source in self.files.items()}
        return given(terms=self.terms, covariates=graphs or None)


def load_graph(source: str, undirected: bool) -> "Network":
    """Load a stored network, or read a file as a graph."""
    if sources.is_stored(source):
        return sources.load(source)
    return sources.load(source, kind="graph", undirected=undirected)
