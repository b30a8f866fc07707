"""Plots of estimates from samples, studies, tests, checks, forecasts and comparisons."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from netstore.core.errors import InputError
from netstore.core.results import TestResult, format_number
from netstore.inference.checks.check import FitCheck
from netstore.inference.estimates import Estimates
from netstore.inference.estimates.result import KNOWN, PopulationEstimate
from netstore.inference.forecasting.result import Forecast
from netstore.inference.hypotheses.power_law import PowerLawTest
from netstore.inference.selection.ranking import Comparison
from netstore.inference.study import Study
from netstore.report.style import (
    FAINT,
    INK,
    MODEL,
    OTHER,
    Panel,
    draw_intervals,
    label_rows,
    only_panel_of,
    panels,
    plain_ticks,
)
from netstore.stats.degrees import DegreeDistribution

#: The most statistics in one figure. `statistics` chooses others.
MAX_PANELS = 6


@panels.register
def estimate_panels(found: Estimates) -> list[Panel]:
    """The estimates and the degree distribution, each beside the sample's own."""
    unknown = {name: value for name, value in found.estimates.items() if value.method != KNOWN}
    tables = {
        "The population": unknown or found.estimates,
        "Shares of the vertices": found.degree_distribution,
    }
    drawn: list[Panel] = [partial(_beside_naive, *table, found.level) for table in tables.items() if table[1]]
    if not drawn:
        raise InputError(f"This {found.scheme} sample identifies nothing, so there is nothing to plot.")
    return drawn


def _beside_naive(title: str, estimates: Mapping[str, PopulationEstimate], level: float, axes: Axes) -> None:
    """A forest plot of estimates, with a cross at each naive value."""
    rows = np.array([(each.estimate, each.low, each.high, each.naive) for each in estimates.values()], float)
    draw_intervals(axes, rows[:, :3], f"estimate, {level:.0%} interval")
    axes.plot(rows[:, 3], -np.arange(len(rows)), "x", color=FAINT, label="naive")
    _label(axes, title, list(estimates), rows[:, [0, 3]])


@panels.register
def study_panels(study: Study) -> list[Panel]:
    """For each statistic that a sample does not simply know, its spread under each scheme and size."""
    statistics = study.samples.partition_by("statistic")
    unknown = [rows for rows in statistics if not rows["estimate"].eq_missing(rows["truth"]).all()]
    return [partial(_spread, rows) for rows in (unknown or statistics)[:MAX_PANELS]]


def _spread(rows: pl.DataFrame, axes: Axes) -> None:
    """The mean and the central 90% of one statistic's estimates and naive values, for each design."""
    designs = rows.group_by("scheme", "size", maintain_order=True)
    for column, colour, shift in (("estimate", MODEL, 0.1), ("naive", FAINT, -0.1)):
        values = pl.col(column)
        spread = designs.agg(mean=values.mean(), low=values.quantile(0.05), high=values.quantile(0.95))
        legend = f"{column}: mean, and 90% of samples"
        draw_intervals(axes, spread.select("mean", "low", "high").to_numpy(), legend, colour, shift)
    if (truth := rows["truth"][0]) is not None:
        axes.axvline(truth, color=INK, linewidth=1, label="truth")
    names = [f"{scheme}, {format_number(size)}" for scheme, size, *_ in spread.rows()]
    _label(axes, rows["statistic"][0], names, rows.select("estimate", "naive").to_numpy())


def _label(axes: Axes, title: str, names: list[str], values: np.ndarray) -> None:
    """Use a logarithmic scale if the values range widely, name the rows, and give the figure one legend."""
    values = values[np.isfinite(values)]
    if len(values) and values.min() >= 0 and values.max() > 30 * values[values > 0].min(initial=np.inf):
        axes.set_xscale("log")
    label_rows(axes, title, names)
    if not axes.figure.legends:
        axes.figure.legend(loc="outside lower center", ncols=3)


@only_panel_of(DegreeDistribution)
def _degrees(result: DegreeDistribution | PowerLawTest, axes: Axes) -> None:
    """The number of vertices with at least each degree."""
    counts = result.counts
    axes.plot(counts.degree, counts.at_least(counts.degree), "o", color=INK, markersize=2.5, label="observed")
    scale = "log" if counts.vertices else "linear"
    axes.set(title="Degrees", xlabel="degree", ylabel=_CURVES["degrees"][1], xscale=scale, yscale=scale)
    plain_ticks(axes)


@only_panel_of(PowerLawTest)
def _power_law(test: PowerLawTest, axes: Axes) -> None:
    _degrees(test, axes)
    degrees = np.unique(np.geomspace(test.tail_from, test.counts.degree[-1], 50).round())
    label = "the nearest power law" if test.exponent.low is None else f"exponent {test.exponent.estimate:.2f}"
    axes.plot(degrees, test.tail_vertices * test.law.at_least(degrees), color=OTHER, label=label)
    axes.set(title="A power law for the tail", ylim=(0.7, None))
    axes.legend(loc="lower left")


