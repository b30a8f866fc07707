"""Point processes in time, which say when interactions happen."""

from collections.abc import Mapping
from typing import Any

from netstore.core.errors import choose
from netstore.models.clocks.combined import Combined, fit_clock
from netstore.models.clocks.point_processes import Bursts, Clock, Cycle, Poisson, Profile, Span, Varying, span

__all__ = [
    "Bursts",
    "Clock",
    "Combined",
    "Cycle",
    "Poisson",
    "Profile",
    "Span",
    "Varying",
    "build_clock",
    "fit_clock",
    "span",
]

#: The clocks that a scenario can name.
CLOCKS: dict[str, type[Clock]] = {clock.name: clock for clock in (Poisson, Cycle, Profile, Bursts, Combined)}


def build_clock(values: Mapping[str, Any]) -> Clock:
    """Build a clock from its parameters and its `kind`, which is `poisson` unless given."""
    parameters = dict(values)
    return choose(CLOCKS, str(parameters.pop("kind", "poisson")), "clock").from_parameters(parameters)
