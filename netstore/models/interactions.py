"""The base of the models whose unit is the interaction, and how their fits check themselves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.adequacy import Diagnostic
from netstore.models.contract import Fit, Model
from netstore.models.streams import Block, InteractionStream
from netstore.networks import Interactions
from netstore.networks.columns import seconds
from netstore.numerics.ragged import distinct, pair_keys
from netstore.stats.ordering import excerpt, follows_another
from netstore.stats.repetition import repetition_counts
from netstore.stats.ties import tie_keys

#: A fit is checked on about this many members, against this many replicates of them.
CHECKED_MEMBERS, CHECK_REPLICATES = 30_000, 19


@dataclass(frozen=True, kw_only=True)
class RelationalFit(Fit):
    """A fit to interactions. An inadequate one has no intervals, since they would assume the model."""

    def without_implications(self) -> Self:
        described = {name: Estimate(value.estimate) for name, value in self.parameters.items()}
        return replace(super().without_implications(), parameters=described)


class RelationalModel(Model):
    """A model for interactions, which is drawn by running its stream of `arrivals`.

    Attributes:
        exchangeable: Whether every order of the interactions is equally likely. Any part of a long log can
            then be checked, and otherwise only its beginning.
    """

    unit: ClassVar[str] = "interaction"
    value: ClassVar[type] = Interactions
    exchangeable: ClassVar[bool] = False

    def draw(self, size: int, rng: np.random.Generator, *, past: Interactions | None = None) -> Interactions:
        """Draw `size` interactions. With a `past`, they are the ones that follow it, on its vertex table."""
        stream = self.arrivals(rng, past)
        return _as_network(stream, stream.draw(size), past)

    def draw_at(
        self, times: pl.Series, rng: np.random.Generator, past: Interactions | None = None
    ) -> Interactions:
        """Draw one interaction at each of some sorted times."""
        stream = self.arrivals(rng, past)
        return _as_network(stream, stream.draw_at(seconds(times)), past, times)

    @classmethod
    def diagnose(cls, fit: Any, network: Interactions, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Compare how vertices and interactions recur in the data and in replicates of them."""
        if fit.model is None or not cls.can("arrivals"):
            return ()
        part = excerpt(network, CHECKED_MEMBERS, rng, from_start=not cls.exchangeable)
        return compare_repetition(part, fit.model.null_sample(part, CHECK_REPLICATES, rng), network.size)

    def null_sample(self, network: Interactions, count: int, rng: np.random.Generator) -> list[Interactions]:
        """Draw the replicates for `diagnose`. Shuffles of the data are exact where the model allows them."""
        return list(self.replicates(network, count, rng))


def _as_network(
    stream: InteractionStream, block: Block, past: Interactions | None, times: pl.Series | None = None
) -> Interactions:
    return Interactions(
        stream.vertex_table(past),
        block.members,
        block.offsets,
        kind=stream.kind,
        directed=stream.directed,
        ordered=True,
        time=times,
        attributes=pl.DataFrame() if block.attributes is None else block.attributes,
    )


def compare_repetition(
    observed: Interactions, replicates: Sequence[Interactions], total: int = 0
) -> list[Diagnostic]:
    """Test each of the `repetition_counts` against its replicates, unless it is the same in them all.

    If `observed` is only a part of the data's `total` interactions, the diagnostics record its size.
    """
    repeats = len(distinct(tie_keys(observed))) > observed.size / 2
    counts, *drawn = (repetition_counts(each, observed, repeats) for each in (observed, *replicates))
    draws = {name: [each[name] for each in drawn] for name in counts}
    found = [
        Diagnostic.from_draws(f"the number of {name}", value, draws[name], count=True)
        for name, value in counts.items()
        if set(draws[name]) != {value}
    ]
    return [replace(each, excerpt=observed.size) for each in found] if observed.size < total else found


def require_rows(network: Interactions) -> None:
    """Refuse to fit a network with no interactions."""
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to fit.")


def event_times(log: Interactions) -> np.ndarray:
    """Return the rows' times as real numbers, or their numbers if they have none."""
    return np.array(np.arange(log.rows) if log.time is None else seconds(log.time), float)


def event_pairs(log: Interactions, directed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the key and the row of each sender-receiver pair.

    Every member but a row's first is a receiver. Its sender is the first, or in a path the one before it.
    """
    rows, later = log.member_rows, follows_another(log.offsets)
    senders = np.roll(log.members, 1) if log.kind == "path" else log.source[rows]
    return pair_keys(senders[later], log.members[later], directed), rows[later]
