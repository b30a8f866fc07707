"""Models for a graph or a history, ranked by their loss on held-out pairs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from netstore.errors import FitError, InputError, NetstoreError
from netstore.inference.ranking import Comparison
from netstore.models import MODELS, model_class
from netstore.models.context import mismatch
from netstore.models.contract import Fit, Model, require
from netstore.models.dynamic.transitions import Transitions, evenly_spaced
from netstore.models.latent.pairs import uniform_pairs
from netstore.networks import Graph, History, TieChanges
from netstore.networks.columns import distinct, key_pairs, pair_keys, seconds
from netstore.progress import progress
from netstore.results import listed
from netstore.seeds import settle_seed

#: The share of a graph's ties that one split hides.
HIDDEN = 0.1
#: A graph is split again, up to `MAX_SPLITS` times, until about this many ties have been hidden.
ENOUGH_TIES = 100
MAX_SPLITS = 3
#: Pairs that are never ties are scored on a uniform sample of about this many, with weights.
MAX_PAIRS = 200_000
#: The share of each prediction that is given to the pooled chance, so that no loss is infinite.
HEDGE = 0.01
#: A fit that searches or samples counts as slow above this many vertices and ties, unless its model says.
QUICK_WORK = 100_000

#: Model names, or labels for tables of a `model` and the options of its fit.
Candidates: TypeAlias = Sequence[str] | Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class _Split:
    """What a model is fitted to, the graph that it predicts from, and the pairs that it is scored on."""

    training: Graph | History
    given: Graph
    keys: np.ndarray
    outcome: np.ndarray
    weights: np.ndarray
    #: Turns a fitted law's chance of a tie into the chance of the outcome.
    corrected: Callable[[np.ndarray], np.ndarray]
    pooled: float

    def losses(self, family: type[Model], options: Mapping[str, Any]) -> np.ndarray:
        law = family.fit(self.training, ignore_scheme=True, **options).model
        if law is None:
            raise FitError("Its fit has no maximum here.")
        chance = self.corrected(np.asarray(law.tie_probability(self.given, *key_pairs(self.keys)), float))
        if np.isnan(chance).any():
            raise FitError("Its fit does not give every pair a chance.")
        chance = (1 - HEDGE) * np.clip(chance, 0, 1) + HEDGE * self.pooled
        return -np.log2(np.where(self.outcome, chance, 1 - chance))


def compare_graphs(
    network: Graph | History,
    models: Candidates | None = None,
    *,
    seed: int | None = None,
    ignore_scheme: bool = False,
) -> Comparison:
    """Rank models by their log-loss on pairs that their fits did not see, in bits.

    A graph has a tenth of its ties hidden at random. Each model is fitted to the rest, and says for every
    absent pair whether it is a hidden tie. A history's last transition is held out and predicted.

    By default every model that can be fitted and can predict ties is tried, as far as it is quick at this
    size. `models` names others, or gives options: {"gwesp": {"model": "ergm", "terms": "edges + gwesp(1)"}}.
    The notes say why any model is left out.
    """
    require(network, (Graph, History), "Comparing graph models")
    seed = settle_seed(seed)
    rng = np.random.default_rng(seed)
    candidates, left_out = _candidates(network, models, ignore_scheme)
    splits, method = (
        _hidden_ties(network, rng) if isinstance(network, Graph) else _last_transition(network, rng)
    )
    losses = {}
    with progress("Fitting models", len(candidates)) as advance:
        for label, (family, options) in candidates.items():
            try:
                losses[label] = np.concatenate(
                    [split.losses(family, {"seed": seed, **options}) for split in splits]
                )
            except NetstoreError as error:
                left_out[label] = str(error)
            advance(1)
    notes = tuple(
        f"Left out {listed([label for label in left_out if left_out[label] == reason])}. {reason}"
        for reason in dict.fromkeys(left_out.values())
    )
    if not losses:
        raise FitError(" ".join(["No model could be scored.", *notes]))
    weights = np.concatenate([split.weights for split in splits]) / len(splits)
    # Both directions of a pair, and its scores in different splits, are one observation.
    ends = key_pairs(np.concatenate([split.keys for split in splits]))
    _, groups = np.unique(pair_keys(*ends, directed=False), return_inverse=True)
    return Comparison.of(
        losses, unit="pair", method=method, weights=weights, groups=groups, notes=notes, seed=seed
    )


def fit_best(comparison: Comparison, network: Graph | History, *, seed: int | None = None) -> Fit:
    """Fit the best model of a default comparison to all the data.

    A model can predict well and yet have a full fit that is slow or fails, as a degenerate ERGM does. The
    next is then taken, and the notes say why.
    """
    passed = []
    for score in comparison.models:
        family = model_class(score.name)
        if not _quick(family, network, {}):
            passed.append(f"{score.name} ranks higher, but its full fit is slow here: ask for it by name.")
            continue
        try:
            fit = family.fit(network, seed=seed)
        except FitError as error:
            passed.append(f"{score.name} ranks higher, but its full fit fails. {error}")
        else:
            return replace(fit, notes=(*passed, *fit.notes))
    raise FitError(" ".join(passed))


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
        if models is None and not (suits and _offered(family, network)):
            continue
        accepted = inspect.signature(family.estimate).parameters
        if suits and hasattr(family, "prediction_options"):
            options = family.prediction_options(network) | options
        if isinstance(network, History) and "continuous" in accepted:
            # The waves that are left for the fit may be even although the held-out gap differs.
            options.setdefault(
                "continuous", not evenly_spaced(np.diff(seconds(network.times))) or network.continuous
            )
        if not suits:
            left_out[label] = f"Only a law for a {network.kind} that can be fitted is compared."
        elif not family.can("tie_probability"):
            left_out[label] = "The score needs the chance of a single tie, which is not given."
        elif models is None and not _quick(family, network, options):
            left_out[label] = "The fit is slow at this size, so it must be asked for by name."
        elif not ignore_scheme and (reason := mismatch(family, network, options)):
            left_out[label] = reason
        else:
            kept[label] = family, options
    return kept, left_out


def _offered(family: type[Model], network: Graph | History) -> bool:
    """Whether a model belongs in the default comparison."""
    declared = getattr(family, "compared_by_default", None)
    return family.can("tie_probability") and (declared is None or declared(network))


def _quick(family: type[Model], network: Graph | History, options: Mapping[str, Any]) -> bool:
    """Whether a fit with these options takes a few seconds at most."""
    if hasattr(family, "quick"):
        return family.quick(network, options)
    searches = "seed" in inspect.signature(family.estimate).parameters and family.value is Graph
    return not searches or network.size + network.rows <= QUICK_WORK


def _scored_pairs(
    graph: Graph, certain: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Some sorted pairs for certain and a uniform sample of the rest, with how many pairs each stands for."""
    share = min(1.0, MAX_PAIRS / graph.pairs)
    others = np.setdiff1d(uniform_pairs(graph.size, share, rng, graph.directed), certain, assume_unique=True)
    weight = (graph.pairs - len(certain)) / max(len(others), 1)
    return np.concatenate([certain, others]), np.repeat([1.0, weight], [len(certain), len(others)])


