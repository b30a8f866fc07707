"""One step of a TERGM: one ERGM or two on spaces that the previous graph defines, or any statistic."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.models.exponential.distribution import Distribution
from netstore.models.exponential.estimation import solve
from netstore.models.exponential.exact import Observation, enumerated_maximum
from netstore.models.exponential.solution import Solution
from netstore.models.exponential.space import FEW_PAIRS, Space, subset, subset_marginals
from netstore.models.terms.design import Design
from netstore.models.terms.formula import Term
from netstore.models.terms.setting import Setting
from netstore.models.terms.statistics import OPERATORS, statistics
from netstore.networks import Graph, columns
from netstore.networks.pairs import PossiblePairs, pair_count
from netstore.numerics import ragged
from netstore.numerics.newton import Choices

_MEMORY = {"stability", "changes", "delrecip"}


class _Part:
    """The terms under one operator. Under Diss a coefficient is minus that of Persist."""

    def __init__(self, operator: str, terms: Sequence[tuple[str, Term]], setting: Setting) -> None:
        self.operator, self.terms, self.setting = operator, terms, setting
        empty = Graph(setting.vertices, np.empty(0, int), np.empty(0, int), directed=setting.directed)
        self.design = self._design(empty if operator == "Cross" else None)
        self.sign = -1.0 if operator == "Diss" else 1.0

    def _design(self, previous: Graph | None) -> Design:
        """The part's design, with each label prefixed by its operator."""
        setting = replace(self.setting, previous=previous)
        found = statistics([term for _, term in self.terms], setting)
        prefixes = [prefix for prefix, term in self.terms for _ in statistics([term], setting)]
        labels = [
            (prefix + s.label).replace("Change~changes", "Change~edges")
            for prefix, s in zip(prefixes, found, strict=True)
        ]
        return Design([replace(s, label=label) for s, label in zip(found, labels, strict=True)], setting)

    def space(self, before: Graph) -> Space:
        """The graphs that this part's outcome can be, given the graph before the step."""
        if self.operator == "Cross":
            return Space(self._design(before))
        if self.operator == "Form":
            return Space(self.design, keep=before)
        return Space(self.design, within=before)

    def outcome(self, before: Graph, after: Graph) -> Graph:
        """The graph that this part's model governs."""
        if self.operator == "Cross":
            return after
        if self.operator == "Form":
            return self.design.graph(ragged.distinct(np.append(before.keys, after.keys)))
        return self.design.graph(np.intersect1d(before.keys, after.keys, assume_unique=True))


def _split(terms: Sequence[Term]) -> dict[str, list[tuple[str, Term]]]:
    """Each part's terms, with the prefixes of their labels."""
    names = {term.name for term in terms}
    if not names & {*OPERATORS, *_MEMORY}:
        return {operator: [(f"{operator}~", term) for term in terms] for operator in ("Form", "Persist")}
    separable = names & {"Form", "Persist", "Diss"}
    if separable and names not in ({"Form", "Persist"}, {"Form", "Diss"}):
        raise InputError(
            f"The terms of this tergm have {', '.join(sorted(names))} at the top level. A separable model "
            "has Form(~...) and one of Persist(~...) and Diss(~...), and nothing else."
        )
    parts: dict[str, list[tuple[str, Term]]] = {}
    for term in terms:
        if term.name == "Change" and term.inside != (Term("edges"),):
            raise InputError("Change() takes only ~edges, the number of pairs that change.")
        inside = (Term("changes"),) if term.name == "Change" else term.inside
        labelled = [(f"{term.name}~", inner) for inner in inside] or [("", term)]
        parts.setdefault(term.name if separable else "Cross", []).extend(labelled)
    return parts


