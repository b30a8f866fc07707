"""The data that terms can refer to: the vertices, their attributes, and covariates of pairs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.models.graphs.tables import matched
from netstore.networks import Graph, History, Vertices, columns
from netstore.networks.pairs import PossiblePairs, look_up
from netstore.networks.vertices import MODE
from netstore.numerics import ragged


class PairCovariate(NamedTuple):
    """A covariate of ordered pairs, as the sorted keys of the pairs at which it is not zero."""

    keys: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, source: np.ndarray, target: np.ndarray, values: np.ndarray, directed: bool) -> PairCovariate:
        """From distinct pairs in any order. An undirected pair is listed both ways round."""
        if not directed:
            source, target, values = np.append(source, target), np.append(target, source), np.tile(values, 2)
        keys = ragged.pair_keys(source, target, True)
        kept = np.flatnonzero((values != 0) & (source != target))
        order = kept[np.argsort(keys[kept])]
        return cls(keys[order], values[order].astype(float))

    @classmethod
    def ties(cls, graph: Graph, value: float) -> PairCovariate:
        """The covariate that has one value at every tie of a graph."""
        return cls.of(graph.source, graph.target, np.full(graph.rows, value), graph.directed)

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The values of these pairs."""
        return look_up(self.keys, self.values, ragged.pair_keys(source, target, True))


