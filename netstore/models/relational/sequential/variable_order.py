"""A variable-order Markov model for paths, whose fit finds how many stops back the memory goes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.core.results import counted
from netstore.core.seeds import Seed
from netstore.models.parameters import BELOW_ONE, POSITIVE, PROBABILITY, parameter
from netstore.models.relational.sequential.base import LATEST, TrainingSet
from netstore.models.relational.sequential.likelihood import Optimum, SequentialFit, maximise_product
from netstore.models.relational.sequential.markov import Markov, starting_values
from netstore.models.relational.sequential.rule import ALL, Context, Level, Rule
from netstore.networks import Interactions
from netstore.stats.ordering import shortened

#: The order is chosen on at most this many members, since each order that is tried takes a pass over them.
MAX_SELECTING = 5_000_000


@dataclass(frozen=True, kw_only=True)
class VariableOrderFit(SequentialFit):
    """A fit that also chose the order of memory.

    Attributes:
        order: How many earlier members help to predict the next, by Schwarz's criterion: 0 if members are
            independent, 1 for a Markov chain, and so on.
        losses: For each order up to that one, the loss in bits for each scored member.
    """

    order: int
    losses: Mapping[int, float]


@dataclass(frozen=True)
class VariableOrderMarkov(Markov):
    """The `Markov` model, with a longer memory wherever the data have been there before.

    For each order `k`, an urn holds the members that have followed the same last `k` members, where the start
    of an interaction counts as one of them. So order 1 adds an urn of first members to `Markov`. Each urn
    backs off to the next lower order, so a long context counts only as far as it has been seen.

    Args:
        return_previous: The probability of a step back to the last member but one.
        return_first: From the fourth member on, the probability of a return to the first, as in a round trip.
        order_concentration: For each order that has urns, how much weight they pass to the lower orders.
        order_discount: For each order, the weight that each distinct member passes on. 0.5 unless given.

    The other arguments are those of `Markov`.

    Examples:
        >>> trips = Interactions.from_lists(["axb", "cxd"] * 50, kind="path")
        >>> VariableOrderMarkov.fit(trips, seed=1).order
        2
    """

    name: ClassVar[str] = "variable-order-markov"
    special_cases: ClassVar[tuple[str, ...]] = ("hollywood", "smoothed-components", "markov")

    return_previous: float = parameter(PROBABILITY, 0.0)
    return_first: float = parameter(PROBABILITY, 0.0)
    order_concentration: Mapping[int, float] = field(default_factory=dict)
    order_discount: Mapping[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, domain in (("order_concentration", POSITIVE), ("order_discount", BELOW_ONE)):
            table = getattr(self, name)
            if not isinstance(table, Mapping) or not all(str(k).isdecimal() and int(k) for k in table):
                raise InputError(f"{name} is {table!r}; give a value for each order, such as {{2: 0.5}}.")
            domain.check(list(table.values()), f"A value in {name}")
            vars(self)[name] = dict(sorted((int(order), float(value)) for order, value in table.items()))

    @classmethod
    def example(cls) -> Self:
        sizes = {3: 0.5, 4: 0.5}
        return cls(0.3, 5.0, sizes=sizes, kind="path", return_previous=0.2, order_concentration={2: 1.0})

    @classmethod
    def compared_by_default(cls, network: Interactions) -> bool:
        return network.kind == "path"

    @property
    def rule(self) -> Rule:
        return super().rule._replace(levels=_levels(self.order_concentration, self.order_discount))

    @classmethod
    def estimate(
        cls,
        network: Interactions,
        *,
        most_order: int = 5,
        recency: bool | None = None,
        latest: int = LATEST // 2,
        level: float = 0.95,
        seed: Seed = None,
    ) -> VariableOrderFit:
        """Fit `Markov`, add each order up to `most_order` that Schwarz's criterion supports, and refit."""
        whole_number(most_order, "most_order", 1, 100)
        training = TrainingSet(network, latest, seed)
        part = shortened(network, MAX_SELECTING, np.random.default_rng(training.seed))
        selecting = training if part is network else TrainingSet(part, latest, training.seed)
        best = selecting.maximise(_rule_of, starting_values(selecting, recency))
        values, log_likelihoods = _forward_selection(selecting, best, most_order)
        if values != best.values or selecting is not training:
            best = training.maximise(_rule_of, {name: _inside(value) for name, value in values.items()})
        order = max(log_likelihoods)
        losses = {
            k: float(-value / len(selecting.positions) / np.log(2)) for k, value in log_likelihoods.items()
        }
        trend = ", ".join(f"{loss:.2f} at order {k}" for k, loss in losses.items())
        note = f"The data support a memory of {counted(order, 'member')}. Bits for each member: {trend}."
        model = cls.from_parameters(_nested(best.values) | cls.shape_of(network))
        return training.result(
            model, best, level, VariableOrderFit, order=order, losses=losses, notes=(note,)
        )


