"""The Hollywood model for two-mode data, such as users and items: one urn for each mode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import NOT_IN_JSON, Estimate
from netstore.models.adequacy import Diagnostic
from netstore.models.interactions import (
    CHECK_REPLICATES,
    CHECKED_MEMBERS,
    RelationalFit,
    RelationalModel,
    compare_repetition,
)
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.hollywood_fit import HollywoodFit, degree_diagnostics
from netstore.models.streams import Block, InteractionStream
from netstore.networks import Interactions, Vertices
from netstore.networks.vertices import MODE
from netstore.scans.rows import excerpts
from netstore.stats.modes import in_mode, marginal
from netstore.stats.ordering import excerpt


@dataclass(frozen=True, kw_only=True)
class TwoModeFit(RelationalFit):
    """A Hollywood fit for each mode. The parameters are named like `alpha[user]`."""

    by_mode: Mapping[str, HollywoodFit] = field(repr=False, metadata=NOT_IN_JSON)

    def judged(self, diagnostics: Sequence[Diagnostic]) -> Self:
        fit = super().judged(diagnostics)
        parts = {mode: part.judged(diagnostics) for mode, part in self.by_mode.items()}
        implied = [f"{mode!r}: {sentence}" for mode, part in parts.items() for sentence in part.implications]
        return replace(fit, by_mode=parts, parameters=_by_mode(parts), implications=tuple(implied))


def _by_mode(fits: Mapping[str, HollywoodFit]) -> dict[str, Estimate]:
    return {f"{name}[{mode}]": value for mode, fit in fits.items() for name, value in fit.parameters.items()}


@dataclass(frozen=True)
class TwoModeHollywood(RelationalModel):
    """Edges between two kinds of vertex, with each end drawn by a Hollywood rule of its own.

    This is the model that `hollywood` fits to two-mode data.

    Args:
        alpha: The discount of each mode, as in `Hollywood`.
        theta: The concentration of each mode.
        modes: The names of the modes. An edge goes from the first to the second.
        directed: Whether the edges are directed.

    Examples:
        >>> shop = TwoModeHollywood(alpha=(0.5, -1), theta=(20, 10), modes=("user", "item"))
        >>> shop.simulate(5000, seed=1).modes["item"]
        10
    """

    name: ClassVar[str] = "two-mode-hollywood"
    two_mode_version: ClassVar[str | None] = name
    exchangeable: ClassVar[bool] = True
    fits_scans: ClassVar[bool] = True

    alpha: Sequence[float]
    theta: Sequence[float]
    modes: Sequence[str] = ("source", "target")
    directed: bool = True

    def __post_init__(self) -> None:
        for name in ("alpha", "theta", "modes"):
            values = self.parameters[name]
            pair = isinstance(values, list | tuple) and len(values) == 2
            if not pair or (name == "modes" and values[0] == values[1]):
                raise InputError(
                    f"{name} is {values!r}; give a list with one value for each of the two modes."
                )
            vars(self)[name] = tuple(values)
        _ = self.urns

    @classmethod
    def example(cls) -> Self:
        return cls(alpha=(0.5, 0.2), theta=(5.0, 3.0), modes=("user", "item"))

    @cached_property
    def urns(self) -> dict[str, Hollywood]:
        """Each mode's own model, whose interactions have one member."""
        parts = zip(self.modes, self.alpha, self.theta, strict=True)
        return {mode: Hollywood(alpha, theta, {1: 1.0}) for mode, alpha, theta in parts}

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> TwoModeStream:
        return TwoModeStream(self, rng, past)

    def log_prob(self, network: Interactions) -> float:
        return sum(urn.log_prob(marginal(network, mode)) for mode, urn in self.urns.items())

    def score(self, network: Interactions, first: int) -> np.ndarray:
        members = network.members[network.offsets[first] :]
        scores = np.empty(len(members))
        for mode, urn in self.urns.items():
            scores[in_mode(network, mode)[members]] = urn.score(marginal(network, mode), first)
        return scores

    @classmethod
    def compared_by_default(cls, network: Interactions) -> bool:
        return network.modes is not None

    @classmethod
    def prediction_options(cls, network: Interactions) -> dict[str, Any]:
        return {"least_population": network.without_isolates().modes}

    @classmethod
    def estimate(
        cls, network: Interactions, *, level: float = 0.95, least_population: Mapping[str, int] | None = None
    ) -> TwoModeFit:
        """The Hollywood fit to each mode's appearances. `least_population` has an entry for each mode."""
        if not network.modes or not network.rows:
            raise InputError("This model needs edges between two modes. Read the file with `two_mode=True`.")
        latest = excerpts(network).latest
        modes = sorted(network.modes, key=lambda mode: not in_mode(latest, mode)[latest.members[0]])
        least = least_population or {}
        fits = {
            mode: Hollywood.estimate(marginal(network, mode), level=level, least_population=least.get(mode))
            for mode in modes
        }
        urns = [fit.model.parameters for fit in fits.values() if fit.model]
        alpha, theta = ([urn[name] for urn in urns] for name in ("alpha", "theta"))
        exists = all(fit.maximum_exists for fit in fits.values())
        return TwoModeFit.of(
            cls,
            network,
            method="maximum likelihood",
            parameters=_by_mode(fits),
            log_likelihood=sum(fit.best.log_likelihood for fit in fits.values()) if exists else None,
            level=level,
            notes=tuple(f"{mode!r}: {note}" for mode, fit in fits.items() for note in fit.notes),
            model=cls(alpha, theta, modes, network.directed) if len(urns) == 2 else None,
            by_mode=fits,
        )

    @classmethod
    def diagnose(
        cls, fit: TwoModeFit, network: Interactions, rng: np.random.Generator
    ) -> Sequence[Diagnostic]:
        """Check each mode's degrees, and compare the data with shuffles of each mode's appearances."""
        part = excerpt(network, CHECKED_MEMBERS, rng)
        ends = [marginal(part, mode).members for mode in fit.by_mode]
        shuffles = (np.column_stack([rng.permutation(end) for end in ends]) for _ in range(CHECK_REPLICATES))
        replicates = [replace(part, members=members.ravel()) for members in shuffles]
        found = compare_repetition(part, replicates, network.size)
        for mode, own in fit.by_mode.items():
            degrees = degree_diagnostics(own.counts, own.best)
            found += [replace(each, statistic=f"{each.statistic} in mode {mode!r}") for each in degrees]
        return found


