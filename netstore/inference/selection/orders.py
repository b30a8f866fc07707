"""How many ordered rows an undirected interaction stands for."""

import numpy as np
from scipy.special import gammaln

from netstore.networks import Interactions
from netstore.numerics.grouping import EventIndex
from netstore.numerics.ragged import pair_keys
from netstore.stats.ordering import reversed_places


def log_orders(network: Interactions, first: int) -> np.ndarray:
    """The log of the number of distinct orders of each row from `first` on. A path has at most two.

    A row's newcomers have no names yet, so orders that differ only by exchanging them are one outcome.
    """
    if network.directed:
        return np.zeros(network.rows - first)
    start, all_rows = network.offsets[first], network.member_rows
    first_row = np.full(len(network.vertices), network.rows)
    np.minimum.at(first_row, network.members, all_rows)
    members, rows, offsets = network.members[start:], all_rows[start:], network.offsets[first:] - start
    places, new = np.arange(len(members)), first_row[members] == rows
    keys = pair_keys(rows, members, True)
    index = EventIndex(keys)
    opening, here, closing = index.span(keys, places, np.full(len(keys), len(keys)))
    if network.kind == "path":
        mirror, earliest, latest = reversed_places(offsets), index.order[opening], index.order[closing - 1]
        forward, backward = np.where(new, -1 - earliest, members), np.where(new, -1 - mirror[latest], members)
        return np.log(2) * np.logical_or.reduceat(forward != backward[mirror], offsets[:-1])
    # Copies of a vertex can change places, and so can newcomers with equally many copies.
    alike = pair_keys(rows, np.where(new & (here == opening), closing - opening, 0), True)
    before, among = EventIndex(alike).span(alike, places)
    exchanges = np.log1p(here - opening) + np.log1p(among - before) * (new & (here == opening))
    return gammaln(np.diff(offsets) + 1) - np.add.reduceat(exchanges, offsets[:-1])
