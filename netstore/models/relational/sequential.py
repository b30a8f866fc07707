"""Maximum likelihood for a law that gives the chance of each member in turn."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from netstore.core.results import Estimate

#: Parameters that are any positive number. The others lie between 0 and 1.
SCALES = frozenset({"theta", "concentration", "reciprocity"})
#: The precision of a faint normal prior on each logarithm or logit, which keeps a tiny log's fit finite.
PULL = 0.02


@dataclass(frozen=True, eq=False)
class SequentialFit:
    """The best parameters. `errors` are the standard errors of their logarithms or logits."""

    values: dict[str, float]
    errors: dict[str, float]
    log_likelihood: float

    def estimates(self, level: float) -> dict[str, Estimate]:
        """Normal intervals, on the log scale where a parameter cannot be near 0."""
        found = {}
        for name, value in self.values.items():
            if name in ("theta", "concentration"):
                logs = Estimate.wald(np.log(value), self.errors[name], level)
                low, high = np.exp(np.array([logs.low, logs.high])).tolist()
                found[name] = Estimate(value, value * self.errors[name], low, high)
            else:
                top = np.inf if name in SCALES else 1.0
                wald = Estimate.wald(value, self.errors[name] * value * (1 - value / top), level)
                low, high = np.clip(np.array([wald.low, wald.high]), 0, top).tolist()
                found[name] = Estimate(value, wald.se, low, high)
        return found


def fit_sequence(chances: Callable[..., np.ndarray], start: Mapping[str, float]) -> SequentialFit:
    """Maximise the product of `chances(**parameters)`.

    The outer product of the members' scores stands in for the information (Berndt, Hall, Hall and
    Hausman), and a step that does not help is damped.
    """
    scale = np.array([name in SCALES for name in start])

    def named(point: np.ndarray) -> dict[str, float]:
        return dict(
            zip(start, np.where(scale, np.exp(point), 1 / (1 + np.exp(-point))).tolist(), strict=True)
        )

    def height(point: np.ndarray, at: np.ndarray) -> float:
        return float(np.log(at).sum() - PULL / 2 * ((point - origin) ** 2).sum())

    given, unit = np.array(list(start.values())), np.eye(len(start))
    point = origin = np.log(given / np.where(scale, 1, 1 - given))
    current, damping = chances(**named(point)), 1.0
    for _ in range(60):
        scores = np.array([chances(**named(point + 1e-6 * axis)) / current - 1 for axis in unit]) / 1e-6
        slope, information = scores.sum(axis=1) - PULL * (point - origin), scores @ scores.T + PULL * unit
        here = height(point, current)
        for _ in range(12):
            trial = np.clip(
                point + np.clip(np.linalg.solve(information + damping * unit, slope), -3, 3), -20, 30
            )
            there = chances(**named(trial))
            if (gain := height(trial, there) - here) > 0:
                point, current, damping = trial, there, damping / 5
                break
            damping = 8 * damping + 0.1
        if gain < 0.02:
            break
    errors = np.sqrt(np.diag(np.linalg.inv(information))).tolist()
    return SequentialFit(named(point), dict(zip(start, errors, strict=True)), float(np.log(current).sum()))
