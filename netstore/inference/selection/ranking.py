"""Models ranked by their loss on held-out units."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from netstore.core.results import Result, counted, format_number


@dataclass(frozen=True)
class Score:
    """A model's mean loss in bits for each unit, and how far it is behind the best on the same units."""

    name: str
    log_loss: float
    se: float | None
    behind: float
    behind_se: float | None
    parts: Mapping[str, float] = field(default_factory=dict)

    @property
    def clearly_behind(self) -> bool:
        """Whether the gap to the best is more than two of its standard errors."""
        return self.behind_se is not None and self.behind > 2 * self.behind_se


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """The result of `compare`.

    Attributes:
        models: Each model's score, best first.
        unit: What a loss is for: an interaction, or a pair of vertices.
        held_out: The number of units on which every model was scored.
        method: Which units those are, in words.
    """

    models: tuple[Score, ...]
    unit: str
    held_out: int
    method: str
    notes: tuple[str, ...] = ()
    seed: int | None = None

    @classmethod
    def of(
        cls,
        losses: Mapping[str, np.ndarray],
        *,
        unit: str,
        method: str,
        weights: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        parts: Mapping[str, Mapping[str, float]] | None = None,
        notes: tuple[str, ...] = (),
        seed: int | None = None,
    ) -> Comparison:
        """Rank models by their losses, in bits, on the same units.

        An entry stands for `weights` units. Entries with the same number in `groups` may be dependent.
        Models that tie keep the order given. `parts` splits a model's loss, for the record.
        """
        entries = len(next(iter(losses.values())))
        counts = np.ones(entries) if weights is None else weights.astype(float)

        def mean(values: np.ndarray) -> tuple[float, float | None]:
            centre = float(counts @ values / counts.sum())
            residuals = counts * (values - centre)
            if groups is not None:
                residuals = np.bincount(groups, residuals)[np.bincount(groups) > 0]
            if len(residuals) < 2:
                return centre, None
            return centre, float(residuals.std(ddof=1) * np.sqrt(len(residuals)) / counts.sum())

        names = sorted(losses, key=lambda name: counts @ losses[name])
        models = tuple(
            Score(
                name, *mean(losses[name]), *mean(losses[name] - losses[names[0]]), (parts or {}).get(name, {})
            )
            for name in names
        )
        held_out = round(counts.sum())
        return cls(models=models, unit=unit, held_out=held_out, method=method, notes=notes, seed=seed)

    def sentences(self) -> list[str]:
        best, *others = self.models
        said = [
            f"The best model is {best.name}, at {format_number(best.log_loss)} bits for each {self.unit}."
        ]
        if close := [score.name for score in others if not score.clearly_behind]:
            said.append(f"The data cannot tell it from {', '.join(close)}.")
        elif others:
            said.append(f"The next, {others[0].name}, needs {format_number(others[0].behind)} bits more.")
        return [*said, f"Scored on {counted(self.held_out, self.unit)}: {self.method}.", *self.notes]

    def to_frame(self) -> pl.DataFrame:
        columns = dict.fromkeys(("log_loss", "se", "behind", "behind_se", *self.models[0].parts), pl.Float64)
        rows = [(s.name, s.log_loss, s.se, s.behind, s.behind_se, *s.parts.values()) for s in self.models]
        return pl.DataFrame(rows, schema={"model": pl.String, **columns}, orient="row")
