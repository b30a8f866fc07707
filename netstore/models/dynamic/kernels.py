"""The compiled part of the engine: a table of live ties, and the pair and vertex moves that act on it.

A cell is an ordered pair of blocks, numbered row by row. Every operation on one tie takes constant time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from netstore.core.compiling import UNCHECKED, kernel

SOURCE, TARGET, CHAIN = range(3)
NEXT, PREVIOUS = range(2)
ROW, COLUMN, WIDTH, AREA = range(4)

#: A run returns to Python after this many moves, even if they changed nothing, so that it can be interrupted.
MAX_MOVES = 5_000_000

# Calls that copy a table's fields would triple the cost.
inner = register_jitable(forceinline=True, **UNCHECKED)
#: Widens a narrow integer or a literal, so that each inner function is compiled for one type only.
int64 = cast(Callable[[int], int], np.int64)


class Table(NamedTuple):
    """Live ties, packed by cell so that a uniform one can be drawn, and hashed so that any can be found."""

    #: For each slot: its tie's source and target, and the next slot in its hash bucket.
    ties: np.ndarray
    buckets: np.ndarray
    #: Cell c fills `counts[c]` slots from `starts[c]`, and has room up to `starts[c + 1]`.
    starts: np.ndarray
    counts: np.ndarray
    #: Each vertex's block, and the number of blocks.
    block: np.ndarray
    blocks: int
    #: Doubly linked lists of the tie ends (2 * slot + side) at each vertex. Empty without vertex jumps.
    heads: np.ndarray
    links: np.ndarray


class Rates(NamedTuple):
    """How fast each move comes. A probability p is held as its hazard, -log(1 - p)."""

    form: np.ndarray
    dissolve: np.ndarray
    vertex_rate: float
    vertex_form: float
    vertex_dissolve: float
    #: The vertices in order of their block, and each cell as a rectangle of them.
    members: np.ndarray
    shapes: np.ndarray
    #: Room for the rates of forming in each cell, of dissolving in each, and of vertex jumps, and their sums.
    tree: np.ndarray
    directed: bool


@inner
def _bucket(table: Table, source: int, target: int) -> int:
    mixed = ((source * 0x1E3779B97F4A7C15 + target) * 0x3F58476D1CE4E5B9 >> 32) & 0x7FFFFFFF
    return mixed * len(table.buckets) >> 31


def _prefetching(typing: Any, array: Any, row: Any) -> Any:
    """Have the processor begin to load a row of an array. A row that does not exist does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(held.strides, 0))
        address, flags = cgutils.pointer_add(builder, held.data, offset, cgutils.voidptr_t), (0, 3, 1)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * len(flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [address, *map(cgutils.int32_t, flags)])

    return types.void(array, types.int64), generate


_prefetch = cast(Callable[[np.ndarray, int], None], intrinsic(_prefetching))


@inner
def _look_ahead(table: Table, moves: np.ndarray, place: int, stop: int) -> None:
    """Prefetch the bucket of one coming move, and the first tie in that of a nearer one."""
    if place + 16 < stop:
        far, near = _moved(moves[place + 16]), _moved(moves[place + 8])
        _prefetch(table.buckets, _bucket(table, far >> 32, far & 0xFFFFFFFF))
        _prefetch(table.ties, int64(table.buckets[_bucket(table, near >> 32, near & 0xFFFFFFFF)]))


@inner
def _find(table: Table, source: int, target: int) -> int:
    """The slot of a tie, or -1 if it is absent."""
    slot = table.buckets[_bucket(table, source, target)]
    while slot >= 0 and (table.ties[slot, SOURCE] != source or table.ties[slot, TARGET] != target):
        slot = table.ties[slot, CHAIN]
    return slot


@inner
def _key(table: Table, slot: int) -> int:
    return table.ties[slot, SOURCE] * 2**32 + table.ties[slot, TARGET]


@inner
def _enter(table: Table, slot: int, key: int) -> None:
    """Put a tie in a free slot, and link it into its bucket and its vertices' lists."""
    ties, heads, links = table.ties, table.heads, table.links
    source, target = key >> 32, key & 0xFFFFFFFF
    bucket = _bucket(table, source, target)
    ties[slot, SOURCE], ties[slot, TARGET], ties[slot, CHAIN] = source, target, table.buckets[bucket]
    table.buckets[bucket] = slot
    if len(heads):
        for side in range(2):
            end, head = 2 * slot + side, heads[ties[slot, side]]
            links[end, NEXT], links[end, PREVIOUS] = head, -1
            if head >= 0:
                links[head, PREVIOUS] = end
            heads[ties[slot, side]] = end


