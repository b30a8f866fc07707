"""Hollywood draws and the power-law fit."""

import random
from collections.abc import Iterator

import igraph
import numpy as np

from benchmarks.harness import Row, race
from netstore.models import Hollywood
from netstore.stats.power_law import fit_power_law

APPEARANCES = 2_000_000


def python_loop(alpha: float, theta: float) -> list[int]:
    """Constant time for each member: a newcomer, a uniform vertex, or a uniform earlier repeat."""
    uniform, members, repeats, vertices = random.Random(1).random, [], [], 0
    for m in range(APPEARANCES):
        u = uniform() * (theta + m)
        if u < m - vertices:
            vertex = repeats[int(u)]
            repeats.append(vertex)
        elif u < m - alpha * vertices:
            vertex = int((u - m + vertices) / (1 - alpha))
            repeats.append(vertex)
        else:
            vertex, vertices = vertices, vertices + 1
        members.append(vertex)
    return members


def rows() -> Iterator[Row]:
    for alpha in (0.6, 0.8):
        model = Hollywood(alpha, 50)
        times = race(lambda m=model: m.simulate(APPEARANCES // 2, seed=1), lambda a=alpha: python_loop(a, 50))
        yield Row(f"Hollywood draws, 1M edges, alpha {alpha}", "a constant-time Python loop", *times, 5)

    rng = np.random.default_rng(1)
    degrees = rng.zipf(2.2, 1_000_000) + rng.poisson(2, 1_000_000)
    listed = degrees.tolist()
    # The peer always bootstraps a p-value. This precision asks it for the fewest replicates.
    times = race(lambda: fit_power_law(degrees), lambda: igraph.power_law_fit(listed, p_precision=0.5))
    yield Row("Power-law fit, 1M degrees", "igraph", *times, 10)
