"""Where a command's network comes from and where it goes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

import netstore
from cli.options import NetworkFile
from cli.reading import Reading
from netstore import sources
from netstore.core.errors import InputError

if TYPE_CHECKING:
    from netstore.networks import Network
    from netstore.scans import Scan
    from netstore.stats.summary import Summary


def _checked_name(name: str | None) -> str | None:
    """Refuse a bad name before the work, not after it."""
    if name is not None:
        from netstore.store import check_name

        check_name(name)
    return name


Save = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Store the network under this name.", callback=_checked_name),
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
    def name(self) -> str:
        """The first name, which is the only one if the network is stored."""
        return self.inputs[0]

    @property
    def stored(self) -> bool:
        """Whether this names a stored network."""
        return sources.is_stored(self.name)

    @property
    def stored_as_is(self) -> bool:
        """Whether the store can answer for this network without its being loaded and converted."""
        return self.stored and not self.reading.options() and self.conversion == Conversion()

    def load(self, **options: Any) -> "Network":
        """The network in memory."""
        source = self.inputs if len(self.inputs) > 1 else self.name
        return sources.load(source, **vars(self.conversion), **self.reading.options(), **options)

    def open(self, cluster: str | None, scan_from: float | None = None) -> "Network | Scan":
        """The network in memory, or as a scan if it is a large log."""
        return self.load(scan_from=sources.LARGE if scan_from is None else scan_from, cluster=cluster)


@dataclass(frozen=True)
class Destination:
    """A file, a stored name, both or neither."""

    output: NetworkFile = None
    save: Save = None

    @property
    def afterword(self) -> str:
        """What is printed after the result, about where the network went."""
        if self.output is not None:
            return f"It is written to {self.output!r}."
        return "It was not kept. To keep it, pass -o FILE or --save NAME." if self.save is None else ""

    def keep(self, network: "Network") -> "Summary":
        """Write and store the network as asked, and describe it."""
        if self.output is not None:
            netstore.write(network, self.output)
        if self.save is not None:
            with netstore.Store() as store:
                store.save(self.save, network)
        return netstore.describe(network, self.save)
