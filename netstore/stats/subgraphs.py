"""Triangles, shared partners and the densities of induced subgraphs (section 6.4.4)."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from netstore.core.errors import InputError
from netstore.core.seeds import Seed
from netstore.networks import Graph
from netstore.networks.conversions import undirected
from netstore.numerics import ragged

#: The most sets of vertices that an exact density examines.
MAX_SELECTIONS = 20_000_000
_BATCH = 1 << 16


def triangle_sums(graph: Graph, weights: np.ndarray | None = None) -> np.ndarray:
    """For each tie, the sum over the two-paths from its source to its target of their two weights' product.

    The cost is at worst ties ** 1.5, hubs or not.
    """
    from netstore.stats import neighbours

    skeleton, ways = undirected(graph), 1 + graph.directed
    offsets, heads, ties = neighbours.degree_ordered_lists(skeleton)
    # Each tie's cell in a table by entry of those lists and, if directed, by direction.
    cells = np.empty(skeleton.rows, np.intp)
    cells[ties] = np.arange(skeleton.rows)
    if graph.directed:
        entries = cells[skeleton.keys.searchsorted(ragged.pair_keys(graph.source, graph.target, False))]
        cells = 2 * entries + (heads[entries] != graph.target)
    table, sums = np.zeros((2, skeleton.rows, ways))
    table.put(cells, 1.0 if weights is None else weights)
    neighbours.close_triangles(offsets, heads, table, np.full(graph.size, -1, np.int32), sums)
    return sums.take(cells)


def shared_partners(graph: Graph) -> np.ndarray:
    """For each tie, the vertices tied to both its ends. If directed, the two-paths from source to target."""
    return triangle_sums(graph).astype(np.int64)


def shared_partner_counts(graph: Graph) -> np.ndarray:
    """Count the ties whose ends have 0, 1, 2 and more partners in common.

    Args:
        graph: A simple graph. If it is directed, a shared partner lies on a two-path from source to target.

    Returns:
        The number of ties with `k` shared partners, at place `k`.

    Examples:
        >>> from netstore import Vertices
        >>> kite = Graph(Vertices.numbered(4), [0, 0, 1, 2], [1, 2, 2, 3])
        >>> shared_partner_counts(kite).tolist()
        [1, 3]
    """
    return np.bincount(shared_partners(graph), minlength=1)


def triangles(graph: Graph) -> int:
    """The number of triangles, with directions ignored."""
    from netstore.stats import neighbours

    offsets, heads, _ = neighbours.degree_ordered_lists(undirected(graph))
    return neighbours.count_triangles(offsets, heads, np.zeros(graph.size, bool))


def triad_census(graph: Graph) -> list[int]:
    """The number of sets of three vertices that hold 0, 1, 2 and 3 ties, with directions ignored."""
    graph = undirected(graph)
    three = triangles(graph)
    two = int(graph.degrees @ graph.degrees) // 2 - graph.rows - 3 * three
    one = graph.rows * (graph.size - 2) - 2 * two - 3 * three
    return [math.comb(graph.size, 3) - one - two - three, one, two, three]


def vertex_triads(graph: Graph) -> np.ndarray:
    """The `triad_census` of the sets that hold each vertex: a row for each vertex."""
    graph = undirected(graph)
    source, target, degrees = graph.source, graph.target, graph.degrees.astype(float)

    def at_vertices(at_source: np.ndarray, at_target: np.ndarray) -> np.ndarray:
        return np.bincount(source, at_source, graph.size) + np.bincount(target, at_target, graph.size)

    partners = triangle_sums(graph)
    three = at_vertices(partners, partners) / 2
    two = degrees * (degrees - 3) / 2 + at_vertices(degrees[target], degrees[source]) - 3 * three
    one = degrees * (graph.size - 3) + graph.rows - 2 * two - 3 * three
    return np.column_stack([(graph.size - 1) * (graph.size - 2) / 2 - one - two - three, one, two, three])


def transitivity(graph: Graph) -> float:
    """Find the share of two-paths that a tie closes, with directions ignored.

    Args:
        graph: A simple graph.

    Returns:
        The share, or NaN if there are no two-paths.

    Examples:
        >>> from netstore import Vertices
        >>> kite = Graph(Vertices.numbered(4), [0, 0, 1, 2], [1, 2, 2, 3])
        >>> transitivity(kite)
        0.6
    """
    _, _, two, three = triad_census(graph)
    return 3 * three / (3 * three + two) if two or three else math.nan


def slots(size: int, directed: bool) -> list[tuple[int, int]]:
    """The possible ties among `size` vertices. A pattern's code has bit i set if it holds the i-th."""
    return list((itertools.permutations if directed else itertools.combinations)(range(size), 2))


