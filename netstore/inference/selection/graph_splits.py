"""Splitting a graph or a history into what a model is fitted to and the pairs that it must predict."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netstore.core.errors import FitError, InputError
from netstore.models.contract import Model
from netstore.networks import Graph, History, TieChanges
from netstore.networks.columns import seconds
from netstore.numerics.ragged import distinct, key_pairs
from netstore.stats.transitions import Transitions

#: The share of a graph's ties that one split hides.
HIDDEN = 0.1
#: A graph is split again, up to `MAX_SPLITS` times, until about this many ties have been hidden.
ENOUGH_TIES = 100
MAX_SPLITS = 3
#: The most held-out transitions that are scored, and the most that their vertices and spells may add up to.
MAX_TRANSITIONS = 100
MAX_WORK = 20_000_000
#: Pairs that are never ties are scored on a uniform sample of about this many, with weights.
MAX_PAIRS = 200_000
#: The share of each prediction that is given to the pooled probability, so that no loss is infinite.
SMOOTHING = 0.01


class HeldOut(NamedTuple):
    """A test set: the graph that a model predicts from, and pairs with their outcomes and weights."""

    given: Graph
    keys: np.ndarray
    tied: np.ndarray
    weights: np.ndarray
    #: Whether the pairs are absent from `given`, and their ties were hidden at random.
    hidden: bool = False

    def losses(self, model: Model) -> np.ndarray:
        """The model's loss on each pair, in bits."""
        probability = np.asarray(model.tie_probability(self.given, *key_pairs(self.keys)), float)
        if np.isnan(probability).any():
            raise FitError("Its fit does not give every pair a probability.")
        pooled = (self.given.rows + 0.5) / (self.given.pairs + 1)
        if self.hidden:
            probability = _hidden_probability(probability)
            pooled = min(0.5, float(_hidden_probability(pooled)))
        probability = (1 - SMOOTHING) * np.clip(probability, 0, 1) + SMOOTHING * pooled
        return -np.log2(np.where(self.tied, probability, 1 - probability))


class Split(NamedTuple):
    """The training data, and the test sets on which a fit to them is scored."""

    training: Graph | History
    test_sets: list[HeldOut]


def _hidden_probability(probability: np.ndarray | float) -> np.ndarray:
    """The probability that an absent pair is a hidden tie, given that of a tie in the thinned graph.

    Whatever the model, it is h / (1 - h) times the odds, where each tie was hidden with probability h.
    """
    return HIDDEN / (1 - HIDDEN) * probability / np.maximum(1 - probability, 1e-12)


def _scored_pairs(
    graph: Graph, certain: np.ndarray, sampled: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted pairs in `certain` and a uniform sample of the others, with their sampling weights."""
    drawn = graph.possible.uniform(min(1.0, sampled / graph.pairs), rng)
    others = np.setdiff1d(drawn, certain, assume_unique=True)
    weight = (graph.pairs - len(certain)) / max(len(others), 1)
    return np.concatenate([certain, others]), np.repeat([1.0, weight], [len(certain), len(others)])


def hidden_ties(graph: Graph, rng: np.random.Generator) -> tuple[list[Split], str]:
    """Splits that each hide another tenth of the ties, and their description."""
    if graph.rows < 2:
        raise InputError(f"Comparing models needs ties to fit and to hide, and this graph has {graph.rows}.")
    count = int(np.clip(np.ceil(ENOUGH_TIES / (HIDDEN * graph.rows)), 1, MAX_SPLITS))
    folds = (rng.random(graph.rows) / HIDDEN).astype(int)
    keys, weights = _scored_pairs(graph, graph.keys, MAX_PAIRS, rng)
    tied = np.arange(len(keys)) < graph.rows
    splits = []
    for number in range(count):
        training = Graph.from_keys(graph.vertices, graph.keys[folds != number], directed=graph.directed)
        absent = np.append(folds == number, np.ones(len(keys) - graph.rows, bool))
        held_out = HeldOut(training, keys[absent], tied[absent], weights[absent], hidden=True)
        splits.append(Split(training, [held_out]))
    times = "" if count == 1 else f", in each of {count} splits"
    return splits, f"the absent pairs after hiding a random {HIDDEN:.0%} of the ties{times}"


def late_transitions(history: History, rng: np.random.Generator) -> tuple[list[Split], str]:
    """One split that holds out the end of a history, and its description.

    Time is rescaled so that a scored transition lasts one unit, which is what models predict.
    """
    times = seconds(history.times)
    if len(times) < 2 or history.size < 4:
        raise InputError("Comparing dynamic models needs two or more times of observation and four vertices.")
    if history.continuous:
        times = np.linspace(times[0], times[-1], 11)
    changes = Transitions.of(history, times)

    def wave(number: int) -> Graph:
        return Graph.from_keys(history.vertices, changes.wave(number), directed=history.directed)

    if changes.steps == 1:
        return _half_of_the_vertices(wave(0), wave(1), rng)
    held = 1 if history.continuous else max(1, changes.steps // 5)
    most = int(np.clip(MAX_WORK // (history.size + history.rows), 1, MAX_TRANSITIONS))
    steps = _scored_steps(changes.gaps, held, most)
    test_sets = [_step(wave(step), wave(step + 1), MAX_PAIRS / len(steps), rng) for step in steps]
    training = _until(history, changes, (times[: steps[0] + 1] - times[0]) / changes.gaps[steps[0]])
    if history.continuous:
        method = "the last tenth of the record, as one step"
    elif held == 1:
        method = "the last transition"
    else:
        method = f"{'each' if len(steps) == held else len(steps)} of the last {held:,} transitions"
    return [Split(training, test_sets)], method


def _scored_steps(gaps: np.ndarray, held: int, most: int) -> np.ndarray:
    """Among the last steps, an even spread of those that have the median length: one fit serves them all."""
    late = np.arange(len(gaps) - held, len(gaps))
    alike = late[np.isclose(gaps[late], np.sort(gaps[late])[(held - 1) // 2], rtol=1e-6, atol=0)]
    return alike[np.linspace(0, len(alike) - 1, min(most, len(alike))).round().astype(int)]


def _step(before: Graph, after: Graph, sampled: float, rng: np.random.Generator) -> HeldOut:
    """The test set of one transition: every tie of either wave, and a sample of the other pairs."""
    keys, weights = _scored_pairs(after, distinct(np.append(before.keys, after.keys)), sampled, rng)
    return HeldOut(before, keys, after.has_ties(*key_pairs(keys)), weights)


def _half_of_the_vertices(before: Graph, after: Graph, rng: np.random.Generator) -> tuple[list[Split], str]:
    """Split a history with one transition by its vertices, since it cannot be split in time."""
    fitted, held = np.array_split(rng.permutation(before.size), 2)
    training = History.from_graphs([before.induced(fitted), after.induced(fitted)])
    held_out = _step(before.induced(held), after.induced(held), MAX_PAIRS, rng)
    method = "the one transition among a random half of the vertices, after fitting to the other half"
    return [Split(training, [held_out])], method


def _until(history: History, changes: Transitions, times: np.ndarray) -> History:
    """The first waves, at these new times."""
    kept = slice(changes.offsets[len(times) - 1])
    time = np.append(np.zeros(len(changes.first)), times[changes.step[kept] + 1])
    ends = key_pairs(np.append(changes.first, changes.keys[kept]))
    formed = np.append(np.ones(len(changes.first), bool), changes.formed[kept])
    return History.from_changes(
        history.vertices, TieChanges(time, *ends, formed), times=times, directed=history.directed
    )
