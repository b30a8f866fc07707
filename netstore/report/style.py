"""Figures made of panels, in one style that is applied without touching Matplotlib's global state."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, singledispatch
from io import StringIO
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from netstore.core.errors import InputError
from netstore.core.results import format_number
from netstore.core.text import printable

#: Draws one panel of a figure.
Panel = Callable[[Axes], None]

INK, MODEL, OTHER, FAINT = "#1d2733", "#2468b4", "#d1662a", "#8792a0"
#: The colours of several lines or groups in one panel.
SERIES = (MODEL, OTHER, "#2e9470", "#9559b5", "#c9a11c", "#c9437e", "#4db1d6", "#7a5a3c")

_SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": FAINT,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "font.size": 9.5,
    "grid.color": "#e9ecf0",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "netstore",
    "text.color": INK,
    # A vertex named "$x$" is text, not mathematics.
    "text.parse_math": False,
    "xtick.color": FAINT,
    "xtick.labelcolor": INK,
    "ytick.color": FAINT,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """The settings for drawing and for saving."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # An SVG leaves its text to the viewer's fonts, which have the scripts that Matplotlib's lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@singledispatch
def panels(result: object) -> list[Panel]:
    """Return the panels that show a result. The modules of plots register one function for each type."""
    raise InputError(f"There is no plot for this {type(result).__name__}.")


def only_panel_of(kind: Any) -> Callable[[Callable], Callable]:
    """Register a function of a result and some axes as the one panel of that type of result."""

    def register(draw: Callable) -> Callable:
        panels.register(kind, lambda result: [partial(draw, result)])
        return draw

    return register


class Plot(Figure):
    """A Matplotlib figure that shows itself in a notebook without pyplot."""

    def _repr_svg_(self) -> str:
        text = StringIO()
        with styled():
            self.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def arrange(drawn: Sequence[Panel], height: float = 3.5, *, width: float = 9, stacked: bool = False) -> Plot:
    """Lay panels out in rows of two, or of three if that leaves no gap. Sizes are in inches."""
    across = 1 if stacked else min(len(drawn), 3 if len(drawn) % 3 == 0 else 2)
    down = -(-len(drawn) // across)
    with styled():
        plot = Plot(figsize=(width, height * down), layout="constrained")
        for place, panel in enumerate(drawn, 1):
            panel(plot.add_subplot(down, across, place))
    return plot


def draw_intervals(
    axes: Axes, rows: np.ndarray, legend: str = "", colour: str = MODEL, shift: float = 0
) -> None:
    """Draw a forest plot from the top down. Each row holds an estimate and the ends of its interval."""
    estimate, low, high = rows.T
    places = shift - np.arange(len(rows))
    axes.hlines(places, low, high, color=colour, alpha=0.4, linewidth=4)
    axes.plot(estimate, places, "o", color=colour, label=legend)


def label_rows(axes: Axes, title: str, names: Sequence[str] | pl.Series, **font: Any) -> None:
    """Title a forest plot and name its rows, once its horizontal scale is set."""
    axes.set_yticks(-np.arange(len(names)), [label(name, 48) for name in names], **font)
    axes.set(title=printable(title), ylim=(0.4 - len(names), 0.6))
    axes.grid(False, axis="y")
    plain_ticks(axes, "x")


def plain_ticks(axes: Axes, which: str = "xy") -> None:
    """Label axes with numbers as people write them, on a log scale too."""
    for axis in (axes.xaxis if name == "x" else axes.yaxis for name in which):
        axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
        low, high = axis.get_view_interval()
        narrow = axis.get_scale() == "log" and high < 8 * low
        axis.set_minor_formatter(axis.get_major_formatter() if narrow else NullFormatter())


def time_ticks(axes: Axes, times: pl.Series) -> None:
    """Label the horizontal axis with dates in the zone of these times, or else with plain numbers."""
    plain_ticks(axes, "xy" if times.dtype.is_numeric() else "y")
    if times.dtype.is_numeric():
        axes.set(xlabel="time" if times.name == "start" else times.name)
    else:
        axes.margins(x=0)  # A margin could pass the year 1 or 9999, which logs use for an unknown date.
        zone = times.dtype.time_zone if isinstance(times.dtype, pl.Datetime) else None
        axes.xaxis.set_major_locator(locator := AutoDateLocator(zone, minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, zone))


def label(name: object, longest: int = 24) -> str:
    """A user's text on one line, cut to fit."""
    text = printable(" ".join(str(name).split()))
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _short(value: float) -> str:
    """A tick's label, such as "2.5M"."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if abs(value) >= size:
            return format_number(value / size) + suffix
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else format_number(round(float(value), 12))
