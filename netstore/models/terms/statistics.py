"""The terms of an ERGM, with the names, meanings and labels of statnet's ergm package.

A term is defined once, as statistics made of the few parts in `Statistic`. Counting, exact fitting and the
Markov chain all work from those parts and know no term by name.
"""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.core.results import counted
from netstore.models.terms import formula
from netstore.models.terms.formula import Term
from netstore.models.terms.setting import PairCovariate, Setting
from netstore.networks import Graph
from netstore.networks.pairs import pair_count

#: The operators of a temporal model, whose argument is itself a formula.
OPERATORS = ("Form", "Persist", "Diss", "Cross", "Change")
parse = partial(formula.parse, operators=OPERATORS, example="edges + nodematch(Grade) + gwesp(0.5)")
#: The most statistics in one model. Memory and time grow with their number, and its square.
MAX_STATISTICS = 500
#: The most statistics times vertices. Each takes about 80 bytes.
MAX_CELLS = 50_000_000
#: The table of a nodemix term grows with the vertices times the fourth power of its levels, up to this.
MAX_MIXING = 100_000_000


@dataclass(frozen=True, eq=False)
class Statistic:
    """A function of a graph, as the sum of whichever of these parts it has."""

    label: str
    #: Its value on the empty graph.
    constant: float = 0.0
    #: For each tie, a value of its source and a value of its target.
    send: np.ndarray | float = 0.0
    receive: np.ndarray | float = 0.0
    #: Each has levels and values of the vertices: for each tie within a level, the value of its source.
    matches: tuple[tuple[np.ndarray, np.ndarray], ...] = ()
    #: Values of the vertices and a power: for each tie, that power of the gap between its ends.
    gap: tuple[np.ndarray, float] | None = None
    #: For each tie, the value of its pair.
    listed: PairCovariate | None = None
    #: For each pair that is tied both ways.
    mutual: float = 0.0
    #: For each cycle of three ties.
    cycle: float = 0.0
    #: For each vertex that has a tie.
    tied: float = 0.0
    #: What a vertex adds as its out-degree, or its in-degree, rises from 0, 1, 2... Undirected: both.
    out: np.ndarray | None = None
    into: np.ndarray | None = None
    #: For each tie, a value for its number of shared partners (directed: two-paths from source to target).
    partners: np.ndarray | None = None
    #: The same for each pair, tied or not. What the pairs add with no partner belongs in `constant`.
    pair_partners: np.ndarray | None = None
    #: Whether a Markov chain that holds this count at zero can still reach every graph where it is zero.
    avoidable: bool = False

    @property
    def independent(self) -> bool:
        """Whether it is a sum over dyads, so that it leaves them independent."""
        tables = self.out, self.into, self.partners, self.pair_partners
        return not (self.cycle or self.tied) and all(table is None for table in tables)


def _whole_numbers(values: Any, least: int, term: str) -> list[int]:
    values = values if isinstance(values, list) else [values]
    if not values or any(type(value) is not int or not least <= value < 2**31 for value in values):
        raise InputError(
            f"{term} takes whole numbers from {least}, as in {term}(2) or {term}(2:3), not {values}."
        )
    return values


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 30:
        raise InputError(f"{what} is {value!r}; it must be a number from 0 to 30.")
    return float(value)


def _truth(value: Any, what: str) -> bool:
    if value not in (True, False, "T", "F"):
        raise InputError(f"{what} is {value!r}; it must be TRUE or FALSE.")
    return value in (True, "T")


def _levels(labels: list[str], levels: Any, attr: str) -> list[int]:
    """statnet's choice of levels: by name, by position from 1, all but some positions, or TRUE for all."""
    if levels is True or levels in ("NULL", "T"):
        return list(range(len(labels)))
    levels = levels if isinstance(levels, list) else [levels]
    if all(isinstance(level, str) for level in levels):
        places = {label: place for place, label in enumerate(labels)}
        return [choose(places, level, f"level of {attr}") for level in levels]
    if any(type(level) is not int or not 0 < abs(level) <= len(labels) for level in levels):
        raise InputError(
            f"The levels {levels} are not positions among the {len(labels):,} levels of {attr!r}. "
            'Quote a level to choose it by name, as in levels=c("7", "8").'
        )
    if levels[0] < 0:
        return [place for place in range(len(labels)) if -place - 1 not in levels]
    return [abs(level) - 1 for level in levels]


def _check_number_of(count: int, what: str) -> None:
    if not 0 < count <= MAX_STATISTICS:
        raise InputError(f"{what} would have {count:,} coefficients; from 1 to {MAX_STATISTICS} are allowed.")


def _check_cells(count: int, size: int) -> None:
    if count * size > MAX_CELLS:
        raise InputError(
            f"The terms give {counted(count, 'statistic')} or more on {size:,} vertices, and the product of "
            f"the two may be {MAX_CELLS:,}. Use fewer terms, or merge levels."
        )