@inner
def _leave(table: Table, slot: int, key: int) -> None:
    """Unlink the tie in a slot from its bucket and its vertices' lists."""
    ties, heads, links = table.ties, table.heads, table.links
    bucket = _bucket(table, key >> 32, key & 0xFFFFFFFF)
    before = table.buckets[bucket]
    if before == slot:
        table.buckets[bucket] = ties[slot, CHAIN]
    else:
        while ties[before, CHAIN] != slot:
            before = ties[before, CHAIN]
        ties[before, CHAIN] = ties[slot, CHAIN]
    if len(heads):
        for side in range(2):
            following, previous = links[2 * slot + side, NEXT], links[2 * slot + side, PREVIOUS]
            if following >= 0:
                links[following, PREVIOUS] = previous
            if previous >= 0:
                links[previous, NEXT] = following
            else:
                heads[ties[slot, side]] = following


@inner
def _flip(table: Table, key: int) -> int:
    """Flip one pair and return its cell, or -1 and do nothing if the tie is new and its cell is full."""
    source, target = key >> 32, key & 0xFFFFFFFF
    cell = table.block[source] * table.blocks + table.block[target] if table.blocks > 1 else 0
    slot, end = int64(_find(table, source, target)), table.starts[cell] + table.counts[cell]
    if slot >= 0:
        _leave(table, slot, key)
        if slot != end - 1:
            last = _key(table, end - 1)
            _leave(table, end - 1, last)
            _enter(table, slot, last)
        table.counts[cell] -= 1
    elif end < table.starts[cell + 1]:
        _enter(table, end, key)
        table.counts[cell] += 1
    else:
        return -1
    return cell


@kernel
def flip(table: Table, keys: np.ndarray) -> int:
    """Flip these pairs until one finds no room. Returns how many were flipped."""
    for done in range(len(keys)):
        if _flip(table, keys[done]) < 0:
            return done
    return len(keys)


@kernel
def present(table: Table, keys: np.ndarray, found: np.ndarray) -> None:
    """Mark the pairs that are ties."""
    for k in range(len(keys)):
        found[k] = _find(table, keys[k] >> 32, keys[k] & 0xFFFFFFFF) >= 0


@inner
def _next_hit(rng: np.random.Generator, hazard: float, place: int, places: int) -> int:
    """The first success of the Bernoulli trials from this place on, or `places` if there is none."""
    wait = rng.standard_exponential()
    return place + int(wait / hazard) if wait < hazard * (places - place) else places


@inner
def _note(moves: np.ndarray, made: int, move: int) -> int:
    """Append a move if there is room, and return the number of moves."""
    if made == len(moves):
        return made
    moves[made] = move
    return made + 1


@inner
def _moved(move: int) -> int:
    """The pair key of a move."""
    return move if move >= 0 else ~move


@inner
def _counts(rates: Rates, source: int, target: int) -> bool:
    """A loop is no pair, and an undirected pair counts in one of its two orders."""
    return source < target or (rates.directed and source > target)


@inner
def _offer(table: Table, rates: Rates, source: int, target: int, moves: np.ndarray, made: int) -> int:
    """Note that a pair forms, if it is absent."""
    if _counts(rates, source, target) and _find(table, source, target) < 0:
        return _note(moves, made, source << 32 | target)
    return made


