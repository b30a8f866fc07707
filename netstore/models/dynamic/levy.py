"""Graph-valued Levy processes (section 11.4)."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from scipy.special import stdtrit

from netstore.core.errors import FitError, InputError, NetstoreError
from netstore.core.results import NOT_IN_JSON, Estimate, counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.contract import Fit, Model, model_class
from netstore.models.dynamic import snapshots
from netstore.models.dynamic.empirical import IncrementDistribution
from netstore.models.dynamic.engine import Jump
from netstore.models.dynamic.estimation import DynamicFit, HistoryData
from netstore.models.dynamic.pairwise import PairwiseModel
from netstore.models.graphs.breaks import Length
from netstore.models.graphs.counts import StepCounts
from netstore.models.graphs.process import graph_keys, graph_model
from netstore.models.parameters import POSITIVE, PROBABILITY, parameter
from netstore.networks import Graph, History, Vertices
from netstore.networks.columns import set_fields
from netstore.numerics.intervals import critical_value, poisson_rate, proportion

#: The probability or rate of a flip when nothing else is given to move the graph.
DEFAULT_FLIP = 0.01
#: A graph model is fitted to at most this many increments, evenly spread over the history.
MAX_FITS = 50
_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class LevyFit(DynamicFit):
    """A fitted Levy process.

    Attributes:
        increments: The commonest increments, with their empirical and exchangeable probabilities (eq. 11.19
            and 11.20). None unless the history was fitted in steps.
        law: The distribution of the increments, which gives those two probabilities for any graph.

    Examples:
        >>> fit = Levy.fit(Levy(flip=1.0).simulate(3, until=4))
        >>> fit.law.empirical(Graph(Vertices.numbered(3), [0, 0, 1], [1, 2, 2]))
        1.0
    """

    increments: pl.DataFrame | None = None
    law: IncrementDistribution | None = field(default=None, repr=False, metadata=NOT_IN_JSON)
    #: The graph model's fit to each increment, where one was asked for.
    increment_fits: tuple[Fit, ...] = field(default=(), repr=False, metadata=NOT_IN_JSON)
    seed: int | None = None


@dataclass(frozen=True)
class Levy(PairwiseModel):
    """Independent increments flip the pairs that they hold, whatever those pairs' states (eq. 11.18).

    An increment holds each pair with probability `flip`, or is drawn from `increment`: any model for simple
    graphs, or a list of them from which each step picks one. It is the rewiring chain with W = (Z, 1 - Z).
    With `increment_size` it is drawn at that size and placed on uniformly chosen vertices. So is a graphex,
    whose size is a time, at size 1 unless given.

    If `continuous`, each pair flips at the rate `flip`, each vertex flips a share `vertex_flip` of its pairs
    at `vertex_rate`, and increments arrive at `graph_rate`. With pair flips alone, the density from an
    empty graph is (1 - exp(-2 flip t)) / 2.

    Args:
        flip: The probability or rate of a flip: a number, or a table by block.
        increment: A model for graphs, or a list of them.
        increment_size: The size at which an increment is drawn.
        vertex_flip: The probability that a vertex's jump flips each of its pairs.
        continuous: Whether time is continuous.
        vertex_rate: How often each vertex jumps.
        graph_rate: How often the whole graph jumps.
        blocks: The vertex attribute that holds the blocks.
        labels: The value of it that each row of a table stands for.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> Levy(flip=1.0).simulate(4, until=1).snapshot(1).rows
        6
    """

    name: ClassVar[str] = "levy"

    flip: float | np.ndarray | None = None
    increment: Model | list | tuple | None = None
    increment_size: float | None = parameter(POSITIVE, None)
    vertex_flip: float = parameter(PROBABILITY, 0.0)

    def __post_init__(self) -> None:
        if isinstance(self.increment, list | tuple) and self.increment:
            set_fields(self, increment=tuple(graph_model(model, "An increment") for model in self.increment))
        elif self.increment is not None:
            set_fields(self, increment=graph_model(self.increment, "The increment"))
        super().__post_init__()
        if self.increment is None:
            if self.graph_rate:
                raise InputError('A graph_rate needs an increment, as in {"model": "erdos-renyi", "p": 0.1}.')
        elif not self.continuous and self.flip is not None:
            raise InputError("In discrete time a Levy process takes a flip or an increment, not both.")
        elif self.continuous and not self.graph_rate:
            raise InputError("In continuous time an increment needs a graph_rate, at which it arrives.")
        if self.vertex_rate and not self.vertex_flip:
            raise InputError("A vertex_rate needs a vertex_flip, or its jumps do nothing.")
        if any(model.parameters.get("directed") for model in self._increment_models):
            set_fields(self, directed=True)

    @classmethod
    def example(cls) -> Self:
        return cls(flip=0.02)

    @property
    def _increment_models(self) -> tuple[Model, ...]:
        return (self.increment,) if isinstance(self.increment, Model) else tuple(self.increment or ())

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        unset = 0.0 if self.has_maps or self.vertex_rate else DEFAULT_FLIP
        flip = self._table(unset if self.flip is None else self.flip, "flip")
        return flip, flip

    def vertex_probabilities(self) -> tuple[float, float]:
        return self.vertex_flip, self.vertex_flip

    @property
    def has_maps(self) -> bool:
        return self.increment is not None

    def graph_map(self, vertices: Vertices) -> Jump:
        models = self._increment_models

        def jump(_: object, rng: np.random.Generator) -> np.ndarray:
            model = models[rng.integers(len(models))]
            return graph_keys(model, vertices, self.directed, rng, self.increment_size)

        return jump

    @classmethod
    def estimate(
        cls,
        network: History,
        *,
        increment: str | None = None,
        blocks: str | int | None = None,
        continuous: bool | None = None,
        breaks: Length | None = None,
        level: float = 0.95,
        seed: Seed = None,
        **options: Any,
    ) -> Fit:
        """The probability or rate of a flip, overall or by `blocks`, and the increments' own distribution.

        `increment` chooses the fitted model's increments: "empirical" (eq. 11.19), "exchangeable" (eq.
        11.20), or the name of a graph model, which is fitted to each increment with the remaining options.
        `continuous` and `breaks` are as for `Rewiring`.

        Args:
            network: The data.
            increment: What the fitted process draws at each step.
            blocks: The vertex attribute that holds the blocks.
            **options: Options for the fit of the increments' model.
            continuous: Whether to estimate rates in continuous time, and not probabilities for one step.
            breaks: The least length of a stretch with no ties that is left out, or False to keep them all.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The estimates of a flip, and the distribution of the increments.

        Raises:
            InputError: If there are fewer than two vertices or waves, or an option is not valid.
        """
        modelled = increment not in (None, "empirical", "exchangeable")
        if options and not modelled:
            raise InputError(
                f"Fitting levy has no option {next(iter(options))!r}. It takes: increment, blocks, "
                "continuous, breaks, level, seed, and the options of the increments' model."
            )
        data = HistoryData(network, None if modelled else blocks, continuous, breaks, level)
        fit = _fit_flips(cls, data)
        if data.flows is None or data.continuous:
            if increment is not None:
                raise InputError(
                    "Increments have one model only over steps of one length, which this history lacks. "
                    "To take each gap between waves as one step, pass `continuous=False`."
                )
            return fit
        increments = data.flows.transitions.increments(data.steps)
        seen = IncrementDistribution(increments, network.vertices, network.directed)
        fit = replace(fit, law=seen, increments=seen.to_frame(_SHOWN))
        if increment is None:
            return fit
        if not modelled:
            note = f"The fitted model draws the {increment} increments; the estimates summarise their flips."
            process = seen.process(exchangeable=increment == "exchangeable")
            return replace(fit, model=process, checks=(), log_likelihood=None, notes=(note, *fit.notes))
        chosen = np.unique(np.linspace(0, len(increments) - 1, MAX_FITS).round().astype(int))
        graphs = [Graph.from_keys(network.vertices, increments[k], directed=network.directed) for k in chosen]
        options |= {} if blocks is None else {"blocks": blocks}
        return _fit_increments(fit, cls, str(increment), graphs, seed, options)


def _fit_flips(levy: type[Levy], data: HistoryData) -> LevyFit:
    """Fit the probability or rate at which independent pairs flip."""
    counts, level, name = data.counts, data.level, "flip_rate" if data.continuous else "flip"
    flips, risk = counts.formed + counts.dissolved, counts.absent + counts.present

    def fitted(cell: int, effect: float, _: float) -> dict[str, Estimate]:
        if isinstance(counts, StepCounts) and data.continuous:
            return {name: snapshots.flip_rate(counts.cell(cell, effect), level)}
        estimator = poisson_rate if data.continuous else proportion
        return {name: estimator(flips[..., cell].sum() / effect, risk[..., cell].sum() / effect, level)}

    found = data.estimates(fitted, flips=True)
    flip = data.values(found, name, risk)
    return data.fit(LevyFit, levy, found, [flip], [snapshots.MEMORYLESS] if flip is None else [])


def _fit_increments(
    fit: LevyFit, levy: type[Levy], name: str, graphs: list[Graph], seed: Seed, options: dict[str, Any]
) -> LevyFit:
    """Fit a graph model to each increment. Each step of the process draws from one of the fits."""
    family = model_class(name)
    if family.value is not Graph:
        raise InputError(f"The increment is {name}; give empirical, exchangeable or a model for graphs.")
    seed, fits = resolve_seed(seed), []
    seeds = np.random.default_rng(seed).integers(2**32, size=len(graphs)).tolist()
    for graph, own in zip(graphs, seeds, strict=True):
        given = {"seed": own, "level": fit.level, **options}
        try:
            fits.append(family.estimate(graph, **family.fit_options(given)))
        except NetstoreError as error:
            raise type(error)(f"In an increment of {counted(graph.rows, 'tie')}: {error}") from None
        if fits[-1].model is None:
            raise FitError(f"{name} has no fitted model for an increment of {counted(graph.rows, 'tie')}.")
    shared = [key for key in fits[0].parameters if all(key in each.parameters for each in fits)]
    averages = {key: _average([each.parameters[key] for each in fits], fit.level) for key in shared}
    note = (
        f"{name} was fitted to each of {counted(len(fits), 'increment')}, and each step of the process "
        "draws from one of those models. Its parameters are averages, which mean little for latent labels."
    )
    return replace(
        fit,
        method=f"{fits[0].method} on each increment",
        parameters={**fit.parameters, **averages},
        log_likelihood=None,
        notes=(note, *fit.notes),
        model=levy(
            increment=[each.model for each in fits],
            increment_size=None if family.unit == Graph.unit else float(fits[0].size),
            directed=graphs[0].directed,
        ),
        robust=False,
        checks=(),
        increment_fits=tuple(fits),
        seed=seed,
    )


def _average(estimates: list[Estimate], level: float) -> Estimate:
    """The mean of independent estimates. Its variance is the larger of their own and that between them."""
    values = np.array([each.estimate for each in estimates], float)
    if all(each == estimates[0] for each in estimates):  # Such as shares of known blocks: one observation.
        return estimates[0]
    if not np.isfinite(values).all():
        return Estimate(None)
    within, between = np.mean([(each.se or 0.0) ** 2 for each in estimates]), values.var(ddof=1)
    se = math.sqrt(max(within, between) / len(values))
    student = stdtrit(len(values) - 1, (1 + level) / 2) * math.sqrt(between / len(values))
    half = max(critical_value(level) * se, student if between > 2 * within else 0)
    return Estimate(*map(float, (values.mean(), se, values.mean() - half, values.mean() + half)))
