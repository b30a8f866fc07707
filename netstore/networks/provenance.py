"""Where a network came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from netstore.core.results import plain


@dataclass(frozen=True)
class Provenance:
    """One step in a network's making, and the steps before it.

    Attributes:
        origin: "python", "file", "model", "session", "sample" or "conversion".
        name: The file, model, scheme or conversion.
        details: Its settings, as JSON values.
        seed: The seed of a random step.
        parent: The step before.
        reading: How a file was read. It belongs to that one act, so it is neither compared nor saved.

    Examples:
        >>> print(Provenance("file", "calls.csv").converted("project"))
        file calls.csv, converted by project
    """

    origin: str = "python"
    name: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    parent: Provenance | None = None
    reading: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "details", plain(self.details))

    def converted(self, name: str, **details: Any) -> Provenance:
        """The provenance of a network converted from this one."""
        return Provenance("conversion", name, details, parent=self)

    def steps(self) -> Iterator[Provenance]:
        """This step and its ancestors, latest first."""
        yield self
        if self.parent:
            yield from self.parent.steps()

    def to_dict(self) -> dict[str, Any]:
        saved = {name: value for name, value in vars(self).items() if name != "reading"}
        return {**saved, "parent": self.parent.to_dict() if self.parent else None}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Provenance:
        parent = record.get("parent")
        return cls(**{**record, "parent": cls.from_dict(parent) if parent else None})

    def __str__(self) -> str:
        seed = "" if self.seed is None else f" (seed {self.seed})"
        if not self.parent:
            return f"{'Python object' if self.origin == 'python' else self.origin} {self.name}".strip() + seed
        if (self.origin, self.name) == ("conversion", "concat"):
            return f"{self.parent} and {len(self.details['parts']) - 1:,} more"
        verb = {"sample": "sampled", "conversion": "converted"}.get(self.origin, "continued")
        return f"{self.parent}, {verb} by {self.name}{seed}"
