"""Bias and coverage of estimates from samples: `python -m benchmarks.accuracy.sampling [PART ...]`.

The parts are `totals`, `paths` and `correction`. The first two read the folder named by NETSTORE_TEST_DATA.
"""

import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

import netstore
from netstore.inference.study import Study
from netstore.models import Hollywood


def read(file: str, **options: str | bool) -> netstore.Interactions:
    return netstore.read(Path(os.environ["NETSTORE_TEST_DATA"]) / file, **options)


def report(label: str, study: Study) -> None:
    truth = pl.col("truth")
    table = study.bias.filter(pl.col("sd") > 0).select(
        "scheme",
        "size",
        "statistic",
        "truth",
        "naive",
        "coverage",
        "answered",
        bias=pl.col("bias") / truth,
        bias_se=pl.col("bias_se") / truth,
        sd=pl.col("sd") / truth,
    )
    print(f"{label} (bias and sd as shares of the truth)\n{table}", flush=True)


def totals() -> None:
    """Samples of a tenth of the interactions, ties or vertices, and snowballs from a hundredth."""
    messages = read("edges/CollegeMsg.txt.gz", columns="source,target,time", undirected=True)
    networks = {
        "Wiki-Vote": read("edges/Wiki-Vote.txt"),
        "CollegeMsg": messages,
        "CollegeMsg as a simple graph": netstore.threshold(messages),
    }
    wanted = ["interactions", "ties", "triangles", "interaction_triangles", "vertices"]
    for label, network in networks.items():
        graph = isinstance(network, netstore.Graph)
        schemes, statistics = (
            (["edges"], ["triangles"]) if graph else (["edges", "vertices", "snowball"], wanted)
        )
        report(label, netstore.study(schemes, network, statistics=statistics, replicates=500, seed=1))


def paths() -> None:
    """Samples of 5,000 flight itineraries."""
    flights = read("paths/US_flights_train.ngram.gz")
    report("US flights", netstore.study("paths", flights, 5000, seed=1))


def correction(replicates: int = 8) -> None:
    """Induced one-wave snowballs of 100 seeds, each from its own network of 100,000 interactions."""
    print("alpha  naive bias  corrected bias  (its se)  naive rmse  corrected rmse  covered")
    for turn, alpha in enumerate((0.4, 0.5, 0.6, 0.7)):
        fits = []
        for seed in range(turn * replicates, (turn + 1) * replicates):
            network = Hollywood(alpha, 50).simulate(100_000, seed=seed)
            fits.append(
                netstore.fit("hollywood", netstore.sample("snowball", network, 100, seed=seed), seed=seed)
            )
        naive = np.array([fit.naive["alpha"].estimate for fit in fits]) - alpha
        errors = np.array([fit.parameters["alpha"].estimate for fit in fits]) - alpha
        covered = sum(fit.parameters["alpha"].covers(alpha) for fit in fits)
        print(
            f"{alpha:5}  {naive.mean():10.3f}  {errors.mean():14.4f}  "
            f"{errors.std(ddof=1) / replicates**0.5:8.4f}  {np.mean(naive**2) ** 0.5:10.3f}  "
            f"{np.mean(errors**2) ** 0.5:14.4f}  {covered} of {replicates}",
            flush=True,
        )


if __name__ == "__main__":
    pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3, tbl_formatting="NOTHING")
    for part in sys.argv[1:] or ("totals", "paths", "correction"):
        {"totals": totals, "paths": paths, "correction": correction}[part]()
