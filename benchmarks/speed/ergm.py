"""The ERGM, p1, the TERGM and the latent space model, against ergmx. It needs NETSTORE_TEST_DATA."""

import os
from collections.abc import Iterator
from pathlib import Path

import ergmx
import igraph
import numpy as np

from benchmarks.harness import Row, race, seconds
from netstore import Graph
from netstore.models import ERGM, P1, LatentSpace
from netstore.numerics.mcmc import effective_sizes
from tests.models.exponential import published


def _igraph(graph: Graph) -> igraph.Graph:
    ties = np.column_stack([graph.source, graph.target]).tolist()
    attributes = graph.vertices.attributes.to_dict(as_series=False)
    return igraph.Graph(graph.size, ties, directed=graph.directed, vertex_attrs=attributes)


def _proposals(job: str, model: ERGM, graph: Graph) -> Row:
    """Our steps that find no pair to weigh cost time, and are not counted as proposals."""
    law, theirs, steps = model._on(graph), _igraph(graph), 2_000_000
    chain, rng = law.space.chain(graph.keys), np.random.default_rng(1)
    options = {"nsim": 100, "interval": steps // 100, "burnin": 0, "output": "stats", "seed": 1}
    times = race(
        lambda: chain.sample(law.coefficients, 100, steps // 100, rng),
        lambda: ergmx.simulate(theirs, model.terms, law.coefficients, **options),
        warm=False,
    )
    return Row(job, "ergmx", times[0] * 3e9 / chain.proposals, times[1] * 1e9 / steps, 2, "ns")


def _monte_carlo_fit(mesa: Graph) -> Iterator[Row]:
    ours, theirs = [], []
    times = (
        seconds(lambda: ours.append(ERGM.fit(mesa, terms=published.MESA_TERMS, seed=1))),
        seconds(lambda: theirs.append(ergmx.ergm(_igraph(mesa), published.MESA_TERMS, seed=1))),
    )
    yield Row("ERGM fit, Mesa with five terms", "ergmx", *times, 2, note="log-likelihood included")
    errors = (100 / np.sqrt(effective_sizes(trace).min()) for trace in (ours[0].trace, theirs[0].sample))
    yield Row("Monte Carlo error of that fit", "ergmx", *errors, 1, "% of a standard error")


def _latent_space(sampson: Graph) -> Row:
    peer = _igraph(sampson)
    theirs = ergmx.ergmm(peer, "euclidean(d=2)", seed=1)
    wanted = effective_sizes(theirs.sample["beta"].reshape(len(theirs.chain_breaks), -1, 1))[0]
    options = {"effective_size": max(1000, int(wanted) + 1), "seed": 1}
    found = LatentSpace.fit(sampson, **options).diagnostics["effective_size"][0]
    times = race(
        lambda: LatentSpace.fit(sampson, **options),
        lambda: ergmx.ergmm(peer, "euclidean(d=2)", seed=1),
        rounds=1,
        warm=False,
    )
    note = f"effective draws of the intercept: {found:,.0f} against {wanted:,.0f}"
    return Row("Latent space, Sampson", "ergmx", *times, 2, note=note)


def rows() -> Iterator[Row]:
    data = Path(os.environ["NETSTORE_TEST_DATA"])
    mesa, sampson = published.load(data, "mesa"), published.load(data, "sampson")
    _, terms, reference = published.ERGM_FITS[-1]
    fitted = ERGM(terms, [value for value, _ in reference.values()], vertices=mesa.vertices)
    yield _proposals("ERGM proposal, Mesa with five terms", fitted, mesa)
    large = ERGM("edges + gwesp(0.25, fixed=TRUE)", [-8.5, 2.2])
    yield _proposals("ERGM proposal, 10,000 vertices", large, large.simulate(10_000, seed=1))
    yield from _monte_carlo_fit(mesa)
    peer = _igraph(sampson)
    times = race(
        lambda: P1.fit(sampson), lambda: ergmx.ergm(peer, "edges + mutual + sender + receiver"), rounds=1
    )
    yield Row("p1, Sampson", "ergmx", *times, 50)
    yield _latent_space(sampson)
