"""SimPy processes that read a network as it runs."""

from dynamics.monitors.alarms import Alarm, HollywoodAlarm, TieAlarm
from dynamics.monitors.anomalies import AnomalyAlarm
from dynamics.monitors.estimates import Density, HollywoodEstimates, TieRates
from dynamics.monitors.monitor import Monitor

__all__ = [
    "Alarm",
    "AnomalyAlarm",
    "Density",
    "HollywoodAlarm",
    "HollywoodEstimates",
    "Monitor",
    "TieAlarm",
    "TieRates",
]
