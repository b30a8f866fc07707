"""Change alarms whose false-alarm rate holds however long one watches.

The evidence is a ratio. Above is the probability of the stream under a mixture over the time of one change
and the parameters after it. Below is its highest probability with no change. Under any unchanging law of the
family that is at most the ratio to the true probability, a non-negative supermartingale that starts at 1. So
by Ville's inequality it ever reaches `threshold` with chance at most `1 / threshold`.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from dynamics.monitors.monitor import Monitor
from dynamics.processes import Arrivals, Evolution, InteractionProcess, Process
from dynamics.timeline import Span
from netstore.errors import InputError
from netstore.stats.degrees import DegreeCounts

if TYPE_CHECKING:
    from dynamics.session import Session

P = TypeVar("P", bound=Process)

#: Half of the prior on the time of the change lies within this many looks.
_MEDIAN_LOOK = 100


def _log_prior(look: Any) -> Any:
    """The prior that the change comes straight after a look. Over all looks it adds up to 1."""
    return np.log(_MEDIAN_LOOK / ((look + _MEDIAN_LOOK) * (look + _MEDIAN_LOOK + 1)))


def _log_sum(values: np.ndarray) -> float:
    top = float(values.max())
    return top + math.log(np.exp(values - top).sum()) if math.isfinite(top) else top


class Alarm(Monitor[P]):
    """Fires once, when the evidence for a change reaches `threshold`. `fired` is a SimPy event to wait on."""

    headline: ClassVar[str] = "log_evidence"
    # When it fires must not depend on the pace.
    live = False

    def __init__(self, process: P, every: Span | None = None, *, threshold: float = 20.0) -> None:
        super().__init__(process, every)
        if not 1 < threshold < math.inf:
            raise InputError(f"The alarm's threshold is {threshold}; it must be above 1, such as 20.")
        self.threshold = threshold
        #: The session time at which it fired.
        self.time: float | None = None

    def attach(self, session: Session) -> None:
        super().attach(session)
        self.fired = session.env.event()

    @abstractmethod
    def _look(self) -> tuple[float, float] | None:
        """The log of the evidence and the likeliest time of the change, or None if too little is new."""

    def read(self) -> dict[str, Any]:
        found = None if self.time is not None else self._look()
        if found is None:
            return {}
        evidence, change = found
        if evidence >= math.log(self.threshold):
            self.time = self.process.now
            self.fired.succeed(self.time)
        return {
            "alarm": self.time is not None,
            "alarm_time": self.time,
            "change_time": None if self.time is None else change,
            "log_evidence": min(evidence, 1e6),
            "false_alarm_rate": 1 / self.threshold,
        }


def _grid() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hollywood parameters in both regimes, and a prior that gives the finite one a tenth."""
    unbounded, finite = np.arange(0, 1, 0.02)[:, None], -np.geomspace(0.02, 50, 8)[:, None]
    scales = 2.0 ** np.arange(-2, 26)
    populations = np.ceil(np.geomspace(2, 1e7, len(scales)))
    theta = np.vstack([np.broadcast_to(scales, (len(unbounded), len(scales))), -finite * populations])
    alpha = np.vstack([unbounded, finite])
    prior = np.where(alpha < 0, 0.1 / len(finite), 0.9 / len(unbounded)) / len(scales)
    return alpha, theta, np.broadcast_to(np.log(prior), theta.shape)


