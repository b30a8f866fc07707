"""One look for every plot, applied without touching Matplotlib's global state."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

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


class Plot(Figure):
    """A Matplotlib figure that shows itself in a notebook without pyplot."""

    def _repr_svg_(self) -> str:
        from io import StringIO

        text = StringIO()
        with styled():
            self.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def arrange(panels: Sequence[Panel], height: float = 3.5, *, width: float = 9, stacked: bool = False) -> Plot:
    """Panels in rows of two, or of three if that leaves no gap. Each row has this `height` in inches."""
    across = 1 if stacked else min(len(panels), 3 if len(panels) % 3 == 0 else 2)
    down = -(-len(panels) // across)
    with styled():
        plot = Plot(figsize=(width, height * down), layout="constrained")
        for place, panel in enumerate(panels, 1):
            panel(plot.add_subplot(down, across, place))
    return plot


def plain_ticks(axes: Axes, which: str = "xy") -> None:
    """Label axes with numbers as people write them, on a log scale too."""
    for axis in (axes.xaxis if name == "x" else axes.yaxis for name in which):
        axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
        low, high = axis.get_view_interval()
        narrow = axis.get_scale() == "log" and high < 8 * low
        axis.set_minor_formatter(
            FuncFormatter(lambda value, _, narrow=narrow: _short(value) if narrow else "")
        )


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
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if abs(value) >= size:
            return format_number(value / size) + suffix
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else format_number(round(float(value), 12))
