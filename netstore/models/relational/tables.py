"""A table of propensities: interactions by their members' labels, each with its probability."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.models.parameters import PROBABILITY
from netstore.models.relational.encoding import LabelEncoder, NamedStream
from netstore.models.relational.shares import ShareModel
from netstore.models.relational.shuffling import shuffled_within
from netstore.models.sizes import SizeDistribution, stream_shape
from netstore.models.streams import Block
from netstore.networks import Interactions
from netstore.numerics.ragged import offsets_of, spans

_BLIP = re.compile(r"0|-\d+")
#: A label and the comma after it. In double quotes it is a name whatever it holds, with `""` for a quote.
_LABEL = re.compile(r'\s*("(?:[^"]|"")+"|[^,]*?)\s*,')
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')


def labels_of(entry: Any) -> list[str]:
    """An interaction's labels, from a sequence of them or from text with commas between them."""
    listed = isinstance(entry, list | tuple)
    labels = _LABEL.findall(f"{','.join(map(str, entry)) if listed else entry},")
    if not all(labels) or (listed and len(labels) != len(entry)):
        raise InputError(
            f"The interaction {entry!r} must be labels with commas between them, such as '1,2'. "
            "Put a name that holds a comma in double quotes."
        )
    return labels


def label_of(name: str) -> str:
    """A vertex's label: its name, in double quotes if it would otherwise be read as something else."""
    plain = name == name.strip() and not _BLIP.fullmatch(name) and "," not in name and '"' not in name
    return name if plain else '"' + name.replace('"', '""') + '"'


def _meaning(label: str) -> str | int:
    """The name that a label stands for, or the number of a blip."""
    if quoted := _QUOTED.fullmatch(label):
        return quoted[1].replace('""', '"')
    return int(label) if _BLIP.fullmatch(label) else label


def checked_table(table: Any, what: str) -> dict[str, float]:
    """A table with its interactions as text and its probabilities checked."""
    if not isinstance(table, Mapping) or not table:
        raise InputError(
            f'{what} is {table!r}; give probabilities by interaction, as in {{"1,2": 0.7, "1,0": 0.3}}.'
        )
    checked: dict[str, float] = {}
    for entry, probability in table.items():
        if not (isinstance(probability, float) and 0 <= probability <= 1):
            PROBABILITY.check(probability, f"The probability of {entry!r}")
        key = ",".join(labels_of(entry))
        checked[key] = checked.get(key, 0.0) + float(probability)
    if abs(sum(checked.values()) - 1) > 1e-6:
        raise InputError(f"{what} has probabilities that add up to {sum(checked.values()):g}, not 1.")
    return checked


def _coded(labels: Sequence[Any], names: Mapping[Any, int]) -> list[int]:
    """A named vertex's code, or `-1 - k` for a blip that first appeared `k` places earlier in the row."""
    return [names.get(label, labels.index(label) - place - 1) for place, label in enumerate(labels)]


