"""The live view of `netstore stream watch`."""

import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from dynamics.status import NetworkStatus, SessionStatus
from netstore.core.results import counted, format_number
from netstore.core.text import printable

_LEVELS = " ▁▂▃▄▅▆▇█"
_COLOURS = {
    "running": "green",
    "finished": "blue",
    "stopped": "yellow",
    "interrupted": "red",
    "failed": "red",
}
_LABELS = 24
#: Throughput is averaged over this many seconds, since batches land in lumps.
_WINDOW = 5.0


def plot(
    name: str, points: Sequence[tuple[float, float]], width: int, height: int, floor: float = np.inf
) -> Table:
    """A filled plot of (time, value) points, with its range beside it. The range reaches down to `floor`."""
    times, values = np.array(points, float).T
    low, high = min(float(values.min()), floor), float(values.max())
    columns = np.interp(np.linspace(times[0], times[-1], width), times, values)
    eighths = 1 + np.rint((columns - low) / (high - low or 1) * (8 * height - 1)).astype(int)
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=_LABELS - 12, no_wrap=True)
    grid.add_column(width=10, justify="right", style="dim", no_wrap=True)
    grid.add_column(style="cyan", no_wrap=True)
    for row in reversed(range(height)):
        top = row == height - 1
        line = "".join(_LEVELS[level] for level in np.clip(eighths - 8 * row, 0, 8))
        grid.add_row(
            Text(name if top else ""), format_number(high) if top else "" if row else format_number(low), line
        )
    return grid


class View:
    """Draws a session's status, and keeps the throughput that it has seen."""

    def __init__(self) -> None:
        self._counts: deque[tuple[float, int]] = deque(maxlen=600)
        self._rates: deque[tuple[float, float]] = deque(maxlen=120)

    def _throughput(self, status: SessionStatus) -> float:
        if status.status != "running":
            self._counts.clear()
            return status.events_per_second
        now = time.monotonic()
        self._counts.append((now, status.events))
        then, events = next(count for count in self._counts if now - count[0] <= _WINDOW)
        rate = (status.events - events) / (now - then) if now - then > 2 else status.events_per_second
        self._rates.append((now, rate))
        return rate

    def draw(self, status: SessionStatus, width: int, height: int) -> RenderableType:
        """The whole view, for a terminal of this size."""
        parts: list[RenderableType] = [
            Text.assemble(
                (status.status, f"bold {_COLOURS[status.status]}"),
                f"   {status.moment}   {counted(status.events, 'event')}",
                f"   {format_number(self._throughput(status))} a second",
            )
        ]
        if status.until:
            parts.append(Padding(ProgressBar(status.until, status.time), 0))
        room = max(width - _LABELS - 4, 8)
        plots = 1 + sum(len(network.traces) for network in status.networks)
        rows = min((height - 6 - 5 * len(status.networks)) // plots, 4)
        if len(self._rates) > 1 and rows > 1:
            parts.append(plot("events/s", list(self._rates), room, 2, floor=0.0))
        for network in status.networks:
            parts += _network(network, room, rows)
        parts += [Text(printable(note)) for note in status.notes]
        title = Text(printable(status.title))
        return Panel(Group(*parts), title=title, title_align="left")


def _network(network: NetworkStatus, width: int, rows: int) -> list[RenderableType]:
    noun = "tie change" if network.kind == "history" else network.kind
    counts = f"  {network.model}: {counted(network.events, noun)}, {counted(network.vertices, 'vertex')}"
    parts: list[RenderableType] = [
        Text(),
        Text.assemble((printable(network.network), "bold"), printable(counts)),
    ]
    if statistics := network.readings_line():
        parts.append(Text(printable(statistics)))
    for name, points in network.traces.items():
        if len(points) > 1 and rows > 1:
            parts.append(plot(printable(name.replace("_", " ")), points, width, rows))
    if alarm := network.alarm():
        parts.append(Text(printable(alarm), "bold red" if network.readings["alarm"] else "dim"))
    return parts


def show_live(looks: Iterable[SessionStatus]) -> None:
    """Redraw the view at each look, until they end or Ctrl-C. The last view stays on the screen."""
    console, view = Console(), View()
    with suppress(KeyboardInterrupt), Live(console=console, auto_refresh=False) as live:
        for status in looks:
            live.update(view.draw(status, *console.size), refresh=True)
