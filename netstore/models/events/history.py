"""The running summary of a log's past, and the risk sets that are read from it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.threads import in_threads, raise_if_interrupted
from netstore.models.events import layout as at
from netstore.models.events.kernels.hashing import rehash
from netstore.models.events.kernels.risk_sets import list_choices
from netstore.models.events.layout import Buffer, Choices, Events, Rules, Sampling, State
from netstore.models.events.terms import Encoder, Term
from netstore.models.interactions import event_times
from netstore.networks import Interactions, Vertices
from netstore.networks.vertices import MODE
from netstore.numerics.ragged import padded

T = TypeVar("T")

#: Candidates are listed about this many at a time, so that their statistics stay in the processor's cache.
TABLE_ROWS = 1 << 14
#: The most pairs of members that a log's hyperedges may hold.
MAX_PAIRS = 200_000_000
#: The most updates of pairs for which a model's parts run side by side.
PARALLEL_UPDATES = 1_000_000

_BY_VERTEX = ("start", "degree", "latest", "in_window", "population", "at_risk", "mode", "stamps", "scratch")


@dataclass(frozen=True, eq=False)
class RiskSets:
    """The risk sets of consecutive choices: the candidates that each was made among, and their statistics.

    Attributes:
        choices: Which choices these are.
        offsets: Where each one's candidates begin, and where the last end.
        chosen: The candidate that each one took, or -1 if that is unknown or was not at risk.
        source, target: Each candidate's ends. A sender's target is `NEWCOMER`.
        weight: The number of alternatives that each candidate stands for.
        values: A row for each term and a column for each candidate.
    """

    choices: slice
    offsets: np.ndarray
    chosen: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    values: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Add up each choice's candidates, along the last axis."""
        return np.add.reduceat(values, self.offsets[:-1], axis=-1)

    def per_candidate(self, values: np.ndarray) -> np.ndarray:
        """Repeat each choice's value for its candidates, along the last axis."""
        return np.repeat(values, self.sizes, axis=-1)

    def softmax(self, log_rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's weighted share of its choice's total rate, and the logarithm of each total."""
        top = np.maximum.reduceat(log_rates, self.offsets[:-1])
        rates = np.exp(log_rates - self.per_candidate(top)) * self.weight
        totals = self.sums(rates)
        return rates / self.per_candidate(totals), top + np.log(totals)


class RunningHistory:
    """The counts and times that some terms are computed from, updated event by event.

    Args:
        terms: The statistics to keep up.
        rules: Which events are possible.
        vertices: The vertex table. In a closed population all of it is at risk from the start.
        modes: The names of the senders' and the receivers' mode, in two-mode data.
        covariates: The ties that `tie` terms name.
        receivers: A mask of the only vertices to be listed as receivers. It changes no statistic.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        rules: Rules,
        vertices: Vertices,
        modes: Sequence[str] | None = None,
        covariates: Mapping[str, Any] | None = None,
        receivers: np.ndarray | None = None,
    ) -> None:
        encoder, size = Encoder(vertices, covariates), len(vertices) + 1
        self.rules, self.terms = rules, encoder.encode(terms)
        decays, weights = zip(*encoder.counts, strict=True)
        #: The attributes that weight counts, in the order of `Events.amounts`. None is the plain count.
        self.weights: list[str | None] = list(dict.fromkeys(weights))
        width, attributes = at.COUNT + len(decays) + 1, np.full((size, len(encoder.attributes)), np.nan)
        attributes[:-1] = np.transpose(encoder.attributes).reshape(size - 1, attributes.shape[1])
        self.state = s = State(
            counters=np.zeros(at.AT_RISK + 2, np.int64),
            totals=np.array([0.0, 0.0, 1.0]),
            random=np.zeros(1, np.uint64),
            decays=np.array(decays),
            amounts=np.array([self.weights.index(weight) for weight in weights]),
            slots=np.zeros(4096, np.int32),
            ends=np.zeros(2048, np.int32),
            pairs=np.zeros((2048, width)),
            adjacency=np.zeros(4 * 2048, np.int32),
            start=np.zeros(size, np.int64),
            degree=np.zeros(size, np.int64),
            activity=np.zeros((3 * size, width)),
            latest=np.zeros((size, at.LATEST), np.int32),
            window=np.zeros(at.LONG_WINDOW, np.int32),
            in_window=np.zeros((size, 2), np.int32),
            population=np.zeros((size, 2), np.int32),
            at_risk=np.zeros(size, bool),
            mode=np.zeros(size, np.int8),
            attributes=attributes,
            tie_keys=encoder.tie_keys,
            tie_values=encoder.tie_values,
            stamps=np.zeros(size, np.int64),
            scratch=np.zeros(size),
        )
        s.counters[[at.HALF_EDGES, at.VERTICES]] = 2, len(vertices)
        if receivers is not None:
            s.mode[:-1], self.rules = receivers, rules._replace(two_mode=True)
        elif modes:
            s.mode[:-1] = vertices.attribute(MODE).eq_missing(modes[1]).to_numpy()
        if not rules.open_population:
            # By name, so that the controls do not depend on how the vertices happen to be numbered.
            order = vertices.names.arg_sort().to_numpy()
            s.at_risk[:-1] = True
            for mode in (0, 1):
                members = order[s.mode[order] == mode]
                s.population[: len(members), mode], s.counters[at.AT_RISK + mode] = members, len(members)

    def grow_pairs(self) -> None:
        """Double the room for pairs."""
        s = self.state
        slots = np.zeros(2 * len(s.slots), np.int32)
        rehash(slots, s.ends, s.counters[at.HALF_EDGES])
        used = {"ends": len(s.ends), "pairs": len(s.ends), "adjacency": s.counters[at.ADJACENCY]}
        grown = {name: padded(getattr(s, name)[:n], 2 * len(getattr(s, name))) for name, n in used.items()}
        self.state = s._replace(slots=slots, **grown)

    def grow_vertices(self, size: int) -> None:
        """Make room for at least `size` vertices. Newcomers have no attributes."""
        s = self.state
        if size >= len(s.degree):
            size = max(size + 1, 2 * len(s.degree))
            self.state = s._replace(
                activity=padded(s.activity, 3 * size),
                attributes=np.pad(s.attributes, ((0, size - len(s.degree)), (0, 0)), constant_values=np.nan),
                **{name: padded(getattr(s, name), size) for name in _BY_VERTEX},
            )

    def events(self, log: Interactions) -> Events:
        """A log as the kernels read it."""
        if pair_updates(log) > MAX_PAIRS:
            raise InputError(
                f"The hyperedges hold more than {MAX_PAIRS:,} pairs of members. Leave out the largest ones."
            )
        amounts = np.tile(log.weights.astype(float), (len(self.weights), 1))
        for row, name in enumerate(self.weights[1:], 1):
            given = choose(log.attributes.to_dict(), str(name), "attribute of the interactions to weight by")
            values = given.cast(pl.Float64, strict=False).to_numpy()
            if not np.isfinite(values).all():
                raise InputError(f"A term is weighted by {name!r}, which must be a number in every row.")
            amounts[row] *= values
        return Events(np.array(log.members), np.array(log.offsets), event_times(log), amounts)

    def tables(self, events: Events, choices: Choices, part: int, sampling: Sampling) -> Iterator[RiskSets]:
        """Record events as far as each choice in turn, and list its candidates."""
        ends, chosen = np.zeros((2, len(choices.rows)), np.int64)
        first, room = 0, TABLE_ROWS
        senders = Buffer.empty(len(self.state.degree) + sampling.draws + 2 if part == at.DYAD else 0, 0)
        while first < len(ends):
            raise_if_interrupted()
            out = Buffer.empty(room, len(self.terms))
            task = self.rules, sampling, part, self.terms, events, choices
            done, needed = list_choices(self.state, *task, first, out, senders, ends, chosen)
            if done > first:
                listed, size = slice(first, done), ends[done - 1]
                columns = [column[..., :size] for column in (out.source, out.target, out.weight, out.values)]
                if size < room / 2:  # A view would keep the unused room in memory.
                    columns = [column.copy() for column in columns]
                yield RiskSets(listed, np.append(0, ends[listed]), chosen[listed], *columns)
            if not needed:
                self.grow_pairs()
            first, room = done, max(room, needed)

    def record(self, events: Events) -> None:
        """Record all the events that have not been."""
        last, none = np.array([len(events.times)]), np.zeros(1, np.int64)
        choice = Choices(last, np.zeros(1), events.members, none, none, np.full(1, -1, np.int32), none)
        terms, self.terms = self.terms, self.terms[:0]
        list(self.tables(events, choice, at.SENDER, Sampling(0)))
        self.terms = terms


