"""Coverage of the Hollywood intervals, and the power-law exponent beside the powerlaw package's."""

import warnings

import numpy as np
import powerlaw

from netstore.models import Hollywood
from netstore.stats.power_law import fit_power_law

for alpha, theta, size in [(0.6, 50, 10_000), (0.2, 20, 2000), (0.0, 100, 5000), (-0.5, 250, 5000)]:
    fits = [Hollywood.fit(Hollywood(alpha, theta).simulate(size, seed=seed)) for seed in range(1000)]
    covered = {
        name: float(np.mean([fit.parameters[name].covers(truth) for fit in fits]))
        for name, truth in (("alpha", alpha), ("theta", theta))
    }
    print(f"alpha {alpha}, theta {theta}, {size:,} edges: 95% intervals cover {covered}")

warnings.simplefilter("ignore")
rng = np.random.default_rng(1)
for exponent in (1.8, 2.2, 2.7):
    degrees = rng.zipf(exponent, 20_000) + rng.poisson(1, 20_000)
    ours = fit_power_law(degrees)
    exact = {"discrete": True, "estimate_discrete": False, "parameter_ranges": {"alpha": [1, 10]}}
    theirs = powerlaw.Fit(degrees, xmin=ours.tail_from, verbose=0, **exact)
    print(f"tail from {ours.tail_from}: exponent {ours.exponent:.5f}, powerlaw {theirs.power_law.alpha:.5f}")
