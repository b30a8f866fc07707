"""Coverage, level and power on histories: `python -m benchmarks.accuracy.dynamic`."""

import numpy as np

from netstore.inference.hypotheses.increments import exchangeability_test, levy_test
from netstore.models import ErdosRenyi, Levy, MarkovGraphon, Rewiring

FITS, TESTS = 1000, 400
UNEVEN = {"times": [0, 0.4, 1.5, 2, 4.5]}
HUBS = np.array([[0.2, 0.05], [0.05, 0.02]])

#: The law, how it is observed, the options of the fit, and the true values.
COVERAGE = {
    "rewiring, 4 waves": (
        Rewiring(0.05, 0.3),
        {"until": 3},
        {},
        {"form": np.log(0.05 / 0.95), "persist": np.log(0.7 / 0.3)},
    ),
    "rewiring by block, 4 waves": (
        Rewiring(HUBS, 0.3),
        {"until": 3},
        {"blocks": "block"},
        {"form_probability[0, 0]": 0.2, "form_probability[0, 1]": 0.05, "dissolve_probability[1, 1]": 0.3},
    ),
    "rewiring, 5 uneven waves": (
        Rewiring(0.1, 0.5, continuous=True),
        UNEVEN,
        {},
        {"form_rate": 0.1, "dissolve_rate": 0.5},
    ),
    "rewiring, unbroken": (
        Rewiring(0.1, 0.5, continuous=True),
        {"until": 2},
        {},
        {"form_rate": 0.1, "dissolve_rate": 0.5},
    ),
    "levy, 4 waves": (Levy(0.1), {"until": 3}, {}, {"flip": 0.1}),
    "levy, 5 uneven waves": (Levy(0.2, continuous=True), UNEVEN, {}, {"flip_rate": 0.2}),
}

#: The law, and its blocks as the tests are told them.
REJECTIONS = {
    "Levy, dependent flips": (Levy(increment=[ErdosRenyi(p=0.01), ErdosRenyi(p=0.15)]), None),
    "Levy by block, blocks given": (Levy(HUBS), "block"),
    "Levy by block, blocks not given": (Levy(HUBS), None),
    "rewiring": (Rewiring(0.05, 0.3), None),
    "Markovian graphon": (MarkovGraphon.example(), None),
}


def coverage() -> None:
    for name, (law, run, options, truth) in COVERAGE.items():
        histories = (law.simulate(40, seed=seed, initial="stationary", **run) for seed in range(FITS))
        fits = [type(law).fit(history, **options).parameters for history in histories]
        shares = (
            f"{key} {np.mean([fit[key].covers(value) for fit in fits]):.1%}" for key, value in truth.items()
        )
        print(f"{name}: {', '.join(shares)}", flush=True)


def rejections() -> None:
    for name, (law, blocks) in REJECTIONS.items():
        p_values = []
        for seed in range(TESTS):
            history = law.simulate(25, until=6, initial=ErdosRenyi(p=0.15), seed=seed)
            options = {"blocks": blocks, "replicates": 39, "seed": TESTS + seed}
            levy, exchangeable = levy_test(history, **options), exchangeability_test(history, **options)
            p_values.append((levy.p_value, levy.statistics["p_value"][1], exchangeable.p_value))
        joint, alone, exchangeable = (np.array(p_values) <= 0.05).mean(axis=0)
        print(f"{name}: levy {joint:.1%}, order {alone:.1%}, exchangeability {exchangeable:.1%}", flush=True)


if __name__ == "__main__":
    coverage()
    rejections()
