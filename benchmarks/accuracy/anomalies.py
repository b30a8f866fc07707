"""How well `anomalies` finds planted and labelled events: `python -m benchmarks.accuracy.anomalies`.

It needs NETSTORE_TEST_DATA. The labels are used for scoring only.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import netstore
from netstore.inference.anomalies.ranking import usual_span
from netstore.networks import times
from tests.planting import DAY, EVENTS, is_found, working_days

RUNS = 20


def logs(folder: Path) -> dict[str, netstore.Interactions]:
    """Four logs of a month or more, with whole days in Unix seconds."""
    found = {
        "CollegeMsg": netstore.read(folder / "edges/CollegeMsg.txt.gz", columns="source,target,time"),
        "Bitcoin OTC": netstore.read(
            folder / "edges/soc-sign-bitcoinotc.csv.gz", columns="source,target,+rating,time"
        ),
        "Enron": netstore.read(folder / "events/enron.csv.gz"),
        "Wikipedia": netstore.read(folder / "events/wikipedia.csv.gz"),
    }
    return {
        name: log if log.time[0] > 1e8 else replace(log, time=log.time + 11_000 * DAY)
        for name, log in found.items()
    }


def row_scores(labelled: netstore.Interactions) -> np.ndarray:
    """Each row's score, which is that of its period plus those of its two ends in that period."""
    log = replace(labelled, attributes=pl.DataFrame())
    every = usual_span(log)
    periods, vertices, _ = netstore.anomalies(log, every).scores
    rows = pl.DataFrame(
        {"period": times.periods(log.time, every)[1], "source": log.source, "target": log.target}
    )
    parts = [rows.join(periods, "period", "left", maintain_order="left")["score"]]
    for end in ("source", "target"):
        parts.append(
            rows.join(
                vertices,
                left_on=["period", end],
                right_on=["period", "vertex"],
                how="left",
                maintain_order="left",
            )["score"]
        )
    return sum(part.fill_null(0).to_numpy() for part in parts)


def main() -> None:
    folder, rng = Path(os.environ["NETSTORE_TEST_DATA"]), np.random.default_rng(1)
    print(f"| Log | {' | '.join(event.__name__ for event in EVENTS)} | Alarms, untouched |\n{'|---' * 6}|")
    for name, log in logs(folder).items():
        days = working_days(log)
        found = [sum(is_found(log, event, day, rng) for day in rng.choice(days, RUNS)) for event in EVENTS]
        untouched, cells = netstore.anomalies(log), " | ".join(f"{n} of {RUNS}" for n in found)
        print(f"| {name} | {cells} | {untouched.alarms / untouched.scored:.1%} |", flush=True)
    darpa = netstore.read(folder / "events/darpa.csv.gz")
    attack, ranks = darpa.attributes["label"].to_numpy() == 1, pl.Series(row_scores(darpa)).rank().to_numpy()
    print(f"\nDARPA, ROC-AUC: {(ranks[attack].mean() - (attack.sum() + 1) / 2) / (~attack).sum():.3f}")
    bitcoin = netstore.read(folder / "events/bitcoinotc_labelled.csv.gz")
    late = (bitcoin.time > bitcoin.time.quantile(0.85)).to_numpy()
    hits = (bitcoin.attributes["label"].to_numpy() == 1)[late][
        np.argsort(-row_scores(bitcoin)[late], kind="stable")
    ]
    print(
        f"Bitcoin OTC, average precision: {(np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean():.3f}"
    )


if __name__ == "__main__":
    main()
