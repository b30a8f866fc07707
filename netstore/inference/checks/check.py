"""Goodness of fit by simulation."""

import numpy as np

from netstore.core.errors import FitError
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.checks.bands import FitCheck
from netstore.inference.checks.interactions import interaction_curves
from netstore.models.contract import Fit
from netstore.networks import Interactions, Network, require_network
from netstore.numerics.monte_carlo import checked_replicates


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
    if isinstance(network, Interactions):
        return FitCheck.of(fit.name, interaction_curves(fit, network, replicates, rng), seed)
    from netstore.inference.checks.graphs import graph_curves

    return FitCheck.of(fit.name, graph_curves(fit, network, replicates, rng), seed)
