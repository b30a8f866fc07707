"""The Caron-Fox model (section 7.3; Caron and Fox 2017)."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import FitError
from netstore.core.options import whole_number
from netstore.core.results import NOT_IN_JSON, Estimate, TestResult, counted, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.adequacy import IMPLICATION
from netstore.models.graphs.diagnostics import GraphFit
from netstore.models.latent.graphexes.base import Atoms, GraphexModel
from netstore.models.latent.graphexes.generalised_gamma import paired_draws
from netstore.models.parameters import POSITIVE, Domain, parameter
from netstore.networks import Graph
from netstore.numerics.intervals import from_draws
from netstore.numerics.mcmc import diagnostics
from netstore.numerics.monte_carlo import sampled_p_value

#: The fewest ties for which the approximations of the posterior hold.
MIN_TIES = 10


@dataclass(frozen=True, kw_only=True)
class CaronFoxFit(GraphFit):
    """A posterior of the Caron-Fox parameters.

    Attributes:
        sparse_probability: The posterior probability that sigma is not negative. None if inadequate.
        diagnostics: Each parameter's effective number of draws and R-hat.
        trace: The draws, by chain, draw and parameter.
    """

    sparse_probability: float | None = field(metadata=IMPLICATION)
    seed: int
    diagnostics: pl.DataFrame = field(repr=False)
    trace: np.ndarray = field(repr=False, metadata=NOT_IN_JSON)

    def sparsity_test(self) -> TestResult:
        """The p-value is the posterior probability of a dense graph, or None if the model misfits."""
        method = "the posterior of the Caron-Fox parameter sigma"
        # One graph shows sparsity only through its degrees, so they must fit more closely for that verdict.
        degrees = [str(each) for each in self.checks[:1] if each.large and each.p_value < 0.05]
        p_value = sampled_p_value(0.0, -self.trace[0, :, 0])
        if misfit := self.misfit or "".join(degrees if p_value <= 0.05 else []):
            reason = f"the test's model ({self.name}) does not fit: {misfit}"
            conclusion = f"There is no verdict, because {reason}."
            return TestResult("sparsity", None, conclusion, method, seed=self.seed)
        conclusion = f"{self.verdict} Against a dense graph, p = {format_number(p_value)}."
        return TestResult("sparsity", p_value, conclusion, method, self.to_frame(), self.seed)

    @property
    def verdict(self) -> str:
        """What the fit says of sparsity."""
        return next(iter(self.implications), "The model does not fit, so there is no verdict.")


def _verdict(sigma: Estimate) -> str:
    """Say whether the interval of sigma shows a sparse graph, a dense one or neither."""
    if sigma.covers(0):
        return f"The graph may be sparse or dense: sigma is {sigma}, and sparse means 0 or more."
    if (sigma.estimate or 0) > 0:
        return f"The graph is sparse: sigma is {sigma}, so ties grow more slowly than pairs of vertices."
    return f"The graph is dense: sigma is {sigma}, below 0, so ties grow like pairs of vertices."


@dataclass(frozen=True)
class CaronFox(GraphexModel):
    """The graphex whose vertices have the weights of a generalised gamma process, at `rate` in unit time.

    Two vertices are tied with probability 1 - exp(-2 w w'), or each way with probability 1 - exp(-w w') if
    `directed`. The graph is dense for `sigma` below 0, and otherwise sparse, with a power law of exponent 1 +
    sigma up to a cut-off that falls with `tau`. A draw truncates nothing, and has the vertex attribute
    `sociability`.

    Args:
        sigma: The index of the process, below 1.
        tau: The rate of its exponential tilt.
        rate: Its intensity in unit time.
        directed: Whether ties have a direction.
        warp: The measure of the times up to t, as a formula or a function.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> CaronFox(sigma=0.5).simulate(10, seed=1).degrees.min().item()
        1
    """

    name: ClassVar[str] = "caron-fox"

    sigma: float = parameter(Domain(-30, 1, "[)"))
    tau: float = parameter(POSITIVE, 1.0)
    rate: float = parameter(POSITIVE, 1.0)
    directed: bool = False

    @classmethod
    def example(cls) -> Self:
        return cls(sigma=0.3, tau=4.0)

    def atoms(self, measure: float, rng: np.random.Generator) -> Atoms:
        mass = measure and math.exp(min(300, math.log(self.rate * measure) + self.sigma * math.log(self.tau)))
        weights, (source, target) = paired_draws(mass, self.sigma, self.tau, rng)
        return Atoms(len(weights), source, target, {"sociability": weights}, self.directed)

    @classmethod
    def estimate(
        cls, network: Graph, *, draws: int | None = None, level: float = 0.95, seed: Seed = None
    ) -> CaronFoxFit:
        """Posterior medians and intervals for sigma, tau and alpha: the rate times the warped time.

        Isolates are ignored, since the model never shows them. Each draw costs one pass over the ties.

        Args:
            network: The data.
            draws: The number of posterior draws.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The posterior, and a verdict on sparsity.

        Raises:
            InputError: If an option is not valid.
            FitError: If there are fewer than 10 ties.
        """
        from netstore.models.latent.graphexes.posterior import Posterior

        if network.rows < MIN_TIES:
            raise FitError(
                f"The graph has {counted(network.rows, 'tie')}; fitting {cls.name} needs {MIN_TIES}."
            )
        whole_number(draws, "draws", 50, 10**7, optional=True)
        seed, graph = resolve_seed(seed), network.induced(np.flatnonzero(network.degrees))
        draws = draws or int(np.clip(2e7 / graph.rows, 200, 900))
        logs = Posterior(graph, np.random.default_rng(seed)).draws(draws)
        trace, names = np.column_stack([logs[:, 0], np.exp(logs[:, 1:])]), ["sigma", "tau", "alpha"]
        # Unlike alpha, alpha * tau ** sigma is steady, so its median keeps the three in step.
        sigma, tau, _ = np.median(trace, axis=0)
        alpha = math.exp(np.median(logs[:, 2] + logs[:, 0] * logs[:, 1]) - sigma * math.log(tau))
        mixing, size = diagnostics(names, logs[None]), _observed_time(network)
        notes = ["alpha is the rate times the warped time; one graph cannot tell them apart."]
        if size is None:
            notes.append("The time is unknown, so the fitted model takes it as one unit.")
        if (effective := mixing["effective_size"].to_numpy().min()) < 30:
            notes.append(
                f"The chain gave about {effective:.0f} effective draws, so the intervals are rough. "
                f"Raise `draws` above {draws}."
            )
        parameters = dict(zip(names, from_draws(np.array([sigma, tau, alpha]), trace, level), strict=True))
        return CaronFoxFit.of(
            cls,
            network,
            size=size or 1,
            method="the posterior from Gibbs sampling",
            parameters=parameters,
            implications=(_verdict(parameters["sigma"]),),
            level=level,
            notes=tuple(notes),
            model=cls(float(sigma), float(tau), float(alpha / (size or 1)), network.directed),
            sparse_probability=float((trace[:, 0] >= 0).mean()),
            seed=seed,
            diagnostics=mixing,
            trace=trace[None],
        )


def _observed_time(network: Graph) -> float | None:
    """How long a simulated graph was watched."""
    details = network.provenance.details
    timed = network.provenance.origin == "model" and details.get("unit") == "time"
    return details.get("size") if timed else None