def _nodematch(setting: Setting, attr: str, diff: Any = False, levels: Any = True) -> Iterable[Statistic]:
    """Ties whose ends share a level: in all or, with `diff`, for each level."""
    codes, labels = setting.factor(attr)
    chosen = _levels(labels, levels, attr)
    if not _truth(diff, "The diff of nodematch"):
        yield Statistic(f"nodematch.{attr}", matches=((codes, np.isin(codes, chosen)),))
        return
    _check_number_of(len(chosen), f"nodematch({attr}, diff=TRUE)")
    for level in chosen:
        yield Statistic(f"nodematch.{attr}.{labels[level]}", matches=((codes, codes == level),))


def _nodemix(setting: Setting, attr: str, levels2: Any = -1) -> Iterable[Statistic]:
    """Ties between two levels are those within their union, less those within each."""
    codes, labels = setting.factor(attr)
    if len(labels) ** 4 * setting.size > MAX_MIXING:
        raise InputError(
            f"nodemix({attr}) has {len(labels):,} levels, too many for {setting.size:,} vertices. "
            f"Merge some, or fit sbm with `blocks={attr!r}`."
        )
    cells = [(a, b) for b in range(len(labels)) for a in range(len(labels) if setting.directed else b + 1)]
    names = [f"{labels[a]}.{labels[b]}" for a, b in cells]
    union = cache(lambda low, high: np.where(codes == high, low, codes))
    for cell in _levels(names, levels2, attr):
        a, b = cells[cell]
        sources = 1.0 * np.isin(codes, [a] if setting.directed else [a, b])
        matches = ((codes, sources),) if a == b else ((union(*sorted((a, b))), sources), (codes, -sources))
        yield Statistic(f"mix.{attr}.{names[cell]}", matches=matches)


def _at_ends(label: str, ends: str, values: np.ndarray) -> Statistic:
    """A sum of vertex values over the ties' targets ("i"), their sources ("o") or both ends ("")."""
    return Statistic(label, send=0.0 if ends == "i" else values, receive=0.0 if ends == "o" else values)


def _nodefactor(ends: str, setting: Setting, attr: str, levels: Any = -1) -> Iterable[Statistic]:
    """For each chosen level, the ends of ties that have it."""
    codes, labels = setting.factor(attr)
    chosen = _levels(labels, levels, attr)
    _check_number_of(len(chosen), f"node{ends}factor({attr})")
    for level in chosen:
        yield _at_ends(f"node{ends}factor.{attr}.{labels[level]}", ends, (codes == level).astype(float))


def _nodecov(ends: str, setting: Setting, attr: str) -> Iterable[Statistic]:
    yield _at_ends(f"node{ends}cov.{attr}", ends, setting.numbers(attr))


def _absdiff(setting: Setting, attr: str, pow: Any = 1) -> Iterable[Statistic]:
    """The sum over ties of a power of the difference between their ends' values."""
    power = _number(pow, "The pow of absdiff")
    yield Statistic(f"absdiff{'' if power == 1 else f'{power:g}'}.{attr}", gap=(setting.numbers(attr), power))


def _edgecov(setting: Setting, x: str, attrname: str | None = None) -> Iterable[Statistic]:
    """The sum over ties of a covariate of pairs."""
    label = f"edgecov.{x}.{attrname}" if attrname else f"edgecov.{x}"
    yield Statistic(label, listed=setting.listed(x, attrname))


def _triangle(setting: Setting) -> Iterable[Statistic]:
    """Triangles. In a directed graph they are the cyclic triples plus the transitive ones."""
    transitive = np.arange(setting.size) if setting.directed else None
    yield Statistic("triangle", cycle=1.0, partners=transitive, avoidable=True)


def _transitiveties(setting: Setting) -> Iterable[Statistic]:
    """Ties whose ends have at least one shared partner."""
    yield Statistic("transitiveties", partners=1.0 * (np.arange(setting.size) > 0), avoidable=True)


def _of_degrees(label: str, ends: str, rises: np.ndarray, **fields: Any) -> Statistic:
    """A function of the in-degrees ("i"), out-degrees ("o") or degrees (""), given by its increments."""
    return Statistic(label, out=None if ends == "i" else rises, into=None if ends == "o" else rises, **fields)


def _stars(ends: str, setting: Setting, k: Any) -> Iterable[Statistic]:
    """For each k, the number of k-stars. A further tie at degree d adds d choose k - 1 of them."""
    name, degrees = f"{ends or 'k'}star", np.arange(setting.size, dtype=float)
    for points in _whole_numbers(k, 1, name):
        ways = np.ones(setting.size)
        for taken in range(int(_number(points, f"The k of {name}")) - 1):
            ways = ways * (degrees - taken).clip(0) / (taken + 1)
        yield _of_degrees(f"{name}{points}", ends, ways, avoidable=True)


