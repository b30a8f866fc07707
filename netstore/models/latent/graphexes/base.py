"""The base of graphex models, whose size is a time and whose graphs show only vertices with ties."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.graphs.diagnostics import GraphModel
from netstore.models.graphs.expressions import function_of
from netstore.networks import Graph, Vertices
from netstore.numerics import ragged


class Atoms(NamedTuple):
    """Pairs, with repeats and loops allowed, among `size` potential vertices that have some attributes."""

    size: int
    source: np.ndarray
    target: np.ndarray
    attributes: dict[str, np.ndarray]
    directed: bool = False


@dataclass(frozen=True, kw_only=True)
class GraphexModel(GraphModel):
    """A draw of size t holds the ties among the vertices that were born by time t (section 7.3).

    Vertices are in order of birth, which is their attribute `time`. `warp` is an increasing formula in t, or
    a function, that gives the measure of [0, t] (section 8.7); without it, that is t.
    """

    unit: ClassVar[str] = "time"
    degree_check: ClassVar[str] = "distribution"
    quick_size: ClassVar[float] = 100_000

    warp: str | Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.warp is None or isinstance(self.warp, str) or callable(self.warp)):
            raise InputError(
                f'The {self.name} parameter warp is {self.warp!r}; give a formula, such as "t^2".'
            )
        self.measure(1.0)

    @cached_property
    def _warp(self) -> Callable[..., np.ndarray]:
        return function_of("t" if self.warp is None else self.warp, ("t",), f"The {self.name} parameter warp")

    def measure(self, size: float) -> float:
        """The warped length of the times from 0 to `size`."""
        if self.warp is None:
            return float(size)
        values = self._warp(np.linspace(0, size, 257))
        if values[0] != 0 or not np.isfinite(values).all() or (np.diff(values) < 0).any():
            raise InputError(f"The {self.name} parameter warp must be 0 at t = 0, finite, and never fall.")
        return float(values[-1])

    @abstractmethod
    def atoms(self, measure: float, rng: np.random.Generator) -> Atoms:
        """The pairs that form in a stretch of time of this warped length."""

    def draw(self, size: float, rng: np.random.Generator) -> Graph:
        measure = self.measure(size)
        atoms = self.atoms(measure, rng)
        apart = atoms.source != atoms.target
        source, target = atoms.source[apart], atoms.target[apart]
        seen = np.zeros(atoms.size, bool)
        seen[source] = seen[target] = True
        born = rng.permutation(np.flatnonzero(seen))
        number = np.zeros(atoms.size, np.int32)
        number[born] = np.arange(len(born))
        keys = ragged.distinct(ragged.pair_keys(number[source], number[target], atoms.directed))
        times = self._unwarped(np.sort(rng.random(len(born))) * measure, size)
        latent = {name: values[born] for name, values in atoms.attributes.items()}
        vertices = Vertices.numbered(len(born), pl.DataFrame({"time": times} | latent, nan_to_null=True))
        return Graph.from_keys(vertices, keys, directed=atoms.directed, ordered=True)

    def _unwarped(self, measures: np.ndarray, size: float) -> np.ndarray:
        """The times at which the warp reaches these values, by bisection."""
        if self.warp is None:
            return measures
        times = np.zeros(len(measures))
        for step in size / 2.0 ** np.arange(1, 53):
            times += step * (self._warp(times + step) < measures)
        return times
