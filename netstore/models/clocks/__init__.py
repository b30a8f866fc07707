"""Point processes in time, which say when interactions happen."""

from netstore.models.clocks.point_processes import (
    Bursts,
    Clock,
    Cycle,
    Poisson,
    Profile,
    Span,
    Varying,
    build_clock,
    span,
)

__all__ = ["Bursts", "Clock", "Cycle", "Poisson", "Profile", "Span", "Varying", "build_clock", "span"]