def _degree(ends: str, setting: Setting, d: Any) -> Iterable[Statistic]:
    """For each d, the number of vertices of that degree."""
    for degree in _whole_numbers(d, 0, f"{ends}degree"):
        rises = np.diff((np.arange(setting.size + 1) == degree).astype(float))
        constant = setting.size * (degree == 0)
        yield _of_degrees(f"{ends}degree{degree}", ends, rises, constant=constant, avoidable=degree == 0)


def _concurrent(setting: Setting) -> Iterable[Statistic]:
    """Vertices of degree 2 or more."""
    yield _of_degrees("concurrent", "", np.arange(setting.size) == 1, avoidable=True)


def _geometric(term: str, decay: Any, fixed: Any, size: int) -> tuple[str, np.ndarray]:
    """The end of the label, and the weight of a first, second, third... tie or partner."""
    if not _truth(fixed, f"The fixed of {term}"):
        raise InputError(f"The decay of {term} is not estimated. Fix it, as in {term}(0.5, fixed=TRUE).")
    decay = _number(decay, f"The decay of {term}")
    return f"fixed.{decay:.15g}", (-math.expm1(-decay)) ** np.arange(size)


def _gwdegree(
    ends: str, setting: Setting, decay: Any, fixed: Any = True, cutoff: Any = None
) -> Iterable[Statistic]:
    """The geometrically weighted degree (Hunter 2007)."""
    ending, weights = _geometric(f"gw{ends}degree", decay, fixed, setting.size)
    yield _of_degrees(f"gw{ends}deg.{ending}", ends, weights)


def _partner_type(setting: Setting, kind: str) -> str:
    if kind != "OTP":
        raise InputError(f'The type of shared partner is {kind!r}; only "OTP" (outgoing two-paths) is known.')
    return ".OTP" if setting.directed else ""


def _of_partners(label: str, pairs: str, setting: Setting, values: np.ndarray, avoidable: bool) -> Statistic:
    """A value for each number of shared partners, summed over edges (e), all dyads (d) or non-edges (n)."""
    if pairs == "e":
        return Statistic(label, partners=values, avoidable=avoidable)
    return Statistic(
        label,
        constant=pair_count(setting.size, setting.directed) * values[:1].sum(),
        pair_partners=values,
        partners=-values if pairs == "n" else None,
        avoidable=avoidable and pairs == "d",
    )


def _gwshared(
    pairs: str, setting: Setting, decay: Any, fixed: Any = True, cutoff: Any = None, type: str = "OTP"
) -> Iterable[Statistic]:
    """As in statnet, `cutoff` has no effect on a fixed decay."""
    ending, weights = _geometric(f"gw{pairs}sp", decay, fixed, setting.size)
    label = f"gw{pairs}sp{_partner_type(setting, type)}.{ending}"
    yield _of_partners(label, pairs, setting, np.cumsum(weights) - weights, avoidable=True)


def _shared(pairs: str, setting: Setting, d: Any, type: str = "OTP") -> Iterable[Statistic]:
    """For each d, the number of pairs with exactly d shared partners."""
    for count in _whole_numbers(d, 0, f"{pairs}sp"):
        label = f"{pairs}sp{_partner_type(setting, type)}{count}"
        yield _of_partners(label, pairs, setting, 1.0 * (np.arange(setting.size) == count), avoidable=False)


def _previous(setting: Setting, term: str) -> Graph:
    if setting.previous is None:
        raise InputError(f"{term} compares a graph with the one before, so it belongs in a joint tergm.")
    return setting.previous


def _stability(setting: Setting) -> Iterable[Statistic]:
    """Pairs that are as they were in the previous graph."""
    before = _previous(setting, "stability")
    ties = PairCovariate.ties(before, 2.0)
    yield Statistic("stability", constant=before.pairs - before.rows, send=-1.0, listed=ties)


def _changes(setting: Setting) -> Iterable[Statistic]:
    """Pairs that differ from the previous graph."""
    before = _previous(setting, "changes")
    yield Statistic("changes", constant=before.rows, send=1.0, listed=PairCovariate.ties(before, -2.0))


def _delrecip(setting: Setting) -> Iterable[Statistic]:
    """Delayed reciprocity: ties that return a tie of the previous graph."""
    before = _previous(setting, "delrecip")
    reversed_ties = PairCovariate.of(before.target, before.source, np.ones(before.rows), True)
    yield Statistic("delrecip", listed=reversed_ties)


Builder = Callable[..., Iterable[Statistic]]

