"""The compiled part of the engine: a table of live ties, and the pair and vertex moves that act on it.

A cell is an ordered pair of blocks, numbered row by row. Every operation on one tie takes constant time.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

SOURCE, TARGET, CHAIN = range(3)
NEXT, PREVIOUS = range(2)


class Table(NamedTuple):
    """Live ties, packed by cell so that a uniform one can be drawn, and hashed so that any can be found."""

    #: For each slot: its tie's source and target, and the next slot in its hash bucket.
    ties: np.ndarray
    buckets: np.ndarray
    #: Cell c fills `counts[c]` slots from `starts[c]`, and has room up to `starts[c + 1]`.
    starts: np.ndarray
    counts: np.ndarray
    #: Each vertex's block, and each block's first cell.
    block: np.ndarray
    first_cell: np.ndarray
    #: Doubly linked lists of the tie ends (2 * slot + side) at each vertex. Empty without vertex jumps.
    heads: np.ndarray
    links: np.ndarray


class Rates(NamedTuple):
    """How fast each move comes. A chance p is held as its hazard, -log(1 - p)."""

    form: np.ndarray
    dissolve: np.ndarray
    vertex_rate: float
    vertex_form: float
    vertex_dissolve: float
    #: The vertices in order of their block, and where each block starts.
    members: np.ndarray
    offsets: np.ndarray
    directed: bool
    continuous: bool


@njit(cache=True)
def _bucket(buckets: np.ndarray, source: int, target: int) -> int:
    mixed = np.uint64(np.int64(source) << 32 | target) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(((mixed >> np.uint64(32)) * np.uint64(len(buckets))) >> np.uint64(32))  # type: ignore[return-value]


@njit(cache=True)
def _find(ties: np.ndarray, buckets: np.ndarray, source: int, target: int) -> int:
    slot = buckets[_bucket(buckets, source, target)]
    while slot >= 0 and (ties[slot, SOURCE] != source or ties[slot, TARGET] != target):
        slot = ties[slot, CHAIN]
    return int(slot)


@njit(cache=True)
def _enter(table: Table, slot: int, source: int, target: int) -> None:
    ties, buckets, heads, links = table.ties, table.buckets, table.heads, table.links
    bucket = _bucket(buckets, source, target)
    ties[slot, SOURCE], ties[slot, TARGET], ties[slot, CHAIN] = source, target, buckets[bucket]
    buckets[bucket] = slot
    for side in range(2 if len(heads) else 0):
        end, head = 2 * slot + side, heads[ties[slot, side]]
        links[end, NEXT], links[end, PREVIOUS] = head, -1
        if head >= 0:
            links[head, PREVIOUS] = end
        heads[ties[slot, side]] = end


@njit(cache=True)
def _leave(table: Table, slot: int) -> None:
    ties, buckets, heads, links = table.ties, table.buckets, table.heads, table.links
    bucket = _bucket(buckets, ties[slot, SOURCE], ties[slot, TARGET])
    before = buckets[bucket]
    if before == slot:
        buckets[bucket] = ties[slot, CHAIN]
    else:
        while ties[before, CHAIN] != slot:
            before = ties[before, CHAIN]
        ties[before, CHAIN] = ties[slot, CHAIN]
    for side in range(2 if len(heads) else 0):
        following, previous = links[2 * slot + side, NEXT], links[2 * slot + side, PREVIOUS]
        if following >= 0:
            links[following, PREVIOUS] = previous
        if previous >= 0:
            links[previous, NEXT] = following
        else:
            heads[ties[slot, side]] = following


@njit(cache=True)
def _flip(table: Table, key: int) -> int:
    """Flip one pair and return its cell, or -1 and do nothing if the tie is new and its cell is full."""
    source, target = key >> 32, key & 0xFFFFFFFF
    cell = table.first_cell[table.block[source]] + table.block[target] if len(table.counts) > 1 else 0
    slot, end = _find(table.ties, table.buckets, source, target), table.starts[cell] + table.counts[cell]
    if slot >= 0:
        _leave(table, slot)
        if slot != end - 1:
            _leave(table, end - 1)
            _enter(table, slot, np.int64(table.ties[end - 1, SOURCE]), np.int64(table.ties[end - 1, TARGET]))
        table.counts[cell] -= 1
    elif end < table.starts[cell + 1]:
        _enter(table, end, source, target)
        table.counts[cell] += 1
    else:
        return -1
    return int(cell)


@njit(cache=True, nogil=True)
def flip(table: Table, keys: np.ndarray) -> int:
    """Flip these pairs until one finds no room. Returns how many were flipped."""
    for done in range(len(keys)):
        if _flip(table, keys[done]) < 0:
            return done
    return len(keys)


@njit(cache=True, nogil=True)
def present(ties: np.ndarray, buckets: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    """Mark the pairs that are ties."""
    for k in range(len(keys)):
        found[k] = _find(ties, buckets, keys[k] >> 32, keys[k] & 0xFFFFFFFF) >= 0


@njit(cache=True)
def _next_hit(wait: float, hazard: float, place: int, places: int) -> int:
    """From an exponential wait: the next place whose coin comes up, or `places` if there is none."""
    return place + 1 + int(wait / hazard) if wait < hazard * (places - place - 1) else places


@njit(cache=True)
def _offer(ties: np.ndarray, buckets: np.ndarray, source: int, target: int, moves: list[int]) -> None:
    if source != target and _find(ties, buckets, np.int64(source), np.int64(target)) < 0:
        moves.append(np.int64(source) << 32 | target)


@njit(cache=True)
def _end(ties: np.ndarray, slot: int, moves: list[int]) -> None:
    moves.append(~(np.int64(ties[slot, SOURCE]) << 32 | ties[slot, TARGET]))


@njit(cache=True)
def _step(table: Table, rates: Rates, rng: np.random.Generator, moves: list[int]) -> None:
    """Toss a coin for every pair, by skipping from one that comes up to the next."""
    ties, buckets, members, offsets = table.ties, table.buckets, rates.members, rates.offsets
    for cell in range(len(table.counts)):
        row, column = divmod(cell, len(offsets) - 1)
        width = offsets[column + 1] - offsets[column]
        area = (offsets[row + 1] - offsets[row]) * width
        place = -1
        while True:
            place = _next_hit(rng.standard_exponential(), rates.form[cell], place, area)
            if place == area:
                break
            down, across = divmod(place, width)
            source, target = members[offsets[row] + down], members[offsets[column] + across]
            if rates.directed or source < target:
                _offer(ties, buckets, source, target, moves)
        place, live = -1, table.counts[cell]
        while True:
            place = _next_hit(rng.standard_exponential(), rates.dissolve[cell], place, live)
            if place == live:
                break
            _end(ties, table.starts[cell] + place, moves)


@njit(cache=True)
def _vertex_jump(table: Table, rates: Rates, rng: np.random.Generator, moves: list[int]) -> None:
    """Toss a coin for every pair at one uniform vertex."""
    size = len(table.block)
    vertex, place, places = int(rng.random() * size), -1, 2 * size if rates.directed else size
    while True:
        place = _next_hit(rng.standard_exponential(), rates.vertex_form, place, places)
        if place == places:
            break
        source, target = vertex, place % size
        if place >= size or (target < source and not rates.directed):
            source, target = target, source
        _offer(table.ties, table.buckets, source, target, moves)
    end = table.heads[vertex]
    while end >= 0:
        if rng.standard_exponential() < rates.vertex_dissolve:
            _end(table.ties, end >> 1, moves)
        end = table.links[end, NEXT]


@njit(cache=True)
def _weigh(tree: np.ndarray, leaf: int, weight: float) -> None:
    """Set one leaf of a tree of sums. Sums are redone, never adjusted, so that no error builds up."""
    node = len(tree) // 2 + leaf
    tree[node] = weight
    while node > 1:
        node >>= 1
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@njit(cache=True)
def _choose(tree: np.ndarray, uniform: float) -> int:
    node, place = 1, uniform * tree[1]
    while node < len(tree) // 2:
        node *= 2
        if place >= tree[node] and tree[node + 1] > 0:
            place -= tree[node]
            node += 1
    return node - len(tree) // 2


@njit(cache=True, nogil=True)
def run(
    table: Table, rates: Rates, rng: np.random.Generator, clock: np.ndarray, until: float, limit: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Make moves up to `until`, stopping early at `limit` changes or when a cell is full.

    `clock` holds the time of the last move, and that of the next or NaN if it has not been drawn.
    Returns the changes' times, their pair keys (inverted where a tie dissolves), and how many of them
    the table has taken.
    """
    ties, buckets, counts = table.ties, table.buckets, table.counts
    members, offsets, cells = rates.members, rates.offsets, len(counts)
    leaves = 4
    while leaves <= 2 * cells:
        leaves *= 2
    tree = np.zeros(2 * leaves)
    if rates.continuous:
        for cell in range(cells):
            row, column = divmod(cell, len(offsets) - 1)
            area = (offsets[row + 1] - offsets[row]) * (offsets[column + 1] - offsets[column])
            _weigh(tree, cell, rates.form[cell] * area)
            _weigh(tree, cells + cell, rates.dissolve[cell] * counts[cell])
        _weigh(tree, 2 * cells, rates.vertex_rate * len(table.block))

    times, moves = [0.0 for _ in range(0)], [0 for _ in range(0)]
    last, due, taken, tries = clock[0], clock[1], 0, 0
    while taken == len(moves) and taken < limit and tries < 10_000_000:
        tries += 1
        if np.isnan(due):
            if not rates.continuous:
                due = np.floor(last) + 1
            elif tree[1] > 0:
                due = max(last + rng.standard_exponential() / tree[1], last * (1 + 2.0**-52))
            else:
                due = np.inf
        if due > until:
            break
        last, due = due, np.nan
        leaf = _choose(tree, rng.random()) if rates.continuous else -1
        if leaf < 0:
            _step(table, rates, rng, moves)
        elif leaf < cells:
            row, column = divmod(leaf, len(offsets) - 1)
            source = members[offsets[row] + int(rng.random() * (offsets[row + 1] - offsets[row]))]
            target = members[offsets[column] + int(rng.random() * (offsets[column + 1] - offsets[column]))]
            if rates.directed or source < target:
                _offer(ties, buckets, source, target, moves)
        elif leaf < 2 * cells:
            _end(ties, table.starts[leaf - cells] + int(rng.random() * counts[leaf - cells]), moves)
        else:
            _vertex_jump(table, rates, rng, moves)
        while len(times) < len(moves):
            times.append(last)
        for move in range(taken, len(moves)):
            cell = _flip(table, max(moves[move], ~moves[move]))
            if cell < 0:
                break
            taken += 1
            if rates.continuous:
                _weigh(tree, cells + cell, rates.dissolve[cell] * counts[cell])
    clock[0], clock[1] = last, due
    when, what = np.empty(len(moves)), np.empty(len(moves), np.int64)
    for k in range(len(moves)):
        when[k], what[k] = times[k], moves[k]
    return when, what, taken
