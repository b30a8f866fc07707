"""A sample's design. It is kept in the provenance and in attribute columns, so it survives saving."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.networks import Network, Provenance
from netstore.stats.summary import Summary


class Estimator(NamedTuple):
    """The estimator that a scheme declares, which `netstore.estimate` applies.

    Attributes:
        units: What was drawn with known probabilities: uniform "interactions"; uniform "vertices", with the
            rows within them; uniform "seeds", with all their rows; or vertices by "degree". None if nothing.
        obstacle: Why this sample gives no estimates, although its units were drawn so.
        waves: For seeds, the number of waves that are complete around every one of them.
        incident: Whether every row that touches those waves was kept, and not only the rows within them.
        triangles: Whether the rows among each seed's neighbours were kept, and so its triangles.
        composes: Whether sampling twice by this scheme is distributed as sampling the population once.
    """

    units: Literal["interactions", "vertices", "seeds", "degree"] | None
    obstacle: str = ""
    waves: int = 0
    incident: bool = True
    triangles: bool = False
    composes: bool = False

    @property
    def counts_isolates(self) -> bool:
        """Whether the draw is uniform on the vertex table, and so represents vertices of degree 0 too."""
        return self.units in ("vertices", "seeds")


@dataclass(frozen=True)
class Parent:
    """The size of the network that was sampled. A graph's ties and a history's spells are `interactions`."""

    kind: str
    interactions: int
    vertices: int
    declared_vertices: int
    total_degree: int
    #: Its stored name, if it was sampled in the store.
    name: str | None = None

    @classmethod
    def of(cls, summary: Summary) -> Parent:
        return cls(**{item.name: getattr(summary, item.name) for item in fields(cls)})


@dataclass(frozen=True)
class Design:
    """How a sample was drawn: the `details` of a provenance step whose origin is `sample`.

    Examples:
        >>> import netstore
        >>> drawn = netstore.sample("edges", netstore.Interactions.from_lists(["ab", "bc", "ca"]), 2)
        >>> design = Design.of(drawn.provenance)
        >>> design.scheme, design.size, design.parent.interactions
        ('edges', 2, 3)
    """

    scheme: str
    unit: str
    size: float
    settings: Mapping[str, Any]
    parent: Parent
    #: One of the contexts in `netstore.models.context`, or None if no model is coherent with the scheme.
    context: str | None = None
    #: Whether a snowball's first wave was cut short.
    cut: bool = False
    #: The probability with which p-sampling kept each vertex. Stored samples record it as `chance`.
    probability: float | None = None
    notes: tuple[str, ...] = ()
    #: The attribute that plays each role, such as `inclusion`. A name that the user's data holds is avoided.
    row_columns: Mapping[str, str] = field(default_factory=dict)
    vertex_columns: Mapping[str, str] = field(default_factory=dict)

    def provenance(self, seed: int, parent: Provenance) -> Provenance:
        """The provenance step that records this design."""
        details = {name: value for name, value in vars(self).items() if name != "scheme"}
        details["chance"] = details.pop("probability")
        return Provenance("sample", self.scheme, details, seed, parent)

    @classmethod
    def of(cls, step: Provenance) -> Design:
        """The design that a sampling step records."""
        try:
            details = {**step.details, "notes": tuple(step.details["notes"])}
            parent, probability = Parent(**details.pop("parent")), details.pop("chance", None)
            return cls(step.name, parent=parent, probability=probability, **details)
        except (KeyError, TypeError) as error:
            raise InputError(f"The record of this {step.name} sample's design is damaged: {error}.") from None

    @classmethod
    def latest(cls, provenance: Provenance) -> Design | None:
        """The design of the last sampling step, if there was one."""
        return next((cls.of(step) for step in provenance.steps() if step.origin == "sample"), None)

    @property
    def with_replacement(self) -> bool:
        """Whether a unit could be drawn more than once."""
        return bool(self.settings.get("replace"))

    @property
    def columns(self) -> set[str]:
        """The attributes that belong to the design, and not to the user's data."""
        return {*self.row_columns.values(), *self.vertex_columns.values()}

    def column(self, sample: Network, role: str) -> pl.Series:
        """The attribute of the vertices, or else of the rows, that plays a role in the design."""
        of_vertices = role in self.vertex_columns
        attributes = sample.vertices.attributes if of_vertices else sample.attributes
        name = (self.vertex_columns if of_vertices else self.row_columns)[role]
        if name not in attributes.columns:
            raise InputError(
                f"This {self.scheme} sample has lost its attribute {name!r}. Keep samples as Parquet or in "
                "the store, which hold every column."
            )
        return attributes[name]


@dataclass(frozen=True, kw_only=True)
class SampleSummary(Summary):
    """What `netstore sample` prints: a sample's summary, and how it was drawn.

    Attributes:
        notes: Remarks of the scheme, such as that a wave was cut short.
        queries: The Cypher that drew it, or None unless that was asked for.
    """

    scheme: str
    seed: int | None
    notes: tuple[str, ...]
    queries: tuple[str, ...] | None

    @classmethod
    def of(cls, summary: Summary, queries: Sequence[str] | None) -> SampleSummary:
        step = summary.provenance
        shown = None if queries is None else tuple(queries)
        notes = Design.of(step).notes
        return cls(**vars(summary), scheme=step.name, seed=step.seed, notes=notes, queries=shown)

    def sentences(self) -> list[str]:
        design = Design.of(self.provenance)
        sentences = [f"Sampled {counted(design.size, design.unit)} by {self.scheme}.", *super().sentences()]
        if self.queries == ():
            sentences.append(
                "No Cypher drew it: a file, or a network that is converted, is sampled in memory."
            )
        return [*sentences, *self.notes, *(f"\n{query};" for query in self.queries or ())]
