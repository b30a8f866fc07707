"""How often forecasts hold: `python -m benchmarks.accuracy.forecast`, with NETSTORE_TEST_DATA set.

The first rows are on logs that had no part in choosing the method or its constants. Keep it so: do not look
at them while changing either.
"""

import os
from itertools import product
from pathlib import Path

import numpy as np

import netstore
from netstore.models import Hollywood
from tests.drifting import DRIFTS
from tests.forecasts import case, scores, timed_logs

HELD_OUT = {
    "events/wikipedia.csv.gz": {},
    "events/darpa.csv.gz": {},
    "events/social_evolution_calls.csv": {},
}
#: Of a longer log, only so many rows are used.
MOST_ROWS = 500_000


def report(name: str, logs: list, shares: tuple, ratios: tuple, starts: tuple = (0.0,)) -> None:
    """Cut each log after each share of its rows from each start, with horizons in each ratio to the cut."""
    cuts = [
        (log, rows := int(share * log.rows), int(ratio * rows), seed, int(start * log.rows))
        for seed, (log, share, ratio, start) in enumerate(product(logs, shares, ratios, starts))
        if start + share * (1 + ratio) <= 1
    ]
    cases = [case(*cut) for cut in cuts]
    ours, textbook = scores(cases), scores([case(*cut, method="hollywood") for cut in cuts])
    cells = [
        f"{np.exp(s.error):.2f}, {s.held.mean():.0%}" for s in (ours, textbook, scores(cases, "new_ties"))
    ]
    print(f"| {name} | {len(cases)} | {cells[0]} | {ours.width:.1f} | {cells[1]} | {cells[2]} |", flush=True)


def main() -> None:
    folder, rng = Path(os.environ["NETSTORE_TEST_DATA"]), np.random.default_rng(2027)
    unseen = [netstore.read(folder / name, **options) for name, options in HELD_OUT.items()]
    unseen = [log.take(np.arange(min(log.rows, MOST_ROWS))) for log in unseen]
    logs = list(timed_logs(folder).values())
    print("| Cases | Number | Off by, held | Width | Hollywood alone | New ties |\n|---|---|---|---|---|---|")
    report("Three held-out logs, as many again", unseen, (0.1, 0.2, 0.35, 0.5), (1,), (0, 0.25, 0.5))
    report("The same, a quarter as many again", unseen, (0.2, 0.35, 0.5, 0.7), (0.25,), (0, 0.25, 0.5))
    report("Eight logs that were in view, as many again", logs, (0.2, 0.35, 0.5), (1,))
    report("The same, 3 times as many again", logs, (0.08, 0.13, 0.22), (3,))
    drifting = [drift(rng, 20_000) for drift in DRIFTS for _ in range(10)]
    report("Nine kinds of simulated drift", drifting, (0.2, 0.5), (1,))
    shuffled = [log.take(rng.permutation(log.rows), time=None, ordered=False) for log in logs * 3]
    report("The eight logs shuffled, 1 and 4 times as many again", shuffled, (0.05, 0.2), (1, 4))
    models = Hollywood(0.6, 50), Hollywood(-0.5, 500), Hollywood(0.85, 2, {1: 0.3, 2: 0.3, 8: 0.4})
    report("Drawn from Hollywood", [m.simulate(4000, seed=rng) for m in models * 40], (0.5,), (1,))


if __name__ == "__main__":
    main()
