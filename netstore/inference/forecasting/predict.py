"""Who comes next in an interaction, given its first members."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import FitError, InputError
from netstore.core.results import Result, counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.context import require_coherent
from netstore.models.contract import Fit, Model, baseline_model, model_class
from netstore.models.registry import PREDICTOR
from netstore.networks import Interactions, Network, require
from netstore.stats.ordering import as_sequence
from netstore.stats.repetition import has_loops


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    """The likeliest next members of an interaction, if it goes on.

    Attributes:
        given: The members that the interaction begins with.
        predictions: Each `vertex` with its `probability`, likeliest first.
        newcomer: The probability of a vertex that has not been seen.
        others: The probability of the vertices that are not listed. All the probabilities add up to 1.
        model: The fitted model that made the prediction.
    """

    unit: str = "interaction"
    given: tuple[str, ...]
    predictions: pl.DataFrame
    newcomer: float
    others: float
    model: Model
    notes: tuple[str, ...] = ()
    seed: int

    def sentences(self) -> list[str]:
        given = ", ".join(map(repr, self.given))
        place = f"After {given}" if self.given else "As the next interaction's first member"
        found = f"{place}, no vertex that has been seen can come."
        if self.predictions.height:
            name, probability = self.predictions.row(0)
            found = f"{place}, the likeliest is {name!r}, with probability {_percent(probability)}."
        unlisted = f", and all the vertices not listed {_percent(self.others)}" if self.others else ""
        return [found, f"A newcomer has probability {_percent(self.newcomer)}{unlisted}.", *self.notes]

    def to_frame(self) -> pl.DataFrame:
        return self.predictions


def _percent(probability: float) -> str:
    return (
        "under 0.1%" if probability < 0.001 else "over 99.9%" if probability > 0.999 else f"{probability:.1%}"
    )


def predict(
    network: Network | Fit,
    given: Sequence[Any] | str | int = (),
    *,
    model: str | type[Model] | Fit | None = None,
    top: int = 10,
    recency: bool | None = None,
    seed: Seed = None,
    ignore_scheme: bool = False,
) -> Prediction:
    """Rank the next member of an interaction that begins with the given vertices.

    If the data hold no loop, nor does this interaction.

    Args:
        network: The interactions so far. A fit stands for its own data and model, and is not fitted again.
        given: The first members, in order. With none, first members are ranked.
        model: A model to fit, or a fit to use on these data. By default the variable-order Markov model.
        top: How many vertices to list.
        recency: Whether the recent past counts more. By default it does if the order of events is known.
        seed: A whole number or a NumPy generator, which orders whatever has no order.
        ignore_scheme: Take a sample as a direct draw.

    Raises:
        InputError: If a vertex is unknown, the model cannot predict, or a sample's scheme would bias it.

    Examples:
        >>> calls = Interactions.from_lists([("ann", "bo")] * 5 + [("ann", "cy"), ("cy", "bo")])
        >>> predict(calls, "ann", seed=1).predictions["vertex"][0]
        'bo'
    """
    data, model = (network.network, network) if isinstance(network, Fit) else (network, model or PREDICTOR)
    log = require(data, (Interactions,), "A prediction")
    if not log.rows:
        raise InputError("The network has no interactions, so there is nothing to predict from.")
    names = tuple(map(str, [given] if isinstance(given, str | int) else given))
    members = _numbers(log, names)
    if top < 1:
        raise InputError(f"The number of vertices to list is {top}; it must be at least 1.")
    if log.kind == "edge" and len(members) > 1:
        raise InputError(f"An edge has 2 members, so give at most one, not {len(members)}.")
    if not ignore_scheme and not isinstance(model, Fit):
        require_coherent(baseline_model(log), log)
    seed = resolve_seed(seed)
    fitted = _fitted(model, log, {"seed": seed} | ({} if recency is None else {"recency": recency}))
    probability = fitted.next_member(as_sequence(log, 0, np.random.default_rng(seed)), members)
    if not has_loops(log):
        probability[members[-1:] if log.kind == "path" else members] = 0
    probability /= probability.sum()
    ranked = pl.DataFrame({"vertex": log.vertices.names, "probability": probability[:-1]})
    ranked = ranked.filter(pl.col("probability") > 0).sort("probability", "vertex", descending=[True, False])
    return Prediction(
        given=names,
        predictions=ranked.head(top),
        newcomer=float(probability[-1]),
        others=float(ranked["probability"][top:].sum()),
        model=fitted,
        notes=_notes(log, members),
        seed=seed,
    )


def _fitted(model: str | type[Model] | Fit, log: Interactions, options: dict[str, Any]) -> Model:
    if not isinstance(model, Fit):
        family = model_class(model)
        if not family.can("predict"):
            raise InputError(f"The {family.name} model cannot predict the next member.")
        model = family.estimate(log, **family.fit_options(options))
    if model.model is None:
        raise FitError(
            f"The {model.name} likelihood has no maximum here, so there is no model to predict with."
        )
    return model.model


def _numbers(network: Interactions, names: tuple[str, ...]) -> np.ndarray:
    try:
        return network.vertices.numbers(names)
    except InputError as error:
        if any("," in name and name not in network.vertices.names for name in names):
            raise InputError(f"{error} Give each member by itself in `given`, without commas.") from None
        raise


def _notes(network: Interactions, given: np.ndarray) -> tuple[str, ...]:
    """How often the data's interactions end after the same beginning."""
    if network.kind == "edge" or not network.directed or not len(given):
        return ()
    rows = np.flatnonzero(network.sizes >= len(given))
    for position, member in enumerate(given):
        rows = rows[network.members[network.offsets[rows] + position] == member]
    if not len(rows):
        return (f"No {network.kind} in the data begins so.",)
    weights = network.weights[rows]
    ended = int(weights[network.sizes[rows] == len(given)].sum())
    begun = f"The data have {counted(int(weights.sum()), network.kind)} with this beginning"
    if not ended:
        return (f"{begun}.",)
    return (f"{begun}, and {ended:,} went no further. The probabilities are for one that goes on.",)