class TermTransition:
    """A step given by terms.

    `draws` gives next graphs as sorted pair keys, `marginal` the probability that each pair is then a tie,
    and `solve` the estimates of the independent parts of the likelihood.
    """

    def __init__(self, terms: Sequence[Term], setting: Setting) -> None:
        self.parts = [_Part(operator, inside, setting) for operator, inside in _split(terms).items()]
        self.labels = [label for part in self.parts for label in part.design.labels]

    def _distributions(self, coefficients: np.ndarray, before: Graph) -> Iterator[tuple[_Part, Distribution]]:
        """Each part, with its distribution under its own share of the coefficients."""
        shares = np.split(coefficients, np.cumsum([len(part.design.labels) for part in self.parts]))
        for part, share in zip(self.parts, shares, strict=False):
            yield part, Distribution(part.space(before), part.sign * share)

    def draws(
        self, coefficients: np.ndarray, before: Graph, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        parts = []
        for part, distribution in self._distributions(coefficients, before):
            drawn = [distribution.draw(rng, before)] if count == 1 else distribution.draws(before, count, rng)
            kept = before.keys if part.operator == "Form" else before.keys[:0]
            parts.append([np.setdiff1d(keys, kept, assume_unique=True) for keys in drawn])
        return [np.sort(np.concatenate(ties)) for ties in zip(*parts, strict=True)]

    def log_prob(self, coefficients: np.ndarray, before: Graph, after: Graph) -> float:
        return sum(
            distribution.log_prob(part.outcome(before, after))
            for part, distribution in self._distributions(coefficients, before)
        )

    def marginal(
        self, coefficients: np.ndarray, before: Graph, source: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        probabilities, present = np.empty(len(source)), before.has_ties(source, target)
        for part, distribution in self._distributions(coefficients, before):
            governed = (present != (part.operator == "Form")) | (part.operator == "Cross")
            probabilities[governed] = distribution.marginal(before, source[governed], target[governed])
        return probabilities

    def solve(
        self, steps: Sequence[tuple[Graph, Graph]], rng: np.random.Generator, effective_size: int | None
    ) -> list[Solution]:
        solutions = []
        for part in self.parts:
            observations = [Observation(part.space(step[0]), part.outcome(*step)) for step in steps]
            found, sign = solve(observations, rng, effective_size), part.sign
            best = found.maximum
            signed = replace(best, point=sign * best.point, limits=sign * best.limits)
            solutions.append(replace(found, maximum=signed, observed=sign * found.observed))
        return solutions


#: A number, or a vector of one length, for two adjacency matrices: before and after.
JointStatistic = Callable[[np.ndarray, np.ndarray], Any]


class UserTransition:
    """A step whose statistic is any Python function, which is called once for each possible next graph."""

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
        self.pairs = PossiblePairs(self.size, self.directed).keys()
        empty = np.zeros((self.size or 3,) * 2, int)
        self.labels = [f"statistic{k + 1}" for k in range(np.size(statistic(empty, empty)))]

    def _matrix(self, keys: np.ndarray) -> np.ndarray:
        """The read-only adjacency matrix of these ties."""
        matrix = np.zeros((self.size, self.size), int)
        matrix[ragged.key_pairs(keys)] = 1
        return columns.frozen(matrix if self.directed else matrix + matrix.T, int)

    def _number(self, graph: Graph) -> int:
        return int((1 << self.pairs.searchsorted(graph.keys)).sum())

    def _enumerated(self, before: Graph) -> np.ndarray:
        """The statistic of the step to every next graph, in the order of `subset`."""
        matrix = self._matrix(before.keys)
        nexts = (self._matrix(subset(self.pairs, number)) for number in range(2 ** len(self.pairs)))
        values = [np.ravel(np.asarray(self.statistic(matrix, after), float)) for after in nexts]
        if any(len(value) != len(self.labels) for value in values) or not np.isfinite(values).all():
            raise InputError(
                f"The statistic of tergm must give {len(self.labels)} finite numbers for every step."
            )
        return np.array(values)

    def _probabilities(self, coefficients: np.ndarray, before: Graph) -> np.ndarray:
        return Choices.among(self._enumerated(before)).probabilities(coefficients).outcomes[:, 0]

    def draws(
        self, coefficients: np.ndarray, before: Graph, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        probabilities = self._probabilities(coefficients, before)
        return [subset(self.pairs, rng.choice(len(probabilities), p=probabilities)) for _ in range(count)]

    def log_prob(self, coefficients: np.ndarray, before: Graph, after: Graph) -> float:
        weights = self._enumerated(before) @ coefficients
        return float(weights[self._number(after)] - np.logaddexp.reduce(weights))

    def marginal(
        self, coefficients: np.ndarray, before: Graph, source: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        keys = ragged.pair_keys(source, target, self.directed)
        return subset_marginals(self.pairs, self._probabilities(coefficients, before), keys)

    def solve(
        self, steps: Sequence[tuple[Graph, Graph]], rng: np.random.Generator, effective_size: int | None
    ) -> list[Solution]:
        every = [self._enumerated(before) for before, _ in steps]
        seen = [values[self._number(after)] for values, (_, after) in zip(every, steps, strict=True)]
        maximum = enumerated_maximum(every, seen, np.ones(len(self.labels)))
        return [Solution(self.labels, np.sum(seen, axis=0), maximum)]


#: The distributions of the next graph on one vertex table, indexed by coefficients.
Transition = TermTransition | UserTransition
