"""The terms of a relational event model: their names, their arguments, and what each means in words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.models.events import layout as at
from netstore.models.events.layout import DYAD, EITHER, RECEIVED, RECEIVER, SENDER, SENT
from netstore.models.terms import formula
from netstore.networks import Vertices
from netstore.networks.times import parse_duration

EXAMPLE = "inertia(half_life=1d, scale=log) + reciprocity + otp + same(class)"
#: A categorical attribute of senders or receivers has a coefficient for each level but one, up to this many.
MAX_LEVELS = 50


class Definition(NamedTuple):
    """A term's kind, its settings as in `layout.TERM`, and what it counts, times or asks about."""

    kind: int
    of: int
    first: int
    second: int
    words: str


_VOLUMES = {
    "inertia": (DYAD, SENT, "from the sender to the receiver"),
    "reciprocity": (DYAD, RECEIVED, "from the receiver to the sender"),
}
_TIMES = {"recency_send": _VOLUMES["inertia"], "recency_receive": _VOLUMES["reciprocity"]}
_ENDS = {"sender": SENDER, "receiver": RECEIVER}
for _name, _end in _ENDS.items():
    for _degree, _recency, _direction, _how in (
        ("outdegree", "recency_send", SENT, "from"),
        ("indegree", "recency_receive", RECEIVED, "to"),
        ("degree", "recency", EITHER, "of"),
    ):
        _setting = _end, _direction, f"{_how} the {_name}"
        _VOLUMES[f"{_degree}_{_name}"] = _TIMES[f"{_recency}_{_name}"] = _setting

_SHIFTS = {
    "ba": (RECEIVED, SENT, "answers the previous event"),
    "ab": (SENT, RECEIVED, "repeats the previous event"),
    "by": (RECEIVED, EITHER, "goes from the previous receiver to a third party"),
    "ay": (SENT, EITHER, "goes from the previous sender to a third party"),
    "xa": (EITHER, SENT, "goes from a third party to the previous sender"),
    "xb": (EITHER, RECEIVED, "goes from a third party to the previous receiver"),
    "xy": (EITHER, EITHER, "involves neither member of the previous event"),
}
_PATHS = {
    "otp": (SENT, SENT, "two-paths from the sender to the receiver"),
    "itp": (RECEIVED, RECEIVED, "two-paths from the receiver to the sender"),
    "osp": (SENT, RECEIVED, "targets that the two share"),
    "isp": (RECEIVED, SENT, "sources that the two share"),
    "shared_partners": (EITHER, EITHER, "partners that the two share"),
}

TERMS: dict[str, Definition] = {
    **{name: Definition(at.VOLUME, of, way, 0, words) for name, (of, way, words) in _VOLUMES.items()},
    **{name: Definition(at.RECENCY, of, way, 0, words) for name, (of, way, words) in _TIMES.items()},
    **{name: Definition(at.TWO_PATHS, DYAD, *rest) for name, rest in _PATHS.items()},
    **{f"ps_ab{name}": Definition(at.SHIFT, DYAD, *rest) for name, rest in _SHIFTS.items()},
    **{f"age_{name}": Definition(at.AGE, of, EITHER, 0, f"of the {name}") for name, of in _ENDS.items()},
    **{f"newcomer_{name}": Definition(at.NEW, of, 0, 0, name) for name, of in _ENDS.items()},
    **{name: Definition(at.ATTRIBUTE, of, 0, 0, name) for name, of in _ENDS.items()},
    "age_send": Definition(at.AGE, DYAD, SENT, 0, _VOLUMES["inertia"][2]),
    "four_cycles": Definition(at.LATEST_WALKS, DYAD, 3, 8, "three-step paths between the two"),
    "rrank_send": Definition(at.RANK, DYAD, SENT, 0, "the sender's latest target"),
    "rrank_receive": Definition(at.RANK, DYAD, RECEIVED, 0, "the sender's latest source"),
    "rrank_partner": Definition(at.RANK, DYAD, EITHER, 0, "the sender's latest partner"),
    "rrank_partner_of": Definition(at.RANK, DYAD, EITHER, 1, "one whose latest partner is the sender"),
    "subset_repetition": Definition(at.SUBSETS, DYAD, 0, 0, "interactions shared with the members so far"),
    "same": Definition(at.SAME, DYAD, 0, 0, ""),
    "difference": Definition(at.DIFFERENCE, DYAD, 0, 0, ""),
    "mix": Definition(at.DIFFERENCE, DYAD, 0, 0, ""),
    "tie": Definition(at.TIE, DYAD, 0, 0, ""),
    "loop": Definition(at.LOOP, DYAD, 0, 0, ""),
    "baseline": Definition(at.CONSTANT, DYAD, 0, 0, ""),
}

