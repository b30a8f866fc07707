"""The temporal exponential random graph model (eq. 11.3)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.context import WINDOW
from netstore.models.exponential.solution import ExponentialFit
from netstore.models.exponential.transitions import JointStatistic, TermTransition, Transition, UserTransition
from netstore.models.graphs.breaks import Breaks, Length
from netstore.models.graphs.process import DynamicModel
from netstore.models.graphs.steps import StepStream
from netstore.models.graphs.waves import HistoryFit
from netstore.models.terms.setting import Setting
from netstore.models.terms.specification import Coefficients, WithTerms, fitted_setting
from netstore.models.terms.statistics import independent, parse
from netstore.networks import Graph, History, TieChanges, Vertices
from netstore.numerics.mcmc import check_effective_size
from netstore.stats.transitions import Transitions, evenly_spaced


def _transition(terms: str | None, statistic: JointStatistic | None, setting: Setting) -> Transition:
    """The distribution of one step, from either a formula or a function."""
    if (terms is None) == (statistic is None):
        raise InputError(
            'tergm needs either terms, such as "edges + mutual", or a Python function as its statistic.'
        )
    return UserTransition(statistic, setting) if terms is None else TermTransition(parse(terms), setting)


def _steps(history: History) -> list[tuple[Graph, Graph]]:
    """The graphs before and after each step."""
    if history.continuous:
        raise InputError(
            "tergm moves from wave to wave, and this history is continuous. Observe it at chosen times with "
            "History.from_graphs([history.snapshot(t) for t in times]), or fit rewiring."
        )
    return list(pairwise(history.waves()))


@dataclass(frozen=True, kw_only=True)
class TemporalFit(ExponentialFit, HistoryFit):
    """A fitted TERGM."""


@dataclass(frozen=True, eq=False)
class TERGM(WithTerms, DynamicModel):
    """A Markov chain of graphs, in which each step is an exponential family given the graph before it.

    `Form(~terms) + Persist(~terms)` is the separable model of Krivitsky and Handcock: the union of the two
    graphs and their intersection follow independent ERGMs. Terms with no operator serve for both. With
    `stability`, `delrecip`, `Cross()` or `Change(~edges)` the model is joint: one ERGM for the next graph.

    In place of terms, `statistic(before, after)` may be any function of two adjacency matrices. Every next
    graph is then enumerated, which suits a few vertices. The other parameters are those of `ERGM`.
    With dyad-dependent terms the chain is not projective (section 11.2.2.1).

    Args:
        statistic: In place of `terms`, a function of the adjacency matrices before and after a step.
        terms: A formula in statnet's notation.
        coefficients: A list in the order of the statistics, or a table by their labels.
        directed: Whether ties have a direction.
        vertices: Columns of vertex attributes, with any names under `vertex`.
        covariates: A matrix or a graph for each `edgecov` term, by name.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> waves = TERGM("edges", [-3, 1]).simulate(30, until=3, seed=1)
        >>> list(TERGM.fit(waves).parameters)
        ['Form~edges', 'Persist~edges']
    """

    name: ClassVar[str] = "tergm"

    terms: str | None = None
    coefficients: Coefficients = ()
    directed: bool | None = None  # type: ignore[assignment]
    vertices: Mapping[str, Any] | Vertices | None = None
    covariates: Mapping[str, Any] | None = None
    statistic: JointStatistic | None = None

    def __post_init__(self) -> None:
        self._normalise_setting(() if self.terms is None else parse(self.terms))
        self._normalise_coefficients(_transition(self.terms, self.statistic, self._setting).labels)

    @classmethod
    def example(cls) -> Self:
        return cls("Form(~edges + triangle) + Persist(~edges + triangle)", [-2.0, -1.0, 0.0, 1.5])

    @classmethod
    def _labels(cls, terms: str, setting: Setting) -> list[str]:
        return _transition(terms, None, setting).labels

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        projective = not options.get("statistic") and independent(parse(options.get("terms") or "edges"))
        return super().contexts(options) if projective else frozenset({WINDOW})

    @classmethod
    def quick(cls, network: History, options: Mapping[str, Any]) -> bool:
        """Whether a fit takes a few seconds. It builds every wave."""
        return len(network.times) * (network.size + 2000) + network.rows <= 2_000_000

    @classmethod
    def diagnostic_steps(cls, model: Any) -> int:
        """A step is slow where it takes a Markov chain or an enumeration."""
        return 24 if model.terms and independent(parse(model.terms)) else 2

    def _on(self, graph: Graph) -> Transition:
        self._check_graph(graph)
        return _transition(self.terms, self.statistic, self._setting.over(graph.vertices))

    def vertex_table(self, size: int, rng: np.random.Generator) -> Vertices:
        return self._setting.resized(size).vertices

    def evolve(self, initial: Graph, rng: np.random.Generator) -> StepStream:
        return _TemporalStream(self, self.accepted(initial), rng)

    def next_graphs(
        self, before: Graph, gap: float, count: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        return self._on(before).draws(self._point, before, count, rng)

    def log_prob(self, network: History) -> float:
        """The log-probability of the later waves, given the first."""
        steps = _steps(network)
        transition = self._on(steps[0][0] if steps else network.waves()[0])
        return float(sum(transition.log_prob(self._point, *step) for step in steps))

    def transition_probability(self, before: Graph, after: Graph) -> float:
        """Return the probability of one step.

        Args:
            before: The graph before it.
            after: The graph after it, on the same vertices.

        Raises:
            InputError: If dyad-dependent terms would have to be summed over too many graphs.

        Examples:
            >>> empty = Graph(Vertices.numbered(3), [], [])
            >>> round(TERGM("edges", [0, 0]).transition_probability(empty, empty), 3)
            0.125
        """
        return float(np.exp(self.log_prob(History.from_graphs([before, after]))))

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self._on(graph).marginal(self._point, graph, np.asarray(source), np.asarray(target))

    @classmethod
    def estimate(
        cls,
        network: History,
        *,
        terms: str | None = None,
        statistic: JointStatistic | None = None,
        covariates: Mapping[str, Any] | None = None,
        breaks: Length | None = None,
        effective_size: int | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> ExponentialFit:
        """Maximum likelihood given the first wave. The default terms are edges and, if directed, mutual.

        `breaks` is as in `Rewiring.estimate`, and the other options are as in `ERGM.estimate`.

        Args:
            network: The data.
            statistic: In place of `terms`, a function of the adjacency matrices before and after a step.
            terms: A formula in statnet's notation.
            covariates: A matrix or a graph for each `edgecov` term, by name.
            breaks: The least length of a stretch with no ties that is left out, or False to keep them all.
            effective_size: The effective number of Monte Carlo draws to reach.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The coefficients, with AIC, BIC and any Monte Carlo diagnostics.

        Raises:
            InputError: If the history is unbroken, or has one wave.
            FitError: If the model is degenerate, a coefficient is not identifiable, or the chains do not
                converge.
        """
        check_effective_size(effective_size)
        steps = _steps(network)
        if not steps:
            raise InputError(
                "Fitting tergm needs at least two waves, and this history has one. Fit ergm to it."
            )
        left_out = Breaks.chosen(network.merged, breaks)
        steps = [steps[number] for number in left_out.counted_steps(Transitions.of(network))]
        if terms is None and statistic is None:
            terms = "edges + mutual" if network.directed else "edges"
        setting, seed = Setting.observed(network, covariates), resolve_seed(seed)
        rng, pairs = np.random.default_rng(seed), len(steps) * steps[0][0].pairs
        solutions = _transition(terms, statistic, setting).solve(steps, rng, effective_size)
        point = np.concatenate([solution.maximum.point for solution in solutions])
        model = cls(terms, point, statistic=statistic, **fitted_setting(setting))
        fit = TemporalFit.from_solutions(model, network, solutions, pairs, seed, level)
        even = evenly_spaced(network.gaps)
        uneven = "" if even else " The waves are unevenly spaced, yet each gap counts as one step."
        given = f"The likelihood is that of the {len(steps) + 1:,} waves given the first.{uneven}"
        return replace(fit, breaks=left_out.least, notes=(given, *left_out.notes(), *fit.notes))


class _TemporalStream(StepStream):
    """Draws each next graph whole."""

    def __init__(self, model: TERGM, initial: Graph, rng: np.random.Generator) -> None:
        super().__init__(initial)
        self.rng = rng
        self.change(model)

    def change(self, model: TERGM) -> None:
        self.transition, self.coefficients = model._on(self.graph()), model._point

    def steps(self, most: int, limit: int) -> tuple[int, TieChanges]:
        return self.moved_to(self.transition.draws(self.coefficients, self.graph(), 1, self.rng)[0])
