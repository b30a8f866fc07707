"""The base class of sampling schemes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.context import CENSUS
from netstore.models.parameters import NON_NEGATIVE, check_domains, parameter
from netstore.networks import Graph, History, Interactions, Network, Vertices, columns
from netstore.sampling.design import Design, Estimator, Parent
from netstore.sampling.population import InMemory, Population
from netstore.sampling.scanned import Scanned
from netstore.scans import Scan, network_or_scan
from netstore.stats.summary import Summary

#: The most draws that a scheme makes one by one. Counted rows are drawn in bulk and have no such limit.
MAX_DRAWS = 50_000_000

_VALUES = {"graph": Graph, "history": History}


@dataclass
class Drawn:
    """A sample before its design is attached. `numbers` are its vertices' numbers in the population."""

    network: Network
    numbers: np.ndarray
    row_columns: dict[str, Any] = field(default_factory=dict)
    vertex_columns: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The number of units, where the scheme's own size does not give it.
    size: float | None = None
    unit: str | None = None
    cut: bool = False
    probability: float | None = None

    def mark(self, role: str, vertices: np.ndarray, values: Any) -> None:
        """Give some of the population's vertices a value. The rest have none. `numbers` must be sorted."""
        values = pl.Series(values)
        places = np.searchsorted(self.numbers, vertices)
        self.vertex_columns[role] = values.clear(len(self.numbers)).scatter(places, values)

    def recount(self, counts: np.ndarray) -> None:
        """Keep only so many of each counted row's interactions."""
        columns.set_fields(self.network, count=pl.Series("count", counts, pl.Int64))


