"""The changes between a history's waves, found without building the waves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from netstore.networks import History
from netstore.networks.columns import seconds
from netstore.numerics.ragged import distinct, pair_keys

#: The bits of a signed whole number, less one for whether a tie forms.
_CODE_BITS = 62
#: Rows are worked on this many at a time, so that intermediate arrays stay in the cache.
_CHUNK = 1 << 16


class _PairCodes:
    """A history's pairs as numbers of few `bits`, in the order of their keys, with room for a step above."""

    def __init__(self, history: History, steps: int) -> None:
        self._half = history.size.bit_length()
        self.bits, self._distinct = 2 * self._half, None
        if self.bits + steps.bit_length() > _CODE_BITS:
            self._distinct = distinct(pair_keys(history.source, history.target, directed=True))
            self.bits = len(self._distinct).bit_length()

    def codes(self, keys: np.ndarray) -> np.ndarray:
        """The codes of some pair keys."""
        if self._distinct is not None:
            return np.searchsorted(self._distinct, keys)
        return (keys >> 32 << self._half) | (keys & 0xFFFFFFFF)

    def keys(self, codes: np.ndarray) -> np.ndarray:
        """The pair keys that the low bits of some numbers stand for."""
        codes = codes & (2**self.bits - 1)
        if self._distinct is not None:
            return self._distinct[codes]
        return (codes >> self._half << 32) | (codes & (2**self._half - 1))


def chunks(rows: int) -> list[slice]:
    """Consecutive slices that cover so many rows."""
    return [slice(first, first + _CHUNK) for first in range(0, rows, _CHUNK)]


def _first_wave_and_changes(
    history: History, times: np.ndarray | None, pairs: _PairCodes
) -> tuple[np.ndarray, np.ndarray]:
    """Both sorted. A change is one number: its step, then its pair's code, then whether the tie forms."""

    def waves_before(column: pl.Series) -> np.ndarray:
        return history.waves_before(column) if times is None else np.searchsorted(times, seconds(column))

    waves, first = len(history.times if times is None else times), [np.empty(0, np.int64)]
    changes, filled = np.empty(2 * history.rows, np.int64), 0
    for rows in chunks(history.rows):
        begins, ends = waves_before(history.start[rows]), waves_before(history.end[rows])
        keys = pair_keys(history.source[rows], history.target[rows], directed=True)
        seen, codes = begins < ends, pairs.codes(keys)
        first.append(keys[seen & (begins == 0)])
        for wave, forms in ((begins, 1), (ends, 0)):
            kept = seen & (wave > 0) & (wave < waves)
            found = ((wave[kept] - 1) << pairs.bits | codes[kept]) << 1 | forms
            changes[filled : filled + len(found)] = found
            filled += len(found)
    changes[:filled].sort()
    return np.sort(np.concatenate(first)), changes[:filled]


def repeated(ordered: np.ndarray) -> np.ndarray:
    """Which of some sorted values equal a neighbour."""
    same = np.zeros(len(ordered) + 1, bool)
    same[1:-1] = ordered[1:] == ordered[:-1]
    return same[1:] | same[:-1]


@dataclass(frozen=True)
class Transitions:
    """The ties of the first wave, and every later change in order of its step.

    Step s leads from wave s to wave s + 1. What begins and ends between two waves is not seen.
    """

    gaps: np.ndarray
    first: np.ndarray
    step: np.ndarray
    keys: np.ndarray
    formed: np.ndarray

    @classmethod
    def of(cls, history: History, times: np.ndarray | None = None) -> Transitions:
        """The changes between a history's waves, or between other `times` (as `columns.seconds` gives)."""
        gaps = history.gaps if times is None else np.diff(times)
        pairs = _PairCodes(history, len(gaps))
        first, changes = _first_wave_and_changes(history, times, pairs)
        formed = (changes.astype(np.uint8) & 1).view(bool)
        changes >>= 1
        # A spell that ends as the pair's next one begins is no change.
        if (rejoined := repeated(changes)).any():
            changes, formed = changes[~rejoined], formed[~rejoined]
        step = changes >> pairs.bits
        for rows in chunks(len(changes)):
            changes[rows] = pairs.keys(changes[rows])
        return cls(gaps, first, step, changes, formed)

    @property
    def steps(self) -> int:
        """The number of transitions."""
        return len(self.gaps)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each step's changes start, and where the last end."""
        return np.searchsorted(self.step, np.arange(self.steps + 1))

    def wave(self, number: int) -> np.ndarray:
        """The sorted pair keys of one wave."""
        return flipped(np.concatenate([self.first, self.keys[: self.offsets[number]]]))

    def increments(self, steps: np.ndarray | None = None) -> list[np.ndarray]:
        """The sorted pair keys of each step's increment (eq. 11.15), or of those of some `steps`."""
        offsets = self.offsets.tolist()
        chosen = range(self.steps) if steps is None else steps.tolist()
        return [self.keys[offsets[step] : offsets[step + 1]] for step in chosen]


def evenly_spaced(gaps: np.ndarray) -> bool:
    """Whether gaps between waves are equal, but for rounding."""
    return bool(np.allclose(gaps, gaps[:1], rtol=1e-6, atol=0))


def flipped(keys: np.ndarray) -> np.ndarray:
    """The keys that occur an odd number of times, sorted: the net effect of a run of flips."""
    found, times = np.unique(keys, return_counts=True)
    return found[times % 2 == 1]
