"""Two networks side by side, in structure and in timing."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Result, counted, format_number, listed
from netstore.networks import Graph, Interactions, Network, columns, times
from netstore.networks.conversions import project
from netstore.networks.vertices import MODE
from netstore.numerics import ragged
from netstore.stats.exploring.assortativity import mixing
from netstore.stats.exploring.views import Pairs, as_interactions, in_second_mode, observed_vertices
from netstore.stats.subgraphs import triad_census

_NIGHT_HOURS = 8
#: Statistics that are compared by their difference, since they are shares or lie between -1 and 1.
_BOUNDED = ("share", "burstiness", "reciprocity", "transitivity", "assortativity")
#: The most vertex attributes whose assortativity is compared.
_MOST_ATTRIBUTES = 3
#: A statistic is said to differ from this relative difference on, or from half of it if it is bounded.
_NOTABLE = 0.2


class Profile(NamedTuple):
    """A network's statistics, and the distributions behind them. Gaps are in seconds for instants."""

    statistics: dict[str, float | None]
    degrees: np.ndarray
    pairs: Pairs
    pair_gaps: np.ndarray
    hours: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class Difference(Result):
    """The result of `diff`.

    Attributes:
        statistics: Each statistic's value in `a` and in `b`, or None where it does not apply to that one.
        distances: The Kolmogorov-Smirnov distance, from 0 to 1, between the two distributions of `degrees`,
            of `pair_counts` and of `pair_gaps`.
        shared_vertices, shared_pairs: How many are in both networks, by name.

    Examples:
        >>> diff(Interactions.from_lists(["ab", "bc"]), Interactions.from_lists(["ab"])).shared_vertices
        2
    """

    statistics: dict[str, dict[str, float | None]]
    distances: dict[str, float]
    shared_vertices: int
    shared_pairs: int
    profiles: tuple[Profile, Profile] = field(repr=False, metadata=NOT_IN_JSON)

    def sentences(self) -> list[str]:
        gaps = {name: _relative_difference(name, **values) for name, values in self.statistics.items()}
        notable = sorted((name for name in gaps if gaps[name] >= _NOTABLE), key=lambda name: -gaps[name])
        shown = [self._both_values(name) for name in notable[:4]]
        distances = [f"{value:.2f} for {name.replace('_', ' ')}" for name, value in self.distances.items()]
        return [
            f"They differ most in {listed(shown)}." if shown else "No statistic differs by much.",
            f"They share {counted(self.shared_vertices, 'vertex')} and {counted(self.shared_pairs, 'pair')}.",
            f"The distance between their distributions, from 0 to 1, is {listed(distances)}.",
        ]

    def _both_values(self, name: str) -> str:
        a, b = map(format_number, self.statistics[name].values())
        return f"{name.replace('_', ' ')} ({a} and {b})"

    def to_frame(self) -> pl.DataFrame:
        rows = [(name, *values.values()) for name, values in self.statistics.items()]
        table = pl.DataFrame(rows, {"statistic": pl.String, "a": pl.Float64, "b": pl.Float64}, orient="row")
        return table.with_columns(difference=pl.col("b") - pl.col("a"))


def diff(a: Network, b: Network, *, timezone: str | None = None) -> Difference:
    """Compare two networks, such as two periods, or a log and its simulated twin.

    Pairs are those of the projection, without loops. They have a direction only if both networks do.
    Triangles ignore direction. Burstiness is `(sd - mean) / (sd + mean)` of the gaps between successive
    times, overall or within a pair: -1 if regular, 0 for a Poisson process, and near 1 in bursts (Goh and
    Barabási 2008). The night is the eight hours of the day that are quietest in `a`. It needs a day or more
    of instants or seconds. Each categorical vertex attribute that both have adds its assortativity.

    Args:
        a, b: Networks of any kinds. A history's interactions are its spells, at their starts.
        timezone: The zone whose hours are counted. The default is UTC.

    Returns:
        Each statistic for both, the distances between their distributions, and what they have in common.

    Raises:
        InputError: If either is empty.

    Examples:
        >>> found = diff(Interactions.from_lists(["ab", "bc", "ca"]), Interactions.from_lists(["ab", "aa"]))
        >>> found.statistics["triangles"], found.statistics["loops"]
        ({'a': 1, 'b': 0}, {'a': 0, 'b': 1})
    """
    logs = as_interactions(a, "A comparison"), as_interactions(b, "A comparison")
    directed = a.directed and b.directed
    first, second = (_profile(*each, directed, timezone) for each in zip((a, b), logs, strict=True))
    daily = [(each.statistics, each.hours) for each in (first, second) if each.hours is not None]
    for values, hours in daily:
        night = np.argsort(daily[0][1], kind="stable")[:_NIGHT_HOURS]
        values["night_share"] = float(hours[night].sum())
    for name in _shared_classes(a, b):
        for profile, network in ((first, a), (second, b)):
            with suppress(InputError):  # Such as an attribute that only one mode has.
                profile.statistics[f"{name}_assortativity"] = mixing(network, name).assortativity
    statistics = {
        name: {"a": first.statistics.get(name), "b": second.statistics.get(name)}
        for name in first.statistics | second.statistics
    }
    samples = {
        "degrees": (first.degrees, second.degrees),
        "pair_counts": (first.pairs.count, second.pairs.count),
        "pair_gaps": (first.pair_gaps, second.pair_gaps),
    }
    # The number in `a` of each vertex of `b`, or -1.
    names = a.vertices.names
    numbers = b.vertices.names.replace_strict(names, np.arange(len(names)), default=-1).to_numpy()
    keys = ragged.pair_keys(numbers[second.pairs.source], numbers[second.pairs.target], directed)
    return Difference(
        statistics={name: both for name, both in statistics.items() if set(both.values()) != {None}},
        distances={name: _distance(*both) for name, both in samples.items() if all(map(len, both))},
        shared_vertices=int(np.isin(numbers[observed_vertices(b)], observed_vertices(a)).sum()),
        shared_pairs=int(np.isin(keys, ragged.pair_keys(*first.pairs[:2], directed)).sum()),
        profiles=(first, second),
    )


