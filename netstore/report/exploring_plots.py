"""Plots of rankings, timelines, mixing, groups, reachability and differences."""

from collections.abc import Sequence
from functools import partial
from heapq import nlargest

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from netstore.core.results import format_number
from netstore.inference.anomalies.ranking import Anomalies
from netstore.report.style import (
    FAINT,
    MODEL,
    OTHER,
    SERIES,
    Panel,
    label,
    only_panel_of,
    panels,
    plain_ticks,
    time_ticks,
)
from netstore.stats.exploring.activity import Timeline
from netstore.stats.exploring.assortativity import Mixing
from netstore.stats.exploring.communities import Groups
from netstore.stats.exploring.differences import Difference
from netstore.stats.exploring.ranking import Ranking
from netstore.stats.exploring.reachability import Reach
from netstore.stats.exploring.rhythm import Rhythm

#: The most bars, and the most rows or columns of a matrix, in one panel.
MAX_BARS = 15


@panels.register
def ranking_panels(ranking: Ranking) -> list[Panel]:
    """A bar chart for each mode."""
    title = ranking.heading
    return [
        partial(_bars, f"{title}: {mode}" if mode else title, rows["vertex"], rows["value"])
        for mode, rows in ranking.leaders().items()
    ]


def _bars(
    title: str, names: pl.Series, values: pl.Series, axes: Axes, colours: Sequence[str] = (MODEL,)
) -> None:
    places = -np.arange(min(len(names), MAX_BARS))
    bars = axes.barh(places, values.head(MAX_BARS), 0.65, color=colours)
    axes.bar_label(bars, list(map(format_number, values.head(MAX_BARS))), padding=3, fontsize=8)
    axes.set_yticks(places, list(map(label, names.head(MAX_BARS))))
    axes.set(title=label(title, 44), xticks=[], xmargin=0.2, ylim=(min(places[-1], -4) - 0.6, 0.6))
    axes.spines["bottom"].set_visible(False)
    axes.grid(False)


@panels.register
def timeline_panels(timeline: Timeline) -> list[Panel]:
    """The interactions and the vertices of each period, for the busiest few groups if it has groups."""
    table, each = timeline.to_frame(), f"each {timeline.period_name}"
    if timeline.by is None:
        counts = {f"{timeline.unit}s": table["interactions"]}
        vertices = {"active": table["vertices"], "new": table["new_vertices"]}
    else:
        parts = nlargest(len(SERIES), table.partition_by("group"), lambda part: part["interactions"].sum())
        counts = {str(part["group"][0]): part["interactions"] for part in parts}
        vertices = {str(part["group"][0]): part["vertices"] for part in parts}
    starts = table["start"].unique(maintain_order=True)
    return [
        partial(_lines, f"{timeline.unit.capitalize()}s {each}", starts, counts),
        partial(_lines, f"Vertices {each}", starts, vertices),
    ]


def _lines(title: str, times: pl.Series, lines: dict[str, pl.Series], axes: Axes) -> None:
    """Named series over time. A single one is filled, and several get a legend."""
    marker = "o" if len(times) < 30 else None
    for values, colour in zip(lines.values(), SERIES, strict=False):
        axes.plot(times.to_list(), values, color=colour, marker=marker, markersize=3)
    if len(lines) == 1:
        axes.fill_between(times.to_list(), values, color=MODEL, alpha=0.12, linewidth=0)
    else:
        axes.set_ylim(top=1.2 * axes.get_ylim()[1])
        axes.legend(axes.lines, [label(name, 12) for name in lines], ncols=4, columnspacing=1, handlelength=1)
    axes.set(title=title, ylim=(0, None))
    time_ticks(axes, times)


@panels.register
def anomaly_panels(found: Anomalies) -> list[Panel]:
    """The interactions of each period with the incidents marked, and the highest scores in each."""
    starts = found.calendar.readable(found.history["start"])
    highest = found.history.select("period", "vertex").to_dict()
    counts = partial(_lines, "Interactions in each period", starts, {"": found.history["interactions"]})
    return [with_incidents(counts, found), partial(_lines, "Surprise (3 is once in 1,000)", starts, highest)]


def with_incidents(panel: Panel, found: Anomalies) -> Panel:
    """A panel over time, with a dotted line at each incident."""

    def marked(axes: Axes) -> None:
        panel(axes)
        for time in found.calendar.readable(found.incidents["start"]):
            axes.axvline(time, color=OTHER, linewidth=1.2, linestyle=":")

    return marked


@only_panel_of(Rhythm)
def _hours(rhythm: Rhythm, axes: Axes) -> None:
    axes.bar(range(24), 100 * rhythm.hours, 0.85, align="edge", color=MODEL)
    axes.set(title="Hours of the day", xlabel=f"hour ({rhythm.timezone})", ylabel="% of activity")
    axes.set(xticks=range(0, 25, 6), xlim=(0, 24))
    axes.grid(False, axis="x")


