"""The latent space model of Hoff, Raftery and Handcock, with covariates (eq. 8.14)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from scipy.special import expit

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.core.results import NOT_IN_JSON
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.graphs.diagnostics import GraphFit, GraphModel
from netstore.models.parameters import NON_NEGATIVE, REAL, Domain, parameter
from netstore.models.terms.design import Design
from netstore.models.terms.setting import Setting
from netstore.models.terms.specification import Coefficients, WithTerms, fitted_setting
from netstore.models.terms.statistics import parse
from netstore.networks import Graph, Vertices, columns
from netstore.networks.pairs import check_ties, joined, pair_count, uniform_batches
from netstore.numerics import mcmc, ragged
from netstore.numerics.intervals import from_draws

#: Both a fit and a draw look at every pair.
MAX_FIT_VERTICES = 2000
MAX_DRAW_VERTICES = 30_000

MAX_DIMENSIONS = 10


@dataclass(frozen=True, kw_only=True)
class LatentSpaceFit(GraphFit):
    """Posterior means, standard deviations and equal-tailed intervals. `model` holds the positions fixed."""

    #: `vertex`, its coordinates `z1`, `z2`..., and `radius`, the root mean square distance of its draws.
    positions: pl.DataFrame
    #: Each parameter's effective sample size, R-hat and Monte Carlo error.
    diagnostics: pl.DataFrame
    seed: int
    #: The parameters by chain, draw and parameter.
    trace: np.ndarray = field(repr=False, metadata=NOT_IN_JSON)


def _design(terms: str, setting: Setting) -> Design:
    """The design of a formula whose terms must all be covariates of single ties."""
    design = Design.of(terms, setting)
    for statistic in design.statistics:
        if statistic.mutual or not statistic.independent:
            raise InputError(
                f"In latent-space ties are independent given the positions, so {statistic.label} cannot be "
                "a term. Use nodematch, nodefactor, nodecov, absdiff, edgecov and their directed forms."
            )
    return design


def _with_intercept(terms: str) -> str:
    return terms if any(term.name == "edges" for term in parse(terms)) else f"edges + {terms.lstrip('~ ')}"


def _coordinates(positions: np.ndarray) -> dict[str, np.ndarray]:
    return {f"z{axis}": values for axis, values in enumerate(positions.T, 1)}


@dataclass(frozen=True, eq=False)
class LatentSpace(WithTerms, GraphModel):
    """Given positions, ties are independent with log-odds `coefficients . covariates - distance`.

    The covariates are dyad-independent ERGM `terms`, where `edges` is the intercept; `vertices` and
    `covariates` are as in `ERGM`. `positions` has a row for each vertex. Vertices past its end, or all if
    it is not given, are placed independently, normal with this `variance` on each axis. A drawn graph has its
    positions as the vertex attributes `z1`, `z2` and so on. The model is consistent under selection.

    Args:
        dimensions: The number of coordinates of a position.
        variance: The variance of each coordinate of a new position.
        positions: The positions that are fixed, as a row for each vertex.
        coefficients: A list in the order of the statistics, or a table by their labels.
        terms: A formula in statnet's notation.
        directed: Whether ties have a direction.
        vertices: Columns of vertex attributes, with any names under `vertex`.
        covariates: A matrix or a graph for each `edgecov` term, by name.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> LatentSpace(1.5, variance=4.0).simulate(20, seed=1).vertices.attributes.columns
        ['z1', 'z2']
    """

    name: ClassVar[str] = "latent-space"
    degree_check: ClassVar[str] = "excess"

    coefficients: Coefficients
    terms: str = "edges"
    dimensions: int = parameter(Domain(1, MAX_DIMENSIONS), 2)
    variance: float = parameter(NON_NEGATIVE, 1.0)
    positions: np.ndarray | None = parameter(REAL, None)
    directed: bool | None = None
    vertices: Mapping[str, Any] | Vertices | None = None
    covariates: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalise_setting(parse(self.terms))
        self._normalise_coefficients(_design(self.terms, self._setting).labels)
        positions = None if self.positions is None else np.asarray(self.positions, float)
        if positions is not None and positions.shape[1:] != (self.dimensions,):
            raise InputError(
                f"The positions have the shape {positions.shape}; give a row of {self.dimensions} for each "
                "vertex, or set dimensions."
            )
        columns.set_fields(self, positions=positions)

    @classmethod
    def example(cls) -> Self:
        return cls(coefficients=1.5, variance=4.0)

    @classmethod
    def prediction_options(cls, network: Graph) -> dict[str, Any]:
        """Predictions need the mean map, which converges long before the intervals do."""
        return {"effective_size": 100}

    @classmethod
    def quick(cls, network: Graph, options: Mapping[str, Any]) -> bool:
        """Whether a fit takes a few seconds."""
        return network.size <= 150

    def _tie_probabilities(self, setting: Setting, positions: np.ndarray) -> Callable[..., np.ndarray]:
        """The function that gives the probability of a tie from each source to each target."""
        design = _design(self.terms, setting)
        table, axes = design.table @ self._point[:, None], np.ascontiguousarray(positions.T)

        def probabilities(source: np.ndarray, target: np.ndarray) -> np.ndarray:
            distances = np.sqrt(sum((axis[source] - axis[target]) ** 2 for axis in axes))
            return expit(design.pair_values(source, target, table)[:, 0] - distances)

        return probabilities

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        if size > MAX_DRAW_VERTICES:
            raise InputError(
                f"A latent-space draw looks at every pair, so its limit is {MAX_DRAW_VERTICES:,} vertices, "
                f"not {size:,}."
            )
        known = np.empty((0, self.dimensions)) if self.positions is None else self.positions[:size]
        drawn = rng.normal(0, self.variance**0.5, (size - len(known), self.dimensions))
        positions = np.vstack([known, drawn])
        setting, directed = self._setting.resized(size), bool(self.directed)
        probability = self._tie_probabilities(setting, positions)
        if size > 5000:
            check_ties(pair_count(size, directed) * probability(*rng.integers(size, size=(2, 1000))).mean())
        batches = uniform_batches(size, 1.0, rng, directed)
        keys = joined(each[rng.random(len(each)) < probability(*ragged.key_pairs(each))] for each in batches)
        table = setting.vertices
        attributes = pl.DataFrame(table.attributes.to_dict() | _coordinates(positions))
        return Graph.from_keys(Vertices.unchecked(table.names, attributes), keys, directed=directed)

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Given the model's positions or, if it has none, the graph's attributes `z1`, `z2` and so on."""
        self._check_graph(graph)
        setting = self._setting
        if self.positions is not None and graph.size <= len(self.positions):
            positions = self.positions[setting.places(graph.vertices)]
        else:
            placed = Setting.observed(graph)
            positions = np.column_stack([placed.numbers(f"z{axis + 1}") for axis in range(self.dimensions)])
        return self._tie_probabilities(setting.over(graph.vertices), positions)(source, target)

    @classmethod
    def estimate(
        cls,
        network: Graph,
        *,
        terms: str = "edges",
        dimensions: int = 2,
        covariates: Mapping[str, Any] | None = None,
        effective_size: int | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> LatentSpaceFit:
        """The posterior, by Hamiltonian Monte Carlo. The intercept is added to the terms if it is missing.

        Sampling goes on until every parameter has `effective_size` effective draws: by default 1,000 for a
        small graph, falling to 200. Chains that disagree raise a FitError.

        Args:
            network: The data.
            dimensions: The number of coordinates of a position.
            terms: A formula in statnet's notation.
            covariates: A matrix or a graph for each `edgecov` term, by name.
            effective_size: The effective number of Monte Carlo draws to reach.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            Posterior summaries, and each vertex's mean position.

        Raises:
            InputError: If a term is not dyad-independent, or the graph has over 2,000 vertices.
            FitError: If the chains do not converge.
        """
        from netstore.models.latent.latent_space_posterior import Posterior, mean_map, sample

        mcmc.check_effective_size(effective_size)
        whole_number(dimensions, "dimensions", 1, MAX_DIMENSIONS)
        if not dimensions < network.size <= MAX_FIT_VERTICES:
            raise InputError(
                f"Fitting latent-space in {dimensions} dimensions needs from {dimensions + 1} to "
                f"{MAX_FIT_VERTICES:,} vertices, and this graph has {network.size:,}."
                + (" Fit a uniform sample of them, or a blockmodel." if network.size > dimensions else "")
            )
        terms, seed = _with_intercept(terms), resolve_seed(seed)
        setting = Setting.observed(network, covariates)
        design = _design(terms, setting)
        posterior = Posterior(network, design, dimensions)
        wanted = effective_size or int(np.clip(40_000 / network.size, 200, 1000))
        trace, points = sample(posterior, wanted, np.random.default_rng(seed))
        positions, radius, coefficients = mean_map(posterior, points)
        labels = ["intercept" if label == "edges" else label for label in design.labels] + ["variance"]
        draws = trace.reshape(-1, len(labels))
        parameters = dict(zip(labels, from_draws(draws.mean(axis=0), draws, level), strict=True))
        sizes = mcmc.effective_sizes(trace)
        variance = float(draws[:, -1].mean())
        model = cls(coefficients, terms, dimensions, variance, positions, **fitted_setting(setting))
        by_vertex = {"vertex": network.vertices.names, **_coordinates(positions), "radius": radius}
        return LatentSpaceFit.of(
            cls,
            network,
            method="Hamiltonian Monte Carlo (posterior means and standard deviations)",
            parameters=parameters,
            level=level,
            notes=(
                f"The chains converged (seed {seed}): at least {sizes.min():,.0f} effective draws.",
                f"The positions, in {dimensions} dimensions, are in the JSON and in `fit.positions`.",
            ),
            model=model,
            positions=pl.DataFrame(by_vertex),
            diagnostics=mcmc.diagnostics(labels, trace, monte_carlo_se=draws.std(axis=0) / np.sqrt(sizes)),
            seed=seed,
            trace=trace,
            posterior=[posterior.parameters(point) for point in points],
        )
