"""Groups of vertices that interact mostly among themselves, and how they change."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Result, counted, listed
from netstore.core.seeds import Seed, resolve_seed
from netstore.networks import History, Interactions, Network, times
from netstore.networks.conversions import bare
from netstore.networks.vertices import MODE
from netstore.numerics import ragged
from netstore.stats.exploring.activity import log_periods
from netstore.stats.exploring.views import (
    Calendar,
    Pairs,
    as_interactions,
    categories,
    in_second_mode,
    row_noun,
    vertex_frame,
)
from netstore.stats.ties import tie_keys

if TYPE_CHECKING:
    from netstore.stats.exploring.modularity import Partition

MAX_PERIODS = 1000
#: Groups are described by an attribute from this adjusted Rand index on.
_SOME_AGREEMENT = 0.3


@dataclass(frozen=True, kw_only=True)
class Groups(Result):
    """The result of `groups`.

    Attributes:
        count: The number of groups, which is 1 if shuffled ties give groups that are as good.
        within: The share of the interactions, as pairs, that lie within a group.
        modularity, shuffled_modularity: The highest found in the network, and in shuffled copies of it.
        groups: For each `group`, largest first: its `vertices`, its share of interactions `within` itself,
            and its `busiest` members. If the groups follow an attribute, `mostly` is its commonest value.
        agreement: The adjusted Rand index with each vertex attribute: 1 for the same partition, 0 for chance.
        periods: With `every`, each period's `start`, its active `vertices`, its `groups`, and the number of
            vertices that `moved` from the group in which they were last seen.
        members: Each `vertex` that has a partner, and its `group`; with `every`, for each period's `start`.
        membership: The group of each vertex, over the whole time.

    Examples:
        >>> groups(Interactions.from_lists(["ab", "cd"]), resolution=1, seed=1).membership
        {'a': 1, 'b': 1, 'c': 2, 'd': 2}
    """

    count: int
    unit: str
    within: float
    modularity: float
    shuffled_modularity: float
    resolution: float
    groups: pl.DataFrame
    agreement: dict[str, float]
    periods: pl.DataFrame | None
    seed: int
    overall: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)
    by_period: pl.DataFrame | None = field(repr=False, metadata=NOT_IN_JSON)
    calendar: Calendar = field(repr=False, metadata=NOT_IN_JSON)

    @property
    def membership(self) -> dict[str, int]:
        """Each vertex's group, by name."""
        return dict(self.overall.select("vertex", "group").iter_rows())

    @property
    def members(self) -> pl.DataFrame:
        """A table of each vertex's group, in each period if there are periods."""
        table = self.by_period
        return self.overall if table is None else table.with_columns(self.calendar.readable(table["start"]))

    def sentences(self) -> list[str]:
        sizes = self.groups["vertices"]
        if self.count == 1:
            said = ["No groups stand out: ties that are shuffled at random divide about as well."]
        else:
            span = f"{sizes[0]:,}" if sizes[0] == sizes[-1] else f"{sizes[-1]:,} to {sizes[0]:,}"
            said = [
                f"There are {self.count:,} groups of {span} vertices, and {self.within:.0%} of the "
                f"{self.unit}s stay within a group."
            ]
        if self.agreement:
            scores = listed([f"{score:.2f} with {name!r}" for name, score in self.agreement.items()])
            said.append(f"Their agreement is {scores} (the adjusted Rand index: 1 is the same, 0 is chance).")
        found, shuffled = self.modularity, self.shuffled_modularity
        said.append(f"Modularity reaches {found:.2f}, and {shuffled:.2f} when shuffled.")
        if self.periods is not None:
            said.append(
                f"Groups stand out in {(self.periods['groups'] > 1).sum():,} of "
                f"{counted(self.periods.height, 'period')}, with "
                f"{counted(int(self.periods['moved'].sum()), 'move')} from one group to another."
            )
            said += self._moves()
        return said

    def _moves(self) -> list[str]:
        """The largest set of vertices that went together from one group to another."""
        assert self.by_period is not None
        earlier = pl.col("group").shift().over("vertex")
        moves = self.by_period.drop_nulls().with_columns(earlier=earlier).filter(pl.col("group") != earlier)
        together = moves.group_by("start", "earlier", "group", maintain_order=True).agg("vertex")
        if together.is_empty():
            return []
        largest = together[together["vertex"].list.len().arg_max() or 0]
        _, before, after, names = largest.row(0)
        shown = [*map(repr, names[:6]), *[f"{len(names) - 6:,} more"] * (len(names) > 6)]
        return [
            f"The largest move is from group {before} to group {after}, in the period from "
            f"{self.calendar.as_text(largest['start'])[0]}: {listed(shown)}."
        ]

    def to_frame(self) -> pl.DataFrame:
        table = self.periods
        return self.groups if table is None else table.with_columns(self.calendar.readable(table["start"]))

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = super().to_dict() | {"membership": self.membership}
        if self.periods is not None and self.by_period is not None:
            tables = self.by_period.partition_by("start", as_dict=True, include_key=False)
            for period, start in zip(found["periods"], self.periods["start"], strict=True):
                period["membership"] = dict(tables[start,].rows()) if (start,) in tables else {}
        return found


