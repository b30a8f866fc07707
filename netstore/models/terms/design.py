"""A model's statistics on one vertex set, as a table of what each small event adds to each of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from netstore.core.errors import FitError, InputError
from netstore.models.terms.setting import Setting
from netstore.models.terms.statistics import Statistic, parse, statistics
from netstore.networks import Graph
from netstore.networks.pairs import pair_count

#: The blocks of `Design.table`. The rows of SEND, RECEIVE and each block from MATCH on are vertices, and
#: those of OUT and INTO are degrees. The rest go by numbers of shared partners: PARTNERS is for a new tie
#: that has so many, TIE_RISE for a tie that gains one more, and PAIR_RISE for any pair that does.
SINGLE, SEND, RECEIVE, OUT, INTO, PARTNERS, TIE_RISE, PAIR_RISE, MATCH = range(9)

#: The rows of the block SINGLE. From COVARIATE on there is one for each gap, then each listed covariate.
MUTUAL, CYCLE, TIED, COVARIATE = range(4)


class Design:
    """Adding a tie sets off a few events, such as "a degree rises from 3". `table[block, row]` holds what
    one event adds to each statistic, so a change statistic is a short sum of rows.
    """

    def __init__(self, statistics: Sequence[Statistic], setting: Setting) -> None:
        self.statistics, self.setting = statistics, setting
        self.size, self.directed, self.possible = setting.size, setting.directed, setting.possible
        self.labels = [statistic.label for statistic in statistics]
        self.constants = np.array([statistic.constant for statistic in statistics], float)
        #: Which statistics are sums over dyads.
        self.dyadic = np.array([statistic.independent for statistic in statistics], bool)
        self.independent = bool(self.dyadic.all())
        self.reciprocal = any(s.mutual for s in statistics)
        self.triadic = any(s.cycle or s.partners is not None for s in statistics)
        self.pairwise = any(s.pair_partners is not None for s in statistics)
        self.factors = list({id(codes): codes for s in statistics for codes, _ in s.matches}.values())
        self.gaps = [s.gap for s in statistics if s.gap]
        self.lists = [s.listed for s in statistics if s.listed]
        self.table = self._tabulated()
        for s in statistics if self.possible.modes is not None else ():
            triangles = s.cycle or (s.partners is not None and s.pair_partners is None)
            if triangles or (s.mutual and setting.sender):
                raise InputError(
                    f"The statistic {s.label} needs triangles or returned ties, which this two-mode graph "
                    "cannot have. For clustering, use gwdsp on the undirected graph."
                )

    @classmethod
    def of(cls, terms: str, setting: Setting) -> Design:
        """The design of a formula."""
        return cls(statistics(parse(terms), setting), setting)

    def _tabulated(self) -> np.ndarray:
        """Build `table`, by block, row and statistic."""
        size, match_blocks = self.size, {id(codes): block for block, codes in enumerate(self.factors, MATCH)}
        rows = max(size, COVARIATE + len(self.gaps) + len(self.lists))
        table = np.zeros((MATCH + len(self.factors), rows, len(self.statistics)))
        gap_rows, list_rows = count(COVARIATE), count(COVARIATE + len(self.gaps))
        for column, s in zip(table.transpose(2, 0, 1), self.statistics, strict=True):
            column[SINGLE, :COVARIATE] = s.mutual, s.cycle, s.tied
            parts = {SEND: s.send, RECEIVE: s.receive, OUT: s.out, INTO: s.into, PARTNERS: s.partners}
            parts |= {match_blocks[id(codes)]: values for codes, values in s.matches}
            for block, values in parts.items():
                if values is not None:
                    column[block, :size] = values
            for block, values in ((TIE_RISE, s.partners), (PAIR_RISE, s.pair_partners)):
                if values is not None and size:
                    column[block, : size - 1] = np.diff(values)
            if s.gap:
                column[SINGLE, next(gap_rows)] = 1.0
            if s.listed:
                column[SINGLE, next(list_rows)] = 1.0
        return table

    @cached_property
    def dyadic_part(self) -> Design:
        """The design of only those statistics that are sums over dyads."""
        return Design([statistic for statistic in self.statistics if statistic.independent], self.setting)

    @cached_property
    def units(self) -> np.ndarray:
        """About the most that one tie adds to each statistic: the scale on which a coefficient is large."""

        def unit(s: Statistic) -> float:
            parts = [np.abs(s.send).max(initial=0), np.abs(s.receive).max(initial=0)]
            parts += [np.ptp(s.gap[0]) ** s.gap[1]] if s.gap and self.size else []
            parts += [np.abs(s.listed.values).max(initial=0)] if s.listed else []
            return max(parts) or 1.0

        return np.array([unit(statistic) for statistic in self.statistics])

    @cached_property
    def classes(self) -> np.ndarray:
        """A number for each vertex, shared by those that only a listed covariate could tell apart."""
        blocks = self.table[[SEND, RECEIVE, *range(MATCH, len(self.table))], : self.size]
        traits = [
            *blocks.transpose(0, 2, 1).reshape(-1, self.size),
            *self.factors,
            *([] if self.possible.modes is None else [self.possible.modes]),
            *(gap[0] for gap in self.gaps),
        ]
        varying = [trait.astype(float) for trait in traits if np.ptp(trait)]
        frame = pl.DataFrame([np.zeros(self.size), *varying])
        return frame.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy().astype(np.int64) - 1

    def pair_values(
        self, source: np.ndarray, target: np.ndarray, table: np.ndarray | None = None, *, listed: bool = True
    ) -> np.ndarray:
        """What each of these ties adds on its own, with no other tie about: a row for each.

        With `self.table @ coefficients[:, None]` as the table, the one column holds log-odds.
        """
        table = self.table if table is None else table
        values = table[SEND].take(source, axis=0)
        values += table[RECEIVE].take(target, axis=0)
        for block, codes in enumerate(self.factors, MATCH):
            within = np.flatnonzero(codes[source] == codes[target])
            values[within] += table[block, source[within]]
        amounts = [np.abs(x[source] - x[target]) ** power for x, power in self.gaps]
        amounts += [pairs.at(source, target) for pairs in self.lists] if listed else []
        for row, amount in enumerate(amounts, COVARIATE):
            for column in np.flatnonzero(table[SINGLE, row]):
                values[:, column] += amount * table[SINGLE, row, column]
        return values

    def mutual_of(self, table: np.ndarray | None = None) -> np.ndarray:
        """What the two ties of a dyad add together, beyond their own values."""
        return (self.table if table is None else table)[SINGLE, MUTUAL]

    def bounds(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a table of log-odds, values of sources and targets whose sum no unlisted tie passes."""
        send, receive, *matches = table[[SEND, RECEIVE, *range(MATCH, len(table))], : self.size, 0]
        gaps = zip(self.gaps, table[SINGLE, COVARIATE:, 0], strict=False)
        widest = sum(max(weight, 0) * np.ptp(x) ** power for (x, power), weight in gaps) if self.size else 0
        return send + sum(match.clip(0) for match in matches) + widest, receive

    def dyadic_totals(self, graph: Graph) -> np.ndarray:
        """The statistics of a graph, where all are sums over dyads."""
        totals = self.constants + self.pair_values(graph.source, graph.target).sum(axis=0)
        if self.reciprocal:
            totals += self.mutual_of() * graph.mutual_count
        return totals

    def complete_structure(self) -> np.ndarray:
        """On the complete graph, the statistics that are not sums over dyads (the others are left at 0)."""
        n, table = self.size, self.table
        degrees = table[[OUT, INTO] if self.directed else [OUT], : n - 1].sum(axis=(0, 1))
        partners = table[PARTNERS, n - 2] + table[PAIR_RISE, : n - 2].sum(axis=0)
        each_vertex, each_tie = table[SINGLE, TIED] + degrees, partners + (n - 2) / 3 * table[SINGLE, CYCLE]
        totals = self.constants + n * each_vertex + pair_count(n, self.directed) * each_tie
        return np.where(self.dyadic, 0.0, totals)

    def graph(self, keys: np.ndarray) -> Graph:
        """The graph of these ties on the design's vertices."""
        return Graph.from_keys(self.setting.vertices, keys, directed=self.directed)


def not_identifiable(labels: str) -> FitError:
    """The error for coefficients that are not identifiable."""
    return FitError(
        f"The data cannot decide the coefficients of {labels}: here a statistic is constant, or is a "
        "combination of the others. Drop a term."
    )
