"""Every small sequence of members, and the frequencies with which a law draws them."""

import math

import numpy as np

from netstore.networks import Interactions, Vertices
from netstore.numerics.ragged import offsets_of


def sequences(length, seen=0):
    """Each way to go on for `length` members after `seen` vertices, with newcomers numbered in order."""
    if not length:
        yield ()
        return
    for member in range(seen + 1):
        for rest in sequences(length - 1, max(seen, member + 1)):
            yield (member, *rest)


def as_network(members, sizes, **fields):
    vertices = Vertices.numbered(max(members) + 1)
    return Interactions(vertices, np.array(members), offsets_of(np.array(sizes)), kind="path", **fields)


def exact_law(model, rows, size=2, **fields):
    """The probability of each sequence of `rows` interactions of one size, by the model's `log_prob`."""
    outcomes = sequences(rows * size)
    return {o: math.exp(model.log_prob(as_network(o, [size] * rows, **fields))) for o in outcomes}


def draws(model, rows, runs, past=None):
    """The members of many independent runs of a model's stream."""
    rng = np.random.default_rng(1)
    return [tuple(model.arrivals(rng, past).draw(rows).members.tolist()) for _ in range(runs)]
