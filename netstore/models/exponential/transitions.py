"""One step of a TERGM, as one ERGM or two on spaces that the previous graph defines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from netstore.core.errors import InputError
from netstore.models.exponential.distribution import Law
from netstore.models.exponential.estimation import solve
from netstore.models.exponential.exact import Observation
from netstore.models.exponential.solution import Solution
from netstore.models.exponential.space import Space
from netstore.models.terms.design import Design
from netstore.models.terms.formula import Term
from netstore.models.terms.setting import Setting
from netstore.models.terms.statistics import OPERATORS, statistics
from netstore.networks import Graph, columns

_MEMORY = {"stability", "changes", "delrecip"}


class Transition(Protocol):
    """A family of laws for the next graph, on one vertex table."""

    labels: list[str]

    def draws(
        self, coefficients: np.ndarray, before: Graph, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """The sorted keys of each of `count` next graphs."""

    def log_prob(self, coefficients: np.ndarray, before: Graph, after: Graph) -> float:
        """The log-probability of a step."""

    def marginal(
        self, coefficients: np.ndarray, before: Graph, source: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        """The chance that each pair is a tie of the next graph."""

    def solve(
        self, steps: Sequence[tuple[Graph, Graph]], rng: np.random.Generator, effective_size: int | None
    ) -> list[Solution]:
        """The estimates of the independent parts of the likelihood, in the order of the labels."""


class _Part:
    """The terms under one operator. Under Diss a coefficient is minus that of Persist."""

    def __init__(self, operator: str, terms: Sequence[tuple[str, Term]], setting: Setting) -> None:
        self.operator, self.terms, self.setting = operator, terms, setting
        empty = Graph(setting.vertices, np.empty(0, int), np.empty(0, int), directed=setting.directed)
        self.design = self._design(empty if operator == "Cross" else None)
        self.sign = -1.0 if operator == "Diss" else 1.0

    def _design(self, previous: Graph | None) -> Design:
        setting = replace(self.setting, previous=previous)
        found = statistics([term for _, term in self.terms], setting)
        prefixes = [prefix for prefix, term in self.terms for _ in statistics([term], setting)]
        labels = [
            (prefix + s.label).replace("Change~changes", "Change~edges")
            for prefix, s in zip(prefixes, found, strict=True)
        ]
        return Design([replace(s, label=label) for s, label in zip(found, labels, strict=True)], setting)

    def space(self, before: Graph) -> Space:
        if self.operator == "Cross":
            return Space(self._design(before))
        return (
            Space(self.design, keep=before) if self.operator == "Form" else Space(self.design, within=before)
        )

    def outcome(self, before: Graph, after: Graph) -> Graph:
        """The graph that this part's law governs."""
        if self.operator == "Cross":
            return after
        if self.operator == "Form":
            return self.design.graph(columns.distinct(np.append(before.keys, after.keys)))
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
    """A step given by terms."""

    def __init__(self, terms: Sequence[Term], setting: Setting) -> None:
        self.parts = [_Part(operator, inside, setting) for operator, inside in _split(terms).items()]
        self.labels = [label for part in self.parts for label in part.design.labels]

    def _laws(self, coefficients: np.ndarray, before: Graph) -> Iterator[tuple[_Part, Law]]:
        shares = np.split(coefficients, np.cumsum([len(part.design.labels) for part in self.parts]))
        for part, share in zip(self.parts, shares, strict=False):
            yield part, Law(part.space(before), part.sign * share)

    def draws(
        self, coefficients: np.ndarray, before: Graph, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        parts = []
        for part, law in self._laws(coefficients, before):
            drawn = [law.draw(rng, before)] if count == 1 else law.draws(before, count, rng)
            kept = before.keys if part.operator == "Form" else before.keys[:0]
            parts.append([np.setdiff1d(keys, kept, assume_unique=True) for keys in drawn])
        return [np.sort(np.concatenate(ties)) for ties in zip(*parts, strict=True)]

    def log_prob(self, coefficients: np.ndarray, before: Graph, after: Graph) -> float:
        return sum(
            law.log_prob(part.outcome(before, after)) for part, law in self._laws(coefficients, before)
        )

    def marginal(
        self, coefficients: np.ndarray, before: Graph, source: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        chances, present = np.empty(len(source)), before.has_ties(source, target)
        for part, law in self._laws(coefficients, before):
            governed = (present != (part.operator == "Form")) | (part.operator == "Cross")
            chances[governed] = law.marginal(before, source[governed], target[governed])
        return chances

    def solve(
        self, steps: Sequence[tuple[Graph, Graph]], rng: np.random.Generator, effective_size: int | None
    ) -> list[Solution]:
        solutions = []
        for part in self.parts:
            observations = [
                Observation(part.space(before), part.outcome(before, after)) for before, after in steps
            ]
            found = solve(observations, rng, effective_size)
            signed = replace(
                found.maximum, point=part.sign * found.maximum.point, limits=part.sign * found.maximum.limits
            )
            solutions.append(replace(found, maximum=signed, observed=part.sign * found.observed))
        return solutions
