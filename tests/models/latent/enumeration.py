"""Every small graph, and a sampler held against the law on them."""

import itertools
import math
from functools import cache

import numpy as np

from netstore.networks import Graph, Vertices
from netstore.stats.subgraphs import slots
from tests.laws import assert_frequencies


@cache
def every_graph(size, directed):
    pairs, vertices = np.array(slots(size, directed)), Vertices.numbered(size)
    choices = itertools.product([False, True], repeat=len(pairs))
    return [Graph(vertices, *pairs[list(present)].T, directed=directed) for present in choices]


def assert_sampler_follows_law(model, size=4, draws=800):
    """The probabilities of all graphs add up to one, and draws have those frequencies."""
    rng = np.random.default_rng(7)
    drawn = [model.draw(size, rng) for _ in range(draws)]
    law = {
        graph.keys.tobytes(): math.exp(model.log_prob(graph))
        for graph in every_graph(size, drawn[0].directed)
    }
    assert_frequencies([graph.keys.tobytes() for graph in drawn], law)
