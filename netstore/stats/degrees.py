"""Degree counts and the degree distribution."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Result, format_number
from netstore.networks import Network
from netstore.scans import Scan, network_or_scan


@dataclass(frozen=True, eq=False)
class DegreeCounts:
    """`number[i]` vertices have degree `degree[i]`. Degrees are positive and ascending.

    Examples:
        >>> DegreeCounts.of([1, 1, 4]).total
        6
    """

    degree: np.ndarray
    number: np.ndarray

    @classmethod
    def of(cls, degrees: Any) -> DegreeCounts:
        """Tally each vertex's degree. Vertices of degree 0 are left out."""
        degrees = np.asarray(degrees)
        if degrees.size and (degrees.min() < 0 or (degrees.dtype.kind == "f" and (degrees % 1 != 0).any())):
            raise InputError("Degrees must be whole numbers from 0.")
        degree, number = np.unique(degrees.astype(np.int64, copy=False), return_counts=True)
        return cls(degree[degree > 0], number[degree > 0])

    @cached_property
    def vertices(self) -> int:
        """The number of vertices seen."""
        return int(self.number.sum())

    @cached_property
    def total(self) -> int:
        """The total degree, which is the number of appearances."""
        return int(self.degree @ self.number)

    def at_least(self, degrees: np.ndarray) -> np.ndarray:
        """How many vertices have each of these degrees or more."""
        tail = np.append(np.cumsum(self.number[::-1])[::-1], 0)
        return tail[np.searchsorted(self.degree, degrees)]

    def quantile(self, share: float) -> int:
        """The least degree that at least this share of the vertices do not exceed."""
        return int(self.degree[np.searchsorted(np.cumsum(self.number), share * self.vertices)])


@dataclass(frozen=True, eq=False)
class DegreeDistribution(Result):
    """The result of `degree_distribution`.

    Attributes:
        counts: The number of vertices of each positive degree.
        busiest: The `vertex` and `degree` of the five highest.

    Examples:
        >>> from netstore import Interactions
        >>> degree_distribution(Interactions.from_lists(["ab", "ac"])).statistics()["maximum"]
        2
    """

    counts: DegreeCounts
    busiest: pl.DataFrame

    def statistics(self) -> dict[str, float]:
        """The mean, median, maximum and share of degree 1."""
        counts = self.counts
        if not counts.vertices:
            return {}
        return {
            "mean": counts.total / counts.vertices,
            "median": counts.quantile(0.5),
            "maximum": int(counts.degree[-1]),
            "share_of_degree_1": float(counts.number[counts.degree == 1].sum() / counts.vertices),
        }

    def sentences(self) -> list[str]:
        if not (found := self.statistics()):
            return ["No vertex appears, so there are no degrees."]
        median, mean, maximum = (format_number(found[name]) for name in ("median", "mean", "maximum"))
        return [
            f"The median degree is {median} and the mean {mean}; {found['share_of_degree_1']:.0%} of the "
            f"vertices have degree 1, 90% have at most {self.counts.quantile(0.9):,}, and the busiest, "
            f"{self.busiest['vertex'][0]!r}, has {maximum}."
        ]

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"degree": self.counts.degree, "vertices": self.counts.number})

    def to_dict(self) -> dict[str, Any]:
        return {**self.statistics(), "busiest": self.busiest.to_dicts(), "counts": self.to_frame().to_dicts()}


def degree_distribution(network: Network | Scan | pl.LazyFrame) -> DegreeDistribution:
    """Count the vertices of each degree.

    Args:
        network: Any network, or a scan. A loop adds 2, and a directed degree is out plus in.

    Returns:
        The counts, with the mean, median and maximum and the five busiest vertices.

    Raises:
        InputError: If it is not a network.

    Examples:
        >>> from netstore import Interactions
        >>> degree_distribution(Interactions.from_lists(["ab", "ac"])).to_frame().rows()
        [(1, 2), (2, 1)]
    """
    network = network_or_scan(network, "A degree distribution")
    table = pl.DataFrame({"vertex": network.vertices.names, "degree": network.degrees})
    busiest = table.top_k(5, by=["degree", "vertex"], reverse=[False, True]).filter(pl.col("degree") > 0)
    busiest = busiest.sort("degree", "vertex", descending=[True, False])
    return DegreeDistribution(DegreeCounts.of(network.degrees), busiest)