@inner
def _pair_at(rates: Rates, cell: int, place: int) -> tuple[int, int]:
    """The pair at a place in a cell's rectangle, counted row by row."""
    width = rates.shapes[cell, WIDTH]
    source = rates.members[rates.shapes[cell, ROW] + place // width]
    return int64(source), int64(rates.members[rates.shapes[cell, COLUMN] + place % width])


@inner
def _step(table: Table, rates: Rates, rng: np.random.Generator, moves: np.ndarray, made: int) -> int:
    """Make a Bernoulli trial for every pair, by geometric skips from one success to the next."""
    for cell in range(len(table.counts)):
        area, live = rates.shapes[cell, AREA], table.counts[cell]
        place = _next_hit(rng, rates.form[cell], int64(0), area)
        drawn = made
        while place < area:
            source, target = _pair_at(rates, cell, place)
            if _counts(rates, source, target):
                drawn = _note(moves, drawn, source << 32 | target)
            place = _next_hit(rng, rates.form[cell], place + 1, area)
        for offered in range(made, drawn):
            _look_ahead(table, moves, offered, drawn)
            made = _offer(table, rates, moves[offered] >> 32, moves[offered] & 0xFFFFFFFF, moves, made)
        first = table.starts[cell]
        slot = _next_hit(rng, rates.dissolve[cell], first, first + live)
        while slot < first + live:
            made = _note(moves, made, ~_key(table, slot))
            slot = _next_hit(rng, rates.dissolve[cell], slot + 1, first + live)
    return made


@inner
def _vertex_jump(table: Table, rates: Rates, rng: np.random.Generator, moves: np.ndarray, made: int) -> int:
    """Make a Bernoulli trial for every pair at one uniform vertex: as the source, then as the target."""
    size = len(table.block)
    vertex = int(rng.random() * size)
    place = _next_hit(rng, rates.vertex_form, int64(0), 2 * size)
    while place < 2 * size:
        source, target = (vertex, place) if place < size else (place - size, vertex)
        made = _offer(table, rates, source, target, moves, made)
        place = _next_hit(rng, rates.vertex_form, place + 1, 2 * size)
    end = table.heads[vertex]
    while end >= 0:
        if rng.standard_exponential() < rates.vertex_dissolve:
            made = _note(moves, made, ~_key(table, end >> 1))
        end = table.links[end, NEXT]
    return made


@inner
def _weigh(tree: np.ndarray, leaf: int, weight: float) -> None:
    """Set one leaf of a tree of sums. Sums are redone, never adjusted, so that no error builds up."""
    node = len(tree) // 2 + leaf
    tree[node] = weight
    while node > 1:
        node >>= 1
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@inner
def _event(table: Table, rates: Rates, rng: np.random.Generator, moves: np.ndarray, made: int) -> int:
    """One move in continuous time, chosen in proportion to its rate."""
    tree, cells = rates.tree, len(table.counts)
    node, weight = 1, rng.random() * tree[1]
    while node < len(tree) // 2:
        node *= 2
        if weight >= tree[node] and tree[node + 1] > 0:
            weight -= tree[node]
            node += 1
    leaf = node - len(tree) // 2
    if leaf < cells:
        source, target = _pair_at(rates, leaf, int(rng.random() * rates.shapes[leaf, AREA]))
        return _offer(table, rates, source, target, moves, made)
    if leaf < 2 * cells:
        slot = table.starts[leaf - cells] + int(rng.random() * table.counts[leaf - cells])
        return _note(moves, made, ~_key(table, slot))
    return _vertex_jump(table, rates, rng, moves, made)


@kernel
def run_events(
    table: Table,
    rates: Rates,
    rng: np.random.Generator,
    clock: np.ndarray,
    until: float,
    limit: int,
    times: np.ndarray,
    moves: np.ndarray,
) -> tuple[int, int]:
    """Make moves in continuous time up to `until`, stopping early at `limit` changes or when a cell is full.

    `clock` holds the time of the last move, and that of the next or -1 if it has not been drawn. Changes go
    into `times` and `moves` (pair keys, inverted where a tie dissolves), which have room for one move past
    the limit. Returns how many there are, and how many of them the table has taken.
    """
    cells, tree = len(table.counts), rates.tree
    for cell in range(cells):
        _weigh(tree, cell, rates.form[cell] * rates.shapes[cell, AREA])
        _weigh(tree, cells + cell, rates.dissolve[cell] * table.counts[cell])
    _weigh(tree, 2 * cells, rates.vertex_rate * len(table.block))
    last, due = clock[0], clock[1]
    made = taken = int64(0)
    for _ in range(MAX_MOVES):
        if due < 0:
            due = last + rng.standard_exponential() / tree[1] if tree[1] > 0 else np.inf
            due = due if due > last else last * (1 + 2.0**-52)
        if due > until:
            break
        last, due = due, -1.0
        made = _event(table, rates, rng, moves, made)
        for change in range(taken, made):
            times[change] = last
        while taken < made:
            cell = _flip(table, _moved(moves[taken]))
            if cell < 0:
                break
            taken += 1
            _weigh(tree, cells + cell, rates.dissolve[cell] * table.counts[cell])
        if taken < made or made >= limit:
            break
    clock[0], clock[1] = last, due
    return made, taken


@kernel
def run_steps(
    table: Table,
    rates: Rates,
    rng: np.random.Generator,
    clock: np.ndarray,
    until: float,
    limit: int,
    times: np.ndarray,
    moves: np.ndarray,
) -> tuple[int, int]:
    """As `run_events`, for a chain. It is compiled apart, so that a first run waits only for its own kind."""
    step = int(clock[0]) + 1
    made = taken = int64(0)
    for _ in range(MAX_MOVES):
        if step > until or taken < made or made >= limit:
            break
        made = _step(table, rates, rng, moves, made)
        for change in range(taken, made):
            times[change] = step
        while taken < made and _flip(table, _moved(moves[taken])) >= 0:
            _look_ahead(table, moves, taken, made)
            taken += 1
        clock[0] = step
        step += 1
    clock[1] = step
    return made, taken
