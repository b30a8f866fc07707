"""The stochastic blockmodel (eq. 8.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from netstore.models.adequacy import Diagnostic
from netstore.models.graphs.tables import square
from netstore.models.latent.base import summed_out
from netstore.models.latent.blocks.base import TableModel
from netstore.models.latent.blocks.corrected import PoissonSBM
from netstore.models.latent.blocks.counts import BlockData, table_of
from netstore.models.latent.blocks.fit import BlockFit, Blocks
from netstore.networks import Graph, Interactions
from netstore.networks.pairs import block_pairs


@dataclass(frozen=True)
class SBM(TableModel):
    """Each pair is a tie independently, with the entry of `probabilities` for its two blocks.

    `blocks` lists each vertex's block, from 0. Without it, blocks are drawn in proportion to `shares`, or
    equally. A draw has the vertex attribute `block`, and takes time linear in the vertices and ties.

    The option `blocks` of its fit is their number, or a vertex attribute that holds them; by default the
    number is chosen. `starts` and `sweeps` set the effort of the search and of the Gibbs sampler.
    Interactions are never thresholded: they get the degree-corrected model for counts.

    Args:
        probabilities: The probability of a tie, with a row and a column for each block.
        blocks: Each vertex's block, numbered from 0.
        shares: The probability of each block, where blocks are random.
        directed: Whether ties have a direction.
        modes: For a two-mode network, the mode of each block.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> graph = SBM([[0.6, 0.05], [0.05, 0.6]]).simulate(60, seed=1)
        >>> SBM.fit(graph, seed=1).blocks
        2
    """

    name: ClassVar[str] = "sbm"
    two_mode_version: ClassVar[str | None] = name
    also_fits: ClassVar[tuple[type, ...]] = (Interactions,)
    #: Of the models that search for blocks, this one alone is kept in the comparison of a large graph.
    quick_size: ClassVar[float] = 1_000_000

    probabilities: ArrayLike

    @classmethod
    def example(cls) -> Self:
        return cls([[0.6, 0.05], [0.05, 0.4]])

    @classmethod
    def diagnose(cls, fit: Any, network: Any, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Counts were fitted by the model for counts, which checks them."""
        diagnose = PoissonSBM.diagnose if isinstance(network, Interactions) else super().diagnose
        return diagnose(fit, network, rng)

    @cached_property
    def table(self) -> np.ndarray:
        """The checked `probabilities`."""
        return square(self.probabilities, f"The {self.name} parameter probabilities", self.directed)

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        blocks = self.draw_blocks(size, rng)
        return self.graph(size, block_pairs(blocks, self.table, rng, self.directed), block=blocks)

    def log_prob(self, network: Graph) -> float:
        """Given the blocks if they are fixed. Random ones are summed out, which only a small graph allows."""
        self.check_summable(network, 1 if self.known else self.count)
        if not self.known:
            return summed_out(network, self.memberships(np.arange(network.size)), lambda i, j: self.table)
        tally = BlockData(network, False).tally(self.known_blocks(network.size), self.count)
        return tally.log_likelihood(self.table)

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.between(source, target)

    @classmethod
    def estimate_given(cls, found: Blocks, level: float) -> BlockFit:
        if isinstance(network := found.observed.network, Interactions):
            return PoissonSBM.estimate_given(found, level)
        estimates = found.densities(level)
        density = network.rows / max(network.pairs, 1)
        probabilities = np.array([density if each.estimate is None else each.estimate for each in estimates])
        table = table_of(probabilities, found.count, network.directed) * found.tally.possible
        model = cls(table.tolist(), **found.model_fields())
        value, notes = found.tally.log_likelihood(table), _degree_note(found)
        return found.result(model, "p", estimates, table, level, log_likelihood=value, notes=notes)


def _degree_note(found: Blocks) -> list[str]:
    """Say so if the blocks mostly sort the vertices by degree, or leave much of the degrees unexplained."""
    degrees = found.observed.network.degrees
    means = (np.bincount(found.numbers, degrees) / np.bincount(found.numbers))[found.numbers]
    sorted_by_degree = found.probabilities is not None and means.var() > 0.5 * degrees.var() > degrees.mean()
    if sorted_by_degree:
        return ["These blocks mostly follow degree. For communities, fit degree-corrected-sbm."]
    if (degrees - means).var() > 2 * degrees.mean():
        return ["Degrees vary more within blocks than this model allows: consider degree-corrected-sbm."]
    return []