def groups(
    network: Network,
    *,
    every: times.Span | None = None,
    resolution: float | None = None,
    timezone: str | None = None,
    seed: Seed = None,
) -> Groups:
    """Find groups of vertices that interact mostly among themselves, and choose how many there are.

    A pair weighs `log(1 + interactions)`, so a few heavy repeats do not decide. Directions and loops are
    ignored, and hyperedges and paths are projected. Leiden's method maximises modularity, at the resolution
    that the planted partition model estimates. If shuffled ties divide as well, there is one group. In
    two-mode data a group holds vertices of both modes.

    Args:
        network: Any network.
        every: Also find the groups of each period of this length. A group keeps the label of the earlier
            one that it overlaps most. In a period where no groups stand out, vertices have none.
        resolution: Fix the resolution, and give the groups even if they do not stand out. A higher one gives
            more groups, and 1 is plain modularity.
        timezone: The zone whose calendar the periods follow. The default is UTC.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.

    Returns:
        Each vertex's group, numbered from 1 by size, and the groups' agreement with the vertex attributes.

    Raises:
        InputError: If no two vertices interact, or `every` needs times or gives over 1,000 periods.

    Examples:
        >>> from itertools import combinations
        >>> pairs = [*combinations("abcdef", 2), *combinations("uvwxyz", 2), "az"]
        >>> found = groups(Interactions.from_lists(pairs), seed=1)
        >>> found.count, found.membership["a"] == found.membership["f"]
        (2, True)
    """
    log, seed = as_interactions(network, "Finding groups"), resolve_seed(seed)
    if resolution is not None and not 0 < resolution < math.inf:
        raise InputError(f"`resolution` is {resolution}; it must be positive, such as 1.")
    pairs = Pairs.of(log, directed=False).without_loops()
    if not len(pairs.source):
        raise InputError("No two vertices interact, so there are no groups to find.")
    rng = np.random.default_rng(seed)
    numbers, partition = _partition(log, pairs, resolution, rng)
    labels = np.zeros(len(log.vertices), np.int64)
    labels[numbers] = _by_size(partition.groups)
    periods = by_period = None
    if every is not None:
        periods, by_period = _groups_by_period(network, log, labels, every, timezone, resolution, rng)
    overall = vertex_frame(log, numbers, group=labels[numbers])
    inside = labels[pairs.source] == labels[pairs.target]
    agreement = _agreement(log, numbers, labels[numbers])
    summary = _summary(log, overall.with_columns(degree=log.degrees[numbers]), pairs, labels)
    if agreement and agreement[closest := next(iter(agreement))] >= _SOME_AGREEMENT:
        summary = _with_commonest(summary, log.vertices.attribute(closest).gather(numbers), labels[numbers])
    return Groups(
        count=int(labels.max()),
        unit=row_noun(network) if log.kind == "edge" else "pair",
        within=float(pairs.count @ inside / pairs.count.sum()),
        modularity=partition.modularity,
        shuffled_modularity=partition.shuffled_modularity,
        resolution=float(partition.resolution),
        groups=summary,
        agreement=agreement,
        periods=periods,
        seed=seed,
        overall=overall,
        by_period=by_period,
        calendar=Calendar.of(network, timezone),
    )