@dataclass(frozen=True, eq=False)
class Tables:
    """Entry `i` is `codes[offsets[i]:offsets[i + 1]]`, and has `probability[i]` in table `table[i]`."""

    names: list[str]
    codes: np.ndarray
    offsets: np.ndarray
    probability: np.ndarray
    table: np.ndarray

    @classmethod
    def of(cls, tables: Iterable[Iterable[tuple[Any, float]]]) -> Tables:
        """Encode tables that are given as pairs of an interaction and its probability."""
        entries = [
            (list(map(_meaning, labels_of(e))), p, i)
            for i, table in enumerate(tables)
            for e, p in table
            if p > 0
        ]
        rows, probability, table = zip(*entries, strict=True)
        names = list(dict.fromkeys(label for row in rows for label in row if isinstance(label, str)))
        numbers = dict(zip(names, range(len(names)), strict=True))
        codes = np.array([code for row in rows for code in _coded(row, numbers)])
        offsets = offsets_of(np.array([len(row) for row in rows]))
        return cls(names, codes, offsets, np.array(probability), np.array(table))

    @cached_property
    def sizes(self) -> SizeDistribution:
        """The sizes that occur, which decide the kind of interaction."""
        size = np.unique(np.diff(self.offsets))
        return SizeDistribution(size, np.full(len(size), 1 / len(size)))

    def pick(self, tables: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """Draw an entry from each of `tables`, by inverting a uniform number."""
        ends = np.cumsum(self.probability / np.bincount(self.table, self.probability)[self.table])
        first, last = (np.searchsorted(self.table, tables, side) for side in ("left", "right"))
        return np.clip(np.searchsorted(ends, tables + uniform, "right"), first, last - 1)

    def _rows(self, network: Interactions, first: int) -> Iterable[list[int]]:
        """The codes of the rows from `first` on. A vertex that the table does not name is a blip."""
        numbers = dict(zip(self.names, range(len(self.names)), strict=True))
        names = {v: numbers[name] for v, name in enumerate(network.vertices.names) if name in numbers}
        members, offsets = network.members.tolist(), network.offsets.tolist()
        return (_coded(members[offsets[row] : offsets[row + 1]], names) for row in range(first, network.rows))

    def log_prob(self, network: Interactions, tables: np.ndarray) -> float:
        """Eq. 9.6 for rows drawn from these tables, with vertices matched by name."""
        probabilities: dict[tuple[int, ...], float] = {}
        for entry, table in enumerate(self.table.tolist()):
            key = (table, *self.codes[self.offsets[entry] : self.offsets[entry + 1]].tolist())
            probabilities[key] = probabilities.get(key, 0.0) + self.probability[entry]
        rows = list(self._rows(network, 0))
        blips = sum(
            row.count(-1) * weight for row, weight in zip(rows, network.weights.tolist(), strict=True)
        )
        outside = ~network.vertices.names.is_in(self.names).to_numpy() & (network.degrees > 0)
        found = np.array(
            [probabilities.get((table, *row), 0.0) for table, row in zip(tables, rows, strict=True)]
        )
        if blips > outside.sum() or not found.all():
            return -np.inf
        return float(network.weights @ np.log(found))

    def score(self, network: Interactions, first: int, tables: np.ndarray) -> np.ndarray:
        """Each member's log-probability given its row's size and the members before. A row costs one scan."""
        seen = np.bincount(network.members[: network.offsets[first]], minlength=len(network.vertices)) > 0
        unseen = ~pl.Series(self.names, dtype=pl.String).is_in(network.vertices.names.filter(seen).implode())
        # Codes of blips index from the end, where only -1 is a newcomer.
        newcomer = np.concatenate((unseen.to_numpy(), np.zeros(self.sizes.size[-1], bool), [True]))
        probabilities, members = [], iter(network.members[network.offsets[first] :].tolist())
        for row, table in zip(self._rows(network, first), tables[first:], strict=True):
            live = np.flatnonzero((self.table == table) & (np.diff(self.offsets) == len(row)))
            for place, (code, vertex) in enumerate(zip(row, members, strict=False)):
                codes, weights = self.codes[self.offsets[live] + place], self.probability[live]
                matching = newcomer[codes] if not seen[vertex] else (codes == code) & (code != -1)
                probabilities.append(weights[matching].sum() / weights.sum() if len(live) else 0.0)
                live, seen[vertex] = live[codes == code], True
                if code >= 0:
                    newcomer[code] = False
        with np.errstate(divide="ignore"):
            return np.log(np.array(probabilities))


class TableModel(ShareModel):
    """Each interaction is drawn from one of several tables of `propensities`."""

    @property
    @abstractmethod
    def propensities(self) -> Tables:
        """The model's tables."""

    def table_numbers(self, network: Interactions) -> np.ndarray:
        """The table that each row was drawn from."""
        return np.zeros(network.rows, np.int64)

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> TableStream:
        return TableStream(self, rng, past)

    def log_prob(self, network: Interactions) -> float:
        return self.propensities.log_prob(network, self.table_numbers(network))

    def score(self, network: Interactions, first: int) -> np.ndarray:
        return self.propensities.score(network, first, self.table_numbers(network))

    def null_sample(self, network: Interactions, count: int, rng: np.random.Generator) -> list[Interactions]:
        """Shuffle the rows of each table."""
        return [network.take(shuffled_within(self.table_numbers(network), rng)) for _ in range(count)]


class TableStream(NamedStream):
    """Independent interactions from a model's `propensities`."""

    def __init__(self, model: Any, rng: np.random.Generator, past: Interactions | None) -> None:
        self.kind, self.directed = stream_shape(model.propensities.sizes, model, past)
        self.encoder, self._rng = LabelEncoder(past), rng
        self.vertex_count = self.encoder.count
        self.change(model)

    def change(self, model: Any) -> None:
        model.propensities.sizes.kind(self.kind)
        self._model, self._tables = model, model.propensities
        self.encoder.use_names(self._tables.names)

    def _part(self, interactions: int) -> Block:
        return self._from_tables(np.zeros(interactions, np.int64))

    def _from_tables(self, tables: np.ndarray) -> Block:
        entries = self._tables.pick(tables, self._rng.random(len(tables)))
        places, offsets = spans(self._tables.offsets, entries)
        return Block(self.encoder.number(self._tables.codes[places]), offsets)
