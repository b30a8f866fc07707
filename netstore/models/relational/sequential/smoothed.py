"""Vertex components and propensity tables that are learnt as the data come, and shrunk towards Hollywood.

The maximum likelihood fits of `Components` and `Propensity` allow nothing that they have not seen. These
models always leave room for a new vertex or a new interaction, so they can predict held-out data.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.seeds import Seed
from netstore.models.parameters import BELOW_ONE, POSITIVE, parameter
from netstore.models.relational.relative import Labels, checked_labels, label_shares
from netstore.models.relational.sequential.base import LATEST, SequentialModel, TrainingSet
from netstore.models.relational.sequential.likelihood import SequentialFit
from netstore.models.relational.sequential.rule import ALL, Context, Level, Rule
from netstore.models.streams import InteractionStream
from netstore.networks import Interactions
from netstore.stats.labels import label_column, label_numbers


@dataclass(frozen=True)
class SmoothedModel(SequentialModel):
    """An urn for each value of a `context`, which backs off to the Hollywood rule."""

    context: ClassVar[Context]

    alpha: float = parameter(BELOW_ONE)
    theta: float = parameter(POSITIVE)
    concentration: float = parameter(POSITIVE, 10.0)
    discount: float = parameter(BELOW_ONE, 0.5)
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None
    loops: bool | None = None

    @classmethod
    def example(cls) -> Self:
        return cls(alpha=0.5, theta=5.0, concentration=5.0)

    @property
    def rule(self) -> Rule:
        return self._rule_of(self.parameters)

    @classmethod
    def _rule_of(cls, values: Mapping[str, float]) -> Rule:
        level = Level(cls.context, values["concentration"], values["discount"])
        return Rule(values["alpha"], values["theta"], levels=(level,))

    @classmethod
    def estimate(
        cls, network: Interactions, *, latest: int = LATEST, level: float = 0.95, seed: Seed = None
    ) -> SequentialFit:
        """Maximum likelihood on the `latest` members, given all before them."""
        return cls._fit(TrainingSet(network, latest, seed), level)

    @classmethod
    def _fit(cls, training: TrainingSet, level: float, **fixed: Any) -> SequentialFit:
        best = training.maximise(cls._rule_of, training.start | {"concentration": 30, "discount": 0.5})
        model = cls.from_parameters(best.values | cls.shape_of(training.network) | fixed)
        return training.result(model, best, level)


@dataclass(frozen=True)
class SmoothedComponents(SmoothedModel):
    """Senders that differ from receivers: one urn for first members, and one for the rest.

    Args:
        alpha: The Hollywood rule's discount, over the appearances of all members.
        theta: The Hollywood rule's concentration.
        concentration: How much weight an urn gives to the Hollywood rule. A huge one gives that model.
        discount: The weight that each distinct vertex in an urn passes to the Hollywood rule.
        sizes: The probability of each number of members. For this, `kind`, `directed` and `loops`, see
            `Hollywood`.

    Examples:
        >>> SmoothedComponents(alpha=0.5, theta=20, concentration=50).simulate(100, seed=1).size
        100
    """

    name: ClassVar[str] = "smoothed-components"
    special_cases: ClassVar[tuple[str, ...]] = ("hollywood",)
    context: ClassVar[Context] = Context(lags=0)

    @classmethod
    def compared_by_default(cls, network: Interactions) -> bool:
        """The two roles differ only where members have an order."""
        return network.directed and network.rows < len(network.members)

    def next_member(self, past: Interactions, given: np.ndarray) -> np.ndarray:
        return self._next_member(past, given)


@dataclass(frozen=True)
class SmoothedPropensity(SmoothedModel):
    """Whole interactions that recur: an urn of next members for each size and each beginning.

    To learn which member follows each beginning is to learn a table of whole interactions.

    Args:
        alpha, theta, concentration, discount, sizes: As for `SmoothedComponents`.

    Examples:
        >>> SmoothedPropensity(alpha=0.5, theta=20, sizes={3: 1.0}).simulate(100, seed=1).kind
        'hyperedge'
    """

    name: ClassVar[str] = "smoothed-propensity"
    special_cases: ClassVar[tuple[str, ...]] = ("hollywood", "smoothed-components")
    context: ClassVar[Context] = Context(lags=ALL, whole_row=True)


@dataclass(frozen=True)
class SmoothedRelativePropensity(SmoothedPropensity):
    """`SmoothedPropensity` with urns of their own for each value of a label on the interaction.

    Args:
        labels: The weights with which labels are drawn independently, or a list that is gone through again
            and again.
        attribute: The name of the attribute that holds each interaction's label.

    The other arguments are those of `SmoothedComponents`.

    Examples:
        >>> shifts = SmoothedRelativePropensity(alpha=0.5, theta=20, labels=["day", "night"])
        >>> shifts.simulate(2, seed=1).attributes["label"].to_list()
        ['day', 'night']
    """

    name: ClassVar[str] = "smoothed-relative-propensity"
    special_cases: ClassVar[tuple[str, ...]] = ("hollywood", "smoothed-components", "smoothed-propensity")
    labelled: ClassVar[bool] = True

    labels: Labels = ("1", "2")
    attribute: str = "label"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["labels"] = checked_labels(self.labels)

    def row_labels(self, network: Interactions) -> np.ndarray:
        labels = label_column(network, self.attribute)
        return label_numbers(labels, list(dict.fromkeys([*self.labels, *labels.unique().sort()])))

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> InteractionStream:
        from netstore.models.relational.sequential.sampler import LabelledRuleStream

        return LabelledRuleStream(self, rng, past)

    @classmethod
    def estimate(
        cls,
        network: Interactions,
        *,
        label: str | None = None,
        latest: int = LATEST,
        level: float = 0.95,
        seed: Seed = None,
    ) -> SequentialFit:
        """Maximum likelihood on the `latest` members, given the attribute `label`, or the only one."""
        labels = label_column(network, label)
        fixed: dict[str, Any] = {"labels": label_shares(network, labels), "attribute": labels.name}
        return cls._fit(TrainingSet(network, latest, seed, cls(0, 1, **fixed).row_labels), level, **fixed)
