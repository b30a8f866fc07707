"""Fitting a Levy process: its flips, its empirical increments, or a graph model for them (section 11.4.1)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from netstore.core.errors import FitError, InputError, NetstoreError
from netstore.core.results import EVIDENCE, Estimate, counted
from netstore.core.seeds import resolve_seed
from netstore.models.contract import Fit, model_class
from netstore.models.dynamic import snapshots
from netstore.models.dynamic.empirical import IncrementLaw
from netstore.models.dynamic.estimation import DynamicFit, Observed
from netstore.models.graphs.breaks import Length
from netstore.models.graphs.counts import Tally
from netstore.networks import Graph, History
from netstore.numerics.intervals import critical_value, poisson_rate, proportion

#: A graph model is fitted to at most this many increments, evenly spread over the history.
MAX_FITS = 50
_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class LevyFit(DynamicFit):
    """`increments` lists the commonest increments with eq. 11.19 and 11.20, and `law` answers for any."""

    increments: pl.DataFrame | None = None
    law: IncrementLaw | None = field(default=None, repr=False, metadata=EVIDENCE)
    #: The graph model's fit to each increment, where one was asked for.
    increment_fits: tuple[Fit, ...] = field(default=(), repr=False, metadata=EVIDENCE)
    seed: int | None = None


def fit_levy(
    law: Any,
    history: History,
    increment: str | None,
    blocks: Any,
    continuous: bool | None,
    breaks: Length | None,
    level: float,
    seed: int | None,
    options: dict[str, Any],
) -> LevyFit:
    """See `Levy.estimate`."""
    modelled = increment not in (None, "empirical", "exchangeable")
    if options and not modelled:
        raise InputError(
            f"Fitting levy has no option {next(iter(options))!r}. It takes: increment, blocks, continuous, "
            "breaks, level, seed, and the options of the increments' model."
        )
    data = Observed(history, None if modelled else blocks, continuous, breaks, level)
    fit = _flips(law, data, level)
    if data.flows is None or data.continuous:
        if increment is not None:
            raise InputError(
                "Increments have one law only over steps of one length, which this history lacks. "
                "To take each gap between waves as one step, pass `continuous=False`."
            )
        return fit
    increments = data.flows.transitions.increments(data.steps)
    seen = IncrementLaw(increments, history.vertices, history.directed)
    fit = replace(fit, law=seen, increments=seen.to_frame(_SHOWN))
    if increment is None:
        return fit
    if not modelled:
        note = f"The fitted law draws the {increment} increments; the estimates summarise their flips."
        process = seen.process(exchangeable=increment == "exchangeable")
        return replace(fit, model=process, log_likelihood=None, notes=(note, *fit.notes))
    chosen = np.unique(np.linspace(0, len(increments) - 1, MAX_FITS).round().astype(int))
    graphs = [Graph.from_keys(history.vertices, increments[k], directed=history.directed) for k in chosen]
    return _modelled(
        fit, law, str(increment), graphs, seed, options | ({} if blocks is None else {"blocks": blocks})
    )


def _flips(law: Any, data: Observed, level: float) -> LevyFit:
    counts, name = data.counts, "flip_rate" if data.continuous else "flip"
    flips, risk = counts.formed + counts.dissolved, counts.absent + counts.present

    def fitted(cell: int, effect: float, _: float) -> dict[str, Estimate]:
        if isinstance(counts, Tally) and data.continuous:
            return {name: snapshots.flip_rate(counts.cell(cell, effect), level)}
        estimator = poisson_rate if data.continuous else proportion
        return {name: estimator(flips[..., cell].sum() / effect, risk[..., cell].sum() / effect, level)}

    found = data.estimates(fitted, flips=True)
    parameters, flip = data.named(found), data.values(found, name, risk)
    return LevyFit(
        name=law.name,
        parameters=parameters,
        log_likelihood=None if flip is None else counts.log_likelihood(flip, flip, data.continuous),
        notes=(*[snapshots.FORGETFUL] * (flip is None), *data.notes(parameters)),
        model=None if flip is None else law(data.cells.table(flip), **data.law_parameters()),
        **data.fields(),
    )


def _modelled(
    fit: LevyFit, law: Any, name: str, graphs: list[Graph], seed: int | None, options: dict[str, Any]
) -> LevyFit:
    """Fit a graph model to each increment. Each step of the process draws from one of the fits."""
    family = model_class(name)
    if family.value is not Graph:
        raise InputError(f"The increment is {name}; give empirical, exchangeable or a model for graphs.")
    seed, fits = resolve_seed(seed), []
    for graph, own in zip(
        graphs, np.random.default_rng(seed).integers(2**32, size=len(graphs)).tolist(), strict=True
    ):
        try:
            fits.append(
                family.estimate(graph, **family.fit_options({"seed": own, "level": fit.level, **options}))
            )
        except NetstoreError as error:
            raise type(error)(f"In an increment of {counted(graph.rows, 'tie')}: {error}") from None
        if fits[-1].model is None:
            raise FitError(f"{name} has no fitted law for an increment of {counted(graph.rows, 'tie')}.")
    shared = [key for key in fits[0].parameters if all(key in each.parameters for each in fits)]
    averages = {key: _average([each.parameters[key] for each in fits], fit.level) for key in shared}
    note = (
        f"{name} was fitted to each of {counted(len(fits), 'increment')}, and each step of the process "
        "draws from one of those laws. Its parameters are averages, which mean little for latent labels."
    )
    return replace(
        fit,
        method=f"{fits[0].method} on each increment",
        parameters={**fit.parameters, **averages},
        log_likelihood=None,
        notes=(note, *fit.notes),
        model=law(
            increment=[each.model for each in fits],
            increment_size=None if family.unit == Graph.unit else float(fits[0].size),
            directed=graphs[0].directed,
        ),
        robust=False,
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