_EITHER: dict[str, Builder] = {
    "edges": lambda setting: [Statistic("edges", send=1.0)],
    "nodematch": _nodematch,
    "nodemix": _nodemix,
    "nodefactor": partial(_nodefactor, ""),
    "nodecov": partial(_nodecov, ""),
    "absdiff": _absdiff,
    "edgecov": _edgecov,
    "triangle": _triangle,
    "transitiveties": _transitiveties,
    "isolates": lambda setting: [Statistic("isolates", constant=setting.size, tied=-1.0, avoidable=True)],
    "twopath": lambda setting: [_of_partners("twopath", "d", setting, np.arange(setting.size), True)],
    **{f"{pairs}sp": partial(_shared, pairs) for pairs in "edn"},
    **{f"gw{pairs}sp": partial(_gwshared, pairs) for pairs in "edn"},
    "stability": _stability,
    "changes": _changes,
}
_UNDIRECTED: dict[str, Builder] = {
    "kstar": partial(_stars, ""),
    "degree": partial(_degree, ""),
    "gwdegree": partial(_gwdegree, ""),
    "concurrent": _concurrent,
}
_DIRECTED: dict[str, Builder] = {
    "mutual": lambda setting: [Statistic("mutual", mutual=1.0)],
    "ttriple": lambda setting: [Statistic("ttriple", partners=np.arange(setting.size), avoidable=True)],
    "ctriple": lambda setting: [Statistic("ctriple", cycle=1.0, avoidable=True)],
    "delrecip": _delrecip,
} | {
    name.format(ends): partial(builder, ends)
    for name, builder in (
        ("{}star", _stars),
        ("{}degree", _degree),
        ("gw{}degree", _gwdegree),
        ("node{}factor", _nodefactor),
        ("node{}cov", _nodecov),
    )
    for ends in "io"
}
TERMS = _EITHER | _UNDIRECTED | _DIRECTED
_SPELLINGS = {"triangles": "triangle", "nodemain": "nodecov"}
_SPELLINGS |= {f"d{name}": name for name in TERMS if name.endswith("sp")}
_DYADIC = {"edges", "mutual", "absdiff", "edgecov", "stability", "changes", "delrecip"}
_DYADIC |= {name for name in TERMS if name.startswith("node")}
_INSTEAD = {"kstar": "istar or ostar", "gwdegree": "gwidegree or gwodegree"}


def needs_direction(terms: Sequence[Term]) -> bool:
    """Whether some term makes sense only for a directed graph."""
    return any(term.name in _DIRECTED or needs_direction(term.inside) for term in terms)


def attributes(terms: Sequence[Term]) -> Iterable[str]:
    """The vertex attributes that the terms use."""
    for term in terms:
        yield from attributes(term.inside)
        if term.name.startswith(("node", "absdiff")):
            yield str(term.arguments[0] if term.arguments else term.keywords.get("attr"))


def independent(terms: Sequence[Term]) -> bool:
    """Whether all these terms leave the dyads independent."""
    return all(
        independent(term.inside) if term.inside else _SPELLINGS.get(term.name, term.name) in _DYADIC
        for term in terms
    )


def statistics(terms: Sequence[Term], setting: Setting) -> list[Statistic]:
    """The statistics of some terms, in order."""
    found: list[Statistic] = []
    _check_cells(len(terms), setting.size)
    for term in terms:
        for statistic in _expand(term, setting):
            found.append(statistic)
            _check_cells(len(found), setting.size)
    _check_number_of(len(found), "The model")
    label, times = Counter(statistic.label for statistic in found).most_common(1)[0]
    if times > 1:
        raise InputError(f"The terms give the statistic {label} {times} times. Give each once.")
    return found


def _expand(term: Term, setting: Setting) -> Iterable[Statistic]:
    """One term's statistics, after checking that it suits the graph and that its arguments fit."""
    if term.name in OPERATORS:
        raise InputError(f"{term.name}() can stand only at the top level of the terms of a tergm.")
    name = _SPELLINGS.get(term.name, term.name)
    builder = choose(TERMS, name, "term")
    if name in _DIRECTED and not setting.directed:
        raise InputError(f"The term {name} needs a directed graph, and this one is undirected.")
    if name in _UNDIRECTED and setting.directed:
        raise InputError(
            f"The term {name} needs an undirected graph, and this one is directed. "
            f"Use {_INSTEAD.get(name, 'idegree or odegree')}, or read the file with `undirected=True`."
        )
    signature = inspect.signature(builder)
    try:
        signature.bind(setting, *term.arguments, **term.keywords)
    except TypeError as error:
        takes = ", ".join(list(signature.parameters)[1:]) or "no arguments"
        takes += f", as in {name}(0.5, fixed=TRUE)" * ("decay" in signature.parameters)
        raise InputError(f"In the term {name}: {error}. It takes {takes}.") from None
    return builder(setting, *term.arguments, **term.keywords)
