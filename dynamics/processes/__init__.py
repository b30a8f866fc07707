"""What runs in a session. Each process makes one network."""

from dynamics.processes.interactions import Arrivals, InteractionProcess, Replay
from dynamics.processes.process import Process
from dynamics.processes.ties import Evolution, TieProcess, TieReplay
from netstore.models.clocks import Bursts, Cycle, Poisson, Profile, Varying

__all__ = [
    "Arrivals",
    "Bursts",
    "Cycle",
    "Evolution",
    "InteractionProcess",
    "Poisson",
    "Process",
    "Profile",
    "Replay",
    "TieProcess",
    "TieReplay",
    "Varying",
]
