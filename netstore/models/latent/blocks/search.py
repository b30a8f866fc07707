"""Finding blocks: several starts, the best by integrated likelihood, then the posterior around it.

Import it late: it loads SciPy and numba.
"""

import itertools
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from netstore.core.progress import progress
from netstore.models.latent.blocks.chain import Chain
from netstore.models.latent.blocks.counts import BlockCounts, BlockData, Prior
from netstore.models.latent.blocks.spectral import Spectrum, directions, filled, k_means

#: The choice of the number of blocks ends after this many in a row fail to improve on the best.
PATIENCE = 2
#: For overdispersed counts, the least gain of a further block, as a share of the mean gain so far.
_LEAST_GAIN = 1 / 8
#: The most vertices in a network that counts as small.
SMALL = 200
#: The sweeps that are kept from each run of the sampler in a small network.
_RUN = 20


class Candidate(NamedTuple):
    """A partition, its tally and that tally's integrated likelihood."""

    labels: np.ndarray
    tally: BlockCounts
    log_icl: float

    @classmethod
    def of(cls, chain: Chain) -> "Candidate":
        """A copy of a chain's state."""
        return cls(chain.labels.copy(), chain.tally.regrouped(np.arange(chain.count)), chain.tally.log_icl())

    @property
    def supported(self) -> bool:
        """Whether it has a greater integrated likelihood than one block for each mode."""
        return self.log_icl > self.tally.pooled().log_icl()


