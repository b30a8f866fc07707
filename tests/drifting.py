"""Logs whose order is not exchangeable, each for a different reason. Their settings are drawn at random."""

from dataclasses import replace

import numpy as np
import polars as pl

from netstore.networks import Interactions, Vertices


def _log(members):
    numbers = np.unique(members, return_inverse=True)[1]
    return Interactions.from_pairs(
        Vertices.numbered(numbers.max() + 1), numbers[::2], numbers[1::2], ordered=True
    )


def _spread(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _spells(rng, size, start, length):
    """Each vertex talks at a rate of its own while it is present. Time runs from 0 to 1."""
    begin, end = np.clip(start, 0, 1), np.clip(start + length, 0, 1)
    weight = rng.lognormal(0, rng.uniform(0.7, 1.8), len(start)) * (end - begin)
    who = rng.choice(len(start), 2 * size, p=weight / weight.sum())
    return _log(who[np.argsort(rng.uniform(begin[who], end[who]))])


def turnover(rng, size):
    """Vertices arrive at a steady rate and leave."""
    stay, arrivals = _spread(rng, 0.05, 2), _spread(rng, 30, size / 5)
    start = rng.uniform(-5 * stay, 1, int(arrivals * (1 + 5 * stay)))
    return _spells(rng, size, start, rng.exponential(stay, len(start)))


def boom(rng, size):
    """A community is founded, and its intake rises or falls. Stays are heavy-tailed."""
    start = rng.beta(rng.uniform(0.6, 2), rng.uniform(0.8, 3), int(_spread(rng, 100, size / 4)))
    return _spells(rng, size, start, _spread(rng, 0.02, 0.5) * rng.pareto(1.5, len(start)))


def shifts(rng, size):
    """A closed population, of which each member is present on a share of the days."""
    people, days = int(_spread(rng, 50, 1000)), rng.integers(5, 60)
    activity, attends = rng.lognormal(0, 1, people), rng.beta(rng.uniform(0.4, 2), 1, people)
    weights = activity * rng.gamma(0.7, size=(days, people)) * (rng.random((days, people)) < attends)
    return _log(np.concatenate([rng.choice(people, 2 * (size // days + 1), p=w / w.sum()) for w in weights]))


def _copying(rng, chance, memory):
    """A member is new with its own chance, and otherwise repeats the one a random lag before it."""
    places = np.arange(len(chance))
    lag = np.ceil(np.minimum(memory, places) * rng.random(len(chance)) ** 2).astype(int)
    copied = np.where(rng.random(len(chance)) < chance, places, places - lag)
    while (copied != copied[copied]).any():
        copied = copied[copied]
    return _log(copied)


def wandering(rng, size):
    """The logarithm of the chance of a newcomer is a random walk around a decline."""
    walk = rng.normal(0, rng.uniform(0.3, 1.2) / np.sqrt(2 * size), 2 * size).cumsum()
    decline = (np.arange(1, 2 * size + 1) / size) ** -rng.uniform(0, 0.7)
    return _copying(rng, _spread(rng, 0.004, 0.1) * np.exp(walk) * decline, _spread(rng, 1000, 2 * size))


def regimes(rng, size):
    """The chance of a newcomer jumps at three times."""
    era = np.searchsorted(np.sort(rng.uniform(0, 2 * size, 3)), np.arange(2 * size))
    decline = (np.arange(1, 2 * size + 1) / size) ** -rng.uniform(0.2, 0.9)
    return _copying(rng, _spread(rng, 0.004, 0.1) * rng.lognormal(0, 0.5, 4)[era] * decline, 2 * size)


def bursts(rng, size):
    """Exchangeable conversations, each of which repeats its pair several times."""
    weights = np.arange(1, int(_spread(rng, 200, 100_000))) ** -rng.uniform(0.8, 1.6)
    pairs = rng.choice(len(weights), (size, 2), p=weights / weights.sum())
    turns = np.repeat(np.arange(size), rng.geometric(1 / _spread(rng, 2, 20), size))[:size]
    return _log(pairs[turns].reshape(-1))


def cohorts(rng, size):
    """Most vertices arrive in a few waves, and the rest in a trickle."""
    people, waves = int(_spread(rng, 100, size / 4)), np.append(0, rng.random(rng.integers(2, 12)))
    share = rng.gamma(0.7, size=len(waves)) + (waves == 0) * _spread(rng, 0.5, 20)
    alone = rng.random(people) < rng.uniform(0.02, 0.4)
    start = np.where(alone, rng.random(people), rng.choice(waves, people, p=share / share.sum()))
    return _spells(rng, size, start, rng.exponential(_spread(rng, 0.2, 5), people))


def closing(rng, size):
    """At one time the intake all but stops, or grows several times over."""
    people, change, factor = int(_spread(rng, 100, size / 3)), rng.uniform(0.03, 0.7), _spread(rng, 0.005, 5)
    early = rng.random(people) < change / (change + factor * (1 - change))
    start = np.where(early, rng.uniform(0, change, people), rng.uniform(change, 1, people))
    return _spells(rng, size, start, rng.exponential(_spread(rng, 0.3, 5), people))


def fleet(rng, size):
    """A standing population that is slowly renewed."""
    people = int(_spread(rng, 100, size / 3))
    start = np.where(rng.random(people) < _spread(rng, 0.01, 0.4), rng.random(people), 0)
    return _spells(rng, size, start, rng.exponential(_spread(rng, 1, 10), people))


DRIFTS = (turnover, boom, shifts, wandering, regimes, bursts, cohorts, closing, fleet)


def repeated(log, rng, mean):
    """The log with each row repeated a geometric number of times, so that its rows come in bursts."""
    return log.take(np.repeat(np.arange(log.rows), rng.geometric(1 / mean, log.rows)))


def zipf(rng, size, vertices=2000, exponent=1.0):
    """Independent edges in a finite population whose weights follow Zipf's law."""
    weights = np.arange(1, vertices + 1) ** -exponent
    return _log(rng.choice(vertices, 2 * size, p=weights / weights.sum()))


def toss_by_period(log, periods, rng, within=0.0):
    """The log with a label that is tossed once a period, and flipped in a share `within` of the rows."""
    times = np.arange(log.rows) if log.time is None else log.time.rank("min").to_numpy() - 1
    heads = rng.integers(2, size=periods)[times.astype(np.int64) * periods // log.rows]
    return replace(log, attributes=pl.DataFrame({"coin": heads ^ (rng.random(log.rows) < within)}))
