"""The base of blockmodels: how vertices get their blocks, and the search that begins every fit."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from netstore.core.errors import InputError
from netstore.core.seeds import Seed
from netstore.models.graphs.tables import block_list, mode_names, normalised, repeated
from netstore.models.latent.base import VertexModel
from netstore.models.latent.blocks.counts import BlockData
from netstore.models.latent.blocks.fit import BlockFit, Blocks
from netstore.networks import Graph, Interactions, Vertices
from netstore.networks.pairs import PossiblePairs
from netstore.networks.vertices import MODE

#: A Beta prior's mean cannot be 0, so this stands for it where ties are impossible.
NEGLIGIBLE = 1e-100


@dataclass(frozen=True, kw_only=True)
class BlockModel(VertexModel):
    """`blocks` fixes each vertex's block, numbered from 0, and is recycled if it is too short (eq. 8.2).

    Without it, blocks are drawn independently in proportion to `shares`, or equally (eq. 8.7). A draw has
    them as the vertex attribute `block`.
    """

    degree_check: ClassVar[str] = "excess"
    quick_size: ClassVar[float] = 100_000
    #: Whether the search for a graph's blocks allows for degrees that vary within them.
    degree_corrected: ClassVar[bool] = False

    blocks: ArrayLike | None = field(default=None, repr=False)
    shares: ArrayLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fixed is not None and self.shares is not None:
            raise InputError(f"Give {self.name} the vertices' blocks or the blocks' shares, not both.")
        _ = self.block_probabilities

    @classmethod
    def prediction_options(cls, network: Graph) -> dict[str, Any]:
        """A comparison fits several times, and gains little from more effort than this."""
        small = network.size + network.rows < BlockModel.quick_size
        return {"starts": 2, "sweeps": 40} if small else {"sweeps": 4}

    @property
    @abstractmethod
    def table(self) -> np.ndarray:
        """The mean probability or count of a tie, for each pair of blocks."""

    @property
    def count(self) -> int:
        """The number of blocks."""
        return len(self.table)

    @cached_property
    def fixed(self) -> np.ndarray | None:
        """The checked `blocks`."""
        what = f"The {self.name} parameter blocks (each vertex's block, from 0; for their sizes, give shares)"
        return None if self.blocks is None else block_list(self.blocks, what, self.count)

    @cached_property
    def block_probabilities(self) -> np.ndarray:
        """The checked `shares`."""
        return normalised(self.shares, f"The {self.name} parameter shares", self.count)

    @property
    def known(self) -> bool:
        """Whether the blocks are not random: they are fixed, or there is only one."""
        return self.fixed is not None or self.count == 1

    def known_blocks(self, size: int) -> np.ndarray:
        """The blocks of the first vertices, where they are `known`."""
        return repeated(np.zeros(1, np.int64) if self.fixed is None else self.fixed, np.arange(size))

    def draw_blocks(self, size: int, rng: np.random.Generator, shares: Any = None) -> np.ndarray:
        """The blocks of the first vertices: those that are fixed, or a draw with these or its own shares."""
        if self.fixed is not None:
            return self.known_blocks(size)
        return rng.choice(self.count, size, p=self.block_probabilities if shares is None else shares)

    def memberships(self, numbers: np.ndarray) -> np.ndarray:
        """For each of these vertices, its probability of being in each block."""
        if self.fixed is None:
            return np.broadcast_to(self.block_probabilities, (len(numbers), self.count))
        return np.eye(self.count)[repeated(self.fixed, numbers)]

    def between(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The entry of `table` for each pair of vertices, or its mean if the blocks are random."""
        if self.fixed is None:
            return np.full(len(source), self.block_probabilities @ self.table @ self.block_probabilities)
        return self.table[repeated(self.fixed, source), repeated(self.fixed, target)]

    @classmethod
    def estimate(
        cls,
        network: Graph | Interactions,
        *,
        blocks: int | str | None = None,
        starts: int | None = None,
        sweeps: int | None = None,
        level: float = 0.95,
        seed: Seed = None,
    ) -> BlockFit:
        """Read or find the blocks, and estimate the parameters given them.

        Args:
            network: The data. Interactions get the degree-corrected model for counts.
            blocks: The number of blocks, or the vertex attribute that holds them. By default it is chosen.
            starts: How many partitions the search starts from. By default it suits the network's size.
            sweeps: How many passes the Gibbs sampler makes over the vertices, with a like default.
            level: The confidence level of the intervals.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            The estimates for each pair of blocks, and the memberships.

        Raises:
            InputError: If an option is not valid.
            FitError: If there are no vertices.
        """
        data = BlockData.to_fit(network, cls.degree_corrected or isinstance(network, Interactions))
        return cls.estimate_given(Blocks.of(data, blocks, seed, starts, sweeps), level)

    @classmethod
    def estimate_given(cls, found: Blocks, level: float) -> BlockFit:
        """Estimate the parameters given a partition. A model provides this, or its own `estimate`."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class TableModel(BlockModel):
    """A blockmodel with one number for each pair of blocks. For two modes, `modes` names each block's."""

    modes: list[str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.modes is not None:
            across = PossiblePairs.among(mode_names(self.modes), self.directed).contains
            if len(self.modes) != self.count or not across(*np.nonzero(self.table > NEGLIGIBLE)).all():
                raise InputError(
                    f"The {self.name} parameter modes must name the mode of each of the {self.count} blocks, "
                    "and blocks of one mode can have no ties between them."
                )

    def vertices(self, size: int, **attributes: Any) -> Vertices:
        if self.modes is not None:
            attributes[MODE] = mode_names(self.modes).gather(attributes["block"])
        return super().vertices(size, **attributes)