class TwoModeStream(InteractionStream):
    """A Hollywood stream for each mode, whose vertices are numbered together in order of appearance."""

    kind = "edge"

    def __init__(self, model: TwoModeHollywood, rng: np.random.Generator, past: Interactions | None) -> None:
        self.directed, self._modes = model.directed, model.modes
        self.vertex_count = len(past.vertices) if past else 0
        pasts = [past and marginal(past, mode) for mode in model.modes]
        parts = zip(model.urns.values(), rng.spawn(2), pasts, strict=True)
        self._streams = [urn.arrivals(generator, own) for urn, generator, own in parts]
        #: For each mode, the number in the whole network of each vertex of its own stream.
        self._numbers = [np.arange(self.vertex_count), np.arange(self.vertex_count)]
        self._first_new = self.vertex_count

    def change(self, model: Any) -> None:
        for stream, urn in zip(self._streams, model.urns.values(), strict=True):
            stream.change(urn)

    def draw(self, interactions: int) -> Block:
        ends = [stream.draw(interactions).members for stream in self._streams]
        # A stream numbers its newcomers in order, so a newcomer is above all that came before it.
        highest = [np.append(len(numbers) - 1, end) for numbers, end in zip(self._numbers, ends, strict=True)]
        new = np.column_stack([np.diff(np.maximum.accumulate(each)) > 0 for each in highest])
        numbers = (self.vertex_count - 1 + np.cumsum(new)).reshape(-1, 2)
        self._numbers = [
            np.append(own, numbers[new[:, side], side]) for side, own in enumerate(self._numbers)
        ]
        self.vertex_count += int(new.sum())
        members = np.column_stack([own[end] for own, end in zip(self._numbers, ends, strict=True)])
        return Block(members.ravel().astype(np.int32), np.arange(0, 2 * interactions + 1, 2))

    def vertex_table(self, past: Interactions | None) -> Vertices:
        table, second = super().vertex_table(past), np.zeros(self.vertex_count, np.int8)
        second[self._numbers[1][self._first_new :]] = 1
        modes = pl.Series(MODE, self._modes).gather(second)
        attributes = (
            table.attributes.with_columns(pl.col(MODE).fill_null(modes)) if past else modes.to_frame()
        )
        return Vertices.unchecked(table.names, attributes)