def _hidden_ties(graph: Graph, rng: np.random.Generator) -> tuple[list[_Split], str]:
    """Hide each tie with chance h. Whatever the law, an absent pair is then a hidden tie with chance
    h / (1 - h) times its odds of being a tie in the thinned graph, given the rest of that graph."""
    if graph.rows < 2:
        raise InputError(f"Comparing models needs ties to fit and to hide, and this graph has {graph.rows}.")
    count = int(np.clip(np.ceil(ENOUGH_TIES / (HIDDEN * graph.rows)), 1, MAX_SPLITS))
    lots = (rng.random(graph.rows) / HIDDEN).astype(int)
    keys, weights = _scored_pairs(graph, graph.keys, rng)
    lot = np.append(lots, np.full(len(keys) - graph.rows, -1))

    def corrected(chance: np.ndarray) -> np.ndarray:
        return HIDDEN / (1 - HIDDEN) * chance / np.maximum(1 - chance, 1e-12)

    splits = []
    for number in range(count):
        training = Graph.from_keys(graph.vertices, graph.keys[lots != number], directed=graph.directed)
        absent = (lot == number) | (lot < 0)
        pooled = min(0.5, float(corrected(np.array((training.rows + 0.5) / (graph.pairs + 1)))))
        splits.append(
            _Split(
                training, training, keys[absent], lot[absent] == number, weights[absent], corrected, pooled
            )
        )
    times = "" if count == 1 else f", in each of {count} splits"
    return splits, f"the absent pairs after hiding a random {HIDDEN:.0%} of the ties{times}"


def _last_transition(history: History, rng: np.random.Generator) -> tuple[list[_Split], str]:
    """Time is rescaled so that the held-out transition lasts one unit, which is what laws predict."""
    times = seconds(history.times)
    if len(times) < 2 or history.size < 4:
        raise InputError("Comparing dynamic models needs two or more times of observation and four vertices.")
    if history.continuous:
        times = np.linspace(times[0], times[-1], 11)
    changes = Transitions.of(history, times)
    before, after = (
        Graph.from_keys(history.vertices, changes.wave(number), directed=history.directed)
        for number in (changes.steps - 1, changes.steps)
    )
    if changes.steps == 1:
        fitted, held = np.array_split(rng.permutation(history.size), 2)
        training = History.from_graphs([before.induced(fitted), after.induced(fitted)])
        before, after = before.induced(held), after.induced(held)
        method = "the one transition among a random half of the vertices, after fitting to the other half"
    else:
        training = _until(history, changes, (times[:-1] - times[0]) / changes.gaps[-1])
        method = "the last tenth of the record, as one step" if history.continuous else "the last transition"
    keys, weights = _scored_pairs(after, distinct(np.append(before.keys, after.keys)), rng)
    pooled = (before.rows + 0.5) / (before.pairs + 1)
    return [
        _Split(training, before, keys, after.has_ties(*key_pairs(keys)), weights, np.asarray, pooled)
    ], method


def _until(history: History, changes: Transitions, times: np.ndarray) -> History:
    """The waves before the last, at new times."""
    kept = slice(changes.offsets[-2])
    time = np.append(np.zeros(len(changes.first)), times[changes.step[kept] + 1])
    ends = key_pairs(np.append(changes.first, changes.keys[kept]))
    formed = np.append(np.ones(len(changes.first), bool), changes.formed[kept])
    return History.from_changes(
        history.vertices, TieChanges(time, *ends, formed), times=times, directed=history.directed
    )
