"""Which model predicts held-out interactions best."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.core.threads import in_threads
from netstore.inference.selection.orders import log_orders
from netstore.inference.selection.ranking import Comparison
from netstore.models.context import require_coherent
from netstore.models.contract import Fit, Model, baseline_model, model_class
from netstore.models.registry import MODELS
from netstore.networks import Interactions, Network, require_network
from netstore.stats.ordering import (
    as_sequence,
    follows_another,
    has_order,
    reversed_places,
    rows_holding,
    shortened,
)

#: The share of the interactions that is held out.
HELD_OUT = 0.2
#: Limits in members: on those held out, those that choose between nested models, and those read at all.
MAX_HELD_OUT, MAX_TUNED, MAX_READ = 40_000, 16_000, 1_000_000
#: An ordered log's standard errors treat this many consecutive blocks as independent, and not its rows.
BLOCKS = 20

ModelLike = str | type[Model]


def compare(
    network: Network,
    models: ModelLike | Sequence[ModelLike] | None = None,
    *,
    label: str | None = None,
    seed: Seed = None,
    ignore_scheme: bool = False,
) -> Comparison:
    """Rank models by their loss on held-out data, in bits.

    Interactions are split by time, or at random if their order is not known. Each model is fitted on the
    first part. It then predicts each held-out interaction's members, given its size and all earlier
    interactions, and a vertex not seen before counts as "a newcomer". A graph has some ties hidden, and a
    history its last steps.

    Args:
        network: The data.
        models: One or several models, by name or class. By default every one that applies and is quick.
        label: An attribute of the interactions, which adds the models that are relative to it.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        ignore_scheme: Take a sample as a direct draw.

    Returns:
        The models, best first, with standard errors for their losses and for their gaps to the best.

    Raises:
        InputError: If there are too few data, a sample's scheme would bias the models, or none can be scored.

    Examples:
        >>> from netstore.models import Hollywood
        >>> compare(Hollywood(alpha=0.5, theta=20).simulate(2000, seed=1), seed=1).models[0].name
        'hollywood'
    """
    require_network(network, "A comparison")
    if not ignore_scheme:
        require_coherent(baseline_model(network), network)
    if not isinstance(network, Interactions):
        from netstore.inference.graph_comparison import compare_graphs

        if label is not None:
            raise InputError("A label belongs to interactions, and this network is a graph or a history.")
        return compare_graphs(network, _named(models), seed=seed, ignore_scheme=ignore_scheme)
    if network.size < 2 or (has_order(network) and network.rows < 2):
        raise InputError("Comparing models needs at least 2 interactions: one to fit, and one to hold out.")
    seed = resolve_seed(seed)
    split = _Split.of(network, np.random.default_rng(seed))
    scores, notes = _scores(split, _candidates(split.sequence, models, label), label, seed)
    rows = split.sequence.rows - split.held
    return Comparison.of(
        {name: split.losses(orders) for name, orders in scores.items()},
        unit=network.unit,
        method=split.method,
        groups=np.arange(rows) * BLOCKS // rows if split.ordered and rows > BLOCKS else None,
        parts={name: split.parts(orders[0]) for name, orders in scores.items()},
        notes=(*notes, *split.notes),
        seed=seed,
    )


def _listed(models: ModelLike | Sequence[ModelLike]) -> list[type[Model]]:
    return [model_class(model) for model in ([models] if isinstance(models, str | type) else models)]


def _named(models: Any) -> Any:
    """The models as `compare_graphs` takes them, which may already be a table of labels and options."""
    if not models or isinstance(models, Mapping):
        return models or None
    return {family.name: {"model": family} for family in _listed(models)}


def _candidates(
    network: Interactions, models: ModelLike | Sequence[ModelLike] | None, label: str | None
) -> list[type[Model]]:
    able = [family for family in _listed(list(MODELS)) if family.can("score") and family.can("fit")]
    if not models:
        offered = [family for family in able if label is not None or not family.labelled]
        offered = [
            each for each in offered if each.keeps_modes_of(network) and each.compared_by_default(network)
        ]
        return [family for family in offered if family.quick(network, {})]
    for family in _listed(models):
        if not (family.can("score") and family.can("fit")):
            choices = ", ".join(each.name for each in able if each.compared_by_default(network))
            raise InputError(
                f"The {family.name} model cannot score these interactions. Choose from: {choices}."
            )
    return [family.for_network(network) for family in _listed(models)]


@dataclass(frozen=True)
class _Split:
    """Rows from `held` on are held out. Those from `tuned` up to them choose between nested models."""

    sequence: Interactions
    tuned: int
    held: int
    ordered: bool
    method: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, network: Interactions, rng: np.random.Generator) -> _Split:
        ordered, notes = has_order(network), []
        held, tuned = rows_holding(network, MAX_HELD_OUT), rows_holding(network, MAX_TUNED)
        if (part := shortened(network, MAX_READ, rng)) is not network:
            network, which = part, "the last" if ordered else "a random"
            notes.append(f"Only {which} {counted(part.rows, 'row')} were read.")
        if ordered and network.size > network.rows:
            notes.append("A counted row was scored once, as a block.")
        sequence = as_sequence(network, held + tuned, rng)
        fifth = max(round(HELD_OUT * (network.rows if ordered else network.size)), 1)
        held = sequence.rows - min(held, fifth)
        which = "the last in the log" if ordered else "a random part of the data"
        orders = "" if network.directed else ", over every order of its members"
        method = f"{which}, each given its size and all before it{orders}"
        return cls(sequence, max(held - tuned, 0), held, ordered, method, tuple(notes))

    @property
    def offsets(self) -> np.ndarray:
        """The offsets of the held-out rows."""
        return self.sequence.offsets[self.held :] - self.sequence.offsets[self.held]

    def mirrored(self) -> Interactions:
        """The sequence with the members of each held-out row in reverse."""
        early, late = np.split(self.sequence.members, [self.sequence.offsets[self.held]])
        return replace(self.sequence, members=np.append(early, late[reversed_places(self.offsets)]))

    def losses(self, orders: list[np.ndarray]) -> np.ndarray:
        """Each held-out row's loss, from its members' scores in one or two orders."""
        rows = [np.add.reduceat(scores, self.offsets[:-1]) for scores in orders]
        mean = np.logaddexp.reduce(rows) - np.log(len(rows))
        return -(mean + log_orders(self.sequence, self.held)) / np.log(2)

    def parts(self, scores: np.ndarray) -> dict[str, float]:
        """The mean loss for a first member and for a later one, where members have an order."""
        later = follows_another(self.offsets)
        if not self.sequence.directed or not later.any():
            return {}
        bits = -scores / np.log(2)
        return {"first_member": float(bits[~later].mean()), "later_member": float(bits[later].mean())}


def _scores(
    split: _Split, families: Sequence[type[Model]], label: str | None, seed: int
) -> tuple[dict[str, list[np.ndarray]], list[str]]:
    """Each model's scores for the held-out members, in one order or two, and notes on some.

    Where Schwarz's criterion on the training rows prefers a special case of a model, that case is its fit.
    """
    sequence, special_cases = split.sequence, {case for family in families for case in family.special_cases}
    training = sequence.take(np.arange(split.held))

    def fit_and_score(family: type[Model]) -> tuple[Fit, float, list[np.ndarray]]:
        """The fit, its criterion, and its held-out scores unless it rules out some of the data."""
        options = family.prediction_options(sequence) | {"seed": seed}
        options |= {"label": label} if family.labelled else {}
        fit = family.estimate(training, **family.fit_options(options))
        # Only nested models need the criterion, and so the scores of training rows.
        first = split.tuned if family.special_cases or family.name in special_cases else split.held
        if fit.model is None or not np.isfinite(found := fit.model.score(sequence, first)).all():
            return fit, -np.inf, []
        cut = sequence.offsets[split.held] - sequence.offsets[first]
        mirrored = [] if sequence.directed else [fit.model.score(split.mirrored(), split.held)]
        return fit, found[:cut].sum() - len(fit.parameters) / 2 * np.log(cut + 1), [found[cut:], *mirrored]

    families = sorted(families, key=lambda family: len(family.special_cases))
    scores: dict[str, list[np.ndarray]] = {}
    criteria, notes = {}, []
    for family, (fit, criterion, own) in zip(families, in_threads(fit_and_score, families, 2), strict=True):
        name, criteria[family.name] = family.name, criterion
        best = max(
            [*(case for case in family.special_cases if case in scores), name], key=criteria.__getitem__
        )
        if not own:
            notes.append(
                f"Left out {name}: its fit rules out some of the held-out data, as a smoothed model does not."
            )
        elif best != name:
            scores[name] = scores[best]
            notes.append(f"On the training data {name} reduces to {best}, so their scores are equal.")
        else:
            scores[name] = own
            notes += fit.notes
    if not scores:
        raise InputError(" ".join(["No model could be scored.", *notes]))
    return scores, list(dict.fromkeys(notes))