_OF_COUNTS = ("half_life", "scale", "weight")
_KEYWORDS = {
    at.VOLUME: (*_OF_COUNTS, "above"),
    at.TWO_PATHS: _OF_COUNTS,
    at.RECENCY: ("half_life", "within", "scale", "unit"),
    at.AGE: ("half_life", "within", "scale", "unit"),
    at.LATEST_WALKS: ("scale", "latest"),
    at.SUBSETS: ("scale",),
    at.ATTRIBUTE: ("level", "scale"),
    at.TIE: ("weight",),
    at.NEW: ("by",),
}
_SCALES = {"raw": at.RAW, "log": at.LOG, "binary": at.BINARY, "proportion": at.PROPORTION}
_TAKING_A_NAME = (at.SAME, at.DIFFERENCE, at.ATTRIBUTE, at.TIE)
_LEVELS = ("one", "other")
SPANS = ("half_life", "within", "unit")


@dataclass(frozen=True)
class Term:
    """One statistic of a candidate event. `subject` is the attribute or the network that it names."""

    name: str
    subject: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def definition(self) -> Definition:
        return TERMS[self.name]

    @cached_property
    def label(self) -> str:
        """The term as it is written in a formula."""
        inside = [] if self.subject is None else [_literal(self.subject)]
        inside += [f"{key}={_literal(value)}" for key, value in self.options.items()]
        return f"{self.name}({', '.join(inside)})" if inside else self.name

    @property
    def part(self) -> int:
        """The choice in which the term can vary."""
        return SENDER if self.definition.of == SENDER else RECEIVER

    @property
    def levels(self) -> tuple[str, ...]:
        """The different levels that a `mix` term names."""
        return tuple(dict.fromkeys(str(self.options[key]) for key in _LEVELS if key in self.options))

    @property
    def scale(self) -> int:
        kind = self.definition.kind
        allowed = list(_SCALES)[: 4 if kind in (at.VOLUME, at.TWO_PATHS, at.SUBSETS) else 2]
        given = str(self.options.get("scale", "log" if kind == at.AGE else "raw"))
        return choose({name: _SCALES[name] for name in allowed}, given, f"scale of {self.name}")

    def span(self, key: str, default: float = math.inf) -> float:
        """An argument that is a length of time. A duration counts seconds."""
        given = self.options.get(key, default)
        length = parse_duration(given) if isinstance(given, str) else given
        length = length.total_seconds() if isinstance(length, timedelta) else length
        if type(length) not in (int, float) or length < 0 or (length == 0 and key != "within"):
            raise InputError(f"In the term {self.label}, {key} must be a length of time, such as 3600 or 1h.")
        return float(length)

    def contrast(self) -> tuple[str, float]:
        """A change in the statistic, as the subject of a sentence, and its size."""
        (kind, _, _, _, words), scale, options = self.definition, self.scale, self.options
        turns = " of the sender's turns" * (options.get("clock") == "sender")
        decay = f" (with a half-life of {options['half_life']}{turns})" if "half_life" in options else ""
        if kind == at.VOLUME and scale == at.BINARY:
            paired = self.definition.of == DYAD
            return f"{'Any earlier event' if paired else 'Each partner in events'} {words}{decay}", 1
        if kind in (at.VOLUME, at.TWO_PATHS, at.LATEST_WALKS, at.SUBSETS):
            counted = f"earlier events {words}" if kind == at.VOLUME else words
            counted += f", weighted by {options['weight']!r}," if "weight" in options else ""
            counted += f" beyond {options['above']}" if "above" in options else ""
            change = {at.LOG: ("Doubling", math.log(2)), at.PROPORTION: ("Adding 1% of all events to", 0.01)}
            verb, size = change.get(scale, ("Adding one to", 1))
            return f"{verb} the {counted}{decay}", size
        if kind in (at.RECENCY, at.AGE):
            event = f"{'first' if kind == at.AGE else 'last'} event {words}"
            if "within" in options:
                when = f"within {options['within']}{turns}" if options["within"] else "at the same time"
                return f"Having the {event} {when}", 1
            if scale == at.LOG and not decay:
                return f"Doubling the {'number' + turns if turns else 'time'} since the {event}", math.log(2)
            return f"Having just had the {event}{decay}", 1
        if self.levels:
            return f"Joining {self.levels[0]!r} and {self.levels[-1]!r} in {self.subject!r}", 1
        if kind == at.ATTRIBUTE and "level" in options:
            return f"A {words} whose {self.subject!r} is {options['level']!r}", 1
        if kind == at.ATTRIBUTE and scale == at.LOG:
            return f"Doubling the {words}'s {self.subject!r}", math.log(2)
        return {
            at.ATTRIBUTE: f"Each unit of the {words}'s {self.subject!r}",
            at.RANK: f"Being {words}",
            at.SHIFT: f"Being an event that {words}",
            at.SAME: f"Having the same {self.subject!r}",
            at.DIFFERENCE: f"Each unit of difference in {self.subject!r}",
            at.TIE: f"{'Each unit of a' if options else 'A'} tie in {self.subject!r}",
            at.LOOP: "Being a loop",
        }.get(kind, ""), 1


