"""Whether a history is a Levy process, and its transitions exchangeable (sections 11.3.1 and 11.4.1)."""

from __future__ import annotations

import math
from typing import cast

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import TestResult, counted, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.hypotheses.relabelling import Panel, Shuffle, earlier_equals
from netstore.models.graphs.counts import Flows, quotient
from netstore.networks import History, require
from netstore.numerics.monte_carlo import max_t_test, sampled_p_value
from netstore.numerics.ragged import key_pairs
from netstore.stats.transitions import evenly_spaced

#: The tests call a hypothesis rejected at this level.
LEVEL = 0.05
#: Fewer steps have too few orders to reject anything.
LEAST_STEPS_TO_REORDER = 5

_TABLE = {"hypothesis": pl.String, "statistic": pl.String, "observed": pl.Float64, "expected": pl.Float64}


def _table(rows: list[tuple[str, str, np.ndarray, float]]) -> pl.DataFrame:
    """A table of hypotheses and statistics. Each array holds the observed value and then the replicates."""
    table = [(hypothesis, name, values[0], values[1:].mean(), p) for hypothesis, name, values, p in rows]
    return pl.DataFrame(table, schema={**_TABLE, "p_value": pl.Float64}, orient="row")


def _within(blocks: str | None) -> str:
    return "" if blocks is None else f" within {blocks}"


class _StateEffect:
    """Mantel and Haenszel's z for flips on present ties, by step and cell, in each rebuilt history."""

    def __init__(self, panel: Panel) -> None:
        changes, cells = panel.transitions, panel.cells
        self.panel, self.shape = panel, (changes.steps + 1, len(cells.pairs))
        # An entry is one number: a pair, and in these low bits its wave and its cell.
        self.bits = math.prod(self.shape).bit_length()
        if panel.size**2 << self.bits >= 2**63:
            raise InputError(f"{panel.size:,} vertices in {len(cells.labels)} blocks are too many to test.")
        source, target = key_pairs(changes.first)
        self.first = (source * np.int64(panel.size) + target) << self.bits | cells.of_pairs(source, target)
        self.cell, self.sizes = cells.of_pairs(*key_pairs(changes.keys)), np.diff(changes.offsets)

    def _tally(self, shuffle: Shuffle) -> np.ndarray:
        """The ties that form and that dissolve: (replicates, waves, cells, 2). The first wave's all form."""
        count, places = len(shuffle.order), math.prod(self.shape)
        later = shuffle.pairs(self.panel.ends) << self.bits
        later += np.repeat((shuffle.order + 1) * self.shape[1], self.sizes, axis=1)
        later += self.cell
        entries = np.hstack([np.tile(self.first, (count, 1)), later])
        entries.sort()
        # A pair's entries alternate: it forms, dissolves, forms again.
        dissolves = earlier_equals(entries >> self.bits) & 1
        entries &= 2**self.bits - 1
        entries += np.arange(count)[:, None] * places
        entries *= 2
        entries += dissolves
        return np.bincount(entries.ravel(), minlength=2 * count * places).reshape(count, *self.shape, 2)

    def __call__(self, shuffle: Shuffle) -> np.ndarray:
        formed, dissolved = np.moveaxis(self._tally(shuffle), 3, 0)
        pairs = np.maximum(self.panel.cells.pairs, 1)
        density = (formed - dissolved).cumsum(axis=1)[:, :-1] / pairs
        flips = (formed + dissolved)[:, 1:]
        spread = flips * density * (1 - density) * (pairs - flips) / np.maximum(pairs - 1, 1)
        variance, excess = spread.sum(axis=(1, 2)), (dissolved[:, 1:] - flips * density).sum(axis=(1, 2))
        return quotient(excess, np.sqrt(variance)).round(9)


