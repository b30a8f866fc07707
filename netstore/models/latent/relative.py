"""Exchangeability relative to another network (section 8.3)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import Estimate, counted, format_number
from netstore.models.contract import Fit, build
from netstore.models.graphs import bernoulli
from netstore.models.graphs.kernel import Kernel, KernelLike, quadrature
from netstore.models.graphs.tables import matched
from netstore.models.latent.base import VertexLaw, summed_out
from netstore.models.latent.finite import tie_list
from netstore.networks import Graph, columns, require
from netstore.networks.pairs import among, look_up
from netstore.numerics.intervals import proportion

#: What the reference holds for a pair from i to j: nothing, i to j only, j to i only, or both.
CLASSES = ("untied", "tied", "reversed", "mutual")


@dataclass(frozen=True)
class Relative(VertexLaw):
    """A graphon for each state of a pair in a known `reference` network (eq. 8.10).

    `tied` and `untied` are for pairs with and without a tie there. In a directed graph, `reversed` is for a
    pair whose reference tie runs the other way and `mutual` for one that has both; they are `untied` and
    `tied` unless given. `reference` is a `Graph`, or a list of ties between vertex numbers.
    """

    name: ClassVar[str] = "relative"

    reference: list | Graph = field(repr=False)
    tied: KernelLike
    untied: KernelLike
    reversed: KernelLike | None = None
    mutual: KernelLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(given := self.reference, Graph):
            ties = np.column_stack([given.source, given.target])
            ties = np.concatenate([ties, ties[:, ::-1]]) if self.directed and not given.directed else ties
            columns.settle(self, reference=ties.tolist(), names=given.vertices.names.to_list())
        if not self.directed and (self.reversed is not None or self.mutual is not None):
            raise InputError(f"The {self.name} parameters reversed and mutual need directed=true.")
        _ = self._kernels, self._listed

    @classmethod
    def example(cls) -> Self:
        return cls([[vertex, vertex + step] for vertex in range(28) for step in (1, 2)], 0.7, 0.03)

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """The command line gives the reference as the one entry of `covariates`."""
        values = dict(values)
        if "covariates" in values:
            values["reference"] = _only(values.pop("covariates"))
        return super().from_parameters(values)

    @classmethod
    def compared_by_default(cls, network: Graph) -> bool:
        """The fit needs a reference network."""
        return False

    @cached_property
    def _kernels(self) -> list[Kernel]:
        backward = self.untied if self.reversed is None else self.reversed
        values = [self.untied, self.tied, backward, self.tied if self.mutual is None else self.mutual]
        what = f"The {self.name} parameter "
        return [
            Kernel(value, what + name, self.directed) for name, value in zip(CLASSES, values, strict=True)
        ]

    @cached_property
    def _listed(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the pairs that the reference touches, and their classes."""
        ties = tie_list(self.reference, f"The {self.name} parameter reference")
        source, target = ties[ties[:, 0] != ties[:, 1]].T
        forward = columns.distinct(columns.pair_keys(source, target, self.directed))
        backward = np.sort(columns.pair_keys(target, source, True)) if self.directed else forward[:0]
        keys = columns.distinct(np.append(forward, backward))
        return keys, among(forward, keys) + 2 * among(backward, keys)

    def _within(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        keys, classes = self._listed
        kept = np.maximum(*columns.key_pairs(keys)) < size
        return keys[kept], classes[kept]

    def _classes(self, wanted: np.ndarray) -> np.ndarray:
        return look_up(*self._listed, wanted)

    def _tally(self, graph: Graph) -> tuple[np.ndarray, np.ndarray]:
        """The ties and the pairs of each class."""
        pairs = np.bincount(self._within(graph.size)[1], minlength=4)
        pairs[0] = graph.pairs - pairs.sum()
        return np.bincount(self._classes(graph.keys), minlength=4), pairs

    def draw(self, size: int, rng: np.random.Generator) -> Graph:
        positions, (keys, classes) = rng.random(size), self._within(size)
        background = self._kernels[0].pairs(positions, rng)
        u, v = (positions[end] for end in columns.key_pairs(keys))
        chances = np.choose(classes, [kernel(u, v) for kernel in self._kernels])
        drawn = [background[self._classes(background) == 0], keys[rng.random(len(keys)) < chances]]
        return self.graph(size, np.concatenate(drawn), position=positions)

    def log_prob(self, network: Graph) -> float:
        """At any size if the graphons are numbers. Otherwise as for `Graphon`."""
        points, weights = quadrature(self._kernels)
        self.check_summable(network, len(points))
        tables = np.array([kernel(points[:, None], points) for kernel in self._kernels])
        if len(points) == 1:
            return float(bernoulli.log_likelihood(*self._tally(network), tables.ravel()).sum())
        everyone = np.tile(weights, (network.size, 1))
        return summed_out(network, everyone, lambda i, j: tables[self._classes(np.array([i << 32 | j]))[0]])

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        means = np.array([kernel.mean() for kernel in self._kernels])
        return means[self._classes(columns.pair_keys(source, target, self.directed))]

    @classmethod
    def estimate(
        cls,
        network: Graph,
        *,
        reference: Graph | None = None,
        covariates: Mapping[str, Graph] | None = None,
        level: float = 0.95,
    ) -> Fit:
        """The chance of a tie in each class, taken as constant, and the log odds ratio of tied to untied.

        The reference is matched by vertex name. A draw from this model remembers its own.
        """
        given = _only(covariates) if covariates else reference or _remembered(network)
        require(given, (Graph,), f"The reference of {cls.name}")
        blank = cls(matched(given, network.vertices, "The reference"), 0.0, 0.0, directed=network.directed)
        ties, pairs = blank._tally(network)
        if not given.directed:
            ties, pairs = (np.array([values[0], values[1:].sum()]) for values in (ties, pairs))
        names_used = CLASSES[: 4 if network.directed and given.directed else 2]
        found = {name: proportion(t, p, level) for name, t, p in zip(names_used, ties, pairs, strict=False)}
        density = network.rows / max(network.pairs, 1)
        chances = {name: density if each.estimate is None else each.estimate for name, each in found.items()}
        model = blank.changed(**chances)
        found["log_odds_ratio"] = _log_odds_ratio(ties, pairs, level)
        notes = []
        if (ratio := found["log_odds_ratio"].estimate) is not None:
            notes.append(
                f"A pair that the reference ties has {format_number(math.exp(ratio))} times the odds of a tie."
            )
        if missing := int((~network.vertices.names.is_in(given.vertices.names.implode())).sum()):
            notes.append(f"The reference lacks {counted(missing, 'vertex')}, taken to have no ties there.")
        return Fit(
            name=cls.name,
            unit=cls.unit,
            size=network.size,
            method="exact maximum likelihood",
            parameters=found,
            log_likelihood=model.log_prob(network),
            level=level,
            notes=tuple(notes),
            model=model,
        )


def _only(covariates: Any) -> Graph:
    if not isinstance(covariates, Mapping) or len(covariates) != 1:
        raise InputError("relative takes one reference network, as in --covariate reference=SOURCE.")
    return next(iter(covariates.values()))


def _remembered(network: Graph) -> Graph:
    """The reference under which a network was drawn."""
    for step in network.provenance.steps():
        if (step.origin, step.name) == ("model", Relative.name):
            law = build(step.details["parameters"])
            assert isinstance(law, Relative)
            keys, classes = law._within(step.details["size"])
            return Graph.from_keys(
                law.vertices(step.details["size"]), keys[classes % 2 == 1], directed=law.directed
            )
    raise InputError(
        "Fitting relative needs the other network: --covariate reference=SOURCE, or reference=GRAPH."
    )


def _log_odds_ratio(ties: np.ndarray, pairs: np.ndarray, level: float) -> Estimate:
    """Woolf's interval, for the pairs that the reference ties (one way or both) against all the others."""
    table = np.array([[values[1::2].sum(), values[::2].sum()] for values in (ties, pairs - ties)], float)
    if not table.sum(axis=0).all():
        return Estimate(None)
    table += 0.5 * (not table.all())
    return Estimate.wald(float(np.log(table).ravel() @ [1, -1, -1, 1]), math.sqrt((1 / table).sum()), level)
