"""Forecasts from a scan, whose rows come in no order and whose tests use excerpts, on logs that drift."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import polars as pl

import netstore
from benchmarks.accuracy.misspecification.harness import Case, Interval
from netstore.scans import rows
from tests.drifting import DRIFTS

SIZE = 8000


@patch.multiple(rows, FEW_ROWS=0, SAMPLED=SIZE // 2, LATEST=SIZE // 2)
def forecast(seed: int) -> dict[str, Interval]:
    rng = np.random.default_rng(seed)
    log = DRIFTS[seed % len(DRIFTS)](rng, 2 * SIZE)
    log = replace(log, time=pl.int_range(log.rows, eager=True)).between(before=2 * SIZE)
    past = log.between(before=SIZE)
    shuffled = past.to_frame().sample(fraction=1, shuffle=True, seed=seed)
    made = netstore.forecast(netstore.scan(shuffled, block_rows=SIZE // 3), SIZE, seed=seed)
    came = np.count_nonzero(log.degrees) - np.count_nonzero(past.degrees)
    return {"new vertices": Interval(made.new_vertices, came, level=0.9)}


CASES = [Case("forecast from a scan, drifting logs", forecast, replicates=270)]