class Search:
    """The search on one network. Its effort is set by the network's size, so small ones get many starts."""

    def __init__(self, observed: BlockData, prior: Prior, rng: np.random.Generator) -> None:
        self.observed, self.prior, self.rng = observed, prior, rng
        self._spectrum = Spectrum(observed, rng)

    def _affordable(self, count: int, work: float, least: int, most: int) -> int:
        """The number of passes that a budget allows, where a pass costs about the ties."""
        return int(np.clip(work / (self.observed.matrix.nnz / 2 + self.observed.size * count), least, most))

    def _local_optima(self, labels: np.ndarray, count: int) -> Iterator[Candidate]:
        """The partitions reached by greedy moves, at once and after some Gibbs sweeps."""
        chain = Chain(self.observed, labels, count, self.prior)
        for draws in (0, self._affordable(count, 1e6, 2, 12)):
            for _ in range(draws):
                chain.step(self.rng)
            for _ in range(self._affordable(count, 1e6, 1, 2)):
                chain.step(None)
            yield Candidate.of(chain)

    def _merged(self, labels: np.ndarray, count: int) -> np.ndarray:
        """Join the two blocks that lose least by it, until `count` are left."""
        tally = self.observed.tally(labels, int(labels.max()) + 1)
        while (now := len(tally.sizes)) > count:
            first, second = np.triu_indices(now, 1)
            gains = np.zeros(len(first))
            for ties, masses in zip((tally.ties, tally.ties.T), tally.masses, strict=False):
                alone = _row_profiles(ties, masses)
                joined = _row_profiles(ties[first] + ties[second], masses[first] + masses[second])
                gains += joined - alone[first] - alone[second]
            gains[tally.modes[first] != tally.modes[second]] = -np.inf
            kept, gone = first[gains.argmax()], second[gains.argmax()]
            groups = np.arange(now) - (np.arange(now) > gone)
            groups[gone] = kept
            tally, labels = tally.regrouped(groups), groups[labels]
        return labels

    def _within_modes(self, labels: np.ndarray, count: int) -> np.ndarray:
        """Split the blocks that hold both modes, and merge others until there are `count` again."""
        if self.observed.two_mode is None:
            return labels
        return self._merged(np.unique(2 * labels + self.observed.modes, return_inverse=True)[1], count)

    def _start(self, number: int, count: int) -> np.ndarray:
        """A starting partition: in turn by spectral direction, by merging, by embedding, and at random."""
        size, style = self.observed.size, number % 4
        if style == 0:
            points = directions(self._spectrum.points(count))
            return self._within_modes(k_means(points, count, self.rng), count)
        if style == 3:
            return self._within_modes(self.rng.permutation(size) % count, count)
        points = self._spectrum.points(count + (number > 3))
        points = directions(points) if self.observed.corrected or style == 1 else points
        more = min(size, 255, 2 * count + (style == 2))
        labels = self._within_modes(k_means(points, more, self.rng), more)
        chain = Chain(self.observed, labels, more, self.prior)
        for rng in (None, self.rng, self.rng, None):
            chain.step(rng)
        return self._merged(chain.labels, count)

    def best(self, count: int, starts: int | None = None, most: int = 12) -> Candidate:
        """The partition into `count` blocks of greatest integrated likelihood, from several starts.

        If none beats one block, that criterion would favour splitting off a vertex or two, and the
        likeliest partition is taken instead.
        """
        if count == self.observed.fewest_blocks:
            return Candidate.of(Chain(self.observed, self.observed.modes, count, self.prior))
        starts = starts or self._affordable(count, 1e6, 1 if count <= 4 else 2, most)
        partitions = (self._start(number, count) for number in range(starts))
        found = [each for labels in partitions for each in self._local_optima(labels, count)]
        best = max(found, key=attrgetter("log_icl"))
        return best if best.supported else max(found, key=lambda each: each.tally.profile())

    def scan(self, most: int, starts: int | None) -> tuple[list[Candidate], Candidate]:
        """The best partition into ever more blocks, until they stop improving, and the best of them all.

        Overdispersed counts do not follow the model, and enough of them favour ever more blocks. So there a
        further block must also gain `_LEAST_GAIN` of what each block so far has gained.
        """
        count = self.observed.fewest_blocks
        found = [best := self.best(count)]
        share = 0.0 if self.observed.values is None else _LEAST_GAIN
        with progress("Choosing the number of blocks") as advance:
            while count < min(most, (chosen := len(best.tally.sizes)) + PATIENCE):
                count += 1
                found.append(self.best(count, starts, most=4))
                least = share * (best.log_icl - found[0].log_icl) * (count - chosen) / chosen
                best = found[-1] if found[-1].log_icl > best.log_icl + least else best
                advance(1)
        return found, best

    def posterior(
        self, best: Candidate, sweeps: int | None, tallied: BlockData
    ) -> tuple[np.ndarray, list[BlockCounts]]:
        """Membership probabilities and each sweep's counts of `tallied`, matched to the `best` blocks.

        In a small network a chain can wander to a competing partition, so short runs each begin at the best,
        unless that may be noise.
        """
        labels, count = best.labels, len(best.tally.sizes)
        total, tallies = np.zeros((len(labels), count)), []
        sweeps = sweeps or self._affordable(count, 7e6, 8, 300)
        run, burn_in = (_RUN, 4) if len(labels) <= SMALL and best.supported else (sweeps, sweeps // 4)
        reference = labels.astype(np.intp) * count
        for sweep in range(sweeps):
            if sweep % run == 0:
                chain = Chain(self.observed, labels, count, self.prior)
                for _ in range(burn_in):
                    chain.step(self.rng)
            chain.step(self.rng)
            overlap = np.bincount(reference + chain.labels, minlength=count**2).reshape(count, -1)
            order = _matching(overlap - len(labels) * (best.tally.modes[:, None] != best.tally.modes))
            total += chain.probabilities if (np.diff(order) > 0).all() else chain.probabilities[:, order]
            tally = chain.tally if tallied is self.observed else tallied.tally(chain.labels, count)
            tallies.append(tally.regrouped(np.argsort(order)))
        return total / sweeps, tallies

    def partition(self, probabilities: np.ndarray, climb: bool) -> np.ndarray:
        """Each vertex's most probable block. With `climb`, a small network's vertices then move, one at a
        time and among the blocks that are plausible for them, while that raises the likelihood."""
        count = probabilities.shape[1]
        labels = filled(probabilities.argmax(axis=1), count, probabilities)
        if not climb or len(labels) > SMALL:
            return labels
        plausible = probabilities >= 0.1
        moves = np.argwhere(plausible & (plausible.sum(axis=1, keepdims=True) > 1))
        best, idle = self.observed.tally(labels, count).profile(), 0
        for vertex, block in itertools.cycle(moves):
            if (idle := idle + 1) > len(moves):
                break
            if block != labels[vertex]:
                moved = np.where(np.arange(len(labels)) == vertex, block, labels)
                tally = self.observed.tally(moved, count)
                if tally.sizes.all() and (found := tally.profile()) > best + 1e-9 * abs(best):
                    labels, best, idle = moved, found, 0
        return labels


def _row_profiles(ties: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Each row's part in the Poisson profile likelihood, with the columns held as they are."""
    return xlogy(ties, ties).sum(axis=1) - xlogy(ties.sum(axis=1), masses)


def _matching(overlap: np.ndarray) -> np.ndarray:
    """The column that each row of a table of overlaps is matched with."""
    order = overlap.argmax(axis=1)
    if len(set(order)) == len(order):
        return order
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(overlap, maximize=True)[1]
