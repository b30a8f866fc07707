"""How a function becomes a command.

No module of commands imports a heavy library at its top, which keeps `netstore --help` quick.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

import netstore
from cli.flags import as_flags
from cli.options import Plot, TableFile, Terms
from cli.output import reporting_readings, show
from netstore.core.errors import InputError, NetstoreError
from netstore.core.outputs import check_output, forcing

_Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
_Force = Annotated[bool, typer.Option("--force", help="Replace a file that netstore did not write.")]
#: The parameters that name files to read, and those that name a file to write.
_INPUTS = ("inputs", "vertices", "queries", "like", "past", "initial", "a", "b")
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
    app: typer.Typer,
    name: str | None = None,
    *,
    table: bool | Callable[[Any], Any] = False,
    plot: bool = False,
    writes: str | None = None,
    panel: str | None = None,
) -> Callable[[Callable], Callable]:
    """Register a function that returns a result, a frame or None, and print what it returns.

    Every command gains `--json`; a function that needs to know declares `as_json: bool`. One that writes a
    file gains `--force`. A parameter annotated with a dataclass stands for all of that class's fields, so
    that commands share their options.

    Args:
        app: The group of commands.
        name: The command's name, if it is not the function's.
        table: Add `-o FILE`, which writes the result's frame, or what this function takes from the result.
        plot: Add `--plot FILE`, which draws the result.
        writes: A parameter that names a file to write, besides those in `_OUTPUTS`.
        panel: The heading under which `--help` lists the command.
    """

    def register(function: Callable) -> Callable:
        declared = inspect.signature(function).parameters
        parameters = [each for each in _flatten(declared.values()) if each.name != "as_json"]
        parameters += [_option("output", TableFile, None)] if table else []
        parameters += [_option("plot", Plot, None)] if plot else []
        outputs = [parameter.name for parameter in parameters if parameter.name in (*_OUTPUTS, writes)]
        parameters += [_option("force", _Force, False)] if outputs else []
        parameters += [_option("as_json", _Json, False)]

        @functools.wraps(function)
        def run(**values: Any) -> None:
            spell = functools.partial(as_flags, flags=values.keys())
            arguments = _group(declared.values(), values)
            afterwords = [each.afterword for each in arguments.values() if hasattr(each, "afterword")]
            try:
                with forcing(values.get("force", False)), reporting_readings():
                    for file in filter(None, map(values.get, outputs)):
                        _check_output(file, values)
                    result = function(**arguments)
                    if table and (file := values["output"]) is not None:
                        netstore.write(table(result) if callable(table) else result.to_frame(), file)
                        afterwords.append(f"The table is written to {file!r}.")
                    if plot and values["plot"] is not None:
                        netstore.plot(result, values["plot"])
            except NetstoreError as error:
                raise NetstoreError(spell(str(error))) from error
            if result is not None:
                show(result, values["as_json"], [*afterwords, _how_to_repeat(result, values)], spell)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name, cls=Command, rich_help_panel=panel)(run)
        return function

    return register


def _option(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _check_output(file: str, values: dict[str, Any]) -> None:
    """Refuse to replace a file that the command reads or, unless forced, one that netstore did not write."""
    if file == "-" or "{network}" in file:  # A session checks the names that it fills in.
        return
    path = Path(file).expanduser()
    if path.is_file() and any(map(path.samefile, _input_files(values))):
        raise InputError(f"Writing {file!r} would replace this command's input. Name another file.")
    check_output(file, _is_own)


def _is_own(path: Path) -> bool:
    from netstore.formats.rows import is_own

    return is_own(path)


def _input_files(values: dict[str, Any]) -> Iterator[Path]:
    """The existing files that a command's arguments name, with folders and globs expanded."""
    from netstore.formats.reading import checked_options, source_parts

    names = list(Terms(values.get("terms"), values.get("covariate")).files.values())
    for value in filter(None, map(values.get, _INPUTS)):
        names += [value] if isinstance(value, str) else value
    for name in names:
        paths = (Path(part).expanduser() for part in source_parts(name, checked_options({})))
        yield from filter(Path.exists, paths)


def _how_to_repeat(result: Any, values: dict[str, Any]) -> str:
    """Name the seed, if it was drawn and the result does not say it. A seed of 0 is a fixed default."""
    drawn = getattr(result, "seed", None) if values.get("seed", 0) is None else None
    unsaid = drawn and f"seed {drawn}" not in " ".join(result.sentences())
    return f"To repeat this, pass --seed {drawn}." if unsaid else ""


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
