"""Change-point alarms whose false-alarm rate holds however long one watches.

Each alarm is an e-process: a likelihood ratio. The numerator is the probability of the stream under a mixture
over the time of one change and the parameters after it. The denominator is its maximum probability with no
change. If the stream follows one model of the family, the ratio is at most a non-negative supermartingale
from 1. So by Ville's inequality it ever reaches `threshold` with probability at most `1 / threshold`.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy.special import betaln, gammaln, xlog1py, xlogy

from dynamics.environment import Environment
from dynamics.monitors.change_points import log_prior, log_sum
from dynamics.monitors.monitor import Monitor
from dynamics.processes.interactions import Arrivals, InteractionProcess
from dynamics.processes.process import Process
from dynamics.processes.ties import Evolution
from netstore.core.errors import InputError
from netstore.models.clocks import Span
from netstore.stats.degrees import DegreeCounts

P = TypeVar("P", bound=Process)


class Alarm(Monitor[P]):
    """Fires once, when its likelihood ratio reaches `threshold`. `fired` is a SimPy event to wait on."""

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

    def attach(self, env: Environment) -> None:
        super().attach(env)
        self.fired = env.event()

    @abstractmethod
    def _look(self) -> tuple[float, float] | None:
        """The log of the ratio and the likeliest time of the change, or None if too little is new."""

    @abstractmethod
    def _null_holds(self) -> bool:
        """Whether the process draws from the alarm's null model, without which no bound can be claimed."""

    def read(self) -> dict[str, Any]:
        found = None if self.time is not None else self._look()
        if found is None:
            return {}
        log_ratio, change = found
        if log_ratio >= math.log(self.threshold):
            self.time = self.process.now
            self.fired.succeed(self.time)
        return {
            "alarm": self.time is not None,
            "alarm_time": self.time,
            "change_time": None if self.time is None else change,
            "log_evidence": min(log_ratio, 1e6),
            "false_alarm_rate": 1 / self.threshold if self._null_holds() else None,
        }


class HollywoodAlarm(Alarm[InteractionProcess]):
    """An alarm for a change in the Hollywood model's `alpha` or `theta`. Sizes and times play no part.

    A reading takes time linear in the vertices. A process that continues a past is tested against the
    parameters that it started with, since the past need not follow any Hollywood model.

    Args:
        process: What to watch, as returned by `Session.arrivals`.
        every: The session time between readings. By default they start often and become rarer.
        threshold: The likelihood ratio at which it fires. The false-alarm rate is at most its reciprocal.

    Raises:
        InputError: If the process is of another kind.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Hollywood
        >>> session = Session(seed=1)
        >>> process = session.arrivals("calls", Hollywood(alpha=0.5, theta=10), 100)
        >>> monitor = session.monitor(HollywoodAlarm(process))
        >>> _ = session.run(10)
        >>> monitor.latest["alarm"]
        False
    """

    reads = InteractionProcess

    def __init__(self, process: InteractionProcess, every: Span | None = None, *, threshold: float = 20.0):
        super().__init__(process, every, threshold=threshold)
        from dynamics.monitors.hollywood_ratio import HollywoodRatio
        from netstore.models.relational.hollywood import Hollywood

        past, known = DegreeCounts.of(process.degrees), None
        if past.total:
            model = process.model if isinstance(process, Arrivals) else None
            if not isinstance(model, Hollywood) or process.events:
                raise InputError(
                    f"An alarm on {process.network!r} must watch it from nothing, or from the start of a "
                    "Hollywood continuation."
                )
            known = model.alpha, model.theta
        self._ratio = HollywoodRatio(past, known, math.log(threshold))

    def _null_holds(self) -> bool:
        return isinstance(self.process, Arrivals) and self.process.model.name == "hollywood"

    def _look(self) -> tuple[float, float] | None:
        return self._ratio.look(DegreeCounts.of(self.process.degrees), self.process.now)


class TieAlarm(Alarm[Evolution]):
    """An alarm for a change in how fast ties form or dissolve.

    The null model has independent pairs with one rate of forming and one of dissolving. Blocks, and jumps of
    many pairs at once, fall outside it and may set the alarm off. The priors are conjugate: beta for a
    chain's probabilities, and gamma for rates in continuous time.

    Args:
        process: What to watch, as returned by `Session.evolve`.
        every: The session time between readings. By default they start often and become rarer.
        threshold: The likelihood ratio at which it fires. The false-alarm rate is at most its reciprocal.

    Raises:
        InputError: If the process is of another kind.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Rewiring
        >>> session = Session(seed=1)
        >>> process = session.evolve("ties", Rewiring(form=0.1, dissolve=0.4), vertices=40)
        >>> monitor = session.monitor(TieAlarm(process))
        >>> _ = session.run(10)
        >>> monitor.latest["alarm"]
        False
    """

    reads = Evolution

    def __init__(self, process: Evolution, every: Span | None = None, *, threshold: float = 20.0) -> None:
        super().__init__(process, every, threshold=threshold)
        self._totals = [self._counts()]
        self._times = [max(process.now, 0.0)]
        # Each prior is worth half an event, at the rate that would change one tie a vertex in a unit of time.
        self._exposure = 0.5 * np.array([max(process.vertex_count, 1), 1.0])

    def _null_holds(self) -> bool:
        parameters = self.process.model.parameters
        return (
            self.process.model.name == "rewiring"
            and np.size(parameters["form"]) == np.size(parameters["dissolve"]) == 1
        )

    def _counts(self) -> np.ndarray:
        """The changes so far (row 0) and their exposures (row 1), for forming and for dissolving."""
        process = self.process
        return np.array([[process.formed, process.dissolved], [process.untied, process.tied]])

    def _log_marginal(self, totals: np.ndarray) -> np.ndarray:
        """The log-probability of segments with these events and exposures, mixed over the prior."""
        events, exposure, prior = totals[:, 0], totals[:, 1], self._exposure
        if self.process.continuous:
            mixed = gammaln(events + 0.5) - gammaln(0.5) + 0.5 * np.log(prior)
            return (mixed - (events + 0.5) * np.log(exposure + prior)).sum(axis=1)
        return (betaln(events + 0.5, exposure - events + prior) - betaln(0.5, prior)).sum(axis=1)

    def _log_maximum(self, totals: np.ndarray) -> float:
        """The maximum log-likelihood of these events and exposures."""
        events, exposure = totals
        rate = events / np.maximum(exposure, 1e-300)
        rest = -events if self.process.continuous else xlog1py(exposure - events, -rate)
        return float((xlogy(events, rate) + rest).sum())

    def _look(self) -> tuple[float, float] | None:
        now, earlier = self._counts(), np.array(self._totals)
        if now[0].sum() == earlier[-1, 0].sum() and len(earlier) == 1:
            return None
        before, after = self._log_marginal(earlier - earlier[0]), self._log_marginal(now - earlier)
        splits = log_prior(np.arange(len(earlier))) + before + after
        change = self._times[int(splits.argmax())]
        # Candidate times thin out as the run lengthens, so that the state stays small.
        if self.process.now >= 1.002 * self._times[-1]:
            self._totals.append(now)
            self._times.append(self.process.now)
        return log_sum(splits) - self._log_maximum(now - earlier[0]), change
