"""Plots of a fit: its estimates, and its positions, blocks or chains if its family has them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from netstore.core.errors import InputError
from netstore.core.results import estimates_frame
from netstore.models.contract import Fit
from netstore.models.exponential.solution import ExponentialFit
from netstore.models.latent.blocks.fit import BlockFit
from netstore.models.latent.graphexes.caron_fox import CaronFoxFit
from netstore.models.latent.graphon import GraphonFit
from netstore.models.latent.latent_space import LatentSpaceFit
from netstore.report.style import FAINT, MODEL, Panel, label, plain_ticks

#: The most estimates in a panel, and the most chains' traces in a figure.
MAX_ESTIMATES = 16
MAX_TRACES = 4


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
    places = np.arange(table.height)[::-1]
    axes.hlines(
        places, table["low"].to_numpy(), table["high"].to_numpy(), color=MODEL, alpha=0.4, linewidth=4
    )
    axes.plot(table["estimate"], places, "o", color=MODEL)
    axes.set_yticks(places, [label(name, 40) for name in table["parameter"]])
    if np.abs(table["estimate"].to_numpy()).max() > 30:
        axes.set_xscale("symlog")
    axes.set(title=f"Estimates and {level:.0%} intervals", ylim=(-0.7, table.height - 0.3))
    plain_ticks(axes, "x")


def _positions(positions: pl.DataFrame, axes: Axes) -> None:
    names, x, y = positions.select("vertex", "z1", "z2")
    axes.plot(x, y, "o", color=MODEL, markersize=4)
    for name, *point in zip(names, x, y, strict=True) if positions.height <= 40 else ():
        axes.annotate(
            label(name, 40), (point[0], point[1]), xytext=(3, 3), textcoords="offset points", fontsize=7
        )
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
