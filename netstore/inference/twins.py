"""Drawing a network from a model by name, or a synthetic twin of a log."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import FitError, InputError
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.clocks.combined import spans_time
from netstore.models.clocks.ticks import twin_times
from netstore.models.contract import MAX_SIZE, Model, model_class
from netstore.models.interactions import RelationalModel
from netstore.networks import Interactions, Network, Provenance, Vertices, require
from netstore.networks.vertices import MODE
from netstore.stats.modes import in_mode


def simulate(
    model: str | type[Model],
    size: float | None = None,
    *,
    like: Network | None = None,
    parameters: Mapping[str, Any] | None = None,
    seed: Seed = None,
    **options: Any,
) -> Network:
    """Draw a network from a model, or a synthetic twin of a log.

    For a twin, the model and a clock are fitted to the log. A fresh log is then drawn with as many
    interactions, over the same span of time and on the same vertices. A twin is not anonymisation: it keeps
    names, attributes and how busy each vertex is.

    Args:
        model: A model's name or class.
        size: How many of the model's units to draw. A twin has the size of its original.
        like: The log to imitate.
        parameters: The model's parameters. For a twin, those that are to differ from the fitted ones.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        **options: The options of the model's `simulate`, such as `past`. For a twin, those of its fit.

    Returns:
        The network, whose provenance records the model and the seed.

    Raises:
        InputError: If there is neither a size nor a log, or the model does not draw interactions.
        FitError: If the model has no fit to the log.

    Examples:
        >>> log = simulate("hollywood", 200, parameters={"alpha": 0.5, "theta": 10}, seed=1)
        >>> simulate("markov", like=log, seed=1).size
        200
    """
    family = model_class(model)
    if like is None:
        if size is None:
            raise InputError("Give a `size`, or a log to imitate with `like`.")
        return family.from_parameters(parameters or {}).simulate(size, seed=seed, **options)
    if size is not None:
        raise InputError("A twin has the size of its original, so give `size` or `like`, not both.")
    if not (issubclass(family, RelationalModel) and family.can("arrivals") and family.can("fit")):
        raise InputError(
            f"A twin needs a model of interactions that can be fitted, and {family.name} is none."
        )
    log, seed = require(like, (Interactions,), "A twin"), resolve_seed(seed)
    if log.size > MAX_SIZE:
        raise InputError(f"The log has {log.size:,} interactions, past the limit of {MAX_SIZE:,} for a twin.")
    fit = family.for_network(log).fit_to_simulate(log, True, seed=seed, **options)
    if fit.model is None:
        raise FitError(f"The {family.name} likelihood has no maximum here. {' '.join(fit.notes)}")
    fitted = fit.model.changed(**parameters or {})
    assert isinstance(fitted, RelationalModel)
    rng = np.random.default_rng(seed)
    twin = fitted.draw_at(twin_times(log, rng), rng) if spans_time(log) else fitted.draw(log.size, rng)
    details = {"parameters": fitted.to_dict(), "size": log.size, "unit": fitted.unit, "twin": True}
    provenance = Provenance("model", fitted.name, details, seed)
    return replace(_on_vertices_of(log, twin), ordered=log.ordered, provenance=provenance)


def _on_vertices_of(log: Interactions, twin: Interactions) -> Interactions:
    """Put a twin on its original's vertex table.

    Where the model only numbers its vertices, those of each mode take the original's names in order of
    degree.
    """
    table, drawn = log.vertices, twin.vertices
    numbers = np.full(len(drawn), -1)
    if drawn.names.equals(table.names):
        return replace(twin, vertices=table)
    if (
        not drawn.names.equals(Vertices.numbered(len(drawn)).names)
        and drawn.names.is_in(table.names.implode()).all()
    ):
        numbers = table.numbers(drawn.names)
    for mode in [] if (numbers >= 0).all() else table.modes or [None]:
        old, new = (_by_degree(each, mode) for each in (log, twin))
        numbers[new[: len(old)]] = old[: len(new)]
    extra = np.flatnonzero(numbers < 0)
    numbers[extra] = len(table) + np.arange(len(extra))
    grown = table.grown(len(table) + len(extra))
    if table.modes:
        modes = pl.concat([table.attribute(MODE), drawn.attribute(MODE).gather(extra)])
        grown = replace(grown, attributes=grown.attributes.with_columns(modes))
    return replace(twin, vertices=grown, members=numbers[twin.members])


def _by_degree(log: Interactions, mode: str | None) -> np.ndarray:
    order = np.argsort(-log.degrees, kind="stable")
    return order if mode is None else order[in_mode(log, mode)[order]]