def vertex_table(vertices: Any) -> dict[str, list[Any]] | None:
    """A model's `vertices` as plain columns: names under `vertex`, if there are any, and attributes."""
    if isinstance(vertices, Vertices):
        vertices = vertices.to_frame()
    try:
        return None if vertices is None else pl.DataFrame(vertices, strict=False).to_dict(as_series=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise InputError(
            'The parameter vertices must be a table of columns of one length, such as {"group": ["a", "b"]}.'
        ) from None


def vertices_of(table: Mapping[str, list[Any]] | None, size: int = 0) -> Vertices:
    """The inverse of `vertex_table`. A table with no rows gives `size` numbered vertices."""
    frame = pl.DataFrame(table, strict=False)
    if "vertex" in frame.columns:
        return Vertices(frame["vertex"], pl.DataFrame(frame.drop("vertex").to_dict()))
    return Vertices.numbered(frame.height or size, frame)


@dataclass(frozen=True, eq=False)
class Setting:
    """What terms are evaluated on: the first `size` vertices of a table, which is recycled if too short.

    A factor's levels come from the whole table, so a model has the same coefficients at every size.
    `previous` is the graph before a step of a temporal model. `sender` is as in `PossiblePairs`.
    """

    table: Vertices
    size: int
    directed: bool
    covariates: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    previous: Graph | None = None
    sender: str | None = None

    @classmethod
    def described(
        cls, vertices: Mapping[str, list[Any]] | None, directed: bool, covariates: Any = None
    ) -> Setting:
        """From a model's parameters."""
        shapes = [np.shape(each) for each in dict(covariates or {}).values() if not isinstance(each, Graph)]
        table = vertices_of(vertices, max((shape[0] for shape in shapes if shape), default=0))
        return cls(table, len(table), directed, _covariates(covariates, table))

    @classmethod
    def observed(cls, network: Graph | History, covariates: Any = None) -> Setting:
        """The vertices of a network."""
        covariates = _covariates(covariates, network.vertices)
        sender = network.possible.sender if isinstance(network, Graph) else None
        return cls(network.vertices, network.size, network.directed, covariates, sender=sender)

    @cached_property
    def possible(self) -> PossiblePairs:
        """The pairs that can be ties. There are two modes if the table has them."""
        if not (self.table.modes or self.sender):
            return PossiblePairs(self.size, self.directed)
        return PossiblePairs.among(self.table.attribute(MODE), self.directed, self.sender).take(self.rows)

    def resized(self, size: int) -> Setting:
        """The same table at another size."""
        return replace(self, size=size)

    def in_order(self, vertices: Vertices) -> bool:
        """Whether these vertices go by position: they open the table, or the table does not name them all."""
        names = self.table.names
        opening = not len(names) or vertices.names.equals(names.head(len(vertices)))
        return opening or not vertices.names.is_in(names.implode()).all()

    def places(self, vertices: Vertices) -> np.ndarray:
        """The rows of the table that these vertices have, by name where that is possible."""
        return np.arange(len(vertices)) if self.in_order(vertices) else self.table.numbers(vertices.names)

    def over(self, vertices: Vertices) -> Setting:
        """The same for these vertices, which are matched to the table by name where that is possible."""
        if self.in_order(vertices):
            return self.resized(len(vertices))
        first = self.table.numbers(vertices.names)
        order = np.append(first, np.setdiff1d(np.arange(len(self.table)), first))
        place = np.argsort(order)
        moved = {
            name: {**pairs, "source": place[pairs["source"]], "target": place[pairs["target"]]}
            for name, pairs in self.covariates.items()
        }
        return replace(self, table=self.table.take(order), size=len(vertices), covariates=moved)

    @cached_property
    def rows(self) -> np.ndarray:
        """Each vertex's row of the table."""
        return np.arange(self.size) % max(len(self.table), 1)

    @cached_property
    def vertices(self) -> Vertices:
        """The vertex table of a graph that is drawn in this setting."""
        if self.size <= len(self.table):
            return self.table.take(self.rows)
        return Vertices.numbered(self.size, columns.take(self.table.attributes, self.rows))

    def _complete(self, name: str) -> pl.Series:
        """A vertex attribute, which must have no missing value."""
        if not len(self.table):
            raise InputError(
                f"A term needs the vertex attribute {name!r}. Give the model its values, as in "
                f"`vertices={json.dumps({name: [1, 2]})}`; a larger graph repeats them."
            )
        values = self.table.attribute(str(name))
        missing = values.is_null() | values.is_nan() if values.dtype.is_float() else values.is_null()
        if missing.any():
            vertex = self.table.names.filter(missing)[0]
            raise InputError(f"Vertex {vertex!r} has no {name!r}. A term needs a value for every vertex.")
        return values

    def numbers(self, name: str) -> np.ndarray:
        """A numeric attribute."""
        given = self._complete(name)
        values = given.cast(pl.Float64, strict=False).to_numpy()
        if not np.isfinite(values).all():
            raise InputError(
                f"The vertex attribute {name!r} holds {given[int(np.isfinite(values).argmin())]!r}, and this "
                "term needs numbers. For categories use nodefactor or nodematch."
            )
        return values[self.rows]

    def factor(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each vertex's level of an attribute, and the levels' labels in sorted order."""
        values = self._complete(name)
        labels = [_level_label(level) for level in values.unique().sort()]
        return values.rank("dense").to_numpy().astype(np.int32)[self.rows] - 1, labels

    def listed(self, name: str, column: str | None) -> PairCovariate:
        """A covariate of pairs, or one attribute of the ties of a graph that was given as one."""
        if not self.covariates:
            raise InputError(
                f"edgecov needs the covariate {name!r}, and none was given. "
                f"Pass a matrix or a graph under that name in `covariates`."
            )
        pairs = choose(self.covariates, str(name), "covariate")
        if 0 < len(self.table) < self.size:
            raise InputError(
                f"The covariate {name!r} covers {len(self.table):,} vertices, not {self.size:,}."
            )
        values = choose(pairs, column or "value", f"numeric column of the covariate {name}")
        if not np.isfinite(values).all():
            raise InputError(f"The covariate {name!r} has a missing or infinite value. Give 0 for none.")
        kept = np.maximum(pairs["source"], pairs["target"]) < self.size
        found = PairCovariate.of(pairs["source"][kept], pairs["target"][kept], values[kept], True)
        if not self.directed and not np.allclose(found.at(*ragged.key_pairs(found.keys)[::-1]), found.values):
            raise InputError(f"The covariate {name!r} is not symmetric, and the graph is undirected.")
        return found


def _level_label(level: object) -> str:
    """A value as R prints it."""
    if isinstance(level, bool):
        return str(level).upper()
    return f"{level:.15g}" if isinstance(level, float) else str(level)


def _covariates(given: Any, table: Vertices) -> dict[str, dict[str, np.ndarray]]:
    """Each covariate by name, as `_pairs` gives it."""
    if given is not None and not isinstance(given, Mapping):
        raise InputError('The covariates must be a table by name, such as {"distance": a matrix or a Graph}.')
    return {name: _pairs(name, value, table) for name, value in (given or {}).items()}


def _pairs(name: str, given: Any, table: Vertices) -> dict[str, np.ndarray]:
    """A graph (matched by name), a matrix or columns, as `source`, `target` and `value` of ordered pairs."""
    if isinstance(given, Graph):
        graph = matched(given, table, f"The covariate {name!r}")
        ends = graph.source, graph.target
        values = {"value": np.ones(graph.rows)} | {
            column.name: column.cast(pl.Float64).to_numpy()
            for column in graph.attributes
            if column.dtype.is_numeric()
        }
        if not graph.directed:
            ends = np.concatenate(ends), np.concatenate(ends[::-1])
            values = {key: np.tile(column, 2) for key, column in values.items()}
        return {**values, "source": ends[0], "target": ends[1]}
    try:
        if isinstance(given, Mapping):
            pairs = {key: np.asarray(column, float) for key, column in given.items()}
            return pairs | {end: np.asarray(given[end], np.int32) for end in ("source", "target")}
        matrix = np.asarray(given, float)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"The covariate {name!r} must be a matrix of numbers or a Graph.") from None
    if matrix.shape != (len(table), len(table)):
        raise InputError(
            f"The covariate {name!r} has the shape {matrix.shape}; it needs a row and a column for each "
            f"of the {len(table):,} vertices."
        )
    source, target = np.nonzero((matrix != 0) & ~np.eye(len(matrix), dtype=bool))
    return {"source": source, "target": target, "value": matrix[source, target]}
