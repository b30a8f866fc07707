"""`check`: goodness of fit, by comparing curves of the data with those of simulations."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.core.errors import FitError
from netstore.core.results import Result, format_number, listed
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.checks.interactions import interaction_curves
from netstore.models.contract import Fit
from netstore.networks import Interactions, Network, require_network
from netstore.numerics.monte_carlo import checked_replicates, max_t_test

_DEGREES_NOTE = "The model has a parameter for each vertex, so the simulations were given the data's degrees."


@dataclass(frozen=True, kw_only=True)
class FitCheck(Result):
    """The result of `check`. The model was fitted to the same data, so its p-values are conservative.

    Attributes:
        p_value: The p-value of all the curves together, which allows for there being several.
        tests: Each curve's name as `statistic`, and its own `p_value`.
        bands: A row for each `value` at which each curve is taken, with what was `observed`, and the
            `median` and the central 95% (`low` to `high`) of the simulations.

    Examples:
        >>> from netstore.models import Hollywood
        >>> log = Hollywood(0.6, 20).simulate(500, seed=1)
        >>> check(Hollywood.fit(log), replicates=19, seed=1).tests["statistic"][0]
        'degrees'
    """

    model: str
    replicates: int
    p_value: float
    tests: pl.DataFrame
    bands: pl.DataFrame
    seed: int
    notes: tuple[str, ...] = ()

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


def check(
    fit: Fit, network: Network | None = None, *, replicates: int | None = None, seed: Seed = None
) -> FitCheck:
    """Simulate a fitted model at the data's size, and see whether the data stand out.

    This is the slower and more detailed companion of a fit's own `adequate`, with curves to plot.
    Interactions are checked on their degrees, vertex growth, multiplicities, reciprocity and sizes, as far
    as these apply. Graphs and histories are checked on degrees, shared partners and distances.

    Args:
        fit: A fitted model.
        network: The data. By default those that it was fitted to.
        replicates: The number of simulations: 99, or fewer for a large graph.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.

    Returns:
        A p-value for each curve and for all together, and the curves with the range of the simulations.

    Raises:
        FitError: If the likelihood had no maximum, so that there is no model to simulate.

    Examples:
        >>> from netstore.models import Hollywood
        >>> check(Hollywood.fit(Hollywood(0.5, 20).simulate(500, seed=1)), seed=1).p_value > 0.05
        True
    """
    network = require_network(network or fit.network, "A check")
    if fit.model is None:
        raise FitError(
            f"The {fit.name} likelihood has no maximum here, so there is no fitted model to check."
        )
    replicates, seed = None if replicates is None else checked_replicates(replicates), resolve_seed(seed)
    rng = np.random.default_rng(seed)
    given_degrees = fit.model.can("given_degrees") and network is fit.network
    if isinstance(network, Interactions):
        points, curves, notes = interaction_curves(fit, network, replicates or 99, given_degrees, rng)
    else:
        from netstore.inference.checks.graphs import graph_curves

        points, curves, notes = graph_curves(fit, network, replicates, given_degrees, rng)
    tables = {name: np.array([each[name] for each in curves], float) for name in points}
    sizes = [table.shape[1] for table in tables.values()]
    # Half a count of spread keeps a point that almost never varies from deciding alone.
    floors = np.repeat([0.5 * (table == np.round(table)).all() for table in tables.values()], sizes)
    values = np.hstack(list(tables.values()))
    test = max_t_test(values, group_sizes=sizes, least_spread=floors)
    low, median, high = np.quantile(values[1:], [0.025, 0.5, 0.975], axis=0)
    at = {"statistic": np.repeat(list(points), sizes), "value": np.hstack([*points.values()], dtype=float)}
    return FitCheck(
        model=fit.name,
        replicates=len(curves) - 1,
        p_value=test.p_value,
        tests=pl.DataFrame({"statistic": list(points), "p_value": test.separate_p_values}),
        bands=pl.DataFrame({**at, "observed": values[0], "low": low, "median": median, "high": high}),
        seed=seed,
        notes=(_DEGREES_NOTE, *notes) if given_degrees else tuple(notes),
    )