def _shared_classes(a: Network, b: Network) -> list[str]:
    """The vertex attributes of both networks that are text and divide the vertices into classes."""
    shared = (each for each in a.vertices.attributes if each.name in b.vertices.attributes.columns)
    classes = (each for each in shared if each.dtype == pl.String and 1 < each.n_unique() <= len(each) / 2)
    return [each.name for each in classes if each.name != MODE][:_MOST_ATTRIBUTES]


def _profile(network: Network, log: Interactions, directed: bool, timezone: str | None) -> Profile:
    """One network's statistics. `log` is the same network as interactions."""
    edges, numbers = project(log), observed_vertices(network)
    pairs, degrees = Pairs.of(edges, directed).without_loops(), log.degrees[numbers]
    skeleton = Graph.from_keys(log.vertices, ragged.distinct(ragged.pair_keys(*pairs[:2], False)))
    _, _, open_paths, triangles = triad_census(skeleton)
    statistics: dict[str, float | None] = {"interactions": log.size, "vertices": len(numbers)}
    if (second := in_second_mode(log)) is not None:
        sizes = np.bincount(second[numbers], minlength=2).tolist()
        statistics |= {f"vertices_{mode}": size for mode, size in zip(log.modes or (), sizes, strict=True)}
    statistics |= {
        "mean_size": None if log.kind == "edge" else int(degrees.sum()) / log.size,
        "loops": int(edges.weights @ (edges.source == edges.target)),
        "pairs": len(pairs.count),
        "busiest_pair": int(pairs.count.max(initial=0)),
        "repeated_pair_share": _ratio((pairs.count > 1).sum(), len(pairs.count)),
        "reciprocity": _ratio(2 * (len(pairs.count) - skeleton.rows), len(pairs.count)) if directed else None,
        "triangles": triangles,
        "transitivity": _ratio(3 * triangles, 3 * triangles + open_paths),
        "largest_component_share": _largest_component(skeleton) / len(numbers),
        "median_degree": float(np.median(degrees)),
        "max_degree": int(degrees.max()),
        "degree_1_share": float((degrees == 1).mean()),
    }
    if log.time is None or edges.time is None:
        return Profile(statistics, degrees, pairs, np.empty(0), None)
    seconds, keys = columns.seconds(log.time), ragged.pair_keys(edges.source, edges.target, directed)
    order = ragged.stable_order(keys)
    order = order[(edges.source != edges.target)[order]]
    pair_gaps = np.diff(columns.seconds(edges.time)[order])[np.diff(keys[order]) == 0]
    statistics |= {
        "duration": float(seconds[-1] - seconds[0]),
        "first_half_share": float(log.weights @ (seconds <= (seconds[0] + seconds[-1]) / 2) / log.size),
        "burstiness": _burstiness(np.diff(seconds)),
        "median_pair_gap": float(np.median(pair_gaps)) if len(pair_gaps) else None,
        "pair_burstiness": _burstiness(pair_gaps),
    }
    return Profile(statistics, degrees, pairs, pair_gaps, _hours(log, log.time, timezone))


def _hours(log: Interactions, time: pl.Series, timezone: str | None) -> np.ndarray | None:
    """The share of the interactions in each hour of the day, or None if the times do not tell."""
    zone = times.time_zone(timezone or "UTC").key
    with suppress(InputError):
        times.check_seconds(*log.time_range, "An hour")
        instants = times.as_instants(time, "s")
        if (instants[-1] - instants[0]).total_seconds() >= times.DAY:
            return np.bincount(instants.dt.convert_time_zone(zone).dt.hour(), log.weights, 24) / log.size
    return None


def _largest_component(graph: Graph) -> int:
    """The number of vertices in the largest connected component."""
    from scipy.sparse.csgraph import connected_components

    return int(np.bincount(connected_components(graph.adjacency(), directed=False)[1]).max())


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _burstiness(gaps: np.ndarray) -> float | None:
    """Goh and Barabási's burstiness of some gaps."""
    return _ratio(gaps.std() - gaps.mean(), gaps.std() + gaps.mean()) if len(gaps) > 1 else None


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sample Kolmogorov-Smirnov distance."""
    values = ragged.distinct(np.append(first, second))
    below = [np.sort(sample).searchsorted(values, "right") / len(sample) for sample in (first, second)]
    return float(np.abs(below[0] - below[1]).max())


def _relative_difference(name: str, a: float | None, b: float | None) -> float:
    """How much a statistic differs, on a scale that is common to all of them."""
    if a is None or b is None or a == b:
        return 0.0
    return 2 * abs(a - b) if name.endswith(_BOUNDED) else abs(a - b) / max(abs(a), abs(b))