class HollywoodAlarm(Alarm[InteractionProcess]):
    """Watches for a change in `alpha` or `theta`. With no change, the stream follows one Hollywood law.

    Sizes and times play no part. Before the change, the mixture predicts each stretch from a grid of
    parameters and the latest fit; after it, from the grid. A look costs time in the number of vertices.
    Below the threshold the evidence shown is a close upper bound, which spares most looks a fit.

    A past need not follow any Hollywood law, so a process that continues one is held against the
    parameters that it started with.
    """

    reads = InteractionProcess

    def __init__(self, process: InteractionProcess, every: Span | None = None, *, threshold: float = 20.0):
        from netstore.models.relational.hollywood import Hollywood
        from netstore.models.relational.hollywood_likelihood import Likelihood

        super().__init__(process, every, threshold=threshold)
        self._likelihood = Likelihood
        self._alpha, self._theta, self._prior = _grid()
        before = Likelihood(DegreeCounts.of(process.degrees))
        self._known = before.m > 0
        self._fit = (0.5, 1.0)
        if self._known:
            if (
                not isinstance(process, Arrivals)
                or not isinstance(process.model, Hollywood)
                or process.events
            ):
                raise InputError(
                    f"An alarm on {process.network!r} must watch it from nothing, or from the start of a "
                    "Hollywood continuation."
                )
            self._fit = (process.model.alpha, process.model.theta)
        self._looks, self._looked_at, self._appearances, self._fitted_at = 0, 0.0, before.m, 256
        self._grid_before, self._fit_before = before(self._alpha, self._theta), float(before(*self._fit))
        # Logs of the stream's probability so far: with no change, by grid point and by the fit; and with one.
        self._steady = self._prior - (math.inf if self._known else 0.0)
        self._by_fit = 0.0 if self._known else -math.inf
        self._changed = np.full(self._theta.shape, -math.inf)
        self._change_time = np.zeros(self._theta.shape)

    def _look(self) -> tuple[float, float] | None:
        now = self._likelihood(DegreeCounts.of(self.process.degrees))
        if now.m < self._appearances + 100:
            return None
        grid, fit = now(self._alpha, self._theta), float(now(*self._fit))
        step = np.subtract(
            grid, self._grid_before, out=np.full(grid.shape, -math.inf), where=grid > -math.inf
        )

        steady = _log_sum(self._steady)
        entering = np.logaddexp(steady, self._by_fit) + _log_prior(self._looks) + self._prior
        self._change_time[entering > self._changed] = self._looked_at
        self._changed = np.logaddexp(self._changed, entering) + step
        # A dwindling share of the grid's weight moves to the fit, which is finer but may prove impossible.
        share = 1 / (self._looks + 2)
        self._by_fit = np.logaddexp(self._by_fit, steady + math.log(share)) + fit - self._fit_before
        self._steady = self._steady + math.log1p(-share) + step

        above = _log_sum(self._changed)
        below = self._by_fit if self._known else max(fit, float(grid.max()))
        if not self._known and (now.m >= 2 * self._fitted_at or above - below >= math.log(self.threshold)):
            best = now.maximum()
            below, self._fitted_at = max(below, best.log_likelihood), now.m
            if best.exists:
                self._fit, fit = (best.alpha, best.theta), best.log_likelihood
        if fit == -math.inf and not self._known:
            self._fit, fit = (0.5, 1.0), float(now(0.5, 1.0))
        self._grid_before, self._fit_before = grid, fit
        self._looks, self._looked_at, self._appearances = self._looks + 1, self.process.now, now.m
        return float(above - below), float(self._change_time.flat[self._changed.argmax()])


class TieAlarm(Alarm[Evolution]):
    """Watches for a change in how fast ties form or dissolve.

    With no change, pairs are independent and alike, with one rate of forming and one of dissolving. Blocks
    and jumps of many pairs at once fall outside that, and may set it off. The mixture is in closed form:
    beta priors on the chances of a chain, and gamma priors on rates in continuous time.
    """

    reads = Evolution

    def __init__(self, process: Evolution, every: Span | None = None, *, threshold: float = 20.0) -> None:
        super().__init__(process, every, threshold=threshold)
        self._totals = [self._now()]
        self._times = [max(process.now, 0.0)]
        # Each prior is worth half an event, at the rate that would change one tie a vertex in a unit of time.
        self._exposure = 0.5 * np.array([max(process.vertex_count, 1), 1.0])

    def _now(self) -> np.ndarray:
        process = self.process
        return np.array([[process.formed, process.dissolved], [process.untied, process.tied]])

    def _mixed(self, totals: np.ndarray) -> np.ndarray:
        """The log-probability of stretches with these events and exposures, mixed over the prior."""
        from scipy.special import betaln, gammaln

        events, exposure, prior = totals[:, 0], totals[:, 1], self._exposure
        if self.process.continuous:
            mixed = gammaln(events + 0.5) - gammaln(0.5) + 0.5 * np.log(prior)
            return (mixed - (events + 0.5) * np.log(exposure + prior)).sum(axis=1)
        return (betaln(events + 0.5, exposure - events + prior) - betaln(0.5, prior)).sum(axis=1)

    def _highest(self, totals: np.ndarray) -> float:
        from scipy.special import xlog1py, xlogy

        events, exposure = totals
        rate = events / np.maximum(exposure, 1e-300)
        rest = -events if self.process.continuous else xlog1py(exposure - events, -rate)
        return float((xlogy(events, rate) + rest).sum())

    def _look(self) -> tuple[float, float] | None:
        now, earlier = self._now(), np.array(self._totals)
        if now[0].sum() == earlier[-1, 0].sum() and len(earlier) == 1:
            return None
        splits = (
            _log_prior(np.arange(len(earlier)))
            + self._mixed(earlier - earlier[0])
            + self._mixed(now - earlier)
        )
        change = self._times[int(splits.argmax())]
        # Candidate times thin out as the run lengthens, so that the state stays small.
        if self.process.now >= 1.002 * self._times[-1]:
            self._totals.append(now)
            self._times.append(self.process.now)
        return _log_sum(splits) - self._highest(now - earlier[0]), change
