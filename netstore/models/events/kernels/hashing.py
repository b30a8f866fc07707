"""Random numbers, and the hash table of pairs."""

from __future__ import annotations

import numpy as np

from netstore.models.events.kernels.compiling import compiled, entry_point

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@compiled
def mix(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform(random: np.ndarray) -> float:
    """The next number in [0, 1) from the generator whose state is `random[0]`."""
    random[0] += _GOLDEN
    return np.int64(mix(random[0]) >> np.uint64(11)) / 2.0**53


@compiled
def find_slot(slots: np.ndarray, ends: np.ndarray, low: int, high: int) -> int:
    """The slot that holds the half-edge from `low` to `high`, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = np.int64(mix(np.uint64(low << 32 | high)) >> np.uint64(1)) & mask
    while slots[slot] and (ends[slots[slot]] != high or ends[slots[slot] + 1] != low):
        slot = (slot + 1) & mask
    return int(slot)


@compiled
def half_edge(slots: np.ndarray, ends: np.ndarray, i: int, j: int) -> int:
    """The half-edge from `i` to `j`, or 0 if they have not met."""
    found = slots[find_slot(slots, ends, min(i, j), max(i, j))]
    return found + (i > j) if found else 0


@entry_point
def rehash(slots: np.ndarray, ends: np.ndarray, half_edges: int) -> None:
    """Fill an empty hash table."""
    for h in range(2, half_edges, 2):
        slots[find_slot(slots, ends, np.int64(ends[h + 1]), np.int64(ends[h]))] = h
