"""What the `sample` command reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from netstore.core.results import counted
from netstore.sampling.design import Design
from netstore.stats.summary import Summary


@dataclass(frozen=True, kw_only=True)
class SampleSummary(Summary):
    """A sample's summary and its design. `queries` is None unless they were asked for."""

    scheme: str
    seed: int | None
    notes: tuple[str, ...]
    queries: tuple[str, ...] | None

    @classmethod
    def of(cls, summary: Summary, queries: Sequence[str] | None) -> SampleSummary:
        step = summary.provenance
        shown = None if queries is None else tuple(queries)
        return cls(
            **vars(summary), scheme=step.name, seed=step.seed, notes=Design.of(step).notes, queries=shown
        )

    def sentences(self) -> list[str]:
        design = Design.of(self.provenance)
        said = [
            f"Sampled {counted(design.size, design.unit)} by {self.scheme}.",
            *super().sentences(),
            *self.notes,
        ]
        if self.queries is None:
            return said
        run = [f"\n{query};" for query in self.queries]
        return said + (
            run or ["No Cypher drew it: a file, or a network that is converted first, is sampled in memory."]
        )
