"""What changed between a history's waves, found without building them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from netstore.models.dynamic.steps import flipped
from netstore.networks import History
from netstore.networks.columns import offsets_of, pair_keys, seconds

#: The bits of a signed whole number, less one for whether a tie forms.
_CODE_BITS = 62


class _PairCodes:
    """Each spell's pair as a number of few `bits`, in the order of the keys, with room for a step."""

    def __init__(self, history: History, steps: int) -> None:
        self._half = history.size.bit_length()
        self.codes, self.bits = history.source.astype(np.int64) << self._half | history.target, 2 * self._half
        self._distinct = None
        if self.bits + steps.bit_length() > _CODE_BITS:
            self._distinct, self.codes = np.unique(self.codes, return_inverse=True)
            self.bits = len(self._distinct).bit_length()

    def keys(self, codes: np.ndarray) -> np.ndarray:
        """The pair keys that some codes stand for."""
        codes = codes if self._distinct is None else self._distinct[codes]
        return pair_keys(codes >> self._half, codes & 2**self._half - 1, directed=True)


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
        clock = history.elapsed if times is None else seconds
        times = clock(history.times) if times is None else times
        begins, ends = (np.searchsorted(times, clock(column)) for column in (history.start, history.end))
        seen = begins < ends
        keys = pair_keys(history.source, history.target, directed=True)
        starting, ending = seen & (begins > 0), seen & (ends < len(times))
        pairs = _PairCodes(history, len(times))
        # Each change is one number, which sorts by step and then by pair.
        changes = np.concatenate(
            [
                ((begins[starting] - 1) << pairs.bits | pairs.codes[starting]) << 1 | 1,
                ((ends[ending] - 1) << pairs.bits | pairs.codes[ending]) << 1,
            ]
        )
        changes.sort()
        formed = (changes.astype(np.uint8) & 1).view(bool)
        changes >>= 1
        # A spell that ends as the pair's next one begins is no change.
        if (rejoined := repeated(changes)).any():
            changes, formed = changes[~rejoined], formed[~rejoined]
        step = changes >> pairs.bits
        changes &= 2**pairs.bits - 1
        return cls(np.diff(times), np.sort(keys[seen & (begins == 0)]), step, pairs.keys(changes), formed)

    @property
    def steps(self) -> int:
        """The number of transitions."""
        return len(self.gaps)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each step's changes start, and where the last end."""
        return offsets_of(np.bincount(self.step, minlength=self.steps))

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
