"""Comparing observed curves with simulated ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from netstore.core.results import Result, format_number, listed
from netstore.models.contract import Fit
from netstore.networks import Network
from netstore.numerics.monte_carlo import max_t_test

GIVEN_DEGREES = "The model has a parameter for each vertex, so the simulations were given the data's degrees."


def given_degrees(fit: Fit, network: Network) -> bool:
    """Whether a check must hold the degrees fixed, because the model has fitted each of them."""
    return fit.model is not None and fit.model.can("given_degrees") and network is fit.network


class Curves(NamedTuple):
    """Where each named curve is taken, and the curves of the data and then of each simulation."""

    values: Mapping[str, np.ndarray]
    networks: Sequence[Mapping[str, np.ndarray]]
    notes: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class FitCheck(Result):
    """Goodness of fit by simulation.

    `bands` has a row for each point of each curve (`statistic`, `value`), with what was `observed` and the
    `low`, `median` and `high` of 95% of the simulations. `tests` has a p-value for each curve, and `p_value`
    allows for there being several. The model was fitted to the same data, so all of them are conservative.
    """

    model: str
    replicates: int
    p_value: float
    tests: pl.DataFrame
    bands: pl.DataFrame
    seed: int
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: str, found: Curves, seed: int) -> Self:
        """Judge each curve by its largest standardised distance from the mean."""
        values, networks, notes = found
        tables = [np.array([curves[name] for curves in networks], float) for name in values]
        bands = []
        for (name, at), curves in zip(values.items(), tables, strict=True):
            low, median, high = np.quantile(curves[1:], [0.025, 0.5, 0.975], axis=0)
            columns = {"observed": curves[0], "low": low, "median": median, "high": high}
            bands.append(pl.DataFrame({"statistic": name, "value": np.asarray(at, float), **columns}))
        sizes = [curves.shape[1] for curves in tables]
        # Half a count of spread keeps a point that almost never varies from deciding alone.
        floors = np.repeat([0.5 * (curves == np.round(curves)).all() for curves in tables], sizes)
        test = max_t_test(np.hstack(tables), group_sizes=sizes, least_spread=floors)
        return cls(
            model=model,
            replicates=len(networks) - 1,
            p_value=test.p_value,
            tests=pl.DataFrame({"statistic": list(values), "p_value": test.separate_p_values}),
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
