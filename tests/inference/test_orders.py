from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings

from netstore.inference.selection.orders import log_orders
from tests import strategies


@settings(max_examples=100)
@given(strategies.interactions(least=1))
def test_orders_equal_a_count_of_the_distinct_outcomes(network):
    seen, counts = set(), []
    for row in np.split(network.members, network.offsets[1:-1]):
        row = row.tolist()
        orders = [row, row[::-1]] if network.kind == "path" else permutations(row)
        counts.append(
            len({tuple(v if v in seen else -1 - order.index(v) for v in order) for order in orders})
        )
        seen.update(row)
    first = network.rows // 3
    assert np.exp(log_orders(replace(network, directed=False), first)) == pytest.approx(counts[first:])