def _partition(
    log: Interactions, pairs: Pairs, resolution: float | None, rng: np.random.Generator
) -> tuple[np.ndarray, Partition]:
    """The numbers of the vertices that have a partner, and their partition."""
    from netstore.stats.exploring.modularity import WeightedTies, find_partition

    second = in_second_mode(log)

    def weighted(pairs: Pairs) -> tuple[np.ndarray, WeightedTies]:
        ends = np.stack([pairs.source, pairs.target])
        ends = ends if second is None else np.where(second[pairs.source], ends[::-1], ends)
        tied = np.bincount(ends.reshape(-1)) > 0
        source, target = (np.cumsum(tied, dtype=np.int32) - 1)[ends]
        numbers, weights = np.flatnonzero(tied), np.log2(1.0 + pairs.count)
        return numbers, WeightedTies(len(numbers), source, target, weights, second is not None)

    def with_shuffled_members() -> WeightedTies:
        copy = Pairs.of(_shuffled_members(log, rng), directed=False).without_loops()
        return weighted(copy)[1] if len(copy.source) else ties

    numbers, ties = weighted(pairs)
    # Against shuffled pairs alone, each large hyperedge would pass for a group.
    shuffles = [lambda: ties.shuffled(rng), *[with_shuffled_members] * (log.kind == "hyperedge")]
    return numbers, find_partition(ties, shuffles, resolution, rng)


def _shuffled_members(log: Interactions, rng: np.random.Generator) -> Interactions:
    """Permute the members among distinct rows that recur about equally often. Senders stay senders."""
    _, rows, numbers = np.unique(tie_keys(log), return_index=True, return_inverse=True)
    log = bare(log).take(rows, count=pl.Series(np.bincount(numbers, log.weights)))
    classes = np.repeat(2 * np.log2(log.weights).astype(np.int32), log.sizes)
    classes[log.offsets[:-1]] += log.directed
    order, members = rng.permutation(len(classes)), np.empty_like(log.members)
    members[ragged.stable_order(classes)] = log.members[order[ragged.stable_order(classes[order])]]
    return replace(log, members=members)


def _by_size(found: np.ndarray) -> np.ndarray:
    """Renumber groups from 1, largest first, and then by their first member."""
    _, first, sizes = np.unique(found, return_index=True, return_counts=True)
    return np.lexsort((first, -sizes)).argsort()[found] + 1


def _summary(log: Interactions, members: pl.DataFrame, pairs: Pairs, labels: np.ndarray) -> pl.DataFrame:
    """The table `Groups.groups`."""
    source, target, size = labels[pairs.source], labels[pairs.target], labels.max() + 1
    inside = np.bincount(source, pairs.count * (source == target), size)
    touching = np.bincount(source, pairs.count, size) + np.bincount(target, pairs.count, size) - inside
    busiest = pl.col("vertex").top_k_by(["degree", "vertex"], 3, reverse=[False, True]).str.join(", ")
    of_modes = {f"vertices_{mode}": (pl.col("mode") == mode).sum() for mode in log.modes or ()}
    table = members.group_by("group").agg(vertices=pl.len(), **of_modes, busiest=busiest).sort("group")
    return table.insert_column(table.width - 1, pl.Series("within", inside[1:] / touching[1:]))


def _with_commonest(table: pl.DataFrame, values: pl.Series, labels: np.ndarray) -> pl.DataFrame:
    """Add each group's commonest value of an attribute, and the share of its vertices that have it."""
    counts = pl.DataFrame({"group": labels, "value": values.cast(pl.String)}).group_by("group", "value").len()
    counts = counts.with_columns(share=100 * pl.col("len") / pl.col("len").sum().over("group"))
    first = counts.sort("len", "value", descending=[True, False]).unique("group", keep="first").sort("group")
    said = pl.format("{} ({}%)", pl.col("value").fill_null("unknown"), pl.col("share").round().cast(int))
    return table.with_columns(first.select(mostly=said))


