"""Seeds. Every random result is a function of one whole number, which it records."""

import secrets
from numbers import Integral

from netstore.errors import InputError


def settle_seed(seed: int | None) -> int:
    """Check the user's seed, or draw one that can be recorded and typed again."""
    if seed is None:
        return secrets.randbits(32)
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"The seed is {seed!r}; it must be a whole number from 0 to 2**63 - 1.")
    return int(seed)
