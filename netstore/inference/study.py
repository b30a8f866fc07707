"""What a scheme does to estimates: many samples of one known population."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.errors import FitError, InputError, choose
from netstore.inference import fitting
from netstore.inference.estimates.figures import Figures, attribute_values, plain_mean
from netstore.inference.estimates.population import with_figures
from netstore.inference.examples import with_example
from netstore.inference.replicates import replicate
from netstore.models import model_class
from netstore.models.context import mismatch
from netstore.models.contract import Model
from netstore.networks import Network
from netstore.results import Estimate, Result, counted, figure
from netstore.sampling import Design, Scheme, build_scheme, scheme_class
from netstore.sampling.population import InMemory
from netstore.seeds import settle_seed

#: The name that asks for every class of the degree distribution.
DISTRIBUTION = "degree_distribution"

_CLASS = r"^(degree|neighbours|memberships) "
_OF_TRIANGLES = ("triangles", "interaction_triangles", "clustering")
_FIGURES = ("naive", "estimate", "se", "low", "high")
_SHOWN = ("naive", "estimate", "bias", "bias_se", "sd", "coverage")


@dataclass(frozen=True, kw_only=True)
class Study(Result):
    """`bias` has a row for each scheme, size and statistic.

    `naive` is the mean of the sample's own figure, and `estimate` that of the estimate which allows for the
    scheme. `bias`, `sd`, `rmse` and `coverage` are the estimate's, over the share of samples that gave one
    (`answered`), and `bias_se` is the Monte Carlo error of the bias.
    """

    bias: pl.DataFrame
    replicates: int
    level: float
    seed: int
    #: The law that the population was drawn from, if it was, and the parameters that its example supplied.
    model: Mapping[str, Any] | None = None
    from_example: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        said = [
            f"{counted(self.replicates, 'sample')} of each scheme and size (seed {self.seed}). The naive "
            "figure is a sample's own; the estimate allows for the scheme, with "
            f"{figure(100 * self.level)}% intervals.",
            *self.notes,
        ]
        for row in self.bias.iter_rows(named=True):
            if row["coverage"] is not None and row["answered"] * self.replicates >= 20:
                error = (self.level * (1 - self.level) / (row["answered"] * self.replicates)) ** 0.5
                if row["coverage"] < self.level - max(3 * error, 0.05):
                    said.append(
                        f"Under {row['scheme']} at size {figure(row['size'])}, the interval for "
                        f"{row['statistic']} held the truth only {row['coverage']:.0%} of the time."
                    )
        return said

    def to_frame(self) -> pl.DataFrame:
        return self.bias.select("scheme", "size", "statistic", "truth", *_SHOWN)


def _shape(figures: Figures, totals: Mapping[str, float]) -> dict[str, float]:
    """Figures that have no design-based estimate."""
    found = {"max_degree": float(figures.network.degrees.max(initial=0))}
    if figures.has_triangles:
        stars = float(figures.graph.degrees @ (figures.graph.degrees - 1.0)) / 2
        found["clustering"] = 3 * totals["triangles"] / stars if stars else np.nan
    return found


@dataclass(frozen=True)
class _Fitting:
    law: type[Model]
    options: Mapping[str, Any]
    correct: bool

    def direct(self, network: Network, seed: int) -> Mapping[str, Estimate]:
        return self.law.fit(network, ignore_scheme=True, seed=seed, **self.options).parameters

    def readings(self, sample: Network, seed: int) -> list[tuple]:
        """A fit that fails on one sample is a missing answer, which the study counts."""
        naive: Mapping[str, Estimate] = {}
        right: Mapping[str, Estimate] = {}
        with suppress(InputError, FitError):
            naive = self.direct(sample, seed)
            if mismatch(self.law, sample, self.options) is None:
                right = naive
            elif self.correct:
                right = fitting.fit(self.law, sample, seed=seed, **self.options).parameters
        return [_reading(name, found.estimate, right.get(name)) for name, found in naive.items()]


def _reading(name: str, naive: float | None, found: Estimate | None) -> tuple:
    found = found or Estimate(None)
    values = (naive, found.estimate, found.se, found.low, found.high)
    return name, *(None if value is None else float(value) for value in values)


@dataclass(frozen=True)
class _Trial:
    """One sample, and every figure that it gives."""

    scheme: Scheme
    population: InMemory
    level: float
    triangles: bool
    fit: _Fitting | None

    def __call__(self, seed: int) -> tuple[bool, list[tuple]]:
        sample = self.scheme.sample(self.population, seed=seed)
        found, figures = with_figures(sample, self.level, parent=True, triangles=self.triangles)
        naive = {**found.naive, **_shape(figures, found.naive)}
        readings = [_reading(name, value, found.estimates.get(name)) for name, value in naive.items()]
        readings += [_reading(name, share.naive, share) for name, share in found.degree_distribution.items()]
        return found.counts_isolates, readings + (self.fit.readings(sample, seed) if self.fit else [])


def _truth(network: Network, isolates: bool, triangles: bool) -> dict[str, float]:
    figures = Figures(network, isolates=isolates, triangles=triangles)
    found = figures.totals()
    found |= _shape(figures, found)
    if figures.has_triangles:
        found["interaction_triangles"] = figures.interaction_triangles
    design = Design.latest(network.provenance)
    skip = design.columns if design else set()
    for attributes, of, weights in (
        (network.vertices.attributes, "", figures.counted_vertices),
        (network.attributes, "row ", figures.rows.weights),
    ):
        found |= {
            name: plain_mean(x, weights) for name, x in attribute_values(attributes, skip, of=of).items()
        }
    for measure in ("degree", "memberships", *["neighbours"] * figures.pairwise):
        found |= figures.shares(measure)
    return found


def _with_empty_classes(readings: pl.DataFrame) -> pl.DataFrame:
    """A sample that has a distribution, and shows no vertex in some class of it, puts that share at 0.

    It states no interval for the share, so it does not count towards the coverage.
    """
    shares = readings.filter(pl.col("statistic").str.contains(_CLASS)).select(
        "trial", "statistic", measure=pl.col("statistic").str.extract(_CLASS)
    )
    trials, classes = (
        shares.select(name, "measure").unique(maintain_order=True) for name in ("trial", "statistic")
    )
    every = trials.join(classes, on="measure", maintain_order="left_right")
    missing = every.join(shares, on=["trial", "statistic"], how="anti", maintain_order="left").drop("measure")
    return pl.concat([readings, missing.with_columns(naive=0.0, estimate=0.0)], how="diagonal")


def _summarise(trials: Sequence[list[tuple]], truth: Mapping[str, float]) -> pl.DataFrame:
    schema = {"trial": pl.Int64, "statistic": pl.String, **dict.fromkeys(_FIGURES, pl.Float64)}
    rows = [(turn, *row) for turn, readings in enumerate(trials) for row in readings if row[0] in truth]
    readings = _with_empty_classes(pl.DataFrame(rows, schema, orient="row").fill_nan(None))
    true, naive, found = pl.col("truth"), pl.col("naive"), pl.col("estimate")
    rounding = 1e-9 * true.abs()
    figures = {
        "truth": true.first(),
        "naive": naive.mean(),
        "naive_bias": (naive - true).mean(),
        "naive_sd": naive.std(),
        "naive_rmse": ((naive - true) ** 2).mean().sqrt(),
        "estimate": found.mean(),
        "bias": (found - true).mean(),
        "bias_se": found.std() / found.count().sqrt(),
        "sd": found.std(),
        "rmse": ((found - true) ** 2).mean().sqrt(),
        "mean_se": pl.col("se").mean(),
        "coverage": true.is_between(pl.col("low") - rounding, pl.col("high") + rounding).mean(),
        "answered": found.count() / len(trials),
    }
    # One statistic at a time, so that sums are taken in one order and a seed gives one result exactly.
    return pl.concat(
        part.with_columns(truth=pl.lit(truth[name], pl.Float64)).select(
            pl.col("statistic").first(), **figures
        )
        for (name,), part in readings.group_by("statistic", maintain_order=True)
    )


def _usual(name: str, settings: Mapping[str, Any], population: InMemory) -> Scheme:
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
    for name in schemes:
        own = {key: settings[key] for key in taken[name]}
        designs += [build_scheme(name, size=size, **own) for size in sizes] or [_usual(name, own, population)]
    return designs


def study(
    schemes: str | Sequence[str],
    source: Network | Model | str,
    sizes: float | Sequence[float] = (),
    *,
    statistics: Sequence[str] = (),
    replicates: int = 200,
    level: float = 0.95,
    fit: str | None = None,
    fit_options: Mapping[str, Any] | None = None,
    correct: bool = False,
    from_size: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    **settings: Any,
) -> Study:
    """Sample a population many times, and hold each sample's figures and estimates against the truth.

    The source is a network, or a model (or its name, with `parameters`) from which one of `from_size` units
    is drawn. The size is by default a tenth of the units, or a hundredth for seeds and paths. `fit` adds a
    model's parameters to the statistics, with the fit to the whole population as their truth; a sample
    that the model is not coherent with gives only naive values, unless `correct` simulates the scheme for
    each. `settings` go to the schemes that take them.
    """
    seed, chosen, notes = settle_seed(seed), None, []
    names = [schemes] if isinstance(schemes, str) else schemes
    if isinstance(source, Model | str):
        chosen = with_example(source, parameters or {}, names)
        if from_size is None:
            raise InputError(
                f"To study samples of a {chosen.law.name} network, give its size: --from-size N."
            )
        source = chosen.law.simulate(from_size, seed=seed)
        notes.append(f"The population is one draw of {counted(from_size, chosen.law.unit)} from {chosen}.")
    population = InMemory(source)
    designs = _designs(names, np.atleast_1d(sizes).tolist(), settings, population)
    fitter = None if fit is None else _Fitting(model_class(fit), {**(fit_options or {})}, correct)
    fitted = {name: found.estimate for name, found in fitter.direct(source, seed).items()} if fitter else {}
    truths: dict[bool, dict[str, float]] = {}
    tables, triangles = [], not statistics or any(name in statistics for name in _OF_TRIANGLES)
    for scheme in designs:
        trial = _Trial(scheme, population, level, triangles, fitter)
        isolates, _ = trial(seed)
        if isolates not in truths:
            truths[isolates] = _truth(source, isolates, triangles) | {
                k: v for k, v in fitted.items() if v is not None
            }
        known = dict.fromkeys(name for name in (*truths[isolates], DISTRIBUTION) if not _is_class(name))
        for name in statistics:
            choose(known, name, "statistic")
        task = f"Sampling by {scheme.name}"
        trials = replicate(trial, replicates, seed, description=task, workers=workers, cluster=cluster)
        tables.append(
            _summarise([readings for _, readings in trials], truths[isolates]).select(
                pl.lit(scheme.name).alias("scheme"),
                pl.lit(scheme.size, pl.Float64).alias("size"),
                pl.lit(scheme.suited(type(source)).unit).alias("unit"),
                pl.all(),
            )
        )
    table = pl.concat(tables)
    wanted = [
        (DISTRIBUTION if _is_class(name) else name) in statistics if statistics else not _is_class(name)
        for name in table["statistic"]
    ]
    return Study(
        bias=table.filter(pl.Series(wanted)),
        replicates=replicates,
        level=level,
        seed=seed,
        model=chosen.law.to_dict() if chosen else None,
        from_example=chosen.from_example if chosen else (),
        notes=tuple(notes),
    )


def _is_class(name: str) -> bool:
    return re.match(_CLASS, name) is not None
