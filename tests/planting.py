"""Events to plant in one period of a log. Each returns the new log, and the vertices that are to blame."""

import numpy as np
import polars as pl

import netstore
from netstore.networks import Interactions, times

DAY = 86_400


def working_days(log):
    """The start of each weekday after the first fifth of the log that has at least the median count."""
    starts, period = times.periods(log.time, "1d")
    counts, starts = np.bincount(period), starts.to_numpy()
    weekday = (starts // DAY + 3) % 7 < 5
    usual = (counts >= np.median(counts)) & (counts <= np.quantile(counts, 0.9))
    return starts[weekday & usual & (np.arange(len(starts)) > len(starts) // 5)][:-1]


def with_edges(log, day, source, target, rng):
    """The log with these edges at random times of the day, each with the attributes of some other row."""
    when = pl.Series(day + rng.integers(DAY, size=len(source))).cast(log.time.dtype)
    attributes = (
        log.attributes[rng.integers(log.rows, size=len(source))] if log.attributes.width else pl.DataFrame()
    )
    fields = {"time": when, "directed": log.directed, "attributes": attributes}
    return netstore.concat([log, Interactions.from_pairs(log.vertices, source, target, **fields)])


def known(log, day):
    return np.unique(log.between(None, day).members)


def strangers(log, day, rng):
    """An account writes to 40 strangers."""
    account = rng.choice(np.unique(log.between(None, day).source))
    partners = np.append(log.target[log.source == account], account)
    targets = rng.choice(np.setdiff1d(known(log, day), partners), 40, replace=False)
    return with_edges(log, day, np.full(40, account), targets, rng), [account]


def surge(log, day, rng):
    """A day has four times its interactions."""
    own = log.between(day, day + DAY)
    return with_edges(log, day, np.tile(own.source, 3), np.tile(own.target, 3), rng), []


def silence(log, day, rng):
    """A working day has no interactions."""
    return log.take(~log.time.is_between(day, day + DAY, closed="left").to_numpy()), []


def clique(log, day, rng):
    """Ten vertices all meet one another."""
    members = rng.choice(known(log, day), 10, replace=False)
    source, target = np.triu_indices(10, 1)
    return with_edges(log, day, members[source], members[target], rng), list(members)


EVENTS = (strangers, surge, silence, clique)


def is_found(log, event, day, rng):
    """Whether a planted event is in a top ten: its culprits among the vertices, or its day among the periods.

    One account's doing counts only among the vertices.
    """
    planted, culprits = event(log, day, rng)
    found, names = netstore.anomalies(planted, "1d"), log.vertices.names.gather(culprits)
    blamed = found.vertices.filter(pl.col("vertex").is_in(names.implode()), pl.col("start") == day).height > 0
    return blamed or (len(culprits) != 1 and day in found.periods["start"])
