"""Plots of a fit: its estimates, and its positions, blocks or chains if its family has them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from netstore.core.errors import InputError
from netstore.core.results import estimates_frame
from netstore.models.contract import Fit
from netstore.models.events.fit import Effect, EventFit
from netstore.models.exponential.solution import ExponentialFit
from netstore.models.latent.blocks.fit import BlockFit
from netstore.models.latent.graphexes.caron_fox import CaronFoxFit
from netstore.models.latent.graphon import GraphonFit
from netstore.models.latent.latent_space import LatentSpaceFit
from netstore.report.style import FAINT, MODEL, Panel, draw_intervals, label, label_rows, panels

#: The most estimates in a panel, and the most chains' traces in a figure.
MAX_ESTIMATES = 16
MAX_TRACES = 4
#: The most effects of a relational event model that are drawn. Those with the largest z are kept.
MAX_EFFECTS = 20


@panels.register
def fit_panels(fit: Fit) -> list[Panel]:
    """The estimates with their intervals, and then what is particular to the fit's family."""
    table = estimates_frame(fit.parameters).filter(pl.col("estimate").is_finite())
    drawn: list[Panel] = [partial(_estimates, table.head(MAX_ESTIMATES), fit.level)] if table.height else []
    if isinstance(fit, LatentSpaceFit) and "z2" in fit.positions.columns:
        drawn.append(partial(_positions, fit.positions))
    if isinstance(fit, GraphonFit):
        drawn.append(partial(_heat_map, "The smoothed graphon", fit.smoothed_estimate, ()))
    if isinstance(fit, BlockFit):
        drawn.append(partial(_heat_map, "Between blocks", fit.matrix, fit.labels))
    if isinstance(fit, LatentSpaceFit | CaronFoxFit | ExponentialFit) and (trace := fit.trace) is not None:
        names = list(fit.parameters)[: min(MAX_TRACES, trace.shape[2])]
        drawn += [partial(_trace, name, trace[:, :, place]) for place, name in enumerate(names)]
    if not drawn:
        raise InputError(f"This {fit.name} fit has no finite estimates to plot.")
    return drawn


def _estimates(table: pl.DataFrame, level: float, axes: Axes) -> None:
    draw_intervals(axes, table.select("estimate", "low", "high").to_numpy())
    if (table["estimate"].abs() > 30).any():
        axes.set_xscale("symlog")
    title = f"Estimates and {level:.0%} intervals" if table["low"].count() else "Estimates"
    label_rows(axes, title, table["parameter"])


def _positions(positions: pl.DataFrame, axes: Axes) -> None:
    names, x, y = positions.select("vertex", "z1", "z2")
    axes.plot(x, y, "o", color=MODEL, markersize=4)
    for name, point in zip(names, zip(x, y, strict=True), strict=True) if positions.height <= 40 else ():
        axes.annotate(label(name, 40), point, xytext=(3, 3), textcoords="offset points", fontsize=7)
    axes.set(title="Latent positions", aspect="equal", adjustable="datalim")


def _heat_map(title: str, cells: np.ndarray, labels: Sequence[object], axes: Axes) -> None:
    axes.figure.colorbar(axes.imshow(cells, cmap="Blues", vmin=0, extent=(0, 1, 1, 0)), ax=axes)
    if labels:
        middles, names = (np.arange(len(labels)) + 0.5) / len(labels), [label(x, 12) for x in labels]
        axes.set_xticks(middles, names)
        axes.set_yticks(middles, names)
    axes.set(title=title)
    axes.grid(False)


def _trace(name: str, chains: np.ndarray, axes: Axes) -> None:
    axes.plot(chains.T, linewidth=0.5, alpha=0.8)
    axes.axhline(chains.mean(), color=FAINT)
    axes.set(title=f"Trace: {label(name, 40)}", xlabel="draw")


@panels.register
def event_panels(fit: EventFit) -> list[Panel]:
    """Each term's rate ratio with its robust interval, on a logarithmic axis."""
    tested = (each for each in fit.effects if each.z is not None)
    finite = [each for each in tested if 0 < (each.rate_ratio.estimate or 0) < np.inf]
    if not finite:
        raise InputError(f"This {fit.name} fit has no finite effects to plot.")
    clearest = sorted(finite, key=lambda each: -abs(each.z or 0))[:MAX_EFFECTS]
    return [partial(_rate_ratios, [each for each in finite if each in clearest], fit.level)]


def _rate_ratios(effects: list[Effect], level: float, axes: Axes) -> None:
    table = estimates_frame({each.term: each.rate_ratio for each in effects})
    rows = table.select("estimate", "low", "high").to_numpy()
    ratios, unclear = rows[:, :1], np.flatnonzero([not each.clear for each in effects])
    axes.axvline(1, color=FAINT)
    draw_intervals(axes, rows.clip(ratios / 1e4, ratios * 1e4))
    axes.plot(ratios[unclear], -unclear, "o", color=MODEL, markerfacecolor="white")
    axes.set_xscale("log")
    label_rows(axes, f"Rate ratios and {level:.0%} intervals", table["parameter"], fontsize=7)