def _forward_selection(
    training: TrainingSet, markov: Optimum, most_order: int
) -> tuple[dict[str, float], dict[int, float]]:
    """The parameters that are supported, and the log-likelihood of each order up to the highest that is."""
    members, deepest = len(training.positions), int(training.positions.max())
    values = dict(markov.values)
    current = [part.first_order(_rule_of(values)) for part in training.parts]
    hollywood = {
        name: value for name, value in values.items() if name in ("alpha", "theta", "burst", "presence")
    }
    independent = training.maximise(_rule_of, {name: _inside(value) for name, value in hollywood.items()})
    log_likelihoods, reached = {0: independent.log_likelihood}, markov.log_likelihood
    if markov.improves_on(independent.log_likelihood, len(values) - len(hollywood), members):
        log_likelihoods[1] = reached

    def refined(added: Mapping[str, float]) -> list[np.ndarray]:
        rule = _rule_of({"alpha": 0, "theta": 1, **added})
        return [part.higher_order(before, rule) for part, before in zip(training.parts, current, strict=True)]

    # Each step is the order of memory that it needs, and its starting values.
    steps = [(0, {"order_concentration[1]": 3.0, "order_discount[1]": 0.5})]
    steps += [(2, {"return_previous": 0.2}), (3, {"return_first": 0.2})]
    steps += [
        (k, {f"order_concentration[{k}]": 3.0, f"order_discount[{k}]": 0.5}) for k in range(2, most_order + 1)
    ]
    # The members of an undirected edge or hyperedge have no order to remember.
    ordered_members = training.network.directed or training.network.kind == "path"
    for order, start in (step for step in steps if ordered_members and step[0] <= min(deepest, most_order)):
        best = maximise_product(lambda added: np.concatenate(refined(added)), start)
        if best.improves_on(reached, len(start), members):
            gain, reached = best.log_likelihood - reached, best.log_likelihood
            values, current = values | best.values, refined(best.values)
            below = log_likelihoods[max(k for k in log_likelihoods if k <= order)]
            log_likelihoods = {
                k: value + gain * (k >= order) for k, value in ({order: below} | log_likelihoods).items()
            }
    return values, dict(sorted(log_likelihoods.items()))


def _inside(value: float) -> float:
    """A starting value that is clear of the ends of its range."""
    return min(value, 1e6) if value > 1 else min(max(value, 0.01), 0.99)


def _nested(values: Mapping[str, float]) -> dict[str, Any]:
    """The model's arguments from flat values, whose names may be like `order_discount[2]`."""
    nested: dict[str, Any] = {"order_concentration": {}, "order_discount": {}}
    for name, value in values.items():
        table, _, order = name.removesuffix("]").partition("[")
        if order:
            nested[table][int(order)] = value
        else:
            nested[name] = value
    return nested


def _rule_of(values: Mapping[str, float]) -> Rule:
    nested = _nested(values)
    return Rule(levels=_levels(nested.pop("order_concentration"), nested.pop("order_discount")), **nested)


def _levels(concentrations: Mapping[int, float], discounts: Mapping[int, float]) -> tuple[Level, ...]:
    """The urns of each order. Those of order 1 are for first members only: `Markov` has the others."""
    return tuple(
        Level(Context(k, first=k - 1, last=ALL if k > 1 else 0), concentration, discounts.get(k, 0.5))
        for k, concentration in sorted(concentrations.items())
    )
