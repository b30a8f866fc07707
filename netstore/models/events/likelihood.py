"""The likelihood of one part of the model, its maximum, and cluster-robust standard errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netstore.models.events.history import RiskSets
from netstore.numerics.newton import Derivatives, Maximum, maximise

#: Events are clustered into this many consecutive periods.
PERIODS = 40
#: The first steps of a search use about this many tables.
_WARM_UP_TABLES = 8


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A conditional logit, or with `exposure` a piecewise-constant hazard.

    Attributes:
        tables: The candidates of each choice.
        counts: The number of events that each choice stands for.
        rows: The number of each choice's row. Choices of one row are not independent.
        exposure: The time since the previous event, for each choice.
    """

    tables: Sequence[RiskSets]
    counts: np.ndarray
    rows: np.ndarray
    exposure: np.ndarray | None = None

    def keeping(self, terms: np.ndarray) -> Likelihood:
        """The likelihood of the terms in a mask."""
        if terms.all():
            return self
        return replace(self, tables=[replace(table, values=table.values[terms]) for table in self.tables])

    def _expected(self, table: RiskSets, coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """A table's log-likelihood, each candidate's expected count, and the statistics about their means."""
        log_rates, counts = coefficients @ table.values, self.counts[table.choices]
        if self.exposure is not None:
            expected = (
                np.exp(np.minimum(log_rates, 300))
                * table.weight
                * table.per_candidate(self.exposure[table.choices])
            )
            return counts @ log_rates[table.chosen] - expected.sum(), expected, table.values
        shares, log_totals = table.softmax(log_rates)
        centred = table.per_candidate(table.sums(table.values * shares))
        np.subtract(table.values, centred, out=centred)
        return counts @ (log_rates[table.chosen] - log_totals), shares * table.per_candidate(counts), centred

    def derivatives(self, coefficients: np.ndarray, ridge: float = 0.0) -> Derivatives:
        """The log-likelihood less a ridge penalty, its gradient and the information."""
        penalty = ridge * self.units**2
        value, gradient = -penalty @ coefficients**2 / 2, -penalty * coefficients
        information = np.diag(penalty)
        for table in self.tables:
            part, expected, centred = self._expected(table, coefficients)
            value += part
            gradient += centred[:, table.chosen] @ self.counts[table.choices]
            if self.exposure is not None:
                gradient -= centred @ expected
            information += (centred * expected) @ centred.T
        return float(value), gradient, information

    @cached_property
    def units(self) -> np.ndarray:
        """The size of each statistic where it is not zero: the scale on which a coefficient is large."""
        cases = np.abs(np.hstack([table.values[:, table.chosen] for table in self.tables]))
        typical = cases.sum(axis=1) / np.maximum((cases > 0).sum(axis=1), 1)
        return np.where(typical > 0, typical, 1.0)

    def dependent_terms(self) -> dict[int, list[int]]:
        """For each term that is a combination of earlier ones within every choice, those earlier ones."""
        information = self.derivatives(np.zeros(len(self.units)))[2]
        spread, events = np.sqrt(np.diag(information)), self.counts.sum()
        varying = spread > 1e-9 * self.units * np.sqrt(events)
        scale = np.where(varying, spread, 1)
        correlation, kept, dependent = information / np.outer(scale, scale), [], {}  # type: ignore[var-annotated]
        for term in range(len(spread)):
            weights = np.linalg.solve(correlation[np.ix_(kept, kept)], correlation[kept, term])
            if varying[term] and 1 - weights @ correlation[kept, term] > 1e-10:
                kept.append(term)
            else:
                dependent[term] = [
                    k for k, w in zip(kept, weights, strict=True) if varying[term] and abs(w) > 1e-5
                ]
        return dependent

    def maximum(self, ridge: float, start: np.ndarray) -> Maximum:
        """Newton's method, from the maximum of a part of the data where there are many."""
        if len(self.tables) >= 3 * _WARM_UP_TABLES:
            part = replace(self, tables=self.tables[1 :: len(self.tables) // _WARM_UP_TABLES])
            start = maximise(lambda at: part.derivatives(at, max(ridge, 0.01)), start, self.units, 1.0).point
        return maximise(lambda at: self.derivatives(at, ridge), start, self.units, 1e-2 if ridge else 1e-4)

    def robust_variances(self, best: Maximum, vertices: int) -> np.ndarray:
        """The largest of the model's own variance and three sandwich estimates.

        The clusters are events, consecutive periods, and pairs that share a vertex (Aronow, Samii and
        Assenova 2015). A candidate's share of the score is its residual (Lin and Wei 1989), so that a vertex
        answers for the events that it did not get as well.
        """
        ends = np.cumsum([0, *(len(table.weight) for table in self.tables)])
        influence, keys = np.empty((len(best.point), ends[-1]), np.float32), np.empty(ends[-1], np.int64)
        by_choice, size = [], vertices + 1
        for table, begin, end in zip(self.tables, ends, ends[1:], strict=False):
            _, residuals, centred = self._expected(table, best.point)
            residuals[table.chosen] -= self.counts[table.choices]
            influence[:, begin:end] = part = (best.covariance @ centred) * residuals
            by_choice.append(table.sums(part))
            low, high = np.minimum(table.source, table.target), np.maximum(table.source, table.target)
            keys[begin:end] = (low + np.int64(1)) * size + high + 1
        pairs, keys = (
            (np.arange(size**2), keys) if size**2 < len(keys) else np.unique(keys, return_inverse=True)
        )
        low, high = np.divmod(pairs, size)
        # A newcomer is a different vertex each time, so it is no cluster.
        linked = (low > 0) & (low != high)
        periods = np.arange(len(self.rows)) * PERIODS // len(self.rows)
        variances = []
        for candidates, choices in zip(influence, np.hstack(by_choice), strict=True):
            by_pair = np.bincount(keys, candidates, len(pairs))
            by_vertex = np.bincount(high, by_pair, size) + np.bincount(low[linked], by_pair[linked], size)
            dyadic = by_vertex[1:] @ by_vertex[1:] - by_pair[linked] @ by_pair[linked]
            others = (np.square(np.bincount(clusters, choices)).sum() for clusters in (self.rows, periods))
            variances.append(max(dyadic, *others))
        return np.maximum(variances, np.diag(best.covariance))