@dataclass(frozen=True)
class Scheme(ABC):
    """A way to draw a sample: a frozen dataclass of its settings, of which `size` counts its `unit`.

    A scheme provides `name`, `unit` and `draw`, and asks only what `Population` answers.

    Examples:
        >>> from netstore.sampling import build_scheme
        >>> build_scheme("edges", size=2).sample(Interactions.from_lists(["ab", "bc", "ca"]), seed=1).size
        2
    """

    name: ClassVar[str]
    unit: ClassVar[str]
    #: The types of network that the scheme can sample.
    values: ClassVar[tuple[type, ...]] = (Interactions, Graph, History)
    #: Whether rows are kept unchanged and unrepeated, so that a sample of them all is a census.
    keeps_rows: ClassVar[bool] = True
    #: Whether it makes a query at each step, which a scan could answer only by reading everything again.
    stepwise: ClassVar[bool] = False
    #: Whether it draws no random numbers, and so has one outcome.
    deterministic: ClassVar[bool] = False

    size: int | None = parameter(NON_NEGATIVE, None)

    def __post_init__(self) -> None:
        check_domains(self)
        # A list of names or times may be given as a column, a set or a single value.
        for name in (item.name for item in fields(self) if item.default == ()):
            values = getattr(self, name)
            if not isinstance(values, list | tuple):
                several = isinstance(values, Iterable) and not isinstance(values, str)
                values = sorted(values, key=str) if isinstance(values, Set) else values
                columns.set_fields(self, **{name: list(values) if several else [values]})

    @abstractmethod
    def draw(self, population: Population, rng: np.random.Generator) -> Drawn:
        """One sample."""

    def outcomes(self, population: Population) -> Iterator[Drawn] | None:
        """Every sample, if they are equally likely and can be listed."""
        return iter([self.draw(population, np.random.default_rng(0))]) if self.deterministic else None

    def context(self, population: Population) -> str | None:
        """The context of `netstore.models.context` that this scheme belongs to, if any."""
        return None

    def estimator(self, directed: bool) -> Estimator:
        """How a population's statistics are estimated from this scheme's sample of it."""
        return Estimator(None)

    @classmethod
    def with_defaults(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Add the defaults that depend on other settings."""
        return settings

    def suited(self, value: type) -> Scheme:
        """Return the scheme that this one stands for on a type of network, or refuse that type."""
        if not issubclass(value, self.values):
            wanted = " or ".join(kind.__name__ for kind in self.values)
            step = " Take one time with `snapshot=TIME`." if value is History and Graph in self.values else ""
            raise InputError(f"The {self.name} scheme samples {wanted}, and this is {value.__name__}.{step}")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}

    def sized(self, available: int | None = None, *, limit: float = MAX_DRAWS) -> int:
        """The size, which must be given and, without replacement, be no more than is `available`."""
        if self.size is None:
            raise InputError(f"The {self.name} scheme needs `size`, a number of units ({self.unit}).")
        if available is not None and self.size > available:
            again = " or pass `replace=True`" if "replace" in vars(self) else ""
            raise InputError(
                f"The size is {counted(self.size, self.unit)}, and the network has only {available:,} to "
                f"draw from. Ask for fewer{again}."
            )
        if available is None and self.size > limit:
            raise InputError(f"The size is {self.size:,}, past the {self.name} scheme's limit of {limit:,}.")
        return self.size

    def sample(self, source: Network | Scan | Population, *, seed: Seed = None) -> Any:
        """Draw a sample that records its parent, this scheme and the seed.

        Args:
            source: A network, a scan, or a population such as a stored network.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.

        Returns:
            A network whose provenance holds the `Design`.

        Raises:
            InputError: If the scheme does not suit the network, or its size is missing or too large.
        """
        population = source if isinstance(source, Population) else self._population(source)
        summary, seed = population.summary, resolve_seed(seed)
        scheme = self.suited(_VALUES.get(summary.kind, Interactions))
        drawn = scheme.draw(population, np.random.default_rng(seed))
        network, earlier = drawn.network, Design.latest(summary.provenance)
        stale_rows, stale_vertices = (earlier.row_columns, earlier.vertex_columns) if earlier else ({}, {})
        attributes, row_columns = _attach(network.attributes, drawn.row_columns, stale_rows)
        table, vertex_columns = _attach(network.vertices.attributes, drawn.vertex_columns, stale_vertices)
        design = Design(
            scheme.name,
            drawn.unit or scheme.unit,
            (scheme.size or 0) if drawn.size is None else drawn.size,
            scheme.settings,
            Parent.of(summary),
            CENSUS if scheme._is_census(network, summary) else scheme.context(population),
            drawn.cut,
            drawn.probability,
            tuple(drawn.notes),
            row_columns,
            vertex_columns,
        )
        vertices = Vertices.unchecked(network.vertices.names, table)
        provenance = design.provenance(seed, summary.provenance)
        # The network is new and not yet shared, so it need not be rebuilt and checked again.
        columns.set_fields(network, vertices=vertices, attributes=attributes, provenance=provenance)
        return network

    def _population(self, source: Network | Scan) -> Population:
        if not isinstance(source := network_or_scan(source, "Sampling"), Scan):
            return InMemory(source)
        return InMemory(source.load()) if self.stepwise else Scanned(source)

    def _is_census(self, sample: Network, summary: Summary) -> bool:
        """Whether the sample is the whole population."""
        size = sample.size if isinstance(sample, Interactions) else sample.rows
        return self.keeps_rows and size == summary.interactions and len(sample.vertices) >= summary.vertices


def _attach(
    attributes: pl.DataFrame, added: Mapping[str, Any], stale: Mapping[str, str]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Put a design's columns in place of an earlier design's, and say what each is called."""
    kept = [column for column in attributes if column.name not in stale.values()]
    taken = {column.name for column in kept}
    names = {}
    for role, values in added.items():
        name = role
        while name in taken:
            name = f"sample_{name}"
        names[role] = name
        kept.append(pl.Series(name, values))
    return pl.DataFrame(kept), names


def named_vertices(population: Population, names: Sequence[Any], size: int | None = None) -> np.ndarray:
    """The numbers of the distinct vertices that the user named, in the order given."""
    names = [str(name) for name in names]
    if len(set(names)) < len(names):
        raise InputError(f"The vertex {Counter(names).most_common(1)[0][0]!r} is named twice.")
    if size not in (None, len(names)):
        raise InputError(f"The size is {size}, and {counted(len(names), 'vertex')} named. Leave out `size`.")
    return population.numbers(names).astype(np.int64)
