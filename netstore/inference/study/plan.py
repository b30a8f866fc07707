"""`study`: choosing the population, the schemes and the sizes, and running the replicates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import counted, listed
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.estimates.statistics import Statistics
from netstore.inference.examples import with_example
from netstore.inference.replicates import replicate
from netstore.inference.study.summary import Study, summarise, tabulate
from netstore.inference.study.trial import OF_TRIANGLES, Fitting, run_trial, true_shares, truth
from netstore.models.contract import Model, model_class
from netstore.models.registry import MODELS
from netstore.networks import Network, require_network
from netstore.sampling import Scheme, build_scheme, scheme_class
from netstore.sampling.population import InMemory

#: The name that asks for every class of the degree distribution.
DISTRIBUTION = "degree_distribution"


def _at_default_size(name: str, settings: Mapping[str, Any], population: InMemory) -> Scheme:
    """A scheme at its default size, unless its settings decide that."""
    unit = scheme_class(name)().suited(type(population.network)).unit
    if unit == "time":
        return build_scheme(name, **{"p": 0.1, **settings} if name == "p-sampling" else settings)
    if "end" in settings or ("names" in settings and unit != "step"):
        return build_scheme(name, **settings)
    summary = population.summary
    units = {"interaction": summary.interactions, "step": summary.rows}.get(unit, population.vertex_count)
    size = max(units // (100 if unit in ("seed", "path") else 10), min(units, 3))
    return build_scheme(name, size=size, **settings)


def _designs(
    schemes: Sequence[str], sizes: Sequence[float], settings: Mapping[str, Any], population: InMemory
) -> list[Scheme]:
    """Each scheme at each size, with those of the settings that it takes."""
    taken = {name: scheme_class(name).__dataclass_fields__.keys() & settings.keys() for name in schemes}
    if not schemes:
        raise InputError("A study needs at least one scheme.")
    for unused in settings.keys() - set().union(*taken.values()):
        raise InputError(f"The setting {unused!r} belongs to none of these schemes: {', '.join(schemes)}.")
    designs = []
    for name in dict.fromkeys(schemes):
        own = {key: settings[key] for key in taken[name]}
        sized = [build_scheme(name, size=size, **own) for size in dict.fromkeys(sizes)]
        designs += sized or [_at_default_size(name, own, population)]
    return designs


def study(
    schemes: str | Sequence[str],
    source: Network | Model | str,
    sizes: float | Sequence[float] = (),
    *,
    statistics: str | Sequence[str] = (),
    replicates: int = 200,
    level: float = 0.95,
    fit: str | None = None,
    fit_options: Mapping[str, Any] | None = None,
    correct: bool = False,
    from_size: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    seed: Seed = None,
    workers: int | None = None,
    cluster: str | None = None,
    **settings: Any,
) -> Study:
    """Sample a population many times, and compare each sample's naive values and estimates with the truth.

    Args:
        schemes: The names of one or more sampling schemes.
        source: The population: a network, or a model (or its name) from which one is drawn.
        sizes: The sample sizes. By default a tenth of the units, or a hundredth for seeds and paths.
        statistics: Any of `estimate`'s but `unseen_vertices`; "max_degree", "clustering" or
            "degree_distribution"; or fitted parameters. By default all but the distribution.
        replicates: The number of samples for each scheme and size.
        level: The confidence level of the intervals.
        fit: A model to fit to each sample. Its fit to the whole population is the truth.
        fit_options: The options of those fits.
        correct: Whether to correct, by simulation, each fit that its scheme would bias. This is slow.
            Otherwise such a fit gives only naive values.
        from_size: The size of the population that is drawn from a model.
        parameters: That model's parameters. Its example supplies any that are missing.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        workers: The number of local processes. By default one for each core, if the job is long.
        cluster: The address of a Dask scheduler to run the replicates on.
        **settings: Passed to the schemes that take them, such as `waves`.

    Returns:
        The bias, spread and coverage for each scheme, size and statistic.

    Raises:
        InputError: If a scheme, setting or statistic is unknown, or does not suit the population.

    Examples:
        >>> found = study("edges", "hollywood", 100, from_size=1000, statistics="interactions", replicates=5)
        >>> found.bias.select("naive", "estimate", "truth").row(0)
        (100.0, 1000.0, 1000.0)
    """
    seed, chosen, notes = resolve_seed(seed), None, []
    names = [schemes] if isinstance(schemes, str) else schemes
    wanted = [statistics] if isinstance(statistics, str) else statistics
    if isinstance(source, Model) or (isinstance(source, str) and (from_size is not None or source in MODELS)):
        chosen = with_example(source, parameters or {}, names)
        if from_size is None:
            raise InputError(f"Give `from_size`, the size of the {chosen.model.name} network to sample.")
        source = chosen.model.simulate(from_size, seed=seed)
        notes.append(f"The population is one draw of {counted(from_size, chosen.model.unit)} from {chosen}.")
    network = require_network(source, "A study")
    population = InMemory(network)
    designs = _designs(names, np.atleast_1d(sizes).tolist(), settings, population)
    fitter = None if fit is None else Fitting(model_class(fit), {**(fit_options or {})}, correct)
    whole = fitter.direct(network, seed) if fitter else None
    fitted = {name: each.estimate for name, each in whole.parameters.items()} if whole else {}
    if whole and whole.adequate is False:
        notes.append(
            f"The {fit} model does not fit the population ({whole.misfit}), so it only describes it."
        )
    ties = not wanted or "ties" in wanted
    triangles = not wanted or any(name in wanted for name in OF_TRIANGLES)

    @cache
    def true_values(isolates: bool) -> dict[str, float]:
        stats = Statistics(network, isolates=isolates, ties=ties, triangles=triangles)
        found = truth(stats) | {name: value for name, value in fitted.items() if value is not None}
        for name in wanted:
            choose(dict.fromkeys((*found, "ties", *OF_TRIANGLES, DISTRIBUTION)), name, "statistic")
        found = {name: value for name, value in found.items() if name in wanted or not wanted}
        return found | true_shares(stats) if DISTRIBUTION in wanted else found

    tables = []
    for scheme in designs:
        true = true_values(scheme.estimator(network.directed).counts_isolates)
        trial = partial(run_trial, scheme, population, level, triangles, fitter)
        task = f"Sampling by {scheme.name}"
        trials = replicate(trial, replicates, seed, description=task, workers=workers, cluster=cluster)
        design = {"scheme": scheme.name, "size": scheme.size, "unit": scheme.suited(type(network)).unit}
        labels = pl.DataFrame([design], schema_overrides={"size": pl.Float64})
        tables.append(labels.join(tabulate(trials, true), how="cross", maintain_order="right"))
    samples = pl.concat(tables)
    if samples.is_empty():
        raise InputError(
            f"Samples by {listed(names)} give no {listed(wanted)}. Name no statistic to see all."
        )
    return Study(
        bias=summarise(samples, replicates),
        samples=samples,
        replicates=replicates,
        level=level,
        seed=seed,
        model=chosen.model.to_dict() if chosen else None,
        from_example=chosen.from_example if chosen else (),
        notes=tuple(notes),
    )
