"""The curves on which a fit to a graph or a history is checked: degrees, shared partners and distances."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from netstore.core.errors import InputError
from netstore.core.progress import tracked
from netstore.inference.checks.interactions import Curves
from netstore.models.contract import Fit
from netstore.models.graphs.diagnostics import simulated_graphs
from netstore.models.graphs.process import DynamicModel
from netstore.models.graphs.waves import HistoryFit, Step, sampled_steps
from netstore.networks import Graph, History, require
from netstore.networks.conversions import undirected
from netstore.numerics.ragged import key_pairs
from netstore.stats.distances import distance_counts
from netstore.stats.subgraphs import shared_partner_counts

#: Vertices and ties over all replicates, past which there are fewer than 99 of them by default.
MAX_WORK = 3_000_000
#: A history is checked on at most this many transitions, evenly spread, and on as few as 2 if it is large.
MAX_TRANSITIONS = 8

DISTANCES = "distances"

#: For each statistic, how many vertices, ties or pairs have the value 0, 1, 2 and so on.
Histograms = dict[str, np.ndarray]


def graph_curves(
    fit: Fit, network: Graph | History, replicates: int | None, given_degrees: bool, rng: np.random.Generator
) -> Curves:
    """The curves of the data and of simulations.

    A curve counts the vertices or ties at or above each value, or the pairs within each distance. For a
    history, every simulation takes one step from each observed wave, the curves are summed over the steps,
    and the ties formed and dissolved at each vertex are checked too.
    """
    assert fit.model is not None
    notes: list[str] = []
    if isinstance(fit.model, DynamicModel):
        steps = _transitions(fit, require(network, (History,), f"Checking {fit.name}"), notes)
        count = replicates or _affordable_replicates([step.before for step in steps])
        histograms = _dynamic_histograms(fit.model, steps, count, rng)
    else:
        graph = network.snapshot(network.times[-1]) if isinstance(network, History) else network
        count = replicates or _affordable_replicates([graph])
        if given_degrees:
            draws = fit.model.replicates_given_degrees(graph, count, rng)
        else:
            draws = simulated_graphs(fit, graph, count, rng)
        histograms = _static_histograms(graph, draws, rng)
    if (sources := _source_count(network.size)) < network.size:
        notes.append(f"Distances were counted from {sources} vertices drawn at random.")
    found = list(tracked(histograms, "Simulating the fit", count + 1))
    values = {name: _points([each[name] for each in found]) for name in found[0]}
    curves = [{name: _curve(name, each[name], at) for name, at in values.items()} for each in found]
    return values, curves, notes


def _affordable_replicates(graphs: Sequence[Graph]) -> int:
    return int(np.clip(MAX_WORK // (1 + sum(graph.size + graph.rows for graph in graphs)), 19, 99))


def _source_count(size: int) -> int:
    """From how many vertices distances are counted. Each 64 of them take one search of the graph."""
    return min(size, 256 if size <= 20_000 else 64)


def _histograms(graph: Graph, rng: np.random.Generator) -> Histograms:
    """A graph's histograms of degrees, shared partners and distances."""
    degrees = {"degrees": graph.degrees}
    if graph.directed:
        ends = {"out-degrees": graph.source, "in-degrees": graph.target}
        degrees = {name: np.bincount(end, minlength=graph.size) for name, end in ends.items()}
    count = _source_count(graph.size)
    sources = rng.choice(graph.size, count, replace=False) if count < graph.size else None
    found = {name: np.bincount(each) for name, each in degrees.items()}
    found["shared partners"] = shared_partner_counts(graph)
    return found | {DISTANCES: distance_counts(graph, sources).counts}


def _points(histograms: list[np.ndarray]) -> np.ndarray:
    """Every value up to 20, and about as many again up to the largest that occurs."""
    top = max(1, max(map(len, histograms)) - 1)
    return np.union1d(np.arange(1, min(top, 20) + 1), np.geomspace(1, top, 40).round().astype(np.int64))


def _curve(name: str, histogram: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A histogram's counts at or above some values, or for distances at or below them."""
    below = np.append(0, np.cumsum(histogram))
    if name == DISTANCES:
        return below[np.minimum(at + 1, len(histogram))]
    return below[-1] - below[np.minimum(at, len(histogram))]


def _static_histograms(
    graph: Graph, graphs: Iterator[Graph], rng: np.random.Generator
) -> Iterator[Histograms]:
    """The data's histograms, and then those of each draw from a static model."""
    first = next(graphs)
    for each in chain([graph, first], graphs):
        yield _histograms(each if first.directed == graph.directed else undirected(each), rng)


def _transitions(fit: Fit, history: History, notes: list[str]) -> list[Step]:
    """The transitions to check, which lie outside any breaks that the fit left out."""
    if len(history.times) < 2:
        raise InputError("Checking a dynamic model needs two or more times of observation, and this has one.")
    ties = history.snapshot(history.times[0]).rows
    most = int(np.clip(MAX_WORK // (3 * (1 + history.size + ties)), 2, MAX_TRANSITIONS))
    steps = sampled_steps(history, most, fit.breaks if isinstance(fit, HistoryFit) else None)
    if history.continuous:
        notes.append(f"The record was read at the ends of {len(steps)} equal steps.")
    elif len(steps) < len(history.gaps):
        notes.append(f"The check used {len(steps)} of the {len(history.gaps):,} transitions.")
    return steps


def _dynamic_histograms(
    model: DynamicModel, steps: list[Step], count: int, rng: np.random.Generator
) -> Iterator[Histograms]:
    """The data's histograms summed over transitions, and then those of each simulation."""

    def histograms(before: Graph, keys: np.ndarray) -> Histograms:
        after = Graph.from_keys(before.vertices, keys, directed=before.directed)
        changes = {"formed": np.setdiff1d(keys, before.keys), "dissolved": np.setdiff1d(before.keys, keys)}
        found = _histograms(after, rng)
        for kind, changed in changes.items():
            at_vertices = np.bincount(np.append(*key_pairs(changed)), minlength=after.size)
            found[f"ties {kind} at a vertex"] = np.bincount(at_vertices)
        return found

    for simulated in range(count + 1):
        parts = [
            histograms(before, model.next_graphs(before, gap, 1, rng)[0] if simulated else after)
            for before, after, gap, _ in steps
        ]
        yield {name: _added([part[name] for part in parts]) for name in parts[0]}


def _added(histograms: list[np.ndarray]) -> np.ndarray:
    """The sum of histograms of different lengths."""
    total = np.zeros(max(map(len, histograms)), np.int64)
    for histogram in histograms:
        total[: len(histogram)] += histogram
    return total