def _literal(value: Any) -> str:
    """A value as the formula parser reads it back."""
    if not isinstance(value, str):
        return str(value)
    try:
        bare = formula.parse(f"f({value})")[0].arguments == (value,)
    except InputError:
        bare = False
    quote = next((mark for mark in "\"'" if mark not in value), "`")
    return value if bare else f"{quote}{value}{quote}"


def parse(text: str) -> list[Term]:
    """Read a formula, and check each term's name and arguments."""
    terms: list[Term] = []
    for found in formula.parse(text, example=EXAMPLE):
        kind = choose(TERMS, found.name, "term").kind
        keywords = _KEYWORDS.get(at.LATEST_WALKS if found.name == "shared_partners" else kind, ())
        keywords += _LEVELS * (found.name == "mix")
        keywords += ("clock",) * (found.name in ("inertia", "recency_send"))
        if len(found.arguments) != (kind in _TAKING_A_NAME) or found.keywords.keys() - set(keywords):
            takes = ["a name"] * (kind in _TAKING_A_NAME) + [f"{keyword}=" for keyword in keywords]
            raise InputError(f"The term {found.name} takes {', '.join(takes) or 'no arguments'}.")
        term = Term(found.name, next(map(str, found.arguments), None), found.keywords)
        if term.name == "mix" and len(term.options) < 2:
            raise InputError("The term mix needs two levels, as in mix(role, one=nurse, other=patient).")
        if term in terms:
            raise InputError(f"The term {term.label} is given twice. Give each once.")
        terms.append(term)
    return terms


def to_formula(terms: Sequence[Term]) -> str:
    """The formula of some terms."""
    return " + ".join(term.label for term in terms)


def by_level(terms: Sequence[Term], vertices: Vertices) -> Iterator[Term]:
    """Replace `sender(a)` or `receiver(a)` of a categorical attribute by a term for each later level."""
    for term in terms:
        if (
            term.definition.kind != at.ATTRIBUTE
            or "level" in term.options
            or (values := attribute(term, vertices)).dtype.is_numeric()
            or values.dtype == pl.Boolean
        ):
            yield term
        elif not 2 <= len(levels := values.drop_nulls().cast(pl.String).unique().sort()) <= MAX_LEVELS:
            raise InputError(f"The term {term.label} has {len(levels):,} levels; it needs 2 to {MAX_LEVELS}.")
        else:
            yield from (Term(term.name, term.subject, {"level": level}) for level in levels[1:])


def attribute(term: Term, vertices: Vertices) -> pl.Series:
    """The vertex attribute that a term names."""
    try:
        values = vertices.attribute(str(term.subject))
    except InputError as error:
        raise InputError(f"In the term {term.label}: {error}") from None
    return values.fill_nan(None) if values.dtype.is_float() else values


def names_attribute(term: Term) -> bool:
    """Say whether a term reads a vertex attribute."""
    return term.definition.kind in (at.SAME, at.DIFFERENCE, at.ATTRIBUTE)