def pattern_codes(graph: Graph, selections: np.ndarray) -> np.ndarray:
    """The code of the subgraph that each row of vertex numbers induces, in the order of that row."""
    codes = np.zeros(len(selections), np.int64)
    for bit, (i, j) in enumerate(slots(selections.shape[1], graph.directed)):
        codes |= graph.has_ties(selections[:, i], selections[:, j]).astype(np.int64) << bit
    return codes


def relabellings(pattern: Graph) -> np.ndarray:
    """The distinct `pattern_codes` of a small graph under every order of its vertices."""
    if pattern.size > 8:
        raise InputError(f"The pattern has {pattern.size} vertices; it may have 8.")
    orders = np.array(list(itertools.permutations(range(pattern.size))), np.int32)
    return ragged.distinct(pattern_codes(pattern, orders))


def _subsets(size: int, chosen: int) -> Iterator[np.ndarray]:
    """Every set of `chosen` vertices among `size`, as rows, in batches."""
    subsets = itertools.combinations(range(size), chosen)
    while batch := list(itertools.islice(subsets, _BATCH)):
        yield np.array(batch, np.int32)


def uniform_selections(size: int, chosen: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Independent rows of `chosen` distinct vertices among `size`, in uniform order."""
    rows = rng.integers(size - np.arange(chosen), size=(draws, chosen))
    for column in range(chosen - 2, -1, -1):
        rows[:, column + 1 :] += rows[:, column + 1 :] >= rows[:, [column]]
    return rows


def induced_density(graph: Graph, pattern: Graph, *, draws: int | None = None, seed: Seed = None) -> float:
    """Find the probability that distinct random vertices, in order, induce exactly a pattern (eq. 6.23).

    Patterns of two vertices, and undirected ones of three, are counted at any size. For others, every set
    of vertices is examined, or else a uniform sample of them.

    Args:
        graph: A simple graph.
        pattern: A graph of up to 8 vertices, directed if `graph` is.
        draws: The size of the sample, for a binomial estimate.
        seed: A whole number or a NumPy generator, for that sample.

    Returns:
        The probability, which is exact unless `draws` was needed.

    Raises:
        InputError: If the pattern does not suit the graph, or over 20 million sets would be examined.

    Examples:
        >>> from netstore import Vertices
        >>> kite = Graph(Vertices.numbered(4), [0, 0, 1, 2], [1, 2, 2, 3])
        >>> induced_density(kite, Graph(Vertices.numbered(3), [0, 0, 1], [1, 2, 2]))
        0.25
    """
    if pattern.directed != graph.directed:
        raise InputError("The pattern and the graph must both be directed, or both undirected.")
    if pattern.size > graph.size:
        raise InputError(f"The pattern has {pattern.size} vertices, and the graph only {graph.size}.")
    codes, subsets = relabellings(pattern), math.comb(graph.size, pattern.size)
    if pattern.size == 2:
        tied = undirected(graph).rows
        mutual = graph.rows - tied
        copies = [subsets - tied, tied - mutual, mutual][pattern.rows]
    elif pattern.size == 3 and not graph.directed:
        copies = triad_census(graph)[pattern.rows]
    elif draws is not None:
        if not 1 <= draws <= MAX_SELECTIONS:
            raise InputError(f"The number of draws is {draws}; it must be from 1 to {MAX_SELECTIONS:,}.")
        selections = uniform_selections(graph.size, pattern.size, draws, np.random.default_rng(seed))
        return float(np.isin(pattern_codes(graph, selections), codes).mean()) / len(codes)
    elif subsets > MAX_SELECTIONS:
        raise InputError(
            f"The graph has {subsets:.3g} sets of {pattern.size} vertices, past the limit of "
            f"{MAX_SELECTIONS:,} for an exact density. Pass `draws` to estimate it."
        )
    else:
        batches = _subsets(graph.size, pattern.size)
        copies = sum(int(np.isin(pattern_codes(graph, batch), codes).sum()) for batch in batches)
    return copies / (subsets * len(codes))
