"""Plots of a network itself: a drawing of its busiest part, and a history's ties over time."""

from collections.abc import Mapping
from functools import partial

import networkx as nx
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from netstore.networks import Graph, History, Interactions, Network
from netstore.networks.conversions import bare, project
from netstore.numerics.ragged import key_pairs, offsets_of, pair_keys
from netstore.report.style import FAINT, INK, MODEL, SERIES, Panel, label, only_panel_of, panels, time_ticks
from netstore.stats.exploring.views import Calendar

#: The number of vertices that are drawn, and of those that are named in a narrow panel.
VERTICES, NAMED_IF_NARROW = 40, 10
#: Each vertex shows only its strongest few ties, since among the busiest nearly every pair has met.
TIES_EACH = 3


def _ties_among(network: Network, chosen: np.ndarray) -> pl.DataFrame:
    """The number of interactions, ties or spells that each pair of the chosen vertices shares."""
    place = np.full(len(network.vertices), -1, np.int32)
    place[chosen] = np.arange(len(chosen))
    if isinstance(network, Interactions) and network.kind == "hyperedge":
        # Drop the other members first, so that a huge hyperedge is never broken into all of its pairs.
        kept = place[network.members] >= 0
        kept[network.offsets[:-1]] |= network.directed
        sizes = np.add.reduceat(kept, network.offsets[:-1], dtype=np.int64)
        network = Interactions(
            network.vertices,
            network.members[kept],
            offsets_of(sizes[sizes > 0]),
            kind="hyperedge",
            directed=network.directed,
            count=pl.Series(network.weights[sizes > 0]),
        )
    edges = project(bare(network)) if isinstance(network, Interactions) else network
    source, target = place[edges.source], place[edges.target]
    within = (source >= 0) & (target >= 0) & (source != target)
    weight = edges.weights[within] if isinstance(edges, Interactions) else 1
    pairs = pl.DataFrame({"key": pair_keys(source[within], target[within], False), "weight": weight})
    return pairs.group_by("key").sum().sort("weight", "key", descending=[True, False])


def _strongest_ties(ties: pl.DataFrame, size: int) -> nx.Graph:
    """The graph of each vertex's strongest ties, with a line `width` for each. Equal ties are all kept."""
    weighted = ties["weight"].n_unique() > 1
    graph, stronger = nx.empty_graph(size), np.zeros(size, int)
    for a, b, weight in zip(*key_pairs(ties["key"].to_numpy()), ties["weight"], strict=True):
        if not weighted or min(stronger[a], stronger[b]) < TIES_EACH:
            width = 0.4 + 3 * (weight / ties["weight"][0]) ** 0.5 if weighted else 0.8
            graph.add_edge(int(a), int(b), width=width)
        stronger[[a, b]] += 1
    return graph


def _layout(graph: nx.Graph) -> np.ndarray:
    """Kamada and Kawai's layout. Separate components are put one step beyond the median distance apart."""
    steps = nx.floyd_warshall_numpy(graph, weight=None)
    steps[np.isinf(steps)] = np.median(steps[np.isfinite(steps)]) + 1
    distances = {a: dict(enumerate(row**0.8)) for a, row in enumerate(steps)}
    layout = nx.kamada_kawai_layout(graph, dist=distances) if len(graph) > 1 else {0: (0, 0)}
    return np.array([layout[vertex] for vertex in graph])


@only_panel_of(Interactions | Graph)
def draw_busiest(network: Network, axes: Axes, membership: Mapping[str, int] | None = None) -> None:
    """The vertices of highest degree, sized by it and coloured by group, with their strongest ties."""
    degrees, narrow = network.degrees, axes.bbox.width < 6 * axes.figure.dpi
    chosen = np.argsort(-degrees, kind="stable")[: min(VERTICES, np.count_nonzero(degrees))]
    axes.set(title=f"The {len(chosen)} busiest vertices")
    axes.set_axis_off()
    if not len(chosen):
        return
    graph = _strongest_ties(_ties_among(network, chosen), len(chosen))
    points = _layout(graph)
    lines = [(points[a], points[b]) for a, b in graph.edges]
    widths = [width for *_, width in graph.edges(data="width")]
    axes.add_collection(LineCollection(lines, linewidths=widths, colors=FAINT, alpha=0.5, zorder=1))
    area = (30 + 330 * degrees[chosen] / degrees[chosen[0]]) / (2 if narrow else 1)
    names, palette = network.vertices.names.gather(chosen), dict(enumerate(SERIES, 1))
    colours = [palette.get(membership.get(name, 0), FAINT) if membership else MODEL for name in names]
    x, y = points.T
    axes.scatter(x, y, s=area, color=colours, edgecolors="white", linewidths=1, zorder=2)
    named = names.head(NAMED_IF_NARROW if narrow else VERTICES)
    for name, point, size in zip(named, points, area, strict=False):
        axes.annotate(
            label(name, 14 if narrow else 22),
            point,
            xytext=(0, size**0.5 / 2 + 2),
            textcoords="offset points",
            ha="center",
            fontsize=8,
            color=INK,
            bbox={"facecolor": "white", "alpha": 0.65, "linewidth": 0, "pad": 0.5},
        )
    axes.margins(0.07)


@panels.register
def history_panels(history: History) -> list[Panel]:
    """The number of ties over time, and the drawing."""
    return [partial(_ties_over_time, history), partial(draw_busiest, history)]


def _ties_over_time(history: History, axes: Axes) -> None:
    times = history.times
    if history.continuous:
        times = pl.concat([times, history.start.gather_every(history.rows // 500 + 1)]).sort()
    ended = history.end.drop_nulls().sort().search_sorted(times, "right")
    live = history.start.search_sorted(times, "right") - ended
    times = Calendar.of(history).readable(times.alias("time"))
    axes.plot(times.to_list(), live, color=MODEL, marker="o" if len(times) < 40 else None)
    axes.set(title="Ties over time", ylabel="ties", ylim=(0, None))
    time_ticks(axes, times)
