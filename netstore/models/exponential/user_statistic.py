"""A step of a TERGM whose statistic is any Python function, by enumeration of the next graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.models.exponential.exact import enumerated_maximum
from netstore.models.exponential.solution import Solution
from netstore.models.exponential.space import FEW_PAIRS, all_pairs, subset, subset_marginals
from netstore.models.terms.setting import Setting
from netstore.networks import Graph, columns
from netstore.networks.pairs import pair_count
from netstore.numerics.newton import Choices

#: A number, or a vector of one length, for two adjacency matrices: before and after.
JointStatistic = Callable[[np.ndarray, np.ndarray], Any]


class UserTransition:
    """It calls the statistic once for each possible next graph."""

    def __init__(self, statistic: JointStatistic | None, setting: Setting) -> None:
        if not callable(statistic):
            raise InputError(
                f"The statistic of tergm is {statistic!r}; it must be a function f(before, after)."
            )
        self.statistic, self.size, self.directed = statistic, setting.size, setting.directed
        if pair_count(self.size, self.directed) > FEW_PAIRS:
            raise InputError(
                "A statistic of your own needs every graph enumerated, which allows 6 vertices "
                f"(4 if directed), not {self.size:,}. Use terms for larger graphs."
            )
        self.pairs = all_pairs(self.size, self.directed)
        empty = np.zeros((self.size or 3,) * 2, int)
        self.labels = [f"statistic{k + 1}" for k in range(np.size(statistic(empty, empty)))]

    def _matrix(self, keys: np.ndarray) -> np.ndarray:
        matrix = np.zeros((self.size, self.size), int)
        matrix[columns.key_pairs(keys)] = 1
        return columns.frozen(matrix if self.directed else matrix + matrix.T, int)

    def _number(self, graph: Graph) -> int:
        return int((1 << self.pairs.searchsorted(graph.keys)).sum())

    def _enumerated(self, before: Graph) -> np.ndarray:
        matrix = self._matrix(before.keys)
        nexts = (self._matrix(subset(self.pairs, number)) for number in range(2 ** len(self.pairs)))
        values = [np.ravel(np.asarray(self.statistic(matrix, after), float)) for after in nexts]
        if any(len(value) != len(self.labels) for value in values) or not np.isfinite(values).all():
            raise InputError(
                f"The statistic of tergm must give {len(self.labels)} finite numbers for every step."
            )
        return np.array(values)

    def _chances(self, coefficients: np.ndarray, before: Graph) -> np.ndarray:
        return Choices.among(self._enumerated(before)).chances(coefficients).outcomes[:, 0]

    def draws(
        self, coefficients: np.ndarray, before: Graph, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        chances = self._chances(coefficients, before)
        return [subset(self.pairs, rng.choice(len(chances), p=chances)) for _ in range(count)]

    def log_prob(self, coefficients: np.ndarray, before: Graph, after: Graph) -> float:
        weights = self._enumerated(before) @ coefficients
        return float(weights[self._number(after)] - np.logaddexp.reduce(weights))

    def marginal(
        self, coefficients: np.ndarray, before: Graph, source: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        keys = columns.pair_keys(source, target, self.directed)
        return subset_marginals(self.pairs, self._chances(coefficients, before), keys)

    def solve(
        self, steps: Sequence[tuple[Graph, Graph]], rng: np.random.Generator, effective_size: int | None
    ) -> list[Solution]:
        every = [self._enumerated(before) for before, _ in steps]
        seen = [values[self._number(after)] for values, (_, after) in zip(every, steps, strict=True)]
        maximum = enumerated_maximum(every, seen, np.ones(len(self.labels)))
        return [Solution(self.labels, np.sum(seen, axis=0), maximum)]
