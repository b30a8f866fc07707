"""Networks in motion: simulation sessions on SimPy, with their clocks, sinks, monitors and scenarios."""

from netstore.lazy import exports

_EXPORTS = {
    name: f"dynamics.{module}"
    for module, names in {
        "session": ("Session",),
        "status": ("SessionStatus",),
        "clocks": ("Bursts", "Cycle", "Poisson", "Profile", "Varying"),
        "monitors": ("Density", "HollywoodAlarm", "HollywoodEstimates", "Monitor", "TieAlarm", "TieRates"),
        "scenario": ("Scenario",),
        "runs": ("prepare", "resume", "run"),
        "catalogue": ("sessions", "watch"),
        "sinks.sink": ("Sink",),
        "sinks.memory": ("Memory",),
        "sinks.lines": ("JsonLines",),
        "sinks.files": ("FileSink",),
        "sinks.store": ("StoreSink",),
    }.items()
    for name in names
}

__all__ = list(_EXPORTS)
__getattr__ = exports(__name__, _EXPORTS)
