"""The probability of each member of each interaction given all before it, for a log that keeps growing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from netstore.models.events import layout as at
from netstore.models.events.estimation import senders_first
from netstore.models.events.history import RunningHistory, Table, choices_in
from netstore.models.events.layout import Rules, Sampling
from netstore.models.events.terms import Term
from netstore.networks import Interactions, Vertices
from netstore.stats.modes import in_mode

SAMPLING = Sampling(whole=64, partners=8, members=4, draws=24)


class EventScorer:
    """Scores batches of rows in turn, and remembers them. The result does not depend on how they are cut.

    Scores are exact up to 64 vertices. Beyond, each total rate is estimated from controls.
    """

    def __init__(
        self,
        parts: Mapping[int, tuple[Sequence[Term], np.ndarray]],
        rules: Rules,
        vertices: Vertices,
        modes: Sequence[str] | None,
        covariates: Mapping[str, Any] | None,
        seed: int,
    ) -> None:
        self._parts, self._modes, self._seed, self._rows = parts, modes, seed, 0
        self._histories = {
            part: RunningHistory(terms, rules, vertices, modes, covariates)
            for part, (terms, _) in parts.items()
        }

    def score(self, batch: Interactions, first: int = 0, *, senders: bool = True) -> np.ndarray:
        """Return the log-probability of each entry of `members` from row `first` on.

        Args:
            batch: The next rows. Its vertex table extends that of the rows before.
            first: Earlier rows are only remembered.
            senders: If False on every call, first members score 0, which halves the work.
        """
        batch, rows = senders_first(batch, self._modes), np.arange(first, batch.rows)
        scores = np.zeros(len(batch.members))
        for part, history in list(self._histories.items())[not senders :]:
            history.grow_vertices(len(batch.vertices))
            counters = history.state.counters
            if self._modes:
                second = in_mode(batch, self._modes[1])
                history.state.mode[: len(second)] = second
            events, counters[at.ROWS] = history.events(batch, self._rows), 0
            choices, _ = choices_in(events, rows, part, rows, 0)
            choices = choices._replace(keys=(choices.end + counters[at.MEMBERS]) ^ (self._seed % 2**30 << 33))
            for table in history.tables(events, choices, part, SAMPLING):
                scores[choices.end[table.choices]] = _log_probabilities(table, self._parts[part][1], part)
            history.record(events)
        if self._modes and not batch.directed:
            scores[::2] -= math.log(2)
        self._rows += batch.rows
        return scores[batch.offsets[first] :]


def _log_probabilities(table: Table, coefficients: np.ndarray, part: int) -> np.ndarray:
    """The case counts once and the controls estimate the rest, with the delta method for the log."""
    vertices, log_rates = table.target if part else table.source, coefficients @ table.values
    is_case, draws = vertices == table.spread(vertices[table.chosen]), SAMPLING.draws
    drawn = (table.weight != 1) & ~is_case
    weight = table.weight * ~is_case
    weight *= np.where(drawn & table.spread(table.weight[table.chosen] != 1), draws / (draws - 1), 1)
    weight[table.chosen] = 1
    table.weight[:] = weight
    shares, log_totals = table.shares(log_rates)
    variance = table.sums((shares * drawn) ** 2) - table.sums(shares * drawn) ** 2 / draws
    return np.where(table.chosen < 0, -np.inf, log_rates[table.chosen] - log_totals - variance / 2)
