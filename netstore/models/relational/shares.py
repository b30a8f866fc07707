"""Models whose parameters are the shares of categories in tables, and their multinomial fit."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import Estimate
from netstore.models.interactions import RelationalFit, RelationalModel
from netstore.networks import Interactions
from netstore.numerics.intervals import proportion
from netstore.stats.ordering import may_be_in_event_order

#: The most entries that a fitted table of interactions or of transitions may hold.
MAX_ENTRIES = 200_000
#: Intervals take this many consecutive blocks of a log to be independent.
BLOCKS = 40


class ShareModel(RelationalModel):
    """Independent interactions among named vertices, whose probabilities are fitted as observed shares."""

    exchangeable: ClassVar[bool] = True

    @classmethod
    def compared_by_default(cls, network: Interactions) -> bool:
        """The fit gives probability 0 to whatever it has not seen, so it cannot score held-out data."""
        return False


class Counts(NamedTuple):
    """A table's entries, commonest first, with their totals and the design effects of their shares."""

    entries: list[str]
    totals: np.ndarray
    design_effects: np.ndarray

    @property
    def shares(self) -> dict[str, float]:
        return dict(zip(self.entries, (self.totals / self.totals.sum()).tolist(), strict=True))


def count_tables(
    network: Interactions, table: Any, entry: pl.Series, rows: Any = slice(None)
) -> dict[str, Counts]:
    """Count entries by table, where entry `i` was seen in row `rows[i]` of the network.

    A design effect is a share's variance among consecutive blocks of a log over its binomial variance. It is
    taken to be at least 1, and is 1 for data in no order.
    """
    blocks = BLOCKS if may_be_in_event_order(network) and network.rows >= 2 * BLOCKS else 1
    block = (np.arange(network.rows) * blocks // network.rows)[rows]
    seen = pl.DataFrame({"table": table, "entry": entry, "block": block, "n": network.weights[rows]})
    cells = seen.group_by("table", "entry", "block", maintain_order=True).sum()
    n, size, total = pl.col("n").cast(pl.Float64), pl.col("size"), pl.col("total")
    cells = cells.with_columns(size=n.sum().over("table", "block"), total=n.sum().over("table"))
    cells = cells.with_columns(size_squares=(n * size).sum().over("table"))
    share = n.sum() / total.first()
    residual_squares = (n * n).sum() - 2 * share * (n * size).sum() + share**2 * pl.first("size_squares")
    effect = residual_squares / (n.sum() * (1 - share) + 1e-9) * blocks / max(blocks - 1, 1)
    totals = cells.group_by("table", "entry", maintain_order=True).agg(pl.sum("n"), effect=effect.clip(1))
    parts = totals.sort("n", descending=True, maintain_order=True).partition_by("table")
    return {
        p["table"][0]: Counts(p["entry"].to_list(), p["n"].to_numpy(), p["effect"].to_numpy()) for p in parts
    }


def share_fit(
    model: RelationalModel, network: Interactions, tables: Mapping[str, Counts], level: float, **fields: Any
) -> RelationalFit:
    """The multinomial fit, with Wilson's intervals at the effective sample size of each `table[entry]`."""
    parameters: dict[str, Estimate] = {}
    log_likelihood = 0.0
    interval = cache(lambda n, total, effect: proportion(n / effect, total / effect, level))
    for table, (entries, totals, effects) in tables.items():
        rows, total = zip(entries, totals.tolist(), effects.round(1).tolist(), strict=True), int(totals.sum())
        parameters |= {f"{table}[{entry}]": interval(n, total, effect) for entry, n, effect in rows}
        log_likelihood += float(totals @ np.log(totals / total))
    fields |= {"parameters": parameters, "log_likelihood": log_likelihood, "level": level}
    return RelationalFit.of(model, network, method="maximum likelihood", model=model, **fields)


def check_entries(entries: int, name: str, instead: str) -> None:
    """Refuse a table that would be too long to be of use."""
    if entries > MAX_ENTRIES:
        raise InputError(
            f"A {name} table would have {entries:,} entries, and the limit is {MAX_ENTRIES:,}. "
            f"Fit {instead}, which has only a few parameters."
        )
