"""Models for a graph or a history, ranked by their loss on held-out pairs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from netstore.core.errors import FitError, NetstoreError
from netstore.core.progress import tracked
from netstore.core.results import listed
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.selection.graph_splits import Split, hidden_ties, late_transitions
from netstore.inference.selection.ranking import Comparison
from netstore.models.context import mismatch
from netstore.models.contract import Fit, Model, model_class
from netstore.models.registry import MODELS
from netstore.networks import Graph, History, require
from netstore.numerics.ragged import key_pairs, pair_keys

#: Model names, or labels for tables of a `model` and the options of its fit.
Candidates: TypeAlias = Sequence[str] | Mapping[str, Mapping[str, Any]]


def compare_graphs(
    network: Graph | History,
    models: Candidates | None = None,
    *,
    seed: Seed = None,
    ignore_scheme: bool = False,
) -> Comparison:
    """Rank models by their log-loss on pairs that their fits did not see, in bits.

    A graph has a tenth of its ties hidden at random. Each model is fitted to the rest, and says for every
    absent pair whether it is a hidden tie. A history's last fifth is held out, and predicted step by step.

    Args:
        network: A graph or a history.
        models: Names, or labelled options such as `{"two": {"model": "sbm", "blocks": 2}}`. By default,
            every model that can be fitted and can predict ties, if it is quick at this size.
        seed: Seeds the choice of held-out pairs, and the fits.
        ignore_scheme: Also compare models that the network's sampling scheme would bias.

    Returns:
        The ranking, with notes that say why any model is left out.

    Raises:
        InputError: If the network is too small to split.
        FitError: If no model can be scored.

    Examples:
        >>> from netstore.models import SBM
        >>> graph = SBM([[0.5, 0.02], [0.02, 0.5]]).simulate(60, seed=1)
        >>> models = {"erdos-renyi": {}, "known blocks": {"model": "sbm", "blocks": "block"}}
        >>> compare_graphs(graph, models, seed=1).models[0].name
        'known blocks'
    """
    require(network, (Graph, History), "Comparing graph models")
    seed = resolve_seed(seed)
    rng = np.random.default_rng(seed)
    candidates, left_out = _candidates(network, models, ignore_scheme)
    splits, method = (
        hidden_ties(network, rng) if isinstance(network, Graph) else late_transitions(network, rng)
    )
    losses = {}
    for label, (family, options) in tracked(candidates.items(), "Fitting models", len(candidates)):
        try:
            losses[label] = _losses(family, {"seed": seed, **options}, splits)
        except NetstoreError as error:
            left_out[label] = str(error)
    notes = tuple(
        f"Left out {listed([label for label in left_out if left_out[label] == reason])}. {reason}"
        for reason in dict.fromkeys(left_out.values())
    )
    if not losses:
        raise FitError(" ".join(["No model could be scored.", *notes]))
    test_sets = [held_out for split in splits for held_out in split.test_sets]
    weights = np.concatenate([held_out.weights for held_out in test_sets]) / len(splits)
    # Both directions of a pair, and its scores in different splits or steps, are one observation.
    ends = key_pairs(np.concatenate([held_out.keys for held_out in test_sets]))
    _, groups = np.unique(pair_keys(*ends, directed=False), return_inverse=True)
    return Comparison.of(
        losses, unit="pair", method=method, weights=weights, groups=groups, notes=notes, seed=seed
    )


def fit_best(comparison: Comparison, network: Graph | History, *, seed: Seed = None) -> Fit:
    """Fit the best model of a default comparison to all the data.

    A model can predict well and yet have a full fit that is slow or fails, as a degenerate ERGM does. The
    next is then taken, and the notes say why.
    """
    passed = []
    for score in comparison.models:
        family = model_class(score.name)
        if not family.quick(network, {}):
            passed.append(f"{score.name} ranks higher, but its full fit is slow here: ask for it by name.")
            continue
        try:
            fit = family.fit(network, seed=seed)
        except FitError as error:
            passed.append(f"{score.name} ranks higher, but its full fit fails. {error}")
        else:
            return replace(fit, notes=(*passed, *fit.notes))
    raise FitError(" ".join(passed))


def _losses(family: type[Model], options: Mapping[str, Any], splits: Sequence[Split]) -> np.ndarray:
    """Fit a model to each split's training data, and return its loss on every held-out pair."""
    losses = []
    for training, test_sets in splits:
        # Only the predictions are scored, so the fit need not check itself.
        model = family.estimate(training, **family.fit_options(options)).model
        if model is None:
            raise FitError("Its fit has no maximum here.")
        losses += [held_out.losses(model) for held_out in test_sets]
    return np.concatenate(losses)


def _candidates(
    network: Graph | History, models: Candidates | None, ignore_scheme: bool
) -> tuple[dict[str, tuple[type[Model], dict[str, Any]]], dict[str, str]]:
    """Each model to try, with its options, and the reason for each that is not tried."""
    names = [models] if isinstance(models, str) else MODELS if models is None else models
    kept, left_out = {}, {}
    for label in names:
        options = dict(models[label]) if isinstance(models, Mapping) else {}
        family = model_class(options.pop("model", label))
        suits = family.value is type(network) and family.can("fit")
        offered = suits and family.can("tie_probability") and family.compared_by_default(network)
        keeps_modes = family.keeps_modes_of(network)
        if models is None and not (offered and keeps_modes):
            continue
        if suits:
            options = family.prediction_options(network) | options
        if not suits:
            left_out[label] = f"Only a model for a {network.kind} that can be fitted is compared."
        elif not keeps_modes:
            left_out[label] = "The model would join vertices of one mode, which two-mode data cannot do."
        elif not family.can("tie_probability"):
            left_out[label] = "The score needs the probability of a single tie, which is not given."
        elif models is None and not family.quick(network, options):
            left_out[label] = "The fit is slow at this size, so it must be asked for by name."
        elif not ignore_scheme and (reason := mismatch(family, network, options)):
            left_out[label] = reason
        else:
            kept[label] = family, options
    return kept, left_out
