"""Running estimates."""

from typing import Any, ClassVar

from dynamics.monitors.monitor import Monitor
from dynamics.processes.interactions import Arrivals, InteractionProcess
from dynamics.processes.ties import Evolution, TieProcess
from netstore.stats.degrees import DegreeCounts


class HollywoodEstimates(Monitor[InteractionProcess]):
    """The running maximum likelihood `alpha` and `theta` of all rows so far, a continued past included.

    Args:
        process: What to watch, as returned by `Session.arrivals`.
        every: The session time between readings. By default they start often and become rarer.

    Raises:
        InputError: If the process is of another kind.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Hollywood
        >>> session = Session(seed=1)
        >>> process = session.arrivals("calls", Hollywood(alpha=0.5, theta=10), 100)
        >>> monitor = session.monitor(HollywoodEstimates(process))
        >>> _ = session.run(10)
        >>> 0.3 < monitor.latest["alpha"] < 0.7
        True
    """

    reads = InteractionProcess
    headline: ClassVar[str] = "alpha"
    growth = 1.0
    looks = 20

    def read(self) -> dict[str, Any]:
        from dynamics.monitors.refitting import NEUTRAL, refit
        from netstore.models.relational.hollywood_likelihood import Likelihood

        counts = DegreeCounts.of(self.process.degrees)
        if counts.vertices < 2:
            return {}
        earlier = (self.latest["alpha"], self.latest["theta"]) if self.latest else NEUTRAL
        best = refit(Likelihood(counts), *earlier)
        # The size of the population follows only if the model is true, so it is given only for its own draws.
        own = isinstance(self.process, Arrivals) and self.process.model.name == "hollywood"
        return {"alpha": best.alpha, "theta": best.theta, "k": best.k if own else None} if best.exists else {}


class Density(Monitor[TieProcess]):
    """The number of live `ties`, and their share of all pairs, `density`.

    Args:
        process: What to watch, as returned by `Session.evolve`.
        every: The session time between readings. By default they start often and become rarer.

    Raises:
        InputError: If the process is of another kind.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Rewiring
        >>> session = Session(seed=1)
        >>> process = session.evolve("ties", Rewiring(form=0.1, dissolve=0.4), vertices=40)
        >>> monitor = session.monitor(Density(process))
        >>> _ = session.run(10)
        >>> monitor.latest["ties"] == process.ties
        True
    """

    reads = TieProcess
    headline: ClassVar[str] = "density"

    def read(self) -> dict[str, Any]:
        ties, pairs = self.process.ties, self.process.pairs
        return {"ties": ties, "density": ties / pairs if pairs else None}


class TieRates(Monitor[Evolution]):
    """The maximum likelihood `form` and `dissolve` over the whole run, for independent, identical pairs.

    Args:
        process: What to watch, as returned by `Session.evolve`.
        every: The session time between readings. By default they start often and become rarer.

    Raises:
        InputError: If the process is of another kind.

    Examples:
        >>> from dynamics import Session
        >>> from netstore.models import Rewiring
        >>> session = Session(seed=1)
        >>> process = session.evolve("ties", Rewiring(form=0.1, dissolve=0.4), vertices=40)
        >>> monitor = session.monitor(TieRates(process))
        >>> _ = session.run(10)
        >>> round(monitor.latest["form"], 1)
        0.1
    """

    reads = Evolution

    def read(self) -> dict[str, Any]:
        process = self.process
        return {
            "form": process.formed / process.untied if process.untied > 0 else None,
            "dissolve": process.dissolved / process.tied if process.tied > 0 else None,
        }
