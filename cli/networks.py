"""Where a command's network comes from and where it goes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from cli.reading import Reading
from netstore import sources
from netstore.core.errors import InputError
from netstore.core.outputs import forcing

if TYPE_CHECKING:
    import polars as pl

    from netstore.core.results import Result
    from netstore.networks import Network
    from netstore.scans import Scan
    from netstore.stats.summary import Summary

R = TypeVar("R", bound="Result")


def _checked_name(name: str | None) -> str | None:
    """Refuse a bad name before the work, not after it."""
    if name is not None:
        from netstore.store import check_name

        check_name(name)
    return name


def _checked_file(file: str | None) -> str | None:
    if file is not None:
        from netstore.formats import check_destination

        with forcing():  # Whether the file may be replaced is checked once every option is known.
            check_destination(file)
    return file


def spare_inputs(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that the command reads."""
    for source in inputs if output is not None else ():
        with suppress(OSError):
            if source and Path(source).expanduser().samefile(Path(str(output)).expanduser()):
                raise InputError(f"Writing {output!r} would replace this command's input. Name another file.")


Save = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Store the network under this name.", callback=_checked_name),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the work.")
]


def _step(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Converting the network first", **settings)


def _choice(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Choosing rows", **settings)


@dataclass(frozen=True)
class Conversion:
    """The selections and conversions that follow reading. Each field is an argument of `sources.load`."""

    where: Annotated[
        str | None, _choice('Keep rows by a condition, such as "rating < 0".', metavar="SQL")
    ] = None
    where_vertex: Annotated[
        str | None, _choice("Keep rows whose members all pass, such as \"class = '1A'\".", metavar="SQL")
    ] = None
    since: Annotated[str | None, _choice("Keep this time and later ones.", metavar="TIME")] = None
    before: Annotated[str | None, _choice("Keep only earlier times.", metavar="TIME")] = None
    last: Annotated[str | None, _choice("Keep the last period, such as 30d.", metavar="SPAN")] = None
    project: Annotated[bool, _step("Break hyperedges and paths into edges.", "--project")] = False
    onto: Annotated[str | None, _step("Project a two-mode network onto one mode.", metavar="MODE")] = None
    threshold: Annotated[
        int | None,
        _step("Keep a simple graph of the pairs with at least N interactions or waves.", metavar="N"),
    ] = None
    bin: Annotated[str | None, _step("Cut a timed log into waves, such as 3600 or 1d.", metavar="WIDTH")] = (
        None
    )
    snapshot: Annotated[str | None, _step("Take a history's graph at one time.", metavar="TIME")] = None


@dataclass(frozen=True)
class Source:
    """Files, a folder or a stored network."""

    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE",
            help="Files, folders or globs (with a dot or a slash), - for standard input, or a stored name.",
        ),
    ]
    reading: Reading
    conversion: Conversion

    def __post_init__(self) -> None:
        for name in filter(sources.is_stored, self.inputs if len(self.inputs) > 1 else ()):
            raise InputError(
                f"{name!r} is not a file's name, and only files can be joined into one source. For a file of "
                f"that name, write ./{name}. A condition or other value with spaces needs quotes."
            )

    @property
    def source(self) -> str:
        """The first name, which is the only one if the network is stored."""
        return self.inputs[0]

    @property
    def stored(self) -> bool:
        """Whether this names a stored network."""
        return sources.is_stored(self.source)

    @property
    def stored_as_is(self) -> bool:
        """Whether the store can answer for this network without its being loaded and converted."""
        return self.stored and not self.reading.options() and self.conversion == Conversion()

    @property
    def files(self) -> list[str | None]:
        """What this reads."""
        return [*self.inputs, self.reading.vertices]

    def load(self, **options: Any) -> "Network":
        """The network in memory."""
        source = self.inputs if len(self.inputs) > 1 else self.source
        return sources.load(source, **vars(self.conversion), **self.reading.options(), **options)

    def open(self, cluster: str | None, scan_from: float | None = None) -> "Network | Scan":
        """The network in memory, or as a scan if it is a large log."""
        return self.load(scan_from=sources.LARGE if scan_from is None else scan_from, cluster=cluster)


@dataclass(frozen=True)
class Table:
    """The file for a result's table."""

    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the table as CSV, JSON or Parquet.",
            callback=_checked_file,
        ),
    ] = None

    @property
    def afterword(self) -> str:
        return "" if self.output is None else f"The table is written to {self.output!r}."

    def load(self, source: Source) -> "Network":
        """Load a source, unless the table would replace one of its files."""
        spare_inputs(self.output, source.files)
        return source.load()

    def keep(self, result: R, table: "pl.DataFrame | None" = None) -> R:
        """Write a result's table, or the one given, if a file was named."""
        if self.output is not None:
            import netstore

            netstore.write(result.to_frame() if table is None else table, self.output)
        return result


@dataclass(frozen=True)
class Destination:
    """A file, a stored name, both or neither."""

    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the network to this file.", callback=_checked_file
        ),
    ] = None
    save: Save = None

    @property
    def afterword(self) -> str:
        if self.output is not None:
            return f"It is written to {self.output!r}."
        return "It was not kept. To keep it, pass -o FILE or --save NAME." if self.save is None else ""

    def keep(self, network: "Network") -> "Summary":
        """Write and store the network as asked, and describe it."""
        import netstore

        if self.output is not None:
            netstore.write(network, self.output)
        if self.save is not None:
            with netstore.Store() as store:
                store.save(self.save, network)
        return netstore.describe(network, self.save)
