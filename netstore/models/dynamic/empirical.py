"""The empirical distribution of increments (eq. 11.19), and its exchangeable average (eq. 11.20)."""

import math
from collections import Counter
from functools import cached_property
from itertools import permutations

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.dynamic.maps import RewiringMaps
from netstore.networks import Graph, Vertices
from netstore.numerics.ragged import key_pairs, pair_keys

#: The most vertices that an increment may touch for its relabellings to be listed: 7! is 5,040.
MAX_TOUCHED = 7


class IncrementDistribution:
    """Each distinct increment of a history, and how often it came."""

    def __init__(self, increments: list[np.ndarray], vertices: Vertices, directed: bool) -> None:
        self.vertices, self.directed, self.steps = vertices, directed, len(increments)
        self._counts = Counter(keys.tobytes() for keys in increments)

    def _keys(self, increment: Graph) -> np.ndarray:
        """An increment's sorted pair keys on the history's vertices."""
        if increment.directed != self.directed:
            raise InputError("The increment must be directed if and only if the history is.")
        numbers = self.vertices.numbers(increment.vertices.names)
        return np.sort(pair_keys(numbers[increment.source], numbers[increment.target], self.directed))

    def empirical(self, increment: Graph) -> float:
        """The share of steps with exactly this increment (eq. 11.19).

        Args:
            increment: The graph of the pairs that flip, on vertices of the history.

        Raises:
            InputError: If its direction or a vertex is not the history's.
        """
        return self._counts[self._keys(increment).tobytes()] / self.steps

    def exchangeable(self, increment: Graph) -> float:
        """The mean of the empirical probability over this increment's relabellings (eq. 11.20).

        Args:
            increment: The graph of the pairs that flip, on vertices of the history.

        Raises:
            InputError: As `empirical` does, or if its ties touch more than 7 vertices.
        """
        probability = self._exchangeable(self._keys(increment))
        if probability is None:
            raise InputError(f"Relabellings are listed only for increments on up to {MAX_TOUCHED} vertices.")
        return probability

    def _shapes(self, keys: np.ndarray, every: bool) -> tuple[int, np.ndarray] | None:
        """The number of vertices touched, and the ties among them as bits, under one labelling or all."""
        if len(keys) > MAX_TOUCHED**2:
            return None
        touched, ends = np.unique(np.stack(key_pairs(keys)), return_inverse=True)
        if len(touched) > MAX_TOUCHED:
            return None
        numbers = range(len(touched))
        orders = np.array(list(permutations(numbers)) if every else [numbers], np.int64)
        first, second = ends.reshape(2, -1)
        source, target = key_pairs(pair_keys(orders[:, first], orders[:, second], self.directed))
        return len(touched), np.unique((np.int64(1) << source * MAX_TOUCHED + target).sum(axis=1))

    @cached_property
    def _shape_counts(self) -> Counter[int]:
        """How often each small increment came, with the vertices that it touches renumbered in order."""
        counts: Counter[int] = Counter()
        for keys, count in self._counts.items():
            if shape := self._shapes(np.frombuffer(keys, np.int64), every=False):
                counts[int(shape[1][0])] += count
        return counts

    def _exchangeable(self, keys: np.ndarray) -> float | None:
        """Eq. 11.20, or None if the increment touches too many vertices."""
        if (found := self._shapes(keys, every=True)) is None:
            return None
        touched, shapes = found
        seen = sum(self._shape_counts[shape] for shape in shapes.tolist())
        return seen / (self.steps * len(shapes) * math.comb(len(self.vertices), touched))

    def to_frame(self, most: int | None = None) -> pl.DataFrame:
        """The commonest increments: their first few ties, their size, their count and both probabilities."""
        names, arrow, rows = self.vertices.names, " -> " if self.directed else " - ", []
        for packed, count in self._counts.most_common(most):
            keys = np.frombuffer(packed, np.int64)
            ties = [arrow.join(ends) for ends in zip(*map(names.gather, key_pairs(keys[:6])), strict=True)]
            shown = ", ".join(ties + ["..."] * (len(keys) > len(ties)))
            rows.append((shown, len(keys), count, count / self.steps, self._exchangeable(keys)))
        schema = {"increment": pl.String, "ties": pl.Int64, "count": pl.Int64}
        probabilities = dict.fromkeys(("empirical", "exchangeable"), pl.Float64)
        return pl.DataFrame(rows, schema={**schema, **probabilities}, orient="row")

    def process(self, *, exchangeable: bool) -> RewiringMaps:
        """The Levy process whose increments follow eq. 11.19, or eq. 11.20, on any number of vertices."""
        return RewiringMaps(
            [{"flip": np.column_stack(key_pairs(np.frombuffer(keys, np.int64)))} for keys in self._counts],
            np.array(list(self._counts.values()), float),
            relabel=exchangeable,
            vertices=self.vertices.names.to_list(),
            directed=self.directed,
        )