def levy_test(
    network: History, *, blocks: str | None = None, replicates: int | None = None, seed: Seed = None
) -> TestResult:
    """Test whether pairs flip regardless of their state, as in a Levy process.

    The statistic compares how often present and absent ties flip. Given five or more even steps, it is
    calibrated by putting the increments in other orders, which is exact for any Levy process.

    Each increment is also relabelled within `blocks` (a vertex attribute), which is exact only for a Levy
    process whose pairs flip alike. With fewer steps that is all there is. Its rejection then stands only if
    the ties that form show no sign of unequal rates; otherwise the p-value is None.
    """
    require(network, (History,), "Testing for a Levy process")
    seed, panel = resolve_seed(seed), Panel.of(network, blocks)
    changes, method = panel.transitions, f"relabelling each increment{_within(blocks)}"
    count, rng = panel.replicates(replicates), np.random.default_rng(seed)
    if not len(changes.keys):
        why = "No tie changes between the waves, so there is nothing to test."
        return TestResult("levy", None, why, method)
    state_effect = _StateEffect(panel)
    values = panel.null(state_effect, panel.relabelled, count, rng)
    joint_p = sampled_p_value(abs(values[0]), np.abs(values[1:]))
    name, joint = "excess of flips on present ties (z)", f"Levy and exchangeable{_within(blocks)}"
    rows, p_value = [(joint, name, values, joint_p)], cast(float | None, joint_p)
    if changes.steps >= LEAST_STEPS_TO_REORDER and evenly_spaced(changes.gaps):
        values, method = panel.null(state_effect, panel.reordered, count, rng), "reordering the increments"
        p_value = min(1.0, 2 * min(sampled_p_value(side * values[0], side * values[1:]) for side in (1, -1)))
        rows.append(("Levy", name, values, p_value))
    elif joint_p <= LEVEL and not _equal_rates(panel, count, rng):
        p_value = None
    tally = Flows(changes, panel.cells).tally(rates=False)
    form, dissolve = (
        format_number(changed.sum() / risk.sum()) if risk.sum() else "unknown"
        for changed, risk in ((tally.formed, tally.absent), (tally.dissolved, tally.present))
    )
    conclusion = (
        f"Over {counted(changes.steps, 'step')}, the probability of a flip was {form} for an absent tie and "
        f"{dissolve} for a present one. {_levy_verdict(joint, joint_p, p_value)}{panel.note}"
    )
    return TestResult("levy", p_value, conclusion, method, _table(rows), seed, values[1:], values[0])


def _equal_rates(panel: Panel, count: int, rng: np.random.Generator) -> bool:
    """Whether two or more steps show no sign, at the 10% level, that some pairs form more than others."""
    if panel.transitions.steps < 2:
        return False
    return max_t_test(_recurrences(panel, count, rng, formations=True), two_sided=False).p_value > 0.1


def _outcome(p_value: float) -> str:
    return f"{'not ' * (p_value > LEVEL)}rejected (p = {format_number(p_value)})"


def _levy_verdict(joint: str, joint_p: float, p_value: float | None) -> str:
    if p_value is None:
        return (
            f"'{joint}' is {_outcome(joint_p)}, but there is no verdict on Levy alone: some pairs may simply "
            f"flip more than others, and telling that apart needs {LEAST_STEPS_TO_REORDER} even steps."
        )
    verdict = f"A Levy process is {_outcome(p_value)}."
    if joint_p <= LEVEL < p_value:
        return f"{verdict} If it is one, some pairs flip more than others: '{joint}' is {_outcome(joint_p)}."
    return verdict


def _recurrences(panel: Panel, count: int, rng: np.random.Generator, *, formations: bool) -> np.ndarray:
    """How much the same vertices, and the same pairs, change in different steps: a column for each.

    Row 0 is observed, and the rest are under `count` relabellings. With `formations`, only ties that form
    are counted, against what the absent pairs allowed.
    """
    chosen = panel.transitions.formed if formations else slice(None)
    ends, counts = panel.ends[:, chosen], _at_vertices(panel, chosen)
    if formations:
        tally = Flows(panel.transitions, panel.cells).by_step()
        probability = tally.formed / np.maximum(tally.absent, 1)
        counts -= _expected_formations(panel, probability)
    squares = (counts**2).sum()

    def statistics(shuffle: Shuffle) -> np.ndarray:
        batch, _, size = shuffle.labels.shape
        place = (np.arange(batch)[:, None, None] * size + shuffle.labels).ravel()
        totals = np.array([np.bincount(place, np.tile(side.ravel(), batch)) for side in counts])
        vertices = ((totals.reshape(-1, batch, size) ** 2).sum(axis=(0, 2)) - squares) / 2
        repeats = earlier_equals(np.sort(shuffle.pairs(ends))).sum(axis=1)
        return np.column_stack([vertices.round(6), repeats])

    values = panel.null(statistics, panel.relabelled, count, rng)
    if formations:
        # Relabelling forgets that a pair cannot form while it is a tie, so it gives only the spread.
        expected, mean = _expected_repeats(panel, probability), values[1:, 1].mean()
        spread = np.sqrt(max(1.0, expected / mean)) if mean and expected else 0.0
        values[1:, 1] = expected + spread * (values[1:, 1] - mean)
    return values