@only_panel_of(Mixing)
def _ratios(mixing: Mixing, axes: Axes) -> None:
    """Observed over expected interactions, for the commonest values."""
    totals = mixing.matrix.sum(axis=1), mixing.matrix.sum(axis=0)
    commonest = (np.argsort(-total)[: min(MAX_BARS, np.count_nonzero(total))] for total in totals)
    rows, columns = map(np.sort, commonest)
    ratios = mixing.matrix[np.ix_(rows, columns)] / mixing.expected[np.ix_(rows, columns)]
    image = axes.imshow(ratios.clip(1 / 8, 8), cmap="RdBu", norm=LogNorm(1 / 8, 8), aspect="auto")
    scale = axes.figure.colorbar(image, ax=axes)
    scale.set_ticks([1 / 8, 1 / 2, 1, 2, 8], labels=["1/8", "1/2", "1", "2", "8"])
    scale.minorticks_off()
    for (row, column), ratio in np.ndenumerate(ratios) if len(columns) <= 9 else ():
        colour = "black" if 1 / 3.6 < ratio < 3.6 else "white"
        axes.text(column, row, f"{ratio:.1f}", ha="center", va="center", fontsize=8, color=colour)
    names = [label(mixing.column_labels[column], 12) for column in columns]
    axes.set_xticks(range(len(columns)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), [label(mixing.labels[row], 12) for row in rows])
    axes.set(title=f"{label(mixing.by, 16)}: times the expected")
    axes.grid(False)


@panels.register
def group_panels(groups: Groups) -> list[Panel]:
    """The sizes of the largest groups, overall and in each period."""
    names = "group " + groups.groups["group"].cast(pl.String)
    title, colours = "Vertices in the largest groups", SERIES + (FAINT,) * MAX_BARS
    drawn: list[Panel] = [partial(_bars, title, names, groups.groups["vertices"], colours=colours)]
    if groups.periods is not None and (members := groups.members.drop_nulls("group")).height:
        starts = groups.to_frame().select("start")
        largest = members.group_by("group").len().top_k(len(SERIES), by="len")["group"].sort()
        sizes = members.cast(starts.schema).group_by("start", "group").len()  # type: ignore[arg-type]
        joined = partial(starts.join, on="start", how="left", maintain_order="left")
        lines = {str(group): joined(sizes.filter(group=group))["len"].fill_null(0) for group in largest}
        drawn.append(partial(_lines, "Vertices in each group", starts["start"], lines))
    return drawn


@only_panel_of(Reach)
def _reached(reach: Reach, axes: Axes) -> None:
    """The vertices reached so far, against time or else against steps."""
    table = reach.to_frame()
    clock = table["steps" if table["time"].has_nulls() else "time"].sort()
    shown = np.unique(np.linspace(0, len(clock) - 1, min(len(clock), 2000), dtype=int))
    marker = "o" if len(shown) < 30 else None
    axes.step(clock.gather(shown).to_list(), shown + 1, where="post", color=MODEL, marker=marker)
    axes.axhline(reach.others, color=FAINT, linestyle=":")
    axes.set(title=f"Vertices reached from {label(', '.join(reach.origins))}", ylim=(0, None))
    time_ticks(axes, clock)


@panels.register
def difference_panels(difference: Difference) -> list[Panel]:
    """The two networks' degrees, repeats, gaps and daily cycles, where they have them."""
    a, b = difference.profiles
    tails = {
        ("Degrees", "degree"): (a.degrees, b.degrees),
        ("Interactions of a pair", "interactions"): (a.pairs.count, b.pairs.count),
        ("Gaps within a pair", "time"): (a.pair_gaps, b.pair_gaps),
    }
    drawn: list[Panel] = [
        partial(_tails, *names, both) for names, both in tails.items() if any(map(np.any, both))
    ]
    return drawn if a.hours is None or b.hours is None else [*drawn, partial(_daily_cycles, a.hours, b.hours)]


def _tails(title: str, xlabel: str, samples: tuple[np.ndarray, np.ndarray], axes: Axes) -> None:
    """Two samples' complementary distribution functions, on logarithmic axes."""
    for name, sample, colour in zip("ab", samples, (MODEL, OTHER), strict=True):
        if sample.any():
            values = np.geomspace(sample[sample > 0].min(), sample.max(), 200)
            shares = 1 - np.sort(sample).searchsorted(values) / len(sample)
            axes.loglog(values, shares, color=colour, label=name, marker="o", markevery=[0], markersize=3)
    axes.set(title=title, xlabel=xlabel, ylabel="share with at least that")
    axes.legend()
    plain_ticks(axes)


def _daily_cycles(a: np.ndarray, b: np.ndarray, axes: Axes) -> None:
    axes.stairs(a, color=MODEL, linewidth=1.5, label="a")
    axes.stairs(b, color=OTHER, linewidth=1.5, label="b")
    axes.set(title="The daily cycle", xlabel="hour", ylabel="share of interactions", xticks=range(0, 25, 6))
    axes.legend()