class Encoder:
    """Turns terms into the records that the kernels read, and gathers the counts and data that they need."""

    def __init__(self, vertices: Vertices, covariates: Mapping[str, Any] | None) -> None:
        self._vertices, self._covariates = vertices, covariates or {}
        #: Each count's rate of decay and the attribute that weights it. The first is the plain count.
        self.counts: list[tuple[float, str | None]] = [(0.0, None)]
        self.attributes: list[np.ndarray] = []
        self.tie_keys, self.tie_values = np.empty(0, np.int64), np.empty(0)

    def encode(self, terms: Sequence[Term]) -> np.ndarray:
        """A record of `layout.TERM` for each term."""
        return np.array([self._record(term) for term in terms], at.TERM)

    def _record(self, term: Term) -> tuple[Any, ...]:
        (kind, of, first, second, _), scale, options = term.definition, term.scale, term.options
        column, rate = at.COUNT, 0.0
        sign = choose({"time": 1, "sender": -1}, str(options.get("clock", "time")), f"clock of {term.name}")
        second = options.get("above", second)
        if "above" in options and (type(second) is not int or not 0 < second < 2**62):
            raise InputError(f"In the term {term.label}, above must be a whole number from 1.")
        if "latest" in options:
            if type(options["latest"]) is not int or not 1 <= options["latest"] <= at.LATEST:
                raise InputError(f"In the term {term.label}, latest must be from 1 to {at.LATEST}.")
            kind, first, second = at.LATEST_WALKS, first if kind == at.LATEST_WALKS else 2, options["latest"]
        elif scale == at.BINARY and options.keys() & {"half_life", "weight"}:
            raise InputError(f"In the term {term.label}, a binary count can have no half_life or weight.")
        elif kind == at.VOLUME and scale == at.BINARY and of != DYAD:
            column, scale = -1, at.RAW
        elif kind in (at.VOLUME, at.TWO_PATHS):
            rate = sign * math.log(2) / term.span("half_life")
            count = rate, str(options["weight"]) if "weight" in options else None
            self.counts += [count] * (count not in self.counts)
            column += self.counts.index(count)
        elif kind in (at.RECENCY, at.AGE):
            rate = term.span("unit", 1)
            if "within" in options:
                scale, rate = at.WITHIN, term.span("within")
            elif "half_life" in options:
                scale, rate = at.DECAY, term.span("half_life") / math.log(2)
            rate = sign * max(rate, 1e-300)
        elif kind == at.NEW and "by" in options:
            first = choose({"vertices": 1, "recent": 2}, str(options["by"]), f"`by` of {term.name}")
        elif kind == at.TIE:
            first, second = self._add_ties(term)
        elif names_attribute(term):
            column, kind = len(self.attributes), at.SAME if len(term.levels) == 1 else kind
            self.attributes.append(self._numbers(term))
        return kind, of, first, second, column, scale, rate

    def _numbers(self, term: Term) -> np.ndarray:
        """An attribute as real numbers. A missing value is NaN, and adds nothing to a term."""
        values = attribute(term, self._vertices)
        if term.levels:  # One level is 0 and the other 1, so only a pair with one of each differs.
            values = values.cast(pl.String)
            for level in term.levels:
                choose(dict.fromkeys(values.drop_nulls()), level, f"level of {term.subject!r}")
            values = values.replace_strict(term.levels, range(len(term.levels)), default=None)
        elif term.definition.kind == at.SAME:
            values = values.rank("dense")
        elif "level" in term.options:
            values = values.cast(pl.String) == str(term.options["level"])
        numbers = values.cast(pl.Float64, strict=False)
        if numbers.null_count() > values.null_count() or numbers.is_infinite().any():
            raise InputError(f"The term {term.label} needs finite numbers. For categories use same().")
        array = numbers.to_numpy()
        return np.sign(array) * np.log1p(np.abs(array)) if term.scale == at.LOG else array

    def _add_ties(self, term: Term) -> tuple[int, int]:
        if term.subject not in self._covariates:
            raise InputError(f"The term {term.label} needs a network of that name in `covariates`.")
        ties = pl.DataFrame(self._covariates[str(term.subject)])
        value = pl.lit(1.0)
        if "weight" in term.options:
            value = pl.lit(choose(ties.to_dict(), str(term.options["weight"]), f"weight for {term.label}"))
        names, numbers = self._vertices.names, np.arange(len(self._vertices))
        source, target = (
            pl.col(end).cast(pl.String).replace_strict(names, numbers, default=None, return_dtype=pl.Int64)
            for end in ("source", "target")
        )
        pairs = ties.select(key=source * 2**32 + target, value=value.cast(pl.Float64)).drop_nulls()
        pairs = pairs.group_by("key").agg(pl.col("value").sum() if term.options else pl.col("value").max())
        pairs, begin = pairs.sort("key"), len(self.tie_keys)
        self.tie_keys = np.append(self.tie_keys, pairs["key"].to_numpy())
        self.tie_values = np.append(self.tie_values, pairs["value"].to_numpy())
        return begin, len(self.tie_keys)