def _agreement(log: Interactions, numbers: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """The adjusted Rand index with each attribute that divides the vertices into classes, best first."""
    scores = {}
    for attribute in log.vertices.attributes if labels.max() > 1 else ():
        if attribute.name != MODE and not attribute.dtype.is_nested():
            values, classes = categories(attribute.gather(numbers))
            if 1 < len(values) <= (known := classes >= 0).sum() / 2:
                scores[attribute.name] = adjusted_rand_index(labels[known], classes[known])
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """The agreement of two partitions, given as whole numbers (Hubert and Arabie 1985)."""

    def pairs_together(labels: np.ndarray) -> float:
        sizes = np.unique(labels, return_counts=True)[1].astype(float)
        return float(sizes @ (sizes - 1) / 2)

    both, a, b = map(pairs_together, (ragged.pair_keys(first, second, True), first, second))
    expected = a * b / math.comb(len(first), 2)
    return 1.0 if (a + b) / 2 == expected else (both - expected) / ((a + b) / 2 - expected)


def _groups_by_period(
    network: Network,
    log: Interactions,
    overall: np.ndarray,
    every: times.Span,
    timezone: str | None,
    resolution: float | None,
    rng: np.random.Generator,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A summary of each period, and its members. The first labels are matched to the `overall` groups."""
    if log.time is None:
        raise InputError("`every` needs a network with times, and this one has none.")
    starts, first = log_periods(network, log.time, every, timezone)
    if len(starts) > MAX_PERIODS:
        raise InputError(
            f"`every` gives {len(starts):,} periods, past the limit of {MAX_PERIODS:,} for groups."
        )
    last = first
    if isinstance(network, History):  # A spell belongs to every period that it overlaps.
        ends = starts.search_sorted(network.end.fill_null(starts[-1]).cast(starts.dtype), "left").to_numpy()
        last = np.where(network.end.is_null(), len(starts), ends.astype(np.int64)) - 1
    latest, seen, unused = overall.copy(), np.zeros(len(overall), bool), int(overall.max()) + 1
    summaries, tables = [], []
    for period in range(len(starts)):
        part = log.take((first <= period) & (period <= last))
        pairs = Pairs.of(part, directed=False).without_loops()
        if not len(pairs.source):
            summaries.append((0, 0, 0))
            continue
        numbers, partition = _partition(part, pairs, resolution, rng)
        labels, moved = np.zeros(len(numbers), np.int64), 0
        if partition.groups.any():
            labels = _matched(_by_size(partition.groups) - 1, latest[numbers], unused)
            moved = int((seen[numbers] & (latest[numbers] != labels)).sum())
            latest[numbers], seen[numbers], unused = labels, True, max(unused, labels.max() + 1)
        summaries.append((len(numbers), int(partition.groups.max()) + 1, moved))
        tables.append(pl.DataFrame({"period": period, "number": numbers, "group": labels}))
    table = pl.concat(tables)
    members = table.select(
        starts.gather(table["period"]),
        log.vertices.names.gather(table["number"]),
        pl.col("group").replace(0, None),
    )
    periods = pl.DataFrame(summaries, schema=["vertices", "groups", "moved"], orient="row")
    return periods.insert_column(0, starts), members


def _matched(found: np.ndarray, earlier: np.ndarray, unused: int) -> np.ndarray:
    """Give groups the earlier labels that they overlap most, each once. The rest count from `unused`."""
    keys, overlaps = np.unique(ragged.pair_keys(found, earlier, True), return_counts=True)
    labels, taken = np.zeros(found.max() + 1, np.int64), {0}
    for group, label in zip(*ragged.key_pairs(keys[np.argsort(-overlaps, kind="stable")]), strict=True):
        if not labels[group] and label not in taken:
            labels[group] = label
            taken.add(label)
    labels[labels == 0] = unused + np.arange((labels == 0).sum())
    return labels[found]
