"""What runs in a session. Each process makes one network, and a clock times its interactions."""

from netstore.models.clocks import Bursts, Cycle, Poisson, Profile, Varying

__all__ = ["Bursts", "Cycle", "Poisson", "Profile", "Varying"]
