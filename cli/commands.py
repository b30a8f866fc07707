"""How a function becomes a command. Nothing here or at the top of a command's module imports a heavy
library, which keeps `netstore --help` quick."""

import ast
import dataclasses
import functools
import inspect
import json
import sys
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from cli.flags import as_flags
from cli.output import reporting_readings, show
from netstore.core.errors import InputError, NetstoreError
from netstore.core.outputs import check_output, forcing
from netstore.core.text import printable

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
_Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
_Force = Annotated[bool, typer.Option("--force", help="Replace a file that netstore did not write.")]
#: The options that name a file to write.
_OUTPUTS = ("output", "plot", "report")


class _PlainSwitches:
    """Help that shows no type beside a switch, since a switch takes no value."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for switch in (each for each in parameters if isinstance(each, TyperOption) and each.is_flag):
            switch.metavar = ""
        return parameters


class Command(_PlainSwitches, TyperCommand):
    """A command of netstore."""


class Group(_PlainSwitches, TyperGroup):
    """A group of commands."""


def command(
    app: typer.Typer, name: str | None = None, writes: str | None = None, **settings: Any
) -> Callable[[Callable], Callable]:
    """Register a function that returns a result, a frame or None, and print what it returns.

    Every command gains `--json`; a function that needs to know declares `as_json: bool`. A parameter
    annotated with a dataclass stands for all of that class's fields, so that commands share their options.
    A command gains `--force` if it has one of `_OUTPUTS`, or if `writes` names another such parameter.
    """

    def register(function: Callable) -> Callable:
        declared = dict(inspect.signature(function).parameters)
        wants_json = declared.pop("as_json", None) is not None
        parameters = [*_flatten(declared.values())]
        outputs = [parameter.name for parameter in parameters if parameter.name in (*_OUTPUTS, writes)]

        @functools.wraps(function)
        def run(as_json: bool, **values: Any) -> None:
            arguments = _group(declared.values(), values)
            spell = functools.partial(as_flags, flags=values.keys())
            try:
                with forcing(values.get("force", False)), reporting_readings():
                    for file in filter(None, map(values.get, outputs)):
                        if (
                            file != "-" and "{network}" not in file
                        ):  # A session checks the names that it fills in.
                            check_output(file, _is_own)
                    result = function(**arguments, **({"as_json": as_json} if wants_json else {}))
            except NetstoreError as error:
                raise NetstoreError(spell(str(error))) from error
            if result is not None:
                show(result, as_json, _afterwords(arguments, values, result), spell)

        switches = {"force": _Force, "as_json": _Json} if outputs else {"as_json": _Json}
        parameters += [
            inspect.Parameter(switch, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation)
            for switch, annotation in switches.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, cls=Command, **settings)(run)
        return function

    return register


def _is_own(path: Path) -> bool:
    from netstore.formats.rows import is_own

    return is_own(path)


def _afterwords(arguments: dict[str, Any], values: dict[str, Any], result: Any) -> list[str]:
    """What a reader is told after a result: where it went, and how to get it again."""
    said = [argument.afterword for argument in arguments.values() if hasattr(argument, "afterword")]
    drawn = getattr(result, "seed", None) if values.get("seed", 0) is None else None
    # A seed of 0 is a fixed default, not a draw.
    if drawn and f"seed {drawn}" not in " ".join(result.sentences()):
        said.append(f"To repeat this, pass --seed {drawn}.")
    return list(filter(None, said))


def _fields(parameter: inspect.Parameter) -> Iterable[inspect.Parameter] | None:
    if dataclasses.is_dataclass(parameter.annotation):
        return inspect.signature(parameter.annotation).parameters.values()  # type: ignore[arg-type]
    return None


def _flatten(parameters: Iterable[inspect.Parameter]) -> Iterable[inspect.Parameter]:
    for parameter in parameters:
        fields = _fields(parameter)
        yield from _flatten(fields) if fields else [parameter.replace(kind=parameter.KEYWORD_ONLY)]


def _group(parameters: Iterable[inspect.Parameter], values: dict[str, Any]) -> dict[str, Any]:
    return {
        p.name: p.annotation(**_group(fields, values)) if (fields := _fields(p)) else values[p.name]
        for p in parameters
    }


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


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def confirm(question: str, yes: bool) -> None:
    """On a terminal, ask before something is lost. A script is never asked."""
    if not yes and sys.stdin.isatty():
        typer.confirm(printable(question), abort=True, err=True)
