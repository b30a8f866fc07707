"""What a sample remembers. It all lives in the provenance and in attribute columns, so it survives saving."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.networks import Network, Provenance
from netstore.stats.summary import Summary


@dataclass(frozen=True)
class Parent:
    """The size of the network that was sampled. A graph's ties and a history's spells are `interactions`."""

    kind: str
    interactions: int
    vertices: int
    declared_vertices: int
    total_degree: int
    #: What it is stored as, if it was sampled in the store.
    name: str | None = None

    @classmethod
    def of(cls, summary: Summary) -> Parent:
        return cls(**{item.name: getattr(summary, item.name) for item in fields(cls)})


@dataclass(frozen=True)
class Design:
    """How a sample was drawn: the `details` of a provenance step whose origin is `sample`."""

    scheme: str
    unit: str
    size: float
    settings: Mapping[str, Any]
    parent: Parent
    #: One of the contexts in `netstore.models.context`, or None if no model is coherent with the scheme.
    context: str | None = None
    #: Whether a snowball's first wave was cut short.
    cut: bool = False
    #: The chance with which p-sampling kept each vertex.
    chance: float | None = None
    notes: tuple[str, ...] = ()
    #: The attribute that plays each role, such as `inclusion`. A name that the user's data holds is avoided.
    row_columns: Mapping[str, str] = field(default_factory=dict)
    vertex_columns: Mapping[str, str] = field(default_factory=dict)

    def provenance(self, seed: int, parent: Provenance) -> Provenance:
        details = {name: value for name, value in vars(self).items() if name != "scheme"}
        return Provenance("sample", self.scheme, details, seed, parent)

    @classmethod
    def of(cls, step: Provenance) -> Design:
        """The design that a sampling step records."""
        try:
            parts = {"parent": Parent(**step.details["parent"]), "notes": tuple(step.details["notes"])}
            return cls(step.name, **{**step.details, **parts})
        except (KeyError, TypeError) as error:
            raise InputError(f"The record of this {step.name} sample's design is damaged: {error}.") from None

    @classmethod
    def latest(cls, provenance: Provenance) -> Design | None:
        """The design of the last sampling step, if there was one."""
        return next((cls.of(step) for step in provenance.steps() if step.origin == "sample"), None)

    @property
    def columns(self) -> set[str]:
        """The attributes that belong to the design, and not to the user's data."""
        return {*self.row_columns.values(), *self.vertex_columns.values()}

    def row_column(self, sample: Network, role: str) -> pl.Series:
        """One of the design's row attributes."""
        return self._column(sample.attributes, self.row_columns[role])

    def vertex_column(self, sample: Network, role: str) -> pl.Series:
        """One of the design's vertex attributes."""
        return self._column(sample.vertices.attributes, self.vertex_columns[role])

    def _column(self, attributes: pl.DataFrame, name: str) -> pl.Series:
        if name not in attributes.columns:
            raise InputError(
                f"This {self.scheme} sample has lost its attribute {name!r}. Keep samples as Parquet or in "
                "the store, which hold every column."
            )
        return attributes[name]
