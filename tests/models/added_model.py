"""A whole model in one file, as the manual tells a contributor to write one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.models import Fit, RelationalModel
from netstore.models.parameters import Domain, parameter
from netstore.models.streams import Block, InteractionStream
from netstore.numerics.intervals import proportion


@dataclass(frozen=True)
class Uniform(RelationalModel):
    """Each end of an edge is a newcomer with probability `p`, and otherwise a uniform earlier vertex."""

    name = "uniform"

    p: float = parameter(Domain(0, 1, "()"))

    @classmethod
    def example(cls):
        return cls(p=0.2)

    @classmethod
    def estimate(cls, network, *, level=0.95):
        p = proportion(np.count_nonzero(network.degrees) - 1, network.degrees.sum() - 1, level)
        about = {"name": cls.name, "unit": cls.unit, "size": network.size, "method": "maximum likelihood"}
        return Fit(**about, parameters={"p": p}, level=level, model=cls(p.estimate))

    def score(self, network, first):
        new = pl.Series(network.members).is_first_distinct().to_numpy()
        seen = np.maximum(np.cumsum(new) - new, 1)
        return np.log(np.where(new, self.p, (1 - self.p) / seen))[network.offsets[first] :]

    def next_member(self, past, given):
        return np.append((1 - self.p) * (past.degrees > 0) / np.count_nonzero(past.degrees), self.p)

    def arrivals(self, rng, past=None):
        return UniformStream(self.p, rng, len(past.vertices) if past else 0)


class UniformStream(InteractionStream):
    kind, directed = "edge", True

    def __init__(self, p, rng, vertices):
        self.p, self.rng, self.vertex_count = p, rng, vertices

    def draw(self, interactions):
        members = np.empty(2 * interactions, np.int32)
        for place, (coin, pick) in enumerate(self.rng.random((2 * interactions, 2))):
            new = coin < self.p or not self.vertex_count
            members[place] = self.vertex_count if new else int(pick * self.vertex_count)
            self.vertex_count += int(new)
        return Block(members, np.arange(0, 2 * interactions + 1, 2))
