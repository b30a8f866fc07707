"""What a network holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.core.results import Result, counted, format_number
from netstore.networks import History, Interactions, Network, Provenance, require_network


@dataclass(frozen=True, kw_only=True)
class Summary(Result):
    """The size of a network in its own units.

    For interactions, `vertices` counts those that appear, and `declared_vertices` adds the isolates. A graph
    or history observes every vertex in its table, and its `interactions` are its ties or spells.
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
    provenance: Provenance

    @property
    def noun(self) -> str:
        """What one of `interactions` is called."""
        return {"graph": "tie", "history": "spell"}.get(self.kind, self.kind)

    def sentences(self) -> list[str]:
        held = counted(self.interactions, f"{'directed' if self.directed else 'undirected'} {self.noun}")
        rows = f" (in {counted(self.rows, 'counted row')})" if self.rows != self.interactions else ""
        unseen = self.declared_vertices - self.vertices
        isolates = f", with {format_number(unseen)} more declared but never seen" if unseen else ""
        said = [
            f"The unit is the {self.unit}: {held}{rows} among {counted(self.vertices, 'vertex')}{isolates}."
        ]
        if self.first_time is not None:
            waves = f", in {counted(self.waves, 'wave')}" if self.waves else ""
            first, last = (str(time).removesuffix(".0") for time in (self.first_time, self.last_time))
            said.append(f"Times run from {first} to {last}{waves}.")
        if self.provenance.origin not in ("python", "file"):
            said.append(f"It comes from the {self.provenance}.")
        if self.name:
            said.append(f"It is stored as {self.name!r}.")
        return said

    def to_frame(self) -> pl.DataFrame:
        figures = {
            "kind": self.kind,
            "vertices": self.vertices,
            "interactions" if self.unit == Interactions.unit else f"{self.noun}s": self.interactions,
            "total degree": self.total_degree,
            "attributes": ", ".join(self.attributes),
            "vertex attributes": ", ".join(self.vertex_attributes),
        }
        rows = [(name, format_number(value)) for name, value in figures.items() if value != ""]
        return pl.DataFrame(rows, schema=["figure", "value"], orient="row")


def describe(network: Network, name: str | None = None) -> Summary:
    """Summarise a network. `name` is what it is stored as, if it is."""
    relational = isinstance(require_network(network, "A summary"), Interactions)
    times = network.times if isinstance(network, History) else getattr(network, "time", None)
    first, last = (None, None) if times is None else (times.first(), times.last())
    return Summary(
        name=name,
        kind=network.kind,
        unit=network.unit,
        directed=network.directed,
        ordered=isinstance(network, History) or network.ordered,
        vertices=int(np.count_nonzero(network.degrees)) if relational else network.size,
        declared_vertices=len(network.vertices),
        interactions=network.size if relational else network.rows,
        rows=network.rows,
        total_degree=int(network.degrees.sum()),
        first_time=first,
        last_time=last,
        waves=len(network.times) if isinstance(network, History) and not network.continuous else None,
        attributes=tuple(network.attributes.columns),
        vertex_attributes=tuple(network.vertices.attributes.columns),
        provenance=network.provenance,
    )
