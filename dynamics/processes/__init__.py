"""What runs in a session. Each process makes one network."""

from dynamics.processes.interactions import Arrivals, InteractionProcess, Replay
from dynamics.processes.process import Process
from dynamics.processes.setting import Setting, arrivals, evolution, replay
from dynamics.processes.ties import Evolution, TieProcess, TieReplay

__all__ = [
    "Arrivals",
    "Evolution",
    "InteractionProcess",
    "Process",
    "Replay",
    "Setting",
    "TieProcess",
    "TieReplay",
    "arrivals",
    "evolution",
    "replay",
]
