"""Fits beside statnet's, and the coverage of intervals, for the exponential families and latent space.

Run `python -m benchmarks.accuracy.ergm` with NETSTORE_TEST_DATA set.
"""

import os
from pathlib import Path

import numpy as np

from netstore import FitError
from netstore.models import ERGM, P1, TERGM, DyadIndependence, LatentSpace
from tests.models.exponential import published

data = Path(os.environ["NETSTORE_TEST_DATA"])
references = [(ERGM, *row) for row in published.ERGM_FITS]
references.append((TERGM, "sampson waves", "edges + mutual", published.TERGM_FIT))
references.append((LatentSpace, "sampson", "edges", published.LATENT_FIT))
for family, name, terms, reference in references:
    network = published.load(data, name)
    gap = published.worst_gap(family.fit(network, terms=terms, seed=1), reference)
    print(
        f"{family.name}, {name}, {terms}: at most {gap:.2f} standard errors from R",
        flush=True,
    )


def coverage(model, size, replicates, truth=None, until=None, **options):
    truth, fits = truth or model.coefficients, []
    for seed in range(replicates):
        network = model.simulate(size, seed=seed, **({"until": until} if until else {}))
        try:
            fits.append(type(model).fit(network, seed=seed, **options))
        except FitError as error:
            print(f"  seed {seed}: {error}")
    shares = {label: np.mean([fit.parameters[label].covers(truth[label]) for fit in fits]) for label in truth}
    listed = ", ".join(f"{label} {share:.1%}" for label, share in shares.items())
    print(f"{model.name}, {size} vertices, {len(fits)} of {replicates} fits: {listed}", flush=True)


coverage(DyadIndependence(-2.5, 2), 50, 1000, {"theta": -2.5, "rho": 2})
coverage(
    P1(-2, 2, [0, 0.5, -0.5], [0, -0.5]), 100, 200, {"theta": -2, "rho": 2, "alpha.1": 0.5, "beta.1": -0.5}
)
clustered = ERGM("edges + nodematch(group) + gwesp(0.25)", [-3.5, 1, 0.5], vertices={"group": ["a", "b"]})
coverage(clustered, 50, 100, terms=clustered.terms, effective_size=100)
coverage(TERGM("edges + mutual", [-3.5, 2, 0.3, 1]), 60, 200, until=3)
closing = TERGM("Form(~edges + gwesp(0.25)) + Persist(~edges)", [-3.5, 0.4, 0])
coverage(closing, 30, 60, until=3, terms=closing.terms, effective_size=100)
placed = LatentSpace(
    [1.5, 1], "edges + nodematch(side)", variance=4, directed=True, vertices={"side": [0, 1]}
)
truth = {"intercept": 1.5, "nodematch.side": 1, "variance": 4}
coverage(placed, 30, 100, truth, terms=placed.terms, effective_size=100)
