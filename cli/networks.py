"""Where a command's network comes from and where it goes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.reading import Reading
from netstore.errors import InputError

if TYPE_CHECKING:
    from netstore.networks import Network
    from netstore.stats.summary import Summary


def _step(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Converting the network first", **settings)


@dataclass(frozen=True)
class Conversion:
    """The explicit steps from one value to another."""

    project: Annotated[bool, _step("Break hyperedges and paths into edges.", "--project")] = False
    threshold: Annotated[
        int | None, _step("Keep a simple graph of the pairs with at least N interactions.", metavar="N")
    ] = None
    bin: Annotated[str | None, _step("Cut a timed log into waves, such as 3600 or 1d.", metavar="WIDTH")] = (
        None
    )
    snapshot: Annotated[str | None, _step("Take a history's graph at one time.", metavar="TIME")] = None

    def apply(self, network: Any) -> "Network":
        from netstore.models.contract import require
        from netstore.networks import History, Interactions, conversions
        from netstore.networks.durations import parse_duration, parse_time

        if self.project or self.threshold is not None or self.bin is not None:
            require(network, (Interactions,), "--project, --threshold or --bin")
            network = conversions.project(network)
            at_least = 1 if self.threshold is None else self.threshold
            if self.bin is not None:
                network = conversions.bin_waves(network, parse_duration(self.bin), at_least)
            elif self.threshold is not None:
                network = conversions.threshold(network, at_least)
        if self.snapshot is not None:
            require(network, (History,), "--snapshot")
            network = network.snapshot(parse_time(self.snapshot))
        return network


@dataclass(frozen=True)
class Source:
    """A file, a folder or a stored network."""

    source: Annotated[
        str,
        typer.Argument(
            help="A file or folder (it holds a dot or a slash), - for standard input, or a stored name."
        ),
    ]
    reading: Reading
    conversion: Conversion

    @property
    def stored(self) -> bool:
        """Whether this names a stored network."""
        return self.source != "-" and not any(mark in self.source for mark in "./\\")

    @property
    def stored_as_is(self) -> bool:
        """Whether the store can answer for this network without its being loaded and converted."""
        return self.stored and not self.reading.options() and self.conversion == Conversion()

    def load(self) -> "Network":
        import netstore

        options = self.reading.options()
        if not self.stored:
            return self.conversion.apply(netstore.read(self.source, **options))
        for name in options:
            raise InputError(
                f"--{name.replace('_', '-')} is for reading a file, and {self.source!r} names a stored "
                f"network. For a file of that name, write ./{self.source}."
            )
        with netstore.Store() as store:
            return self.conversion.apply(store.load(self.source))


@dataclass(frozen=True)
class Destination:
    """A file, a stored name, both or neither."""

    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the network to this file.")
    ] = None
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Store the network under this name.")] = (
        None
    )

    def keep(self, network: "Network") -> "Summary":
        """Write and store the network as asked, and describe it."""
        import netstore

        if self.output is not None:
            netstore.write(network, self.output)
        if self.save is not None:
            with netstore.Store() as store:
                store.save(self.save, network)
        return netstore.describe(network, self.save)
