"""Cases with a known outcome on which to score forecasts, and the scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import netstore
from netstore.inference.forecasting.result import Forecast
from netstore.stats.ties import tie_numbers

TIMED_LOGS = {
    "edges/CollegeMsg.txt.gz": {"columns": "source,target,time"},
    "edges/email-W3C.txt.gz": {"columns": "source,target,time"},
    "edges/soc-sign-bitcoinotc.csv.gz": {"columns": "source,target,_,time"},
    "edges/High-School_data_2013.csv.gz": {"columns": "time,source,target,_,_", "undirected": True},
    "edges/detailed_list_of_contacts_Hospital.dat.gz": {
        "columns": "time,source,target,_,_",
        "undirected": True,
    },
    "edges/tij_InVS13.dat.gz": {"columns": "time,source,target", "undirected": True},
    "hyperedges/email-Enron": {},
    "hyperedges/NDC-classes": {},
}


def timed_logs(folder):
    return {name: netstore.read(folder / name, **options) for name, options in TIMED_LOGS.items()}


def oriented_at_random(contacts, seed=0):
    """Undirected edges as directed ones, each flipped by a coin."""
    flip = np.random.default_rng(seed).integers(0, 2, contacts.rows).repeat(2)
    return replace(contacts, members=contacts.members[np.arange(len(flip)) ^ flip], directed=True)


class Case(NamedTuple):
    """A forecast from some rows of a log, and what the rows after them brought."""

    forecast: Forecast
    new_vertices: int
    new_ties: int


def case(log, rows, horizon, seed=1, start=0, **options):
    past, whole = (log.take(np.arange(start, start + end)) for end in (rows, rows + horizon))
    made = netstore.forecast(past, horizon, seed=seed, **options)
    return Case(
        made, np.count_nonzero(whole.degrees) - made.vertices, tie_numbers(whole).max() + 1 - made.ties
    )


class Scores(NamedTuple):
    """The mean absolute error in log(1 + count), whether each interval held, and their median width ratio."""

    error: float
    held: np.ndarray
    width: float


def scores(cases, forecast="new_vertices", outcome=None):
    made = [getattr(one.forecast, forecast) for one in cases]
    estimate, low, high = np.log1p([(e.estimate, e.low, e.high) for e in made]).T
    actual = np.log1p([getattr(one, outcome or forecast) for one in cases])
    held = (low <= actual) & (actual <= high)
    return Scores(np.abs(estimate - actual).mean(), held, np.median(np.exp(high - low)))
