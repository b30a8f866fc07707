"""Vertex components with given weights (section 9.6)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Estimate, counted
from netstore.models.contract import Fit
from netstore.models.parameters import NON_NEGATIVE
from netstore.models.relational.roster import CastStream, Roster
from netstore.models.relational.shares import share_estimates, share_log_likelihood
from netstore.models.relational.sized import SizedModel, SizedStream, follows_another
from netstore.models.streams import Block
from netstore.networks import Interactions

Weights = Mapping[str, float] | Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Components(SizedModel):
    """Interactions whose members are independent, with one weight for sending and one for receiving.

    The first member is drawn in proportion to `out_weights` and each later one in proportion to
    `in_weights`, so an edge has the probability `out_i in_j` (eq. 9.9). Without `in_weights` both are the
    same. Weights are given by vertex name, or as a list for the vertices 1, 2 and so on. `log_prob` and
    `score` match a network's vertices to them by name. For random weights see `StickBreaking`.

    >>> Components({"boss": 1}, {"ann": 3, "bo": 1}).simulate(100, seed=1).degrees[0]
    np.int64(100)
    """

    name: ClassVar[str] = "components"

    out_weights: Weights
    in_weights: Weights | None = None
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("out_weights", "in_weights")[: 1 + (self.in_weights is not None)]:
            vars(self)[name] = _checked(getattr(self, name), name)

    @classmethod
    def example(cls) -> Self:
        return cls([8, 4, 2, 1, 1, 0], [1, 1, 2, 2, 4, 6])

    @cached_property
    def shares(self) -> pl.DataFrame:
        """Each `vertex` with its chance of being the first member, `out`, and a later one, `in`."""
        given: list[Any] = [self.out_weights, self.in_weights or self.out_weights]
        names = list(given[0] | given[1])
        out, into = (np.array([weights.get(name, 0.0) for name in names]) for weights in given)
        return pl.DataFrame({"vertex": names, "out": out / out.sum(), "in": into / into.sum()})

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> ComponentsStream:
        return ComponentsStream(self, rng, past)

    def _chances(self, network: Interactions) -> np.ndarray:
        """A row for each of the network's vertices, with its two chances."""
        table = network.vertices.names.to_frame().join(self.shares, "vertex", "left", maintain_order="left")
        return table.select("out", "in").fill_null(0).to_numpy()

    def log_prob(self, network: Interactions) -> float:
        chances = self._chances(network)[network.members, follows_another(network.offsets).astype(int)]
        with np.errstate(divide="ignore"):
            members = np.repeat(network.weights, network.sizes) @ np.log(chances)
        return float(members) + self.size_law.log_prob(network)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        chances, role = self._chances(network)[network.members], follows_another(network.offsets).astype(int)
        new = pl.Series(network.members).is_first_distinct().to_numpy()
        arrived = chances * new[:, None]
        unseen = np.maximum(1 - arrived.cumsum(axis=0), 0) + arrived
        places = np.arange(network.offsets[first], len(role))
        with np.errstate(divide="ignore"):
            return np.log(np.where(new[:, None], unseen, chances)[places, role[places]])

    @classmethod
    def estimate(cls, network: Interactions, *, level: float = 0.95) -> Fit:
        """Each vertex's share of the first and of the later members, or of all if there is no direction."""
        if not network.rows:
            raise InputError("The network has no interactions, so there is nothing to fit.")
        sent = np.bincount(network.source, network.weights, len(network.vertices))
        received = network.degrees - sent
        roles = (
            {"out": sent, "in": received}
            if network.directed and received.any()
            else {"weight": sent + received}
        )
        weights, log_likelihood = [], 0.0
        parameters: dict[str, Estimate] = {}
        for role, degrees in roles.items():
            busiest = np.argsort(-degrees, kind="stable")[: np.count_nonzero(degrees)]
            names, counts = network.vertices.names.gather(busiest).to_list(), degrees[busiest]
            weights.append(dict(zip(names, (counts / counts.sum()).tolist(), strict=True)))
            parameters |= share_estimates((f"{role}[{name}]" for name in names), counts, level)
            log_likelihood += share_log_likelihood(counts)
        seen = counted(int(np.count_nonzero(network.degrees)), "vertex")
        return Fit(
            name=cls.name,
            unit=cls.unit,
            size=network.size,
            method="maximum likelihood",
            parameters=parameters,
            log_likelihood=log_likelihood,
            level=level,
            notes=(f"The fitted law has the {seen} seen, and no newcomers.",),
            model=cls(weights[0], weights[1] if len(weights) > 1 else None, **cls.shape_of(network)),
        )


def _checked(weights: Any, name: str) -> dict[str, float]:
    if isinstance(weights, list | tuple | range | np.ndarray | pl.Series):
        weights = dict(enumerate(weights, 1))
    if isinstance(weights, Mapping) and all(map(np.isscalar, weights.values())):
        NON_NEGATIVE.check(list(weights.values()), f"A weight in {name}")
        if any(weights.values()):
            return {str(vertex): float(weight) for vertex, weight in weights.items()}
    raise InputError(f"{name} is {weights!r}; give a list of weights, or weights by name, not all zero.")


class ComponentsStream(CastStream, SizedStream):
    """Independent members, each found among its role's cumulative weights."""

    def __init__(self, model: Components, rng: np.random.Generator, past: Interactions | None) -> None:
        super().__init__(model, rng, past)
        self.roster = Roster(past)
        self.change(model)

    def change(self, model: Any) -> None:
        self._resize(model)
        self.roster.cast(model.shares["vertex"].to_list())
        ends = model.shares.select("out", "in").to_numpy().cumsum(axis=0)
        self._ends = (ends / ends[-1] + [0, 1]).T.reshape(-1)

    def _part(self, interactions: int) -> Block:
        return SizedStream.draw(self, interactions)

    def _members(self, offsets: np.ndarray) -> np.ndarray:
        points = np.minimum(self._rng.random(offsets[-1]), 1 - 1e-15) + follows_another(offsets)
        return self.roster.number(np.searchsorted(self._ends, points, "right") % (len(self._ends) // 2))
