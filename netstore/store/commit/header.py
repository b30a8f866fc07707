"""What a `Network` node publishes about its network.

The header is one JSON property, so that a reader gets all of it from one commit. Rows, vertices and ends of
ties that lie beyond it are not yet part of the network.
"""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from netstore.core.errors import StoreError
from netstore.core.memory import log_bytes
from netstore.core.results import plain
from netstore.networks import History, Interactions, Network, Provenance
from netstore.networks.columns import INSTANT
from netstore.networks.interactions import KINDS
from netstore.stats.summary import Summary
from netstore.store import schema
from netstore.store.properties import EDGE_ENDS, Property, attribute_properties, codec

_TIME_TYPES: dict[str, pl.DataType] = {"whole": pl.Int64(), "real": pl.Float64(), "instant": INSTANT}
_TIMES = ("times", "horizon")
_SCHEMAS = ("attributes", "member_attributes", "vertex_attributes")


@dataclass(frozen=True, kw_only=True, eq=False)
class Header:
    """A stored network's kind, columns and totals at one commit. `Store.header` gives one.

    Examples:
        >>> header = Header.before("letters", Interactions.from_lists(["ab"]))
        >>> Header.from_json("letters", header.to_json()).kind
        'edge'
    """

    name: str
    kind: str
    directed: bool
    ordered: bool
    continuous: bool = False
    counted: bool = False
    attributes: Mapping[str, pl.DataType]
    member_attributes: Mapping[str, pl.DataType]
    vertex_attributes: Mapping[str, pl.DataType]
    provenance: Provenance
    #: The first and last times, or None if untimed. Wave times that are not yet in the journal are all here.
    times: pl.Series | None
    #: One value: the latest time in a history. A tie's later end belongs to a write in progress.
    horizon: pl.Series | None = None
    rows: int = 0
    members: int = 0
    vertices: int = 0
    #: The vertices that appear in an interaction.
    observed: int = 0
    interactions: int = 0
    total_degree: int = 0
    #: The number of entries in the journal, and of the wave times that they hold.
    entries: int = 0
    waves: int = 0
    #: Whether row `number` is the row of the loaded value. An append of earlier times ends that.
    in_order: bool = True
    #: Whether, if not, the journal gives the rows' time order.
    order_in_journal: bool = False
    #: Whether a user's query may have changed the rows, so that the journal's earlier headers are stale.
    edited: bool = False
    #: A session's own record of how far it has come.
    record: dict[str, Any] | None = None
    #: Different at every publication.
    revision: str = field(default="", repr=False)

    @classmethod
    def before(cls, name: str, network: Network) -> Header:
        """The header of a network's shape, before any of its rows and vertices are written."""
        interactions = network if isinstance(network, Interactions) else None
        time = getattr(network, "time", None)
        header = cls(
            name=name,
            kind=network.kind,
            directed=network.directed,
            ordered=getattr(network, "ordered", True),
            continuous=getattr(network, "continuous", False),
            counted=interactions is not None and interactions.count is not None,
            attributes=network.attributes.schema,
            member_attributes=interactions.member_attributes.schema if interactions else {},
            vertex_attributes=network.vertices.attributes.schema,
            provenance=network.provenance,
            times=getattr(network, "times", None if time is None else time.clear()),
        )
        header.check_types()
        return header

    def check_types(self) -> None:
        """Refuse attributes that cannot be stored."""
        for part in _SCHEMAS:
            attribute_properties(getattr(self, part), ())

    @property
    def relational(self) -> bool:
        """Whether the network is made of interactions."""
        return self.kind in KINDS

    @property
    def memory(self) -> float:
        """About how many bytes it takes to load and analyse the network."""
        return log_bytes(self.rows, self.members)

    @property
    def element(self) -> schema.Element:
        return schema.ROWS[self.kind]

    @property
    def time_type(self) -> pl.DataType | None:
        return None if self.times is None else self.times.dtype

    @cached_property
    def own_properties(self) -> list[Property]:
        """Those of `time`, `count`, `start` and `end` that the rows have."""
        types: dict[str, pl.DataType] = {"count": pl.Int64()} if self.counted else {}
        if self.times is not None:
            types |= dict.fromkeys(["time"] if self.relational else ["start", "end"], self.times.dtype)
        return [Property(key, key, codec(dtype), key in ("time", "start")) for key, dtype in types.items()]

    @cached_property
    def row_properties(self) -> list[Property]:
        return attribute_properties(self.attributes, self.element.own)

    @cached_property
    def member_properties(self) -> list[list[Property]]:
        """The properties of MEMBER; or for edges two lists, one for each end."""
        if self.element.is_node:
            return [attribute_properties(self.member_attributes, ["position"])]
        return [attribute_properties(self.member_attributes, [], end) for end in EDGE_ENDS]

    @cached_property
    def vertex_properties(self) -> list[Property]:
        return attribute_properties(self.vertex_attributes, schema.VERTEX.own)

    def observed_at(self, added: pl.Series) -> pl.Series:
        """A history's `times` with more added, in their type. A continuous one keeps its first and last."""
        times = pl.concat([pl.Series("time", self.times).cast(added.dtype), added]).unique().sort()
        return times.gather([0, -1]) if self.continuous and len(times) > 2 else times

    def summary(self) -> Summary:
        """What `netstore.describe` would say of the loaded network."""
        times = [None] if self.times is None or self.times.is_empty() else self.times
        return Summary(
            name=self.name,
            kind=self.kind,
            unit=Interactions.unit if self.relational else History.unit,
            directed=self.directed,
            ordered=self.ordered,
            vertices=self.observed if self.relational else self.vertices,
            declared_vertices=self.vertices,
            interactions=self.interactions,
            rows=self.rows,
            total_degree=self.total_degree,
            first_time=times[0],
            last_time=times[-1],
            waves=(self.waves or len(times)) if self.kind == "history" and not self.continuous else None,
            attributes=tuple(self.attributes),
            vertex_attributes=tuple(self.vertex_attributes),
            provenance=self.provenance,
        )

    def to_json(self) -> str:
        values = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "name"}
        values |= {part: _pack_schema(values[part]) for part in _SCHEMAS}
        values |= {part: values[part].to_physical().to_list() for part in _TIMES if values[part] is not None}
        values["time_type"] = next((k for k, dtype in _TIME_TYPES.items() if dtype == self.time_type), None)
        return json.dumps(values, default=plain)

    @classmethod
    def from_json(cls, name: str, text: str) -> Header:
        """The inverse of `to_json`. A field that an earlier format lacks takes its default."""
        try:
            values = json.loads(text)
            dtype = _TIME_TYPES.get(values.pop("time_type"))
            values |= {part: _unpack_schema(values[part]) for part in _SCHEMAS}
            timed = [part for part in _TIMES if values[part] is not None]
            values |= {part: pl.Series("time", values[part], dtype) for part in timed}
            return cls(**{**values, "name": name, "provenance": Provenance.from_dict(values["provenance"])})
        except (ValueError, TypeError, KeyError, AttributeError, pl.exceptions.PolarsError) as error:
            raise StoreError(
                f"The `header` of the Network node {name!r} was changed outside netstore and cannot be read. "
                "Its rows can still be reached with `netstore query`, or removed with `netstore drop`."
            ) from error


def _pack_schema(types: Mapping[str, pl.DataType]) -> str:
    """Arrow's own encoding of a schema, which is stable and covers every type."""
    if not types:
        return ""
    return base64.b64encode(pl.DataFrame(schema=types).write_ipc_stream(None).getvalue()).decode()


def _unpack_schema(text: str) -> Mapping[str, pl.DataType]:
    return pl.read_ipc_stream(io.BytesIO(base64.b64decode(text))).schema if text else {}
