"""A rewiring chain given by a list of its maps (eq. 11.9, 11.11)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.dynamic.engine import Moves, RewiringLaw
from netstore.models.parameters import NON_NEGATIVE, parameter
from netstore.networks import Vertices
from netstore.numerics.ragged import distinct, pair_keys

if TYPE_CHECKING:
    from netstore.models.dynamic.live import LiveTies

ACTIONS = ("form", "dissolve", "flip")


@dataclass(frozen=True)
class RewiringMaps(RewiringLaw):
    """Each step applies one of the `maps`, chosen with `weights` (equal unless given).

    A map lists pairs of vertex numbers under `form` (W0 = 1), `dissolve` (W1 = 0) and `flip` (both), and
    leaves other pairs as they are. The numbers are places in `vertices`, a list of names, or else rows of
    the graph. A graph that lacks some of those vertices gets the restricted maps (eq. 11.12).

    With `relabel`, each step first moves its map by a uniform permutation, which makes the chain
    exchangeable (eq. 11.13).

    It has no fit: a step shows W0 only at absent pairs and W1 only at present ones, so different
    distributions of maps can give the same chain.

    Args:
        maps: The maps to choose from.
        weights: Their relative probabilities.
        relabel: Whether each step permutes the vertices of its map.
        vertices: The names that the vertex numbers stand for.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> RewiringMaps([{"form": [[0, 1], [1, 2]]}]).simulate(3, until=1).snapshot(1).rows
        2
    """

    name: ClassVar[str] = "rewiring-maps"

    maps: list | tuple
    weights: np.ndarray | None = parameter(NON_NEGATIVE, None)
    relabel: bool = False
    vertices: list | tuple | None = None
    directed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self._pairs)
        if self.weights is not None and (np.shape(self.weights) != (count,) or not np.sum(self.weights) > 0):
            raise InputError(f"The weights are {self.weights}; give one for each of {count} maps, not all 0.")
        if self._named is not None and self._span > len(self._named):
            raise InputError(f"A map holds vertex {self._span - 1}, and only {len(self._named)} are named.")

    @classmethod
    def example(cls) -> Self:
        triangle, path = [[0, 1], [0, 2], [1, 2]], [[0, 1], [1, 2]]
        return cls([{"form": triangle}, {"dissolve": path, "flip": [[2, 3]]}], np.array([2.0, 1.0]))

    @classmethod
    def from_arrays(cls, maps: Sequence[tuple[Any, Any]], **parameters: Any) -> Self:
        """Build the model from maps written as in eq. 11.9.

        Args:
            maps: For each map, two square arrays of 0 and 1: W0 and then W1.
            **parameters: The model's other parameters.

        Raises:
            InputError: If the arrays differ in size, or are not symmetric in an undirected model.

        Examples:
            >>> ones = np.ones((3, 3), int)
            >>> RewiringMaps.from_arrays([(ones, ones)]).simulate(3, until=1).snapshot(1).rows
            3
        """
        arrays = np.asarray(maps)
        if arrays.ndim != 4 or arrays.shape[1:3] != (2, arrays.shape[3]) or not np.isin(arrays, (0, 1)).all():
            raise InputError("Each map must be two square arrays of 0 and 1, all of one size.")
        if not parameters.get("directed") and (arrays != arrays.swapaxes(2, 3)).any():
            raise InputError("A map is not symmetric. Make it so, or set directed=True.")
        off = ~np.eye(arrays.shape[3], dtype=bool)
        listed = [
            {"form": np.argwhere(off & (w0 == 1)), "dissolve": np.argwhere(off & (w1 == 0))}
            for w0, w1 in arrays
        ]
        return cls(listed, **parameters)

    @cached_property
    def _pairs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each map, the pairs that it forms if absent and those that it dissolves if present."""
        if not isinstance(self.maps, list | tuple) or not self.maps:
            raise InputError(f'The maps are {self.maps!r}; give a list, as in [{{"form": [[0, 1]]}}].')
        found = []
        for number, listed in enumerate(self.maps, 1):
            if not isinstance(listed, Mapping) or listed.keys() - ACTIONS:
                raise InputError(f"Map {number} must be a table whose keys are among: {', '.join(ACTIONS)}.")
            form, dissolve, flip = (_checked(listed.get(action, ()), action, number) for action in ACTIONS)
            found.append((np.concatenate([form, flip]), np.concatenate([dissolve, flip])))
        return found

    @cached_property
    def _span(self) -> int:
        return 1 + max(int(pairs.max(initial=-1)) for both in self._pairs for pairs in both)

    @cached_property
    def _named(self) -> Vertices | None:
        return None if self.vertices is None else Vertices(pl.Series(list(map(str, self.vertices))))

    def vertex_table(self, size: int, rng: np.random.Generator) -> Vertices:
        if self._named is None:
            return Vertices.numbered(size)
        return self._named.grown(size) if size > len(self._named) else self._named.take(np.arange(size))

    def _rows(self, vertices: Vertices) -> np.ndarray | None:
        """The graph's row for each named vertex, or its size for one that it lacks."""
        if self._named is None:
            return None
        present = self._named.names.is_in(vertices.names.implode())
        if len(vertices) and not present.any():
            raise InputError("None of the vertices that the maps name is in this graph.")
        rows = np.full(len(present), len(vertices))
        rows[present.to_numpy()] = vertices.numbers(self._named.names.filter(present))
        return rows

    def moves(self, vertices: Vertices) -> Moves:
        size, rows = len(vertices), None if self.relabel else self._rows(vertices)
        population = max(size, self._span if self._named is None else len(self._named))
        cumulative = np.cumsum(np.ones(len(self._pairs)) if self.weights is None else self.weights)

        def keys(pairs: np.ndarray) -> np.ndarray:
            pairs = pairs[(pairs < size).all(axis=1)]
            return distinct(pair_keys(pairs[:, 0], pairs[:, 1], self.directed))

        def jump(ties: LiveTies, rng: np.random.Generator) -> np.ndarray:
            form, dissolve = self._pairs[np.searchsorted(cumulative, rng.random() * cumulative[-1], "right")]
            ends = np.concatenate([form, dissolve])
            if self.relabel:
                touched, place = np.unique(ends, return_inverse=True)
                ends = rng.choice(population, len(touched), replace=False)[place.reshape(ends.shape)]
            elif rows is not None:
                ends = rows[ends]
            forming, dissolving = keys(ends[: len(form)]), keys(ends[len(form) :])
            return np.concatenate([forming[~ties.has(forming)], dissolving[ties.has(dissolving)]])

        return Moves.of_jump(jump, vertices)


def _checked(listed: Any, action: str, number: int) -> np.ndarray:
    """One action of a map, as two columns of vertex numbers."""
    refusal = InputError(
        f"Map {number}'s {action} must list pairs of different vertex numbers, as in [[0, 1]]."
    )
    try:
        pairs = np.asarray(listed)
    except ValueError:
        raise refusal from None
    if not pairs.size:
        return np.empty((0, 2), np.int64)
    numbered = pairs.shape[1:] == (2,) and pairs.dtype.kind in "iu" and pairs.min() >= 0
    if not numbered or (pairs[:, 0] == pairs[:, 1]).any():
        raise refusal
    return pairs.astype(np.int64)
