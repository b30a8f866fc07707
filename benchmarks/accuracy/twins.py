"""Twins of three public logs beside their originals: `python -m benchmarks.accuracy.twins [SEEDS] [LOG ...]`.

Each log gets one whole twin. Then the model behind it is drawn from with many seeds, to see if any explodes.
"""

import sys

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import data_folder
from netstore.models import build
from netstore.models.clocks.ticks import twin_times

STATISTICS = ("loops", "interactions", "pairs", "triangles", "busiest_pair", "pair_burstiness", "night_share")
CONTACTS = {"columns": "time,source,target,_,_", "undirected": True}


def school() -> netstore.Interactions:
    folder = data_folder() / "edges"
    names = ["id", "class", "sex"]
    pupils = pl.read_csv(folder / "metadata_2013.txt", separator="\t", has_header=False, new_columns=names)
    return netstore.read(folder / "High-School_data_2013.csv.gz", vertices=pupils, **CONTACTS)


LOGS = {
    "hospital": lambda: netstore.read(
        data_folder() / "edges/detailed_list_of_contacts_Hospital.dat.gz", **CONTACTS
    ),
    "school": school,
    "college": lambda: netstore.read(data_folder() / "edges/CollegeMsg.txt.gz", columns="source,target,time"),
}

if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 100
    print(f"| Log | Statistic | Original | Twin | Least of {seeds} seeds | Most |\n" + "|---" * 6 + "|")
    for name in sys.argv[2:] or LOGS:
        log = LOGS[name]()
        twin = netstore.simulate("relational-event", like=log, seed=1)
        model, generators = (
            build(twin.provenance.details["parameters"]),
            np.random.default_rng(2).spawn(seeds),
        )
        first = netstore.diff(log, twin).statistics
        others = [
            netstore.diff(log, model.draw_at(twin_times(log, rng), rng)).statistics for rng in generators
        ]
        for statistic in STATISTICS:
            drawn = [each[statistic]["b"] for each in others]
            cells = [first[statistic]["a"], first[statistic]["b"], min(drawn), max(drawn)]
            print(f"| {name} | {statistic} |", " | ".join(f"{cell:,.6g}" for cell in cells), "|", flush=True)
