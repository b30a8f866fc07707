"""The arrays that the compiled kernels work on, and the codes in them."""

from typing import NamedTuple

import numpy as np

#: The vertex number of "any newcomer". It indexes the last row of each vertex array, which stays blank.
NEWCOMER = -1
#: The number of its latest partners that each vertex keeps in order.
LATEST = 32
#: Controls are drawn from this many of the latest members of interactions, in a short and a long window.
SHORT_WINDOW, LONG_WINDOW = 64, 2048
#: The weight of each member in the moving average of the share of newcomers.
NEWCOMER_SMOOTHING = 0.005

#: Kinds of interaction.
EDGE, HYPEREDGE, PATH = range(3)
#: What is chosen: a sender, a receiver given the members so far, or an ordered pair. Also what a term is of.
SENDER, RECEIVER, DYAD = range(3)
#: Directions of a vertex's or a pair's events.
SENT, RECEIVED, EITHER = range(3)
#: Columns of `State.pairs` and `State.activity`. Weighted and decaying counts follow. The last column holds a
#: vertex's number of distinct partners, or the number of interactions that held both members of a pair.
#: `TURN` counts the distinct times at which a vertex acted. A pair holds its sender's, at its last event.
LAST_TIME, FIRST_TIME, TURN, COUNT = range(4)
#: Entries of `State.counters`. `AT_RISK` has one for each mode.
HALF_EDGES, ADJACENCY, MEMBERS, ROWS, VERTICES, STAMP, CHOSEN, AT_RISK = range(8)
#: Entries of `State.totals`.
PREVIOUS_TIME, EVENTS, NEWCOMER_SHARE = range(3)

#: Kinds of term. Those up to `AGE` read one row of `State.pairs` or `State.activity`.
VOLUME, RECENCY, AGE, RANK, TWO_PATHS, LATEST_WALKS, SHIFT, SUBSETS = range(8)
SAME, DIFFERENCE, ATTRIBUTE, TIE, NEW, LOOP, CONSTANT = range(8, 15)
#: Scales of a count, and functions of an elapsed time.
RAW, LOG, BINARY, PROPORTION, DECAY, WITHIN = range(6)

#: A term as the kernels read it. `of` is SENDER, RECEIVER or DYAD. `first` and `second` are directions, or
#: other settings of its kind. `rate` is a count's rate of decay, or a span of time. It is negative
#: where time counts the sender's turns.
TERM = np.dtype(
    [(name, np.int64) for name in ("kind", "of", "first", "second", "column", "scale")] + [("rate", float)]
)


class Rules(NamedTuple):
    """Which events are possible. In two-mode data senders are of mode 0 and receivers of mode 1."""

    kind: int
    directed: bool
    loops: bool
    open_population: bool
    two_mode: bool


class Sampling(NamedTuple):
    """How a risk set is listed: whole if it has up to `whole` vertices, and otherwise by strata.

    The sender's `partners` latest partners, `hops` of the latest partners of each of that many, and the
    `members` latest members of any interaction are always listed. The others are stood for by `draws`
    controls.
    """

    whole: int
    partners: int = 0
    members: int = 0
    draws: int = 0
    hops: int = 0


class State(NamedTuple):
    """A summary of the past, whose size is linear in the vertices and the pairs seen.

    A pair has two half-edges, `h` and `h ^ 1`, and `h` leads to `ends[h]`. Half-edge 0 stands for any pair
    that has not been seen. Row `3 * v + direction` of `activity` is vertex `v`'s.
    """

    counters: np.ndarray
    totals: np.ndarray
    random: np.ndarray
    #: Each count's rate of decay, and its row of `Events.amounts`.
    decays: np.ndarray
    amounts: np.ndarray
    #: A hash table of half-edges, with linear probing.
    slots: np.ndarray
    ends: np.ndarray
    pairs: np.ndarray
    #: Vertex `v`'s half-edges are `adjacency[start[v] : start[v] + degree[v]]`.
    adjacency: np.ndarray
    start: np.ndarray
    degree: np.ndarray
    activity: np.ndarray
    latest: np.ndarray
    #: A circular buffer of the latest members, and each vertex's count in the short and the long window.
    window: np.ndarray
    in_window: np.ndarray
    #: The vertices at risk, with a column for each mode.
    population: np.ndarray
    at_risk: np.ndarray
    mode: np.ndarray
    attributes: np.ndarray
    #: The sorted keys and the values of the pairs of every `tie` term, one term after another.
    tie_keys: np.ndarray
    tie_values: np.ndarray
    #: Working space. `scratch` is zero between uses.
    stamps: np.ndarray
    scratch: np.ndarray


class Events(NamedTuple):
    """Interactions as in `Interactions`. Row 0 of `amounts` holds their counts, and the others weights."""

    members: np.ndarray
    offsets: np.ndarray
    times: np.ndarray
    amounts: np.ndarray


class Choices(NamedTuple):
    """Choices to be listed. Each is made at a time, after `rows` events, and follows `members[begin:end]`.

    `cases` holds the vertex that was chosen, or `NEWCOMER` if that is not known. `keys` seed the controls.
    """

    rows: np.ndarray
    times: np.ndarray
    members: np.ndarray
    begin: np.ndarray
    end: np.ndarray
    cases: np.ndarray
    keys: np.ndarray


class Buffer(NamedTuple):
    """Room for candidates: each one's ends, half-edge, sampling weight and column of statistics."""

    source: np.ndarray
    target: np.ndarray
    half_edge: np.ndarray
    weight: np.ndarray
    values: np.ndarray

    @classmethod
    def empty(cls, size: int, terms: int) -> "Buffer":
        source, target, half_edge = np.empty((3, size), np.int32)
        return cls(source, target, half_edge, np.empty(size), np.empty((terms, size)))
