"""Members that depend on the one before, with probabilities that are learnt from the past (Problem 9.1)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import format_number
from netstore.core.seeds import Seed
from netstore.models.parameters import BELOW_ONE, NON_NEGATIVE, POSITIVE, PROBABILITY, parameter
from netstore.models.relational.sequential.base import LATEST, SequentialModel, TrainingSet
from netstore.models.relational.sequential.likelihood import SequentialFit
from netstore.models.relational.sequential.rule import Rule
from netstore.networks import Interactions
from netstore.stats.ordering import has_order


@dataclass(frozen=True)
class Markov(SequentialModel):
    """Interactions in which each member depends on the one before it, and on the recent past.

    A first member is drawn by the Hollywood rule. After member `i`, vertex `j` has weight `n_ij - discount`
    if it has followed `i` before, and the weight `concentration + discount t_i`, for `t_i` distinct
    followers, goes to the Hollywood rule. If interactions are not directed, each hop counts both ways.
    A member takes logarithmic time to draw. For an edge-exchangeable chain see `MarkovComponents`.

    Args:
        alpha: The Hollywood rule's discount, over the appearances of all members.
        theta: The Hollywood rule's concentration.
        concentration: How much weight a vertex gives to the Hollywood rule. A huge one gives that model.
        discount: The weight that each distinct follower passes to the Hollywood rule.
        reciprocity: Further weight on `j` for each time that `i` has followed `j`.
        recency: The probability that the member after `i` is one of its last 1, 4 or 16 followers.
        reply: Failing that, the probability that it is one of the last 1, 4 or 16 that `i` followed.
        burst: For a first member, the probability that the Hollywood rule gives way to one of the last 4,
            16, ... or 4,096 members of any interaction.
        presence: The same for a later member.
        sizes: The probability of each number of members. For this, `kind`, `directed` and `loops`, see
            `Hollywood`.

    Examples:
        >>> chat = Markov(alpha=0.4, theta=20, concentration=2, recency=0.3).simulate(5000, seed=1)
        >>> Markov.fit(chat, seed=1).parameters["recency"].covers(0.3)
        True
    """

    name: ClassVar[str] = "markov"
    special_cases: ClassVar[tuple[str, ...]] = ("hollywood",)

    alpha: float = parameter(BELOW_ONE)
    theta: float = parameter(POSITIVE)
    concentration: float = parameter(POSITIVE, 1.0)
    discount: float = parameter(BELOW_ONE, 0.5)
    reciprocity: float = parameter(NON_NEGATIVE, 0.0)
    recency: float = parameter(PROBABILITY, 0.0)
    reply: float = parameter(PROBABILITY, 0.0)
    burst: float = parameter(PROBABILITY, 0.0)
    presence: float = parameter(PROBABILITY, 0.0)
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None
    loops: bool | None = None

    @classmethod
    def example(cls) -> Self:
        return cls(alpha=0.5, theta=5.0, reciprocity=0.5)

    @property
    def rule(self) -> Rule:
        return Rule(**{name: value for name, value in self.parameters.items() if name in Rule._fields})

    def next_member(self, past: Interactions, given: np.ndarray) -> np.ndarray:
        return self._next_member(past, given)

    @classmethod
    def estimate(
        cls,
        network: Interactions,
        *,
        recency: bool | None = None,
        latest: int = LATEST,
        level: float = 0.95,
        seed: Seed = None,
    ) -> SequentialFit:
        """Maximum likelihood on the `latest` members. `recency` is fitted if the order of events is known."""
        training = TrainingSet(network, latest, seed)
        best = training.maximise(lambda values: Rule(**values), starting_values(training, recency))
        model = cls.from_parameters(best.values | cls.shape_of(network))
        return training.result(model, best, level, implications=model._implications())

    def _implications(self) -> tuple[str, ...]:
        again = format_number((1 - self.discount) / (1 + self.concentration))
        memory = f"vertex with one earlier partner chooses it again from memory with probability {again}."
        if not self.recency:
            return (f"A {memory}",)
        recent = f"{self.recency:.0%} of later members repeat a recent partner of the member before."
        return f"Recency and replies aside, a {memory}", recent


def starting_values(training: TrainingSet, recency: bool | None) -> dict[str, float]:
    """Where the search starts, for those of the parameters that the data can tell anything about."""
    network = training.network
    if not isinstance(recency, bool | None):
        raise InputError(f"The option recency is {recency!r}; it must be true or false.")
    if recency and not has_order(network):
        raise InputError("Recency needs the order of events: give times, or read with `ordered=True`.")
    timed = has_order(network) if recency is None else recency
    names = ["reciprocity", "recency", "reply", "burst", "presence"] if timed else ["reciprocity"]
    names = [name for name in names if network.directed or name not in ("reciprocity", "reply")]
    return training.start | {"concentration": 3, "discount": 0.5} | dict.fromkeys(names, 0.3)