def _at_vertices(panel: Panel, chosen: np.ndarray | slice, weights: np.ndarray | None = None) -> np.ndarray:
    """The chosen changes at each vertex in each step: (sides, steps, vertices), two if directed."""
    steps, ends = panel.transitions.steps, panel.ends[:, chosen]
    counts = np.array([np.bincount(end, weights, steps * panel.size) for end in ends], float)
    return (counts if panel.cells.directed else counts.sum(axis=0)).reshape(-1, steps, panel.size)


def _expected_formations(panel: Panel, probability: np.ndarray) -> np.ndarray:
    """The mean of `_at_vertices` if absent pairs formed independently, by step and cell."""
    changes, cells = panel.transitions, panel.cells
    tables = probability.reshape(changes.steps, len(cells.sizes), -1)
    if not cells.directed:
        tables = np.triu(tables) + np.triu(tables, 1).swapaxes(1, 2)
    own = np.diagonal(tables, axis1=1, axis2=2)
    views = [tables, tables.swapaxes(1, 2)] if cells.directed else [tables]
    expected = np.stack([(view @ cells.sizes - own)[:, cells.block] for view in views])
    cell, first = (cells.of_pairs(*key_pairs(keys)) for keys in (changes.keys, changes.first))
    for one in np.flatnonzero(probability.any(axis=0)):
        net = _at_vertices(panel, cell == one, np.where(changes.formed[cell == one], 1.0, -1.0))
        ties = net.cumsum(axis=1) - net
        for side, end in zip((0, -1), key_pairs(changes.first[first == one]), strict=True):
            ties[side] += np.bincount(end, minlength=panel.size)
        expected -= ties * probability[:, one, None]
    return expected


def _expected_repeats(panel: Panel, probability: np.ndarray) -> float:
    """The expected number of pairs of formations that are at the same pair of vertices."""
    changes = panel.transitions
    order = np.argsort(changes.keys, kind="stable")
    keys, step, ended = changes.keys[order], changes.step[order], ~changes.formed[order]
    formations = (earlier_equals(keys) + 1) // 2
    last = np.where(np.append(np.diff(keys) == 0, False), np.roll(step, -1), changes.steps - 1)
    total, cell = probability.cumsum(axis=0), panel.cells.of_pairs(*key_pairs(keys))
    return float(formations[ended] @ (total[last, cell] - total[step, cell])[ended])


def exchangeability_test(
    network: History, *, blocks: str | None = None, replicates: int | None = None, seed: Seed = None
) -> TestResult:
    """Test whether the transitions treat all vertices alike (eq. 11.13), or all within each of `blocks`.

    It asks whether the same vertices and pairs change in different steps more often than when each step is
    relabelled. On whole increments that is exact for "Levy and exchangeable", which an exchangeable rewiring
    chain fails because its new ties dissolve again. So it is repeated on the formations, measured against the
    absent pairs, which is approximate and allows for such a chain. The p-value is the larger of the two.
    """
    require(network, (History,), "Testing exchangeability of transitions")
    seed, panel = resolve_seed(seed), Panel.of(network, blocks)
    method = f"relabelling each step{_within(blocks)}"
    count, rng = panel.replicates(replicates), np.random.default_rng(seed)
    if np.count_nonzero(np.diff(panel.transitions.offsets)) < 2:
        why = "The test needs changes in two or more steps: one increment is as likely as its relabellings."
        return TestResult("exchangeability", None, why, method)
    rows, results = [], []
    for hypothesis, changes in (("Levy and exchangeable", "flips"), ("exchangeable", "formations")):
        values = _recurrences(panel, count, rng, formations=changes == "formations")
        results.append(max_t_test(values, two_sided=False))
        for unit, column in zip(("vertex", "pair"), values.T, strict=True):
            own = sampled_p_value(column[0], column[1:])
            rows.append((hypothesis + _within(blocks), f"repeated {changes} at a {unit}", column, own))
    joint, weaker = results[0].p_value, max(results, key=lambda result: result.p_value)
    p_value = weaker.p_value
    conclusion = f"Exchangeability{_within(blocks)} is {_outcome(p_value)}"
    if p_value <= LEVEL:
        conclusion += ": the same vertices or pairs keep changing, even allowing for which ties were present."
    elif joint <= LEVEL:
        conclusion += (
            f". What is rejected is 'Levy and exchangeable' jointly (p = {format_number(joint)}): changes "
            "recur, but no more than an exchangeable rewiring chain would make them."
        )
    else:
        conclusion += ", and neither is a Levy process with exchangeable increments."
    return weaker.result("exchangeability", conclusion + panel.note, method, _table(rows).to_dict(), seed)
