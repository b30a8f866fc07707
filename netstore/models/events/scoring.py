"""The probability of each member of each interaction given all before it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from netstore.core.errors import InputError
from netstore.models.events import layout as at
from netstore.models.events.estimation import senders_first
from netstore.models.events.history import RiskSets, RunningHistory, choices_in, for_each_part
from netstore.models.events.layout import Sampling
from netstore.networks import Interactions

SAMPLING = Sampling(whole=64, partners=8, members=4, draws=24)


def member_scores(model: Any, log: Interactions, first: int) -> np.ndarray:
    """The log-probability of each entry of `members` from row `first` on.

    It is exact up to 64 vertices. Beyond, each total rate is estimated from controls.
    """
    if model.risk == "dyad":
        raise InputError("A model with `risk='dyad'` gives no probability to each member in turn.")
    log, rows = senders_first(log, model.modes), np.arange(first, log.rows)
    scores = np.zeros(len(log.members))

    def score(part: int) -> None:
        terms, coefficients = model.part(part)
        history = RunningHistory(terms, model.rules, log.vertices, model.modes, model.covariates)
        events = history.events(log)
        choices, _ = choices_in(events, rows, part, rows, 0)
        for table in history.tables(events, choices._replace(keys=choices.end), part, SAMPLING):
            scores[choices.end[table.choices]] = _log_probabilities(table, coefficients, part)

    for_each_part(score, (at.SENDER, at.RECEIVER), log)
    if model.modes and not log.directed:
        scores[::2] -= math.log(2)
    return scores[log.offsets[first] :]


def _log_probabilities(table: RiskSets, coefficients: np.ndarray, part: int) -> np.ndarray:
    """Each case's log-probability. Controls estimate its total rate; the delta method unbiases the log."""
    vertices, log_rates = table.target if part else table.source, coefficients @ table.values
    is_case, draws = vertices == table.per_candidate(vertices[table.chosen]), SAMPLING.draws
    drawn = (table.weight != 1) & ~is_case
    weight = table.weight * ~is_case
    weight *= np.where(drawn & table.per_candidate(table.weight[table.chosen] != 1), draws / (draws - 1), 1)
    weight[table.chosen] = 1
    table.weight[:] = weight
    shares, log_totals = table.softmax(log_rates)
    variance = table.sums((shares * drawn) ** 2) - table.sums(shares * drawn) ** 2 / draws
    return np.where(table.chosen < 0, -np.inf, log_rates[table.chosen] - log_totals - variance / 2)