def pair_updates(log: Interactions) -> int:
    """The number of pairs that recording a log updates."""
    return int(log.sizes @ (log.sizes - 1)) // 2 if log.kind == "hyperedge" else len(log.members) - log.rows


def for_each_part(job: Callable[[int], T], parts: Sequence[int], log: Interactions) -> list[T]:
    """Run a job for each part of the model: side by side, unless the log is too large for two histories."""
    if pair_updates(log) > PARALLEL_UPDATES:
        return [job(part) for part in parts]
    return in_threads(job, parts, len(parts))


def choices_in(
    events: Events, rows: np.ndarray, part: int, seen: np.ndarray, seed: int
) -> tuple[Choices, np.ndarray]:
    """The choices of one part in some rows, and for each choice the index in `rows` of its row.

    `seen` holds, for each row, how many of the log's rows make up its past.
    """
    begin, owner = events.offsets[rows], np.arange(len(rows))
    place = begin + (part == at.DYAD)
    if part == at.RECEIVER:
        later = events.offsets[rows + 1] - begin - 1
        owner = np.repeat(owner, later)
        place = begin[owner] + 1 + np.arange(len(owner)) - (np.cumsum(later) - later)[owner]
    keys = (3 * place + part) ^ (seed % 2**30 << 33)
    times, members = events.times[rows[owner]], events.members
    return Choices(seen[owner], times, members, begin[owner], place, members[place], keys), owner
