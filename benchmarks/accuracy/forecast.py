"""How often forecasts hold: `python -m benchmarks.accuracy.forecast`, with NETSTORE_TEST_DATA set."""

import os
from itertools import product
from pathlib import Path

import numpy as np

from netstore.models import Hollywood
from netstore.stats.degrees import DegreeCounts
from tests.drifting import DRIFTS
from tests.forecasts import Case, case, scores, timed_logs

HOLLYWOOD = [
    (Hollywood(0.6, 50), 2000, 2000),
    (Hollywood(0.3, 10), 500, 5000),
    (Hollywood(0.0, 100), 3000, 1000),
    (Hollywood(-0.5, 500), 1000, 1000),
    (Hollywood(0.85, 2, {1: 0.3, 2: 0.3, 8: 0.4}), 1000, 2000),
]


def report(name: str, cases: list[Case]) -> None:
    ours, ties = scores(cases), scores(cases, "new_ties")
    textbook = scores(cases, "hollywood", "new_vertices")
    figures = [f"{s.error:.2f}, {s.held.mean():.0%}" for s in (ours, textbook, ties)]
    print(
        f"| {name} | {len(cases)} | {figures[0]} | {ours.width:.1f} | {figures[1]} | {figures[2]} |",
        flush=True,
    )


def cut(logs: list, shares: tuple, ratios: tuple, start: float = 0.0) -> list[Case]:
    """Each log from `start`, cut after each share of its rows, with horizons in each ratio to the cut."""
    return [
        case(log, rows := int(share * log.rows), int(ratio * rows), seed, int(start * log.rows))
        for seed, (log, share, ratio) in enumerate(product(logs, shares, ratios))
        if start + share * (1 + ratio) <= 1
    ]


def hollywood_draws(runs: int = 60) -> None:
    cases, plug_in = [], []
    for seed, ((model, rows, horizon), _) in enumerate(product(HOLLYWOOD, range(runs))):
        log = model.simulate(rows + horizon, seed=seed)
        cases.append(case(log, rows, horizon, seed))
        past = log.take(np.arange(rows))
        fitted, counts = Hollywood.fit(past).model, DegreeCounts.of(past.degrees)
        plug_in.append(
            fitted.expected_vertices(horizon * fitted.size_distribution.mean, counts) - counts.vertices
        )
    report("Simulated from Hollywood", cases)
    error = np.abs(np.log1p(plug_in) - np.log1p([one.new_vertices for one in cases])).mean()
    print(f"\nOn Hollywood data the error is {scores(cases).error / error:.2f} times the plug-in forecast's.")


def main() -> None:
    logs = list(timed_logs(Path(os.environ["NETSTORE_TEST_DATA"])).values())
    rng = np.random.default_rng(2027)
    print("| Cases | Number | Error, held | Width | Hollywood | New ties |\n|---|---|---|---|---|---|")
    report("Eight timed logs, cut at 20, 35 and 50%, as many again", cut(logs, (0.2, 0.35, 0.5), (1,)))
    report("The same, 2% and 25% as many again", cut(logs, (0.25, 0.45, 0.7), (0.02, 0.25)))
    report("The same, 3 times as many again", cut(logs, (0.08, 0.13, 0.22), (3,)))
    report("The same, begun 45% of the way through", cut(logs, (0.1, 0.25), (0.5, 1), start=0.45))
    drifting = [drift(rng, 20_000) for drift in DRIFTS for _ in range(10)]
    report("Nine kinds of simulated drift", cut(drifting, (0.2, 0.5), (1,)))
    shuffled = [log.take(rng.permutation(log.rows), time=None, ordered=False) for log in logs * 3]
    simulated = [log.take(rng.permutation(log.rows), ordered=False) for log in drifting]
    report("The eight logs shuffled, as many again", cut(shuffled, (0.05, 0.2, 0.5), (1,)))
    report("The eight logs shuffled, 4 times as many again", cut(shuffled, (0.05, 0.1, 0.2), (4,)))
    report("The simulated logs shuffled, 1 and 4 times as many again", cut(simulated, (0.2,), (1, 4)))
    hollywood_draws()


if __name__ == "__main__":
    main()
