"""Seeds. Every random result is a function of one whole number, which it records."""

import secrets
from numbers import Integral
from typing import TypeAlias

import numpy as np

from netstore.core.errors import InputError

#: What every `seed` argument accepts. None means a fresh seed from the operating system.
Seed: TypeAlias = "int | np.random.Generator | None"


def resolve_seed(seed: Seed) -> int:
    """Return the whole number that seeds a computation, so that its result can record it.

    Args:
        seed: A whole number, which is returned; a generator, from which one is drawn; or None.

    Raises:
        InputError: If the seed is anything else, or is negative or too large.

    Examples:
        >>> resolve_seed(7)
        7
    """
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"`seed` is {seed!r}; it must be a whole number from 0 to 2**63 - 1.")
    return int(seed)