@panels.register
def null_panels(test: TestResult) -> list[Panel]:
    """The test statistic against its simulated null distribution."""
    if test.null is None or test.observed is None:
        raise InputError(f"This test has no null sample to plot. {test.conclusion}")
    return [partial(_null_sample, test.null, test.observed, test.p_value)]


def _null_sample(null: np.ndarray, observed: float, p_value: float | None, axes: Axes) -> None:
    axes.hist(null, bins=30, color=FAINT, label="under the hypothesis")
    axes.axvline(observed, color=OTHER, label="observed")
    axes.set(title=f"The test statistic (p = {format_number(p_value)})", ylabel="replicates")
    axes.legend()


#: For each curve of a check: what its values are, what it counts, and whether both axes are logarithmic.
_CURVES = {
    "degrees": ("degree", "vertices with at least that degree", True),
    "vertex growth": ("interactions", "vertices seen", False),
    "multiplicities": ("times repeated", "distinct interactions, at least that often", True),
    "sizes": ("members", "interactions with at least that many", True),
    "shared partners": ("shared partners", "ties with at least that many", False),
    "distances": ("distance", "pairs within that distance", False),
    "reciprocity": ("", "share of ties that are returned", False),
}


@panels.register
def check_panels(check: FitCheck) -> list[Panel]:
    """Each curve of the data over the range of the simulations."""
    return [partial(_band, check, statistic) for statistic in check.tests["statistic"]]


def _band(check: FitCheck, statistic: str, axes: Axes) -> None:
    """One curve of a check, over the range of the simulations."""
    curve = check.bands.filter(statistic=statistic)
    value, observed, low, median, high = curve.select("value", "observed", "low", "median", "high")
    xlabel, ylabel, logarithmic = _CURVES.get(statistic, ("", "count", False))
    label = f"{check.model}, 95% of simulations"
    if curve.height == 1:
        axes.vlines(value, low, high, color=MODEL, alpha=0.3, linewidth=24, label=label)
        axes.set(xticks=[], ylim=(0, 1.4 * max(high[0], observed[0], 1e-9)))
    else:
        axes.fill_between(value, low, high, color=MODEL, alpha=0.2, linewidth=0, label=label)
        axes.plot(value, median, color=MODEL, linewidth=1.2)
    axes.plot(value, observed, "o", color=INK, markersize=3, label="observed")
    if logarithmic and curve.height > 1 and (value > 0).all():
        axes.set(xscale="log", yscale="log", ylim=(0.7, None))
    axes.set(title=statistic.capitalize(), xlabel=xlabel, ylabel=ylabel)
    plain_ticks(axes)
    if statistic == check.tests["statistic"][0]:
        axes.legend(loc="lower left" if logarithmic else "best")


@panels.register
def forecast_panels(forecast: Forecast) -> list[Panel]:
    """The growth of the vertices with its forecast, and any backtests."""
    return [partial(_fan, forecast), *([partial(_backtest, forecast)] if forecast.backtest.height else [])]


def _fan(forecast: Forecast, axes: Axes) -> None:
    """A fan chart of the number of vertices."""
    if forecast.growth.height:
        axes.plot(*forecast.growth.select("interactions", "vertices"), color=INK, label="observed")
    else:
        axes.plot(forecast.size, forecast.vertices, "o", color=INK, label="observed")
    ahead = forecast.path["interactions"] + forecast.size
    estimate, low, high = forecast.path.select(pl.col("estimate", "low", "high") + forecast.vertices)
    label = f"{forecast.level:.0%} interval"
    axes.fill_between(ahead, low, high, color=MODEL, alpha=0.2, linewidth=0, label=label)
    axes.plot(ahead, estimate, color=MODEL, label=f"forecast ({forecast.method})")
    axes.set(title="Vertex growth", xlabel="interactions", ylabel="vertices seen")
    plain_ticks(axes)
    axes.legend(loc="lower right" if forecast.growth.height else "upper left")


def _backtest(forecast: Forecast, axes: Axes) -> None:
    past = forecast.backtest
    origin, label = past["origin"], f"forecast and {forecast.level:.0%} interval"
    axes.vlines(origin, past["low"], past["high"], color=MODEL, alpha=0.3, linewidth=5, label=label)
    axes.plot(origin, past["estimate"], "_", color=MODEL, markersize=7, markeredgewidth=2)
    axes.plot(origin, past["actual"], "o", color=INK, markersize=3.5, label="what happened")
    axes.set(title="Backtest", xlabel="interactions seen at the time", ylabel="new vertices that followed")
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    plain_ticks(axes)
    axes.legend(loc="upper left")


@only_panel_of(Comparison)
def _comparison(comparison: Comparison, axes: Axes) -> None:
    scores = comparison.models[::-1]
    behind, errors = [each.behind for each in scores], [2 * (each.behind_se or 0) for each in scores]
    axes.barh([each.name for each in scores], behind, 0.5, color=MODEL, alpha=0.3)
    axes.errorbar(behind, range(len(scores)), xerr=errors, fmt="o", color=MODEL)
    xlabel = f"bits for each {comparison.unit}, with 2 standard errors"
    axes.set(title="Held-out loss beyond the best", xlabel=xlabel)
    axes.grid(False, axis="y")
