"""The Markov model's gain on real logs, and how often `compare` finds the model behind simulated ones.

Run `python -m benchmarks.accuracy.comparison` with NETSTORE_TEST_DATA set.
"""

import os
from pathlib import Path

import numpy as np

import netstore
from netstore.models import Components, Hollywood, Markov, Propensity, RelativePropensity, StickBreaking
from netstore.stats.ordering import as_sequence, follows_another
from tests.forecasts import oriented_at_random, timed_logs

RUNS, SIZE = 40, 3000
_RANKS = 1 / np.arange(1, 101)
SOURCES = {
    "hollywood": [Hollywood(0.6, 50), Hollywood(-0.5, 100), Hollywood(0.3, 20, {2: 0.5, 4: 0.5})],
    "markov": [
        Markov(0.5, 30),
        Markov.example(),
        Markov(0.5, 30, concentration=50, discount=0.8),
        Markov(0.3, 50, recency=0.2, burst=0.3, sizes={3: 1.0}, kind="path"),
    ],
    "smoothed-components": [
        Components.example(),
        Components(_RANKS, _RANKS[::-1]),
        StickBreaking(0.5, 20, 0.5, concentration=100),
    ],
    "smoothed-propensity": [
        Propensity({"1,2,3": 0.4, "4,2,1": 0.3, "1,0": 0.2, "3,1": 0.1}),
        Propensity.example(),
    ],
    "smoothed-relative-propensity": [
        RelativePropensity({"a": {"1,2": 0.5, "2,1": 0.3, "3,4": 0.2}, "b": {"1,2": 0.2, "3,4": 0.8}})
    ],
}


def later_member_bits(log: netstore.Interactions) -> list[float]:
    """The loss on the last fifth under Hollywood fitted to it all, and Markov fitted to the rest."""
    log = oriented_at_random(log) if log.kind == "edge" and not log.directed else log
    log, first = as_sequence(log, 0, np.random.default_rng(0)), int(0.8 * log.rows)
    training, later = log.take(np.arange(first)), follows_another(log.offsets)[log.offsets[first] :]
    fits = [Hollywood.fit(log), *(Markov.fit(training, recency=on, seed=1) for on in (False, True))]
    return [-fit.model.score(log, first)[later].mean() / np.log(2) for fit in fits]


def main() -> None:
    print("| Log | hollywood | markov without recency | markov |\n|---|---|---|---|")
    for name, log in timed_logs(Path(os.environ["NETSTORE_TEST_DATA"])).items():
        print(f"| {Path(name).name} |", " | ".join(f"{bits:.2f}" for bits in later_member_bits(log)), "|")
    print()
    for name, models in SOURCES.items():
        label = "label" if name == "smoothed-relative-propensity" else None
        for model in models:
            logs = (model.simulate(SIZE, seed=seed) for seed in range(RUNS))
            hits = sum(netstore.compare(log, label=label, seed=1).models[0].name == name for log in logs)
            print(f"{name} was ranked first in {hits} of {RUNS} draws from {str(model)[:70]}", flush=True)


if __name__ == "__main__":
    main()
