"""Plots of what a sample says of its population, and of what a scheme does to estimates."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from netstore.core.errors import InputError
from netstore.core.results import format_number
from netstore.core.text import printable
from netstore.inference.estimates import Estimates
from netstore.inference.estimates.result import KNOWN, PopulationEstimate
from netstore.inference.study import Study
from netstore.report.style import FAINT, INK, MODEL, Panel, plain_ticks

#: The most statistics in one figure. `statistics` chooses others.
MAX_PANELS = 6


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
    ends = [(each.estimate, each.low, each.high, each.naive) for each in estimates.values()]
    (estimate, low, high, naive), places = np.array(ends, float).T, -np.arange(len(estimates))
    axes.hlines(places, low, high, color=MODEL, alpha=0.4, linewidth=4)
    axes.plot(estimate, places, "o", color=MODEL, label=f"estimate, {level:.0%} interval")
    axes.plot(naive, places, "x", color=FAINT, label="naive")
    _label(axes, title, list(estimates), np.append(estimate, naive))


def study_panels(study: Study) -> list[Panel]:
    """For each statistic that a sample does not simply know, its spread under each scheme and size."""
    statistics = study.samples.partition_by("statistic")
    unknown = [rows for rows in statistics if not rows["estimate"].eq_missing(rows["truth"]).all()]
    return [partial(_spread, rows) for rows in (unknown or statistics)[:MAX_PANELS]]


def _spread(rows: pl.DataFrame, axes: Axes) -> None:
    designs = rows.group_by("scheme", "size", maintain_order=True)
    for column, colour, shift in (("estimate", MODEL, 0.1), ("naive", FAINT, -0.1)):
        values = pl.col(column)
        spread = designs.agg(low=values.quantile(0.05), mean=values.mean(), high=values.quantile(0.95))
        low, mean, high = spread.select("low", "mean", "high").to_numpy().T
        places = shift - np.arange(spread.height)
        axes.hlines(places, low, high, color=colour, alpha=0.4, linewidth=4)
        axes.plot(mean, places, "o", color=colour, label=f"{column}: mean, and 90% of samples")
    if (truth := rows["truth"][0]) is not None:
        axes.axvline(truth, color=INK, linewidth=1, label="truth")
    names = [
        f"{scheme}, {format_number(size)}" for scheme, size in spread.select("scheme", "size").iter_rows()
    ]
    _label(axes, rows["statistic"][0], names, rows.select("estimate", "naive").to_numpy())


def _label(axes: Axes, title: str, names: list[str], values: np.ndarray) -> None:
    """Name the rows from the top down, and give the figure one legend."""
    values = values[np.isfinite(values)]
    if len(values) and values.min() >= 0 and values.max() > 30 * values[values > 0].min(initial=np.inf):
        axes.set_xscale("log")
    axes.set_yticks(-np.arange(len(names)), [printable(name) for name in names])
    axes.set(title=printable(title), ylim=(0.4 - len(names), 0.6))
    axes.grid(False, axis="y")
    if not axes.figure.legends:
        axes.figure.legend(loc="outside lower center", ncols=3)
    plain_ticks(axes, "x")
