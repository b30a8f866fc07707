"""The schemes of a graphex (section 7.3.7). Both drop the vertices that they leave isolated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models import context
from netstore.models.parameters import NON_NEGATIVE, PROBABILITY, parameter
from netstore.sampling import draws
from netstore.sampling.design import Estimator
from netstore.sampling.population import Population
from netstore.sampling.scheme import Drawn, Scheme
from netstore.sampling.vertices import distinct_members


@dataclass(frozen=True)
class PSampling(Scheme):
    """Each vertex is kept with probability `p`. A size instead is the time to thin a simulated graphex to."""

    name: ClassVar[str] = "p-sampling"
    unit: ClassVar[str] = "time"

    size: float | None = parameter(NON_NEGATIVE, None)  # type: ignore[assignment]
    p: float | None = parameter(PROBABILITY, None)

    def context(self, population: Population) -> str | None:
        return context.THINNING if population.pairwise else None

    def estimator(self, directed: bool) -> Estimator:
        return Estimator("vertices")

    @property
    def composes(self) -> bool:
        return True

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        made = population.summary.provenance.details
        time = made.get("size") if made.get("unit") == "time" else None
        if self.p is not None and self.size is None:
            p = self.p
        elif self.p is None and self.size is not None and time and self.size <= time:
            p = self.size / time
        else:
            raise InputError(
                "The p-sampling scheme needs `p`, the probability of keeping a vertex. For a simulated "
                "graphex it takes `size` instead, up to the time that was simulated."
            )
        total = population.vertex_count
        kept = draws.subset(total, rng.binomial(total, p), rng)
        drawn = Drawn(*population.part(population.within(kept)), probability=p)
        drawn.size, drawn.unit = (len(kept), "vertex") if time is None else (p * time, self.unit)
        drawn.row_columns["inclusion"] = p ** distinct_members(drawn).astype(float)
        return drawn


@dataclass(frozen=True)
class TSelection(Scheme):
    """The vertices whose `label`, a numeric attribute, is at most the size (eq. 7.14)."""

    name: ClassVar[str] = "t-selection"
    unit: ClassVar[str] = "time"

    size: float | None = parameter(NON_NEGATIVE, None)  # type: ignore[assignment]
    label: str = "time"

    def context(self, population: Population) -> str | None:
        return context.THINNING if population.pairwise else None

    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        table = population.part(np.arange(0), np.arange(population.vertex_count))[0].vertices
        if not len(table):
            return Drawn(*population.part(np.arange(0)))
        if not table.attributes.schema.get(self.label, pl.Null).is_numeric():
            raise InputError(
                "The t-selection scheme needs each vertex's time, and there is no numeric vertex attribute "
                f"{self.label!r}. Name one with `label`, or use p-sampling, which needs none."
            )
        kept = (table.attribute(self.label) <= self.sized(limit=np.inf)).arg_true()
        return Drawn(*population.part(population.within(kept.to_numpy().astype(np.int64))))
