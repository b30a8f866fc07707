"""The exponential random graph model (eq. 2.8)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import FitError, choose
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.adequacy import Diagnostic
from netstore.models.exponential.distribution import Distribution
from netstore.models.exponential.estimation import solve
from netstore.models.exponential.exact import Observation
from netstore.models.exponential.solution import PSEUDO, ExponentialFit
from netstore.models.exponential.space import Space
from netstore.models.graphs.diagnostics import GraphModel
from netstore.models.terms.design import Design
from netstore.models.terms.setting import Setting
from netstore.models.terms.specification import Coefficients, WithTerms, fitted_setting
from netstore.models.terms.statistics import independent, parse
from netstore.networks import Graph, Vertices, require
from netstore.numerics.mcmc import check_effective_size


def _default_terms(graph: Graph) -> str:
    """Density, any reciprocity, and clustering, which with two modes is among pairs of one mode."""
    if graph.possible.sender:
        return "edges"
    return f"edges{' + mutual' * graph.directed} + {'gwdsp' if graph.modes else 'gwesp'}(0.25)"


def _direction_hints(graph: Graph) -> list[str]:
    """An undirected edge list that is read as directed gives other estimates, or a degenerate model."""
    read_as_directed = graph.directed and graph.provenance.origin == "file"
    if read_as_directed and graph.rows and not (graph.mutual_count or graph.modes):
        return ["The graph was read as directed, yet no tie is returned. Did you mean `undirected=True`?"]
    return []


@dataclass(frozen=True, eq=False)
class ERGM(WithTerms, GraphModel):
    """A graph's probability is proportional to exp(coefficients . statistics).

    `terms` is a formula in statnet's notation. `vertices` is a table of columns for terms that use
    attributes, with names under `vertex`; a larger graph repeats its rows. `covariates` holds a matrix or a
    Graph for each `edgecov`. The graph is directed if a term needs that, unless `directed` says.

    Dyad-independent terms are drawn and fitted exactly, and are consistent under selection. Others take a
    Markov chain, and are not (section 5.6.2).

    Args:
        terms: A formula in statnet's notation.
        coefficients: A list in the order of the statistics, or a table by their labels.
        directed: Whether ties have a direction.
        vertices: Columns of vertex attributes, with any names under `vertex`.
        covariates: A matrix or a graph for each `edgecov` term, by name.
        sender: The mode that sends every tie, where `vertices` has two modes under `vertex_mode`.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> graph = ERGM("edges + mutual", [-3, 2]).simulate(60, seed=1)
        >>> ERGM.fit(graph, terms="edges + mutual").parameters["mutual"].covers(2)
        True
    """

    name: ClassVar[str] = "ergm"
    two_mode_version: ClassVar[str | None] = name

    terms: str
    coefficients: Coefficients
    directed: bool | None = None
    vertices: Mapping[str, Any] | Vertices | None = None
    covariates: Mapping[str, Any] | None = None
    sender: str | None = None

    def __post_init__(self) -> None:
        self._normalise_setting(parse(self.terms))
        self._normalise_coefficients(self._labels(self.terms, self._setting))

    @classmethod
    def example(cls) -> Self:
        return cls("edges + triangle", [-1.0, -1.0])

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        projective = options.get("terms") and independent(parse(options["terms"]))
        return super().contexts(options) if projective else frozenset()

    @classmethod
    def prediction_options(cls, network: Graph) -> dict[str, Any]:
        """A comparison scores each tie given the rest, which is what the pseudo-likelihood fits."""
        return {"method": "pseudo"}

    @classmethod
    def quick(cls, network: Graph, options: Mapping[str, Any]) -> bool:
        """Whether a fit takes a few seconds. A change statistic costs about the degrees of its two ends."""
        work = network.size + np.square(network.degrees, dtype=float).sum()
        return work <= (1e9 if options.get("method") == "pseudo" else 20_000)

    @cached_property
    def _distributions(self) -> dict[int, Distribution]:
        return {}

    def _sized(self, size: int) -> Distribution:
        """The distribution at one size. The last few are cached, with their normalisers and burn-ins."""
        if size not in self._distributions:
            if len(self._distributions) >= 4:
                self._distributions.clear()
            self._distributions[size] = self._distribution(self._setting.resized(size))
        return self._distributions[size]

    def _distribution(self, setting: Setting) -> Distribution:
        return Distribution(Space(Design.of(self.terms, setting)), self._point)

    def _on(self, graph: Graph) -> Distribution:
        """The distribution on this graph's vertices."""
        self._check_graph(graph)
        if self._setting.in_order(graph.vertices):
            return self._sized(graph.size)
        return self._distribution(self._setting.over(graph.vertices))

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        distribution = self._sized(size)
        return distribution.space.design.graph(distribution.draw(rng))

    def replicates(self, graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Graph]:
        """Many draws on a graph's vertices, from one chain that starts at the graph."""
        draws = self._on(graph).draws(graph, count, rng)
        return (Graph.from_keys(graph.vertices, keys, directed=graph.directed) for keys in draws)

    def log_prob(self, network: Graph) -> float:
        return self._on(network).log_prob(network)

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self._on(graph).conditional(graph, source, target)

    @classmethod
    def diagnose(cls, fit: Any, network: Graph, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """A pseudo-likelihood fit is not simulated: it is chosen where a Markov chain would be too slow."""
        return () if fit.method == PSEUDO else super().diagnose(fit, network, rng)

    @staticmethod
    def statistics(graph: Graph, terms: str, covariates: Mapping[str, Any] | None = None) -> dict[str, float]:
        """Count a graph's statistics, like statnet's `summary`.

        Args:
            graph: The graph.
            terms: A formula in statnet's notation.
            covariates: A matrix or a graph for each `edgecov` term, by name.

        Returns:
            Each statistic's value by its label.

        Raises:
            InputError: If a term is not valid for this graph.

        Examples:
            >>> ERGM.statistics(Graph(Vertices.numbered(3), [0, 1], [1, 2]), "edges + kstar(2)")
            {'edges': 2.0, 'kstar2': 1.0}
        """
        require(graph, (Graph,), "Counting ERGM statistics")
        space = Space(Design.of(terms, Setting.observed(graph, covariates)))
        return dict(zip(space.design.labels, space.totals(graph).round(9).tolist(), strict=True))

    @classmethod
    def estimate(
        cls,
        network: Graph,
        *,
        terms: str | None = None,
        covariates: Mapping[str, Any] | None = None,
        method: str = "likelihood",
        effective_size: int | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> ExponentialFit:
        """Maximum likelihood. The terms are edges, mutual if directed, and gwesp(0.25) unless given.

        A Monte Carlo fit goes on until it has `effective_size` effective draws: by default from 2,000,
        where they are cheap, down to 100. Degeneracy and non-convergence raise a FitError. The `method`
        "pseudo" maximises the pseudo-likelihood instead, which is quick and has no valid intervals.

        Args:
            network: The data.
            method: "likelihood" or "pseudo".
            terms: A formula in statnet's notation.
            covariates: A matrix or a graph for each `edgecov` term, by name.
            effective_size: The effective number of Monte Carlo draws to reach.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The coefficients, with AIC, BIC and any Monte Carlo diagnostics.

        Raises:
            InputError: If a term is not valid, or the graph is past a limit.
            FitError: If the model is degenerate, a coefficient is not identifiable, or the chains do not
                converge.
        """
        pseudo = choose({"likelihood": False, "pseudo": True}, str(method), "method")
        check_effective_size(effective_size)
        terms = _default_terms(network) if terms is None else terms
        setting, seed = Setting.observed(network, covariates), resolve_seed(seed)
        observation = Observation(Space(Design.of(terms, setting)), network)
        hints = _direction_hints(network)
        try:
            solution = solve([observation], np.random.default_rng(seed), effective_size, pseudo=pseudo)
        except FitError as error:
            raise FitError(" ".join([str(error), *hints])) from None
        model = cls(terms, solution.maximum.point, sender=setting.sender, **fitted_setting(setting))
        fit = ExponentialFit.from_solutions(model, network, [solution], network.pairs, seed, level)
        return replace(fit, notes=(*hints, *fit.notes))
