"""From changes of ties to the spells that they open and the stored spells that they close."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import History, TieChanges, Vertices
from netstore.networks.rows import Rows
from netstore.numerics import ragged
from netstore.store import schema
from netstore.store.io.reading import PAIR_KEY, StoredNetwork


def spells_and_closings(
    changes: TieChanges, when: pl.Series, vertices: int, directed: bool
) -> tuple[Rows, pl.DataFrame]:
    """The spells that begin among the changes, and the pair `key` and `end` of earlier ones that end."""
    changes = changes._replace(time=when.to_physical().to_numpy())
    rows = Rows.of(History.from_changes(Vertices.numbered(vertices), changes, times=[0], directed=directed))
    keys = ragged.pair_keys(changes.source, changes.target, directed)
    firsts = pl.DataFrame({"key": keys, "end": when, "formed": changes.formed.astype(bool)})
    closings = firsts.unique("key", keep="first").filter(~pl.col("formed")).drop("formed")
    return replace(rows, own=rows.own.cast(when.dtype)), closings


@dataclass(frozen=True)
class OpenTies:
    """The stored spells with no end: their sorted pair keys, and the `number` of each one's TIE."""

    keys: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, stored: StoredNetwork) -> OpenTies:
        everything = range(stored.header.rows)
        arrays, _ = stored.scan(schema.TIE, everything, [PAIR_KEY, "r.number"], more=" AND r.end IS NULL")
        return cls(*arrays)

    def changed(self, closings: pl.DataFrame, rows: Rows, first: int) -> tuple[OpenTies, pl.DataFrame]:
        """The ties that stay open or form in `rows`, numbered from `first`; and the closings by `number`."""
        closings = closings.sort("key")
        closed = closings["key"].to_numpy()
        places = np.searchsorted(self.keys, closed)
        if (places == len(self.keys)).any() or (self.keys[places] != closed).any():
            raise InputError("A tie dissolves that is not present in the stored history.")
        keys, numbers = np.delete(self.keys, places), np.delete(self.numbers, places)
        lasting = rows.own["end"].is_null().arg_true().to_numpy().astype(np.int64)
        formed = ragged.pair_keys(rows.source[lasting], rows.target[lasting], directed=True)
        order = np.argsort(formed)
        gaps = np.searchsorted(keys, formed[order])
        keys, numbers = np.insert(keys, gaps, formed[order]), np.insert(numbers, gaps, first + lasting[order])
        return OpenTies(keys, numbers), closings.with_columns(number=self.numbers[places]).sort("number")
