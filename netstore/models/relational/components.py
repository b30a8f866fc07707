"""Vertex components with given weights: independent members (section 9.6), or a Markov chain (10.6)."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.interactions import RelationalFit, require_rows
from netstore.models.parameters import NON_NEGATIVE
from netstore.models.relational.encoding import LabelEncoder, NamedStream
from netstore.models.relational.shares import ShareModel, check_entries, count_tables, share_fit
from netstore.models.relational.shuffling import member_shuffles, shuffled_within
from netstore.models.sizes import SizedModel, SizedStream
from netstore.models.streams import Block
from netstore.networks import Interactions
from netstore.numerics.ragged import distinct, offsets_of, pair_keys
from netstore.stats.ordering import follows_another

Weights = Mapping[str, float] | Sequence[float] | np.ndarray

_NO_NEWCOMERS = "The fitted model has only the vertices that were seen, and no newcomers."


@dataclass(frozen=True, eq=False)
class Chain:
    """A distribution over vertices for each state. A first member is drawn in state 0.

    State `s` has the entries from `starts[s]` to `starts[s + 1]`. Entry `i` gives the vertex named
    `names[codes[i]]` its `probability[i]`, and the member after the vertex with code `c` is drawn in
    `state_after[c]`.
    """

    names: list[str]
    starts: np.ndarray
    codes: np.ndarray
    probability: np.ndarray
    state_after: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[Mapping[str, float]], states: Mapping[str, int], otherwise: int) -> Chain:
        """Build the chain from a table of weights for each state, and the state that follows each vertex."""
        names = list(dict.fromkeys(name for table in tables for name in table))
        codes = dict(zip(names, range(len(names)), strict=True))
        return cls(
            names,
            offsets_of(np.array([len(table) for table in tables])),
            np.array([codes[name] for table in tables for name in table]),
            np.concatenate([np.array(list(table.values())) / sum(table.values()) for table in tables]),
            np.array([states.get(name, otherwise) for name in names]),
        )

    @cached_property
    def states(self) -> np.ndarray:
        """The state of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def probabilities(self, network: Interactions) -> tuple[np.ndarray, np.ndarray]:
        """For each member: its probability, and that of any vertex that has not appeared before it."""
        known = network.vertices.names.cast(pl.Enum(self.names), strict=False).to_physical()
        codes = known.cast(pl.Int64).fill_null(-1).to_numpy()[network.members]
        states = np.where(follows_another(network.offsets), self.state_after[np.roll(codes, 1)], 0)
        places, first = np.arange(len(codes)), np.full(len(self.names) + 1, len(codes))
        np.minimum.at(first, codes, places)

        def total(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
            """The probability, in each member's state, of the entries whose value is from `low` to `high`."""
            keys = pair_keys(self.states, values, True)
            order = np.argsort(keys)
            running = np.append(0, np.cumsum(self.probability[order]))
            start = np.searchsorted(keys[order], pair_keys(states, low, True))
            return (
                running[np.searchsorted(keys[order], pair_keys(states, high, True), "right")] - running[start]
            )

        own = np.where(codes < 0, 0, total(self.codes, np.maximum(codes, 0), np.maximum(codes, 0)))
        return own, total(first[self.codes], places, np.full(len(codes), len(codes)))


class ChainModel(SizedModel, ShareModel):
    """Interactions that are independent walks of a `chain` on named vertices."""

    @property
    @abstractmethod
    def chain(self) -> Chain:
        """The model's weights as a chain."""

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> ChainStream:
        return ChainStream(self, rng, past)

    def log_prob(self, network: Interactions) -> float:
        with np.errstate(divide="ignore"):
            members = np.repeat(network.weights, network.sizes) @ np.log(self.chain.probabilities(network)[0])
        return float(members) + self.size_distribution.log_prob(network)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        own, unseen = self.chain.probabilities(network)
        new = pl.Series(network.members).is_first_distinct().to_numpy()
        with np.errstate(divide="ignore"):
            return np.log(np.minimum(np.where(new, unseen, own), 1))[network.offsets[first] :]


@dataclass(frozen=True)
class Components(ChainModel):
    """Interactions whose members are independent, with one weight for sending and one for receiving.

    An edge has the probability `out_i in_j` (eq. 9.9). `log_prob`, `score` and a `past` match a network's
    vertices to the weights by name. For random weights see `StickBreaking`.

    Args:
        out_weights: The weights of the first member, by vertex name or as a list for the vertices 1, 2, ...
        in_weights: The weights of each later member. The same as `out_weights` unless given.
        sizes: The probability of each number of members. For this, `kind`, `directed` and `loops`, see
            `Hollywood`.

    Examples:
        >>> int(Components({"boss": 1}, {"ann": 3, "bo": 1}).simulate(100, seed=1).degrees[0])
        100
    """

    name: ClassVar[str] = "components"
    two_mode_version: ClassVar[str | None] = name

    out_weights: Weights
    in_weights: Weights | None = None
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None
    loops: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("out_weights", "in_weights")[: 1 + (self.in_weights is not None)]:
            vars(self)[name] = _checked(getattr(self, name), name)

    @classmethod
    def example(cls) -> Self:
        return cls([8, 4, 2, 1, 1, 0], [1, 1, 2, 2, 4, 6])

    @cached_property
    def chain(self) -> Chain:
        given: list[Any] = [self.out_weights, self.in_weights or self.out_weights]
        names = given[0] | given[1]
        return Chain.of([{name: weights.get(name, 0.0) for name in names} for weights in given], {}, 1)

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95) -> RelationalFit:
        """Each vertex's share of the first and of the later members, or of all if there is no direction."""
        require_rows(network)
        if network.modes and not network.directed:
            raise InputError(
                "Components keep two modes apart only as sources and targets. Read them as directed."
            )
        roles = pl.Series(["out", "in"] if network.directed else ["weight"] * 2)
        role = roles.gather(follows_another(network.offsets).astype(np.int8))
        tables = count_tables(
            network, role, network.vertices.names.gather(network.members), network.member_rows
        )
        first, *later = (tables[name].shares for name in roles.unique(maintain_order=True) if name in tables)
        model = cls(first, later[0] if later else None, **cls.shape_of(network))
        return share_fit(model, network, tables, level, notes=(_NO_NEWCOMERS,))

    def null_sample(self, network: Interactions, count: int, rng: np.random.Generator) -> list[Interactions]:
        """Shuffle the members within each role."""
        return member_shuffles(network, count, rng, follows_another(network.offsets) & network.directed)


