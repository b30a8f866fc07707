"""Pairs of vertices, classed by the blocks of their two ends. A cell is one pair of blocks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.special import xlog1py, xlogy

from netstore.core.errors import InputError
from netstore.networks import Vertices

MAX_BLOCKS = 100


def bernoulli_log_likelihood(ties: Any, pairs: Any, probability: Any) -> np.ndarray:
    """The log-probability that exactly some given `ties` among independent `pairs` are present."""
    return xlogy(ties, probability) + xlog1py(pairs - ties, -probability)


def pair_table(sizes: np.ndarray) -> np.ndarray:
    """The ordered pairs of different vertices from each block to each, given the blocks' sizes."""
    return np.outer(sizes, sizes) - np.diag(sizes)


def tie_table(
    rows: np.ndarray, columns: np.ndarray, blocks: int, directed: bool, weights: np.ndarray | None = None
) -> np.ndarray:
    """The ties from each block to each, given their ends' blocks. An undirected tie counts both ways."""
    table = np.bincount(rows * blocks + columns, weights, blocks * blocks).reshape(blocks, blocks)
    return table if directed else table + table.T


@dataclass(frozen=True)
class Cells:
    """Each vertex's block. Cell `a * blocks + b` has a <= b unless directed."""

    block: np.ndarray
    labels: tuple[Any, ...]
    directed: bool

    @classmethod
    def of(
        cls, vertices: Vertices, attribute: Any, directed: bool, labels: Sequence[Any] | None = None
    ) -> Cells:
        """Blocks from a vertex attribute, or one for None. Unless given, labels are its sorted values."""
        if attribute is None:
            return cls(np.zeros(len(vertices), np.int32), (None,), directed)
        if not isinstance(attribute, str):
            raise InputError(f"The blocks are {attribute!r}; name the vertex attribute that holds them.")
        column = vertices.attribute(attribute)
        if column.has_nulls():
            name = vertices.names.filter(column.is_null())[0]
            raise InputError(f"Vertex {name!r} has no {attribute!r}, so it is in no block.")
        if not (column.dtype.is_integer() or column.dtype == pl.Boolean):
            column = column.cast(pl.String)
        labels = (column.unique().sort().to_list() or [0]) if labels is None else labels
        if len(labels) > MAX_BLOCKS:
            raise InputError(
                f"{attribute!r} has {len(labels):,} values, past the limit of {MAX_BLOCKS} blocks."
            )
        known = pl.Enum(pl.Series(list(labels), strict=False).cast(pl.String))
        block = column.cast(pl.String).cast(known, strict=False)
        if block.has_nulls():
            raise InputError(
                f"A vertex has {attribute} = {column.filter(block.is_null())[0]!r}, which is not among the "
                f"blocks' labels: {', '.join(map(str, labels))}."
            )
        return cls(block.to_physical().to_numpy().astype(np.int32), tuple(labels), directed)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of vertices in each block."""
        return np.bincount(self.block, minlength=len(self.labels))

    @cached_property
    def pairs(self) -> np.ndarray:
        """The number of pairs in each cell."""
        ordered = pair_table(self.sizes)
        return (ordered if self.directed else np.triu(ordered, 1) + np.diag(ordered.diagonal() // 2)).ravel()

    def of_pairs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The cell of each pair."""
        if len(self.labels) == 1:
            return np.zeros(len(source), np.int32)
        row, column = self.block[source], self.block[target]
        if not self.directed:
            row, column = np.minimum(row, column), np.maximum(row, column)
        return row * len(self.labels) + column

    def suffix(self, cell: int) -> str:
        """The suffix of a parameter's name for this cell, such as "[Turks, Loyal]"."""
        row, column = divmod(cell, len(self.labels))
        return "" if len(self.labels) == 1 else f"[{self.labels[row]}, {self.labels[column]}]"

    def table(self, values: np.ndarray) -> np.ndarray | float:
        """One value for each cell as a model takes them: a number, or a square table."""
        table = values.reshape(len(self.labels), -1)
        if len(table) == 1:
            return float(table[0, 0])
        return table if self.directed else np.triu(table) + np.triu(table, 1).T
