"""The ties that are present now, held so that a change costs the same however many there are."""

import numpy as np

from netstore.models.dynamic import kernels
from netstore.numerics.ragged import key_pairs, offsets_of, pair_keys


class LiveTies:
    """A set of pair keys that grows as needed. `listed` also keeps the list of ties at each vertex."""

    def __init__(self, keys: np.ndarray, block: np.ndarray, blocks: int, listed: bool) -> None:
        self._block, self._blocks, self._listed = np.array(block, np.int32), blocks, listed
        self._build(keys, keys[:0])

    def _build(self, keys: np.ndarray, coming: np.ndarray) -> None:
        """Make a new table of these ties, with room for those `coming`."""
        source, target = key_pairs(np.concatenate([keys, coming]))
        cells = self._block[source] * self._blocks + self._block[target]
        needed = np.bincount(cells, minlength=self._blocks**2)
        # Spare room in proportion to the whole keeps small cells from forcing many rebuilds.
        starts = offsets_of(needed + needed // 2 + len(source) // (2 * len(needed)) + 16)
        slots = int(starts[-1])
        self.table = kernels.Table(
            ties=np.empty((slots, 3), np.int32),
            buckets=np.full(2 * slots, -1, np.int32),
            starts=starts,
            counts=np.zeros(len(needed), np.int64),
            block=self._block,
            blocks=self._blocks,
            heads=np.full(len(self._block) * self._listed, -1, np.int32),
            links=np.empty((2 * slots * self._listed, 2), np.int32),
        )
        kernels.flip(self.table, np.array(keys))

    def __len__(self) -> int:
        return int(self.table.counts.sum())

    def _at(self, places: np.ndarray) -> np.ndarray:
        """The keys of the ties at these places, counting only the filled slots."""
        firsts = offsets_of(self.table.counts)
        slots = places + (self.table.starts - firsts)[np.searchsorted(firsts, places, "right") - 1]
        return pair_keys(self.table.ties[slots, kernels.SOURCE], self.table.ties[slots, kernels.TARGET], True)

    def keys(self) -> np.ndarray:
        """Every tie, in no useful order."""
        return self._at(np.arange(len(self)))

    def sample(self, probability: float, rng: np.random.Generator) -> np.ndarray:
        """Each tie with this probability, independently."""
        live = len(self)
        return self._at(rng.choice(live, rng.binomial(live, probability), replace=False, shuffle=False))

    def has(self, keys: np.ndarray) -> np.ndarray:
        """Whether each pair is a tie."""
        found = np.empty(len(keys), bool)
        kernels.present(self.table, np.array(keys), found)
        return found

    def flip(self, keys: np.ndarray) -> None:
        """Form the absent ones among these distinct pairs, and dissolve the present ones."""
        rest = keys[kernels.flip(self.table, np.array(keys)) :]
        if len(rest):
            self._build(self.keys(), rest)
            self.flip(rest)
