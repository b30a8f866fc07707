"""Relative edge exchangeability (section 9.9)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.models.interactions import RelationalFit
from netstore.models.parameters import NON_NEGATIVE
from netstore.models.relational.propensity import BLIP_NOTE, table_entries
from netstore.models.relational.shares import count_tables, share_fit
from netstore.models.relational.tables import TableModel, Tables, TableStream, checked_table
from netstore.models.streams import Block
from netstore.networks import Interactions
from netstore.stats.labels import label_column, label_numbers

Labels = Mapping[str, float] | Sequence[str]


@dataclass(frozen=True)
class RelativePropensity(TableModel):
    """A propensity process with one table for each value of a label on the interaction (eq. 9.18).

    Only interactions with the same label are exchangeable. `log_prob` and `score` take the labels as given.
    `netstore.test("label", ...)` asks whether a label matters.

    Args:
        tables: For each label, a table as in `Propensity`. The tables share their vertices.
        labels: The weights with which labels are drawn independently, or a list that is gone through again
            and again. Equal weights unless given.
        attribute: The name of the attribute that holds each interaction's label.
        kind: "edge", "hyperedge" or "path". For this and `directed`, see `Hollywood`.

    Examples:
        >>> shifts = RelativePropensity({"day": {"a,b": 1.0}, "night": {"c,d": 1.0}}, labels=["day", "night"])
        >>> shifts.simulate(2, seed=1).to_frame().rows()
        [('a', 'b', 'day'), ('c', 'd', 'night')]
    """

    name: ClassVar[str] = "relative-propensity"
    two_mode_version: ClassVar[str | None] = name
    labelled: ClassVar[bool] = True

    tables: Mapping[str, Mapping[Any, float]]
    labels: Labels | None = None
    attribute: str = "label"
    kind: str | None = None
    directed: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tables, Mapping) or not self.tables:
            raise InputError(f"The tables are {self.tables!r}; give a propensity table for each label.")
        tables = {
            str(label): checked_table(t, f"The table for {label!r}") for label, t in self.tables.items()
        }
        labels = checked_labels(dict.fromkeys(tables, 1.0) if self.labels is None else self.labels)
        for label in labels:
            choose(tables, label, "table for the label")
        vars(self).update(tables=tables, labels=labels)
        self.propensities.sizes.kind(self.kind)

    @classmethod
    def example(cls) -> Self:
        return cls(
            {"work": {"1,2": 0.5, "2,3": 0.4, "1,0": 0.1}, "home": {"1,4": 0.6, "4,1": 0.3, "1,2": 0.1}}
        )

    @classmethod
    def estimate(
        cls, network: Interactions, *, label: str | None = None, level: float = 0.95
    ) -> RelationalFit:
        """Each distinct interaction's share within each value of `label`, or of the only attribute."""
        labels = label_column(network, label)
        counts = count_tables(network, labels, table_entries(network))
        tables: dict[str, Any] = {value: table.shares for value, table in counts.items()}
        model = cls(tables, label_shares(network, labels), labels.name, network.kind, network.directed)
        named = {f"tables[{value}]": table for value, table in counts.items()}
        return share_fit(model, network, named, level, notes=(BLIP_NOTE,))

    @cached_property
    def propensities(self) -> Tables:
        return Tables.of(table.items() for table in self.tables.values())

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> RelativeStream:
        return RelativeStream(self, rng, past)

    def table_numbers(self, network: Interactions) -> np.ndarray:
        return label_numbers(label_column(network, self.attribute), list(self.tables))


def checked_labels(labels: Any) -> Labels:
    """Check the weights of labels, or a list of them, and make the labels text."""
    if isinstance(labels, Mapping):
        NON_NEGATIVE.check(list(labels.values()), "A label's weight")
        if any(labels.values()):
            return {str(label): weight for label, weight in labels.items()}
    elif isinstance(labels, list | tuple) and labels:
        return [str(label) for label in labels]
    raise InputError(f"The labels are {labels!r}; give a list of them, or a positive weight for some.")


def label_shares(network: Interactions, labels: pl.Series) -> dict[str, float]:
    """Each label's share of the interactions."""
    return count_tables(network, "", labels)[""].shares


class LabelSampler:
    """Draws the labels of a stream's interactions: by their weights, or in turn from a list."""

    def __init__(self, attribute: str, rng: np.random.Generator, past: Interactions | None) -> None:
        self._attribute, self._rng, self._drawn = attribute, rng, past.size if past else 0

    def draw(self, labels: Labels, count: int) -> pl.Series:
        """Draw the next labels."""
        if isinstance(labels, Mapping):
            ends = np.cumsum(list(labels.values()))
            picks = np.searchsorted(ends[:-1], ends[-1] * self._rng.random(count), "right")
        else:
            picks = (self._drawn + np.arange(count)) % len(labels)
        self._drawn += count
        return pl.Series(self._attribute, list(labels)).gather(picks)


class RelativeStream(TableStream):
    """Labels, and an interaction from the table of each."""

    def __init__(
        self, model: RelativePropensity, rng: np.random.Generator, past: Interactions | None
    ) -> None:
        label_rng, member_rng = rng.spawn(2)
        self._labels = LabelSampler(model.attribute, label_rng, past)
        super().__init__(model, member_rng, past)

    def _part(self, interactions: int) -> Block:
        labels = self._labels.draw(self._model.labels, interactions)
        block = self._from_tables(label_numbers(labels, list(self._model.tables)))
        return block._replace(attributes=labels.to_frame())
