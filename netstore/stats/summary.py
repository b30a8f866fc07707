"""What a network holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.core.results import Result, counted, format_number
from netstore.networks import History, Interactions, Network, Provenance
from netstore.networks.times import is_unix_seconds, show_time
from netstore.networks.vertices import MODE
from netstore.scans import Scan, network_or_scan


@dataclass(frozen=True, kw_only=True)
class Summary(Result):
    """The result of `describe`: the size of a network in its own units.

    Attributes:
        name: The name under which it is stored, if it is.
        kind: "edge", "hyperedge", "path", "graph" or "history".
        vertices: The vertices that appear in a log. A graph or history counts all of its own.
        declared_vertices: The same with a log's isolates.
        interactions: A log's interactions with counts added up, a graph's ties or a history's spells.
        waves: The number of times at which a history was observed, unless that was continuously.
        modes: The number of vertices of each mode, if there are two.
        reading: How a file was read: its columns' roles, its unit of time and the lines that were skipped.

    Examples:
        >>> describe(Interactions.from_lists(["ab", "bc"])).total_degree
        4
    """

    name: str | None = None
    kind: str
    unit: str
    directed: bool
    ordered: bool
    vertices: int
    declared_vertices: int
    interactions: int
    rows: int
    total_degree: int
    first_time: Any = None
    last_time: Any = None
    waves: int | None = None
    attributes: tuple[str, ...] = ()
    vertex_attributes: tuple[str, ...] = ()
    modes: dict[str, int] | None = None
    reading: Mapping[str, Any] | None = None
    provenance: Provenance

    @property
    def noun(self) -> str:
        """What one of `interactions` is called."""
        return {"graph": "tie", "history": "spell"}.get(self.kind, self.kind)

    def sentences(self) -> list[str]:
        size = counted(self.interactions, f"{'directed' if self.directed else 'undirected'} {self.noun}")
        rows = f" (in {counted(self.rows, 'counted row')})" if self.rows != self.interactions else ""
        unseen = self.declared_vertices - self.vertices
        isolates = f", with {format_number(unseen)} more declared but never seen" if unseen else ""
        sentences = [
            f"The unit is the {self.unit}: {size}{rows} among {counted(self.vertices, 'vertex')}{isolates}."
        ]
        if self.modes:
            sizes = " and ".join(f"{size:,} of mode {mode!r}" for mode, size in self.modes.items())
            sentences.append(f"The vertices are of two modes: {sizes}.")
        if self.first_time is not None:
            ends = self.first_time, self.last_time
            waves = f", in {counted(self.waves, 'wave')}" if self.waves else ""
            first, last = (show_time(time, *ends) for time in ends)
            unix = ", taking them as Unix seconds" if is_unix_seconds(*ends) else ""
            sentences.append(f"Times run from {first} to {last}{waves}{unix}.")
        if self.provenance.origin not in ("python", "file"):
            sentences.append(f"It comes from the {self.provenance}.")
        if self.name:
            sentences.append(f"It is stored as {self.name!r}.")
        return sentences

    def to_frame(self) -> pl.DataFrame:
        values = {
            "kind": self.kind,
            "vertices": self.vertices,
            "interactions" if self.unit == Interactions.unit else f"{self.noun}s": self.interactions,
            "total degree": self.total_degree,
            "attributes": ", ".join(self.attributes),
            "vertex attributes": ", ".join(name for name in self.vertex_attributes if name != MODE),
        }
        rows = [(name, format_number(value)) for name, value in values.items() if value != ""]
        return pl.DataFrame(rows, schema=["statistic", "value"], orient="row")


def describe(network: Network | Scan | pl.LazyFrame, name: str | None = None) -> Summary:
    """Summarise a network: its kind, its size, its times and its attributes.

    Args:
        network: Any network, or a scan.
        name: The name under which it is stored, if it is.

    Returns:
        The summary, which prints as a few sentences and a table.

    Raises:
        InputError: If it is not a network.

    Examples:
        >>> describe(Interactions.from_lists(["ab", "bc"])).sentences()
        ['The unit is the interaction: 2 directed edges among 3 vertices.']
    """
    network = network_or_scan(network, "A summary")
    relational, degrees = network.unit == Interactions.unit, network.degrees
    first, last = network.time_range
    return Summary(
        name=name,
        kind=network.kind,
        unit=network.unit,
        directed=network.directed,
        ordered=isinstance(network, History) or network.ordered,
        vertices=int(np.count_nonzero(degrees)) if relational else network.size,
        declared_vertices=len(network.vertices),
        interactions=network.size if relational else network.rows,
        rows=network.rows,
        total_degree=int(degrees.sum()),
        first_time=first,
        last_time=last,
        waves=len(network.times) if isinstance(network, History) and not network.continuous else None,
        attributes=tuple(network.attributes.columns),
        vertex_attributes=tuple(network.vertices.attributes.columns),
        modes=network.modes,
        reading=next((step.reading for step in network.provenance.steps() if step.reading), None),
        provenance=network.provenance,
    )


def is_sample(provenance: Provenance) -> bool:
    """Whether a network was sampled at any step of its provenance."""
    return any(step.origin == "sample" for step in provenance.steps())