@dataclass(frozen=True)
class MarkovComponents(ChainModel):
    """Independent interactions, within which each member depends on the one before (section 10.6).

    The interaction `(a, b, c)` has the probability `sizes[3] first(a) p(b | a) p(c | b)`.
    The model is exactly edge exchangeable, so it can be fitted to a uniform sample of interactions.

    Args:
        first_weights: The weights of the first member, by vertex name or as a list for the vertices 1, 2, ...
        transitions: For each vertex, the weights of the member after it. After a vertex that is not listed,
            `first_weights` apply.
        sizes: The probability of each number of members. For this, `kind`, `directed` and `loops`, see
            `Hollywood`.

    Examples:
        >>> ring = MarkovComponents({"a": 1}, {"a": {"b": 1}, "b": {"c": 1}}, sizes={3: 1}, kind="path")
        >>> ring.simulate(1, seed=1).to_frame()["members"].to_list()
        [['a', 'b', 'c']]
    """

    name: ClassVar[str] = "markov-components"
    two_mode_version: ClassVar[str | None] = name

    first_weights: Weights
    transitions: Mapping[str, Weights]
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None
    loops: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.transitions, Mapping):
            raise InputError(f"transitions is {self.transitions!r}; give a table of weights for each vertex.")
        after = {str(v): _checked(weights, f"transitions[{v!r}]") for v, weights in self.transitions.items()}
        vars(self).update(first_weights=_checked(self.first_weights, "first_weights"), transitions=after)

    @classmethod
    def example(cls) -> Self:
        after: dict[str, Weights] = {"1": [0, 3, 1], "2": [1, 0, 1, 4], "3": [5, 1], "4": [1, 1, 1]}
        return cls([4, 2, 1], after, sizes={2: 0.3, 3: 0.4, 4: 0.3}, kind="path")

    @cached_property
    def chain(self) -> Chain:
        tables: list[Any] = [self.first_weights, *self.transitions.values()]
        return Chain.of(tables, {name: state for state, name in enumerate(self.transitions, 1)}, 0)

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95) -> RelationalFit:
        """Each vertex's share of the first members, and of the members that follow each vertex."""
        require_rows(network)
        if not network.directed:
            raise InputError(
                "A chain of members needs their order, and these data are undirected. Fit markov."
            )
        names, later = network.vertices.names, follows_another(network.offsets)
        before, after = network.members[:-1][later[1:]], network.members[later]
        check_entries(len(distinct(pair_keys(before, after, True))), cls.name, "markov")
        first = count_tables(network, "first", names.gather(network.source))
        steps = count_tables(network, names.gather(before), names.gather(after), network.member_rows[later])
        transitions: dict[str, Weights] = {vertex: table.shares for vertex, table in steps.items()}
        model = cls(first["first"].shares, transitions, **cls.shape_of(network))
        tables = first | {f"after[{vertex}]": table for vertex, table in steps.items()}
        return share_fit(model, network, tables, level, notes=(_NO_NEWCOMERS,))

    def null_sample(self, network: Interactions, count: int, rng: np.random.Generator) -> list[Interactions]:
        """Shuffle the rows, after exchanging the tails of equally long rows that share an early member."""
        rows = network.member_rows
        positions = np.arange(len(rows)) - network.offsets[rows]

        def shuffled() -> Interactions:
            members = network.members
            for stop in range(1, min(network.sizes.max() - 1, 4)):
                at = members[network.offsets[:-1] + np.minimum(stop, network.sizes - 1)]
                partner = shuffled_within(pair_keys(network.sizes, at, True), rng)
                members = np.where(
                    positions > stop, members[network.offsets[partner][rows] + positions], members
                )
            return replace(network, members=members).take(rng.permutation(network.rows))

        return [shuffled() for _ in range(count)]


