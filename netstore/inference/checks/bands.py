"""Holding observed curves against simulated ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from netstore.core.results import Result, format_number, listed
from netstore.numerics.monte_carlo import sampled_p_value


@dataclass(frozen=True, kw_only=True)
class FitCheck(Result):
    """Goodness of fit by simulation.

    `bands` has a row for each point of each curve (`statistic`, `value`), with what was `observed` and the
    `low`, `median` and `high` of 95% of the simulations. `tests` has a p-value for each curve, and `p_value`
    allows for there being several. The law was fitted to the same data, so all of them are conservative.
    """

    model: str
    replicates: int
    p_value: float
    tests: pl.DataFrame
    bands: pl.DataFrame
    seed: int
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        model: str,
        values: Mapping[str, np.ndarray],
        observed: Mapping[str, np.ndarray],
        simulated: Sequence[Mapping[str, np.ndarray]],
        *,
        seed: int,
        notes: Sequence[str] = (),
    ) -> Self:
        """Judge each named curve, taken at its `values`, by its largest standardised distance from the mean.

        The data and the simulations are standardised together, so that under the law they are exchangeable.
        """
        bands, distances = [], []
        for name, at in values.items():
            curves = np.array([curve[name] for curve in (observed, *simulated)], float)
            low, median, high = np.quantile(curves[1:], [0.025, 0.5, 0.975], axis=0)
            figures = {"observed": curves[0], "low": low, "median": median, "high": high}
            bands.append(pl.DataFrame({"statistic": name, "value": np.asarray(at, float), **figures}))
            # Half a count of spread keeps a point that almost never varies from deciding alone.
            floor = 0.5 if (curves == np.round(curves)).all() else 1e-9
            distances.append(
                (np.abs(curves - curves.mean(axis=0)) / np.hypot(curves.std(axis=0), floor)).max(axis=1)
            )
        worst = np.max(distances, axis=0)
        each = [sampled_p_value(distance[0], distance[1:]) for distance in distances]
        return cls(
            model=model,
            replicates=len(simulated),
            p_value=sampled_p_value(worst[0], worst[1:]),
            tests=pl.DataFrame({"statistic": list(values), "p_value": each}),
            bands=pl.concat(bands),
            seed=seed,
            notes=tuple(notes),
        )

    def sentences(self) -> list[str]:
        missed = self.tests.filter(pl.col("p_value") <= 0.05)["statistic"].to_list()
        matched = [name for name in self.tests["statistic"] if name not in missed]
        parts = [
            f"{verb} the data's {listed(names)}"
            for verb, names in (("matches", matched), ("misses", missed))
            if names
        ]
        verdict = f"In {self.replicates:,} simulations the {self.model} fit {', but '.join(parts)}"
        return [f"{verdict} (overall p = {format_number(self.p_value)}).", *self.notes]

    def to_frame(self) -> pl.DataFrame:
        return self.tests
