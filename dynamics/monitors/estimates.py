"""Running estimates."""

from __future__ import annotations

from typing import Any, ClassVar

from dynamics.monitors.monitor import Monitor
from dynamics.processes import Evolution, InteractionProcess, TieProcess
from netstore.stats.degrees import DegreeCounts


class HollywoodEstimates(Monitor[InteractionProcess]):
    """The maximum likelihood `alpha` and `theta` of everything so far, a continued past included."""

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
        return {"alpha": best.alpha, "theta": best.theta, "k": best.k} if best.exists else {}


class Density(Monitor[TieProcess]):
    """The live `ties`, and their share of all pairs."""

    reads = TieProcess
    headline: ClassVar[str] = "density"

    def read(self) -> dict[str, Any]:
        ties, pairs = self.process.ties, self.process.pairs
        return {"ties": ties, "density": ties / pairs if pairs else None}


class TieRates(Monitor[Evolution]):
    """Ties formed for each unit of time that a pair was untied, and dissolved for each that it was tied.

    These are the maximum likelihood `form` and `dissolve` of independent, alike pairs, over the whole run.
    """

    reads = Evolution

    def read(self) -> dict[str, Any]:
        process = self.process
        return {
            "form": process.formed / process.untied if process.untied > 0 else None,
            "dissolve": process.dissolved / process.tied if process.tied > 0 else None,
        }