def _checked(weights: Any, name: str) -> dict[str, float]:
    if isinstance(weights, list | tuple | range | np.ndarray | pl.Series):
        weights = dict(enumerate(weights, 1))
    if isinstance(weights, Mapping) and all(map(np.isscalar, weights.values())):
        NON_NEGATIVE.check(list(weights.values()), f"A weight in {name}")
        if any(weights.values()):
            return {str(vertex): float(weight) for vertex, weight in weights.items()}
    raise InputError(f"{name} is {weights!r}; give a list of weights, or weights by name, not all zero.")


class ChainStream(NamedStream, SizedStream):
    """Members found one by one among the cumulative probabilities of their state."""

    def __init__(self, model: ChainModel, rng: np.random.Generator, past: Interactions | None) -> None:
        super().__init__(model, rng, past)
        self.encoder = LabelEncoder(past)
        self.change(model)

    def change(self, model: ChainModel) -> None:
        self._resize(model)
        chain = model.chain
        self.encoder.use_names(chain.names)
        cumulative = np.cumsum(chain.probability) - chain.states
        self._table = chain.starts, cumulative, chain.codes, chain.state_after

    def _part(self, interactions: int) -> Block:
        return SizedStream.draw(self, interactions)

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        from netstore.models.relational.samplers import from_chain

        codes = from_chain(follows_another(offsets), self._lookback(offsets), *self._table, self._rng)
        return self.encoder.number(codes)
