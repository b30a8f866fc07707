"""Ranking vertices, pairs, subpaths and whole interactions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.results import Result, counted, format_number, listed
from netstore.networks import Interactions, Network, columns
from netstore.networks.conversions import project
from netstore.networks.vertices import MODE
from netstore.numerics import ragged
from netstore.scans import Log, Scan, mapped, network_or_scan
from netstore.stats.exploring.tallies import end_counts, pair_counts, tie_members, tie_sums, vertex_sums
from netstore.stats.exploring.views import (
    as_log_or_scan,
    observed_vertices,
    row_noun,
    vertex_frame,
)

DAMPING = 0.85
#: PageRank's iteration stops when the scores, which sum to 1, change by less than this in all.
_TOLERANCE = 1e-10
#: PageRank over no more pairs than this is not worth importing SciPy's sparse matrices for.
_FEW_PAIRS = 20_000

#: What each measure is, in words. The braces stand for the rows' name and an attribute's.
_MEASURES = {
    "degree": "number of {0}s",
    "in": "number of {0}s received",
    "out": "number of {0}s sent",
    "partners": "number of distinct partners",
    "pagerank": "PageRank",
    "sum:ATTR": "sum of {1!r}",
    "mean:ATTR": "mean of {1!r}",
}


@dataclass(frozen=True, kw_only=True)
class Ranking(Result):
    """The result of `rank`.

    Attributes:
        measure: What `value` is, in words.
        ranked: How many vertices, pairs, subpaths or interactions there were to rank.
        rows: `vertex` and `value`, in order. A sum or mean adds the `interactions` that it is over, and
            two-mode data add `mode`. Where several vertices are ranked together, `members` lists them.

    Examples:
        >>> rank(Interactions.from_lists(["ab", "cb"]), top=1).sentences()
        ["Most interactions, of 3 vertices: 'b' (2)."]
    """

    by: str
    of: str
    measure: str
    lowest: bool
    ranked: int
    rows: pl.DataFrame

    @property
    def heading(self) -> str:
        """What the first rows have, such as "Most interactions"."""
        if self.of != "vertices" and self.by == "degree":
            return f"{'Rarest' if self.lowest else 'Commonest'} {self.of}"
        if self.measure.startswith("number of"):
            return self.measure.replace("number of", "Fewest" if self.lowest else "Most", 1)
        return f"{'Lowest' if self.lowest else 'Highest'} {self.measure}"

    def leaders(self) -> dict[str | None, pl.DataFrame]:
        """The rows of each mode, or all of them under None."""
        if "mode" not in self.rows:
            return {None: self.rows}
        return {mode: rows for (mode,), rows in self.rows.partition_by("mode", as_dict=True).items()}

    def sentences(self) -> list[str]:
        among = counted(self.ranked, "vertex" if self.of == "vertices" else "distinct one")
        sentences = []
        for mode, rows in self.leaders().items():
            first = rows.select("vertex", "value").head(3).rows()
            names = listed([f"{name!r} ({format_number(value)})" for name, value in first])
            sentences.append(f"{self.heading}, of {among if mode is None else f'mode {mode!r}'}: {names}.")
        return sentences

    def to_frame(self) -> pl.DataFrame:
        if self.of == "vertices":
            return self.rows
        if self.of == "pairs":
            ends = pl.col("members").list[0].alias("source"), pl.col("members").list[1].alias("target")
            return self.rows.select(*ends, pl.exclude("vertex", "members"))
        return self.rows.drop("members").rename({"vertex": self.of[:-1]})


def rank(
    network: Network | Scan | pl.LazyFrame,
    by: str = "degree",
    *,
    top: int | None = 10,
    lowest: bool = False,
    sent: bool = False,
    of: str = "vertices",
    length: int = 3,
    at_least: int = 1,
) -> Ranking:
    """Rank vertices, pairs, subpaths or whole interactions. Equal values are in order of name.

    A counted row counts that many times. A directed hyperedge is sent by its first member and received by
    the others, and each hop of a path is sent and received. Partners, pairs and PageRank are those of the
    projection. Each mode of two-mode data is ranked apart.

    Args:
        network: Any network, or a scan. A history's rows are its spells.
        by: "degree", "in", "out", "partners", "pagerank" (weighted by counts, with damping 0.85), or
            "sum:ATTR" or "mean:ATTR" for a numeric attribute of the rows that a vertex receives.
        top: How many to list. None or 0 lists all.
        lowest: Put the lowest first.
        sent: Take a sum or mean over the rows that a vertex sends.
        of: "vertices", "pairs", "subpaths" or "interactions". The last three go by "degree", which is how
            often each occurs, or by a sum or mean.
        length: The number of vertices in a subpath.
        at_least: Leave out a sum or mean over fewer interactions than this.

    Returns:
        The leading rows, each with its `vertex` and `value`.

    Raises:
        InputError: If the measure or attribute is unknown, or does not suit the network.

    Examples:
        >>> rank(Interactions.from_lists(["ab", "cb", "bc"]), "in", top=2).rows.rows()
        [('b', 2), ('c', 1)]
    """
    network = network_or_scan(network, "A ranking")
    log = as_log_or_scan(network, "A ranking")
    name, colon, attribute = by.partition(":")
    template = choose(_MEASURES, f"{name}:ATTR" if colon else name, "measure")
    measure = template.format(row_noun(network), attribute)
    choose(dict.fromkeys(("vertices", "pairs", "subpaths", "interactions")), of, "thing to rank")
    if top is not None and top < 0:
        raise InputError(f"`top` is {top}; give a positive number, or 0 for all.")
    if (sent or name in ("in", "out")) and not log.directed:
        raise InputError("The network is undirected, so nothing is sent or received. Use `by='degree'`.")
    if colon:
        _require_numbers(log, attribute, name)
    elif sent or at_least != 1:
        raise InputError("`sent` and `at_least` apply to a sum or a mean, such as `by='mean:rating'`.")
    if of != "vertices":
        if not colon and name != "degree":
            raise InputError(f"Only vertices have a {measure}. Rank {of} by degree, a sum or a mean.")
        leading, ranked = _rank_parts(_parts(log, of, length), name, attribute, at_least, top, lowest)
        return Ranking(by=by, of=of, measure=measure, lowest=lowest, ranked=ranked, rows=leading)
    if colon:
        scores = _sums_or_means(vertex_sums(log, attribute, sent), name, attribute, at_least)
        measure += " sent" if sent else " received" if log.directed and not log.modes else ""
    else:
        numbers = observed_vertices(network)
        scores = pl.DataFrame({"number": numbers, "value": _scores(log, name, numbers)})
    parts = [scores]
    if log.modes:
        modes = log.vertices.attributes[MODE].gather(scores["number"])
        parts = [scores.filter(modes == mode) for mode in log.modes]
        parts = [part for part in parts if colon or part["value"].sum()] or [scores]
    contenders = (_contenders(part, top, lowest) for part in parts)
    named = (vertex_frame(log, part["number"], **part.drop("number").to_dict()) for part in contenders)
    leading = pl.concat(_leading(part, top, lowest) for part in named)
    return Ranking(by=by, of=of, measure=measure, lowest=lowest, ranked=scores.height, rows=leading)


def _require_numbers(log: Log, attribute: str, measure: str) -> None:
    if not log.attributes.width:
        raise InputError(f"The rows have no attributes, so no {attribute!r}.")
    dtype = choose(log.attributes.schema, attribute, "attribute of the rows")
    if not (dtype.is_numeric() or dtype == pl.Boolean):
        raise InputError(f"The attribute {attribute!r} holds {dtype}; a {measure} needs numbers.")


def _contenders(scores: pl.DataFrame, top: int | None, lowest: bool) -> pl.DataFrame:
    """The rows that reach the `top`-th value, so that only those need names."""
    if not top or top >= scores.height:
        return scores
    value = pl.col("value")
    return scores.filter(value <= value.bottom_k(top).max() if lowest else value >= value.top_k(top).min())


def _leading(scores: pl.DataFrame, top: int | None, lowest: bool) -> pl.DataFrame:
    """The `top` rows in order, with equal values in order of name."""
    first = scores.top_k(top, by=["value", "vertex"], reverse=[lowest, True]) if top else scores
    return first.sort("value", "vertex", descending=[not lowest, False])


def _scores(log: Log, measure: str, numbers: np.ndarray) -> np.ndarray:
    """A measure that needs no attribute, for the vertices with these numbers."""
    if measure == "degree":
        return log.degrees[numbers]
    if measure == "pagerank":
        return _pagerank(log, numbers)
    if measure == "partners":
        ends = pair_counts(log, directed=False).without_loops()[:2]
        as_source, as_target = (np.bincount(end, minlength=len(log.vertices)) for end in ends)
        return (as_source + as_target)[numbers]
    # A vertex's appearances, less those at the end of a row where it does not receive or send.
    at_ends = end_counts(log, "target" if measure == "out" and log.kind == "path" else "source")[numbers]
    return at_ends if measure == "out" and log.kind != "path" else log.degrees[numbers] - at_ends


def _pagerank(log: Log, numbers: np.ndarray) -> np.ndarray:
    """Power iteration. A vertex that sends nothing shares its score among all (Brin and Page 1998)."""
    pairs, size = pair_counts(log), len(numbers)
    place = np.zeros(len(log.vertices), np.int32)
    place[numbers] = np.arange(size)
    source, target, weights = place[pairs.source], place[pairs.target], pairs.count.astype(float)
    if not log.directed:
        source, target, weights = np.append(target, source), np.append(source, target), np.tile(weights, 2)
    weights *= DAMPING / np.bincount(source, weights)[source]
    spread = _sparse_product(weights, target, source, size)
    scores, change = np.full(size, 1 / size), 1.0
    while change > _TOLERANCE:
        following = spread(scores)
        following += (1 - following.sum()) / size
        scores, change = following, np.abs(following - scores).sum()
    # Rounding makes equal scores equal, whatever the order of the sums.
    return scores.round(14)


def _sparse_product(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int) -> Callable:
    """The function that multiplies a vector by the square matrix with these entries."""
    if len(values) <= _FEW_PAIRS:
        return lambda vector: np.bincount(rows, values * vector[columns], size).astype(float)
    from scipy.sparse import csr_array

    return csr_array((values, (columns, rows)), (size, size)).T.dot


def _sums_or_means(sums: pl.DataFrame, measure: str, attribute: str, at_least: int) -> pl.DataFrame:
    """The sum or mean for each row of `sums` that has enough interactions with a value."""
    at_least = max(at_least, 1)
    if not (enough := sums.filter(pl.col("interactions") >= at_least)).height:
        raise InputError(f"Nothing has {counted(at_least, 'interaction')} with a value of {attribute!r}.")
    value = pl.col("sum") / (pl.col("interactions") if measure == "mean" else 1)
    return enough.select("number", value.alias("value"), "interactions")


def _parts(log: Log, of: str, length: int) -> Log:
    """A log with a row for each pair, subpath or whole interaction."""
    if of != "subpaths":
        return mapped(log, project) if of == "pairs" else log
    if log.kind != "path":
        raise InputError(f"Subpaths need paths, and these are {log.kind}s. Read them with `kind='path'`.")
    if not 1 <= length <= (longest := len(log.size_counts) - 1):
        raise InputError(f"`length` is {length}; these paths have from 1 to {longest:,} vertices.")
    return mapped(log, partial(_subpaths, length))


def _subpaths(length: int, log: Interactions) -> Interactions:
    """Every run of so many consecutive vertices in a log's paths, with its path's count and attributes."""
    each = np.maximum(log.sizes - length + 1, 0)
    starts, rows = ragged.runs(log.offsets[:-1], each)[0], np.repeat(np.arange(log.rows), each)
    positions, offsets = ragged.runs(starts, np.full(len(starts), length))
    return Interactions(
        log.vertices,
        log.members[positions],
        offsets,
        kind="path",
        directed=log.directed,
        count=None if log.count is None else log.count.gather(rows),
        attributes=columns.take(log.attributes, rows),
    )


def _rank_parts(
    parts: Log, measure: str, attribute: str, at_least: int, top: int | None, lowest: bool
) -> tuple[pl.DataFrame, int]:
    """The leading distinct rows among the parts of a log, and how many were ranked."""
    if isinstance(parts, Interactions) and not parts.rows:
        raise InputError("No interaction has two members, so there are no pairs to rank.")
    sums = tie_sums(parts, attribute)
    scores = sums.select("number", value="interactions")
    if attribute:
        scores = _sums_or_means(sums, measure, attribute, at_least)
    leading = _contenders(scores, top, lowest)
    table = leading.join(tie_members(parts, leading["number"]), on="number")
    return _leading(table.select("vertex", pl.exclude("number", "vertex")), top, lowest), scores.height
