"""Relative edge exchangeability (section 9.9)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.models.interactions import RelationalModel
from netstore.models.parameters import NON_NEGATIVE
from netstore.models.relational.tables import Tables, TableStream, checked_table
from netstore.models.streams import Block
from netstore.networks import Interactions, Network


@dataclass(frozen=True)
class RelativePropensity(RelationalModel):
    """A propensity process with one table for each value of a label on the interaction (eq. 9.18).

    `tables` are as in `Propensity`, and share their vertices. `labels` is either a list, which is gone
    through again and again, or the weights with which labels are drawn independently; they are equal unless
    given. Each interaction's label is its `attribute`. Only interactions with one label are exchangeable.

    `log_prob` and `score` are given the labels. `netstore test label` asks whether a label matters.

    >>> shifts = RelativePropensity({"day": {"a,b": 1.0}, "night": {"c,d": 1.0}}, labels=["day", "night"])
    >>> shifts.simulate(2, seed=1).to_frame().rows()
    [('a', 'b', 'day'), ('c', 'd', 'night')]
    """

    name: ClassVar[str] = "relative-propensity"

    tables: Mapping[str, Mapping[Any, float]]
    labels: Mapping[str, float] | Sequence[str] | None = None
    attribute: str = "label"
    kind: str | None = None
    directed: bool | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tables, Mapping) or not self.tables:
            raise InputError(f"The tables are {self.tables!r}; give a propensity table for each label.")
        tables = {
            str(label): checked_table(t, f"The table for {label!r}") for label, t in self.tables.items()
        }
        labels: Any = dict.fromkeys(tables, 1.0) if self.labels is None else self.labels
        if isinstance(labels, Mapping):
            labels = {str(label): weight for label, weight in labels.items()}
            NON_NEGATIVE.check(list(labels.values()), "A label's weight")
        elif isinstance(labels, list | tuple):
            labels = [str(label) for label in labels]
        if not isinstance(labels, dict | list) or not any(
            labels.values() if isinstance(labels, dict) else labels
        ):
            raise InputError(
                f"The labels are {labels!r}; give a list of them, or a positive weight for some."
            )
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
    def fit(cls, network: Network, *, ignore_scheme: bool = False, **options: Any) -> NoReturn:
        raise InputError(
            "The relative-propensity model cannot be fitted. Fit propensity to the interactions of each "
            "label. `netstore test label` and `netstore compare --label NAME` say whether the label matters."
        )

    @cached_property
    def propensities(self) -> Tables:
        return Tables.of(table.items() for table in self.tables.values())

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> RelativeStream:
        return RelativeStream(self, rng, past)

    def log_prob(self, network: Interactions) -> float:
        return self.propensities.log_prob(network, self.table_numbers(label_column(network, self.attribute)))

    def score(self, network: Interactions, first: int) -> np.ndarray:
        return self.propensities.score(
            network, first, self.table_numbers(label_column(network, self.attribute))
        )

    def table_numbers(self, labels: Any) -> np.ndarray:
        """The number of each label's table, or -1 if it has none."""
        names = pl.Series(labels).cast(pl.String).cast(pl.Enum(list(self.tables)), strict=False)
        return names.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def label_column(network: Interactions, name: str | None) -> pl.Series:
    """The interactions' attribute of this name, or their only one."""
    if not network.attributes.width:
        raise InputError(
            "The interactions have no attributes, so there is no label. Read a file with such a column."
        )
    if name is None and network.attributes.width > 1:
        raise InputError(
            f"Name the label, as in --option label=NAME: {', '.join(network.attributes.columns)}."
        )
    return choose(network.attributes.to_dict(), str(name or network.attributes.columns[0]), "attribute")


class RelativeStream(TableStream):
    """Labels, and an interaction from the table of each."""

    def __init__(
        self, model: RelativePropensity, rng: np.random.Generator, past: Interactions | None
    ) -> None:
        self._label_rng, members = rng.spawn(2)
        self._drawn, self._attribute = past.size if past else 0, model.attribute
        super().__init__(model, members, past)

    def change(self, model: Any) -> None:
        super().change(model)
        self._names = pl.Series(self._attribute, list(model.tables))
        self._choices = model.table_numbers(list(model.labels))
        self._ends = np.cumsum(list(model.labels.values())) if isinstance(model.labels, dict) else None

    def _part(self, interactions: int) -> Block:
        if self._ends is None:
            picks = (self._drawn + np.arange(interactions)) % len(self._choices)
        else:
            picks = np.searchsorted(
                self._ends[:-1], self._ends[-1] * self._label_rng.random(interactions), "right"
            )
        self._drawn += interactions
        tables = self._choices[picks]
        return self._from_tables(tables)._replace(attributes=self._names.gather(tables).to_frame())
