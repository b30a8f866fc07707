"""How vertices and whole interactions recur in a log."""

from typing import Any

import numpy as np

from netstore.networks import Interactions
from netstore.numerics.ragged import distinct, key_pairs, pair_keys
from netstore.stats.ties import tie_keys

#: A vertex returns soon if it does so within this many interactions.
SOON = 3


def repetition_counts(log: Interactions, like: Interactions, repeats: bool) -> dict[str, int]:
    """Count what tells bursts, drift and attachment to partners from independent draws.

    Args:
        log: The interactions.
        like: The network whose kind, direction and order decide which counts apply.
        repeats: Count the repeats instead of the distinct interactions. The rarer of the two says more.

    Returns:
        Each count under a phrase that completes "the number of".
    """
    degrees, row_keys = log.degrees[log.degrees > 0], tie_keys(log)
    keys = distinct(row_keys)
    counts: dict[str, Any] = {
        "vertices": len(degrees),
        "vertices seen once": np.count_nonzero(degrees == 1),
    }
    if repeats:
        counts[f"{like.kind}s that repeat an earlier one"] = log.size - len(keys)
    else:
        counts[f"distinct {like.kind}s"] = len(keys)
    if like.kind == "edge" and like.directed:
        both_ways = len(keys) - len(distinct(pair_keys(*key_pairs(keys), False)))
        counts["pairs with edges in both directions"] = both_ways
    if like.kind == "path":
        rows = log.member_rows
        returns = (log.members[2:] == log.members[:-2]) & (rows[2:] == rows[:-2])
        counts["steps straight back"] = np.count_nonzero(returns)
    if like.ordered:
        vertex, row = key_pairs(np.sort(pair_keys(log.members, log.member_rows, True)))
        same, gaps = np.diff(vertex) == 0, np.diff(row)
        first_rows, last_rows = row[np.append(True, ~same)], row[np.append(~same, True)]
        counts["vertices first seen in the second half"] = np.count_nonzero(first_rows >= log.rows / 2)
        counts["vertices last seen in the first half"] = np.count_nonzero(last_rows < log.rows / 2)
        counts[f"returns within {SOON} interactions"] = np.count_nonzero(same & (gaps > 0) & (gaps <= SOON))
        counts[f"{like.kind}s that repeat the one before"] = np.count_nonzero(row_keys[1:] == row_keys[:-1])
    return {name: int(count) for name, count in counts.items()}
