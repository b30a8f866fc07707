"""The spells of a stored history that have not ended, so that a dissolving tie can be found by its pair."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from netstore.errors import InputError
from netstore.networks import columns
from netstore.store import schema
from netstore.store.reading import PAIR_KEY, StoredNetwork
from netstore.store.rows import Rows


@dataclass(frozen=True)
class OpenTies:
    """Sorted pair keys, and the `number` of each one's TIE."""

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
        formed = columns.pair_keys(rows.source[lasting], rows.target[lasting], directed=True)
        order = np.argsort(formed)
        gaps = np.searchsorted(keys, formed[order])
        after = OpenTies(
            np.insert(keys, gaps, formed[order]), np.insert(numbers, gaps, first + lasting[order])
        )
        return after, closings.with_columns(number=self.numbers[places]).sort("number")
