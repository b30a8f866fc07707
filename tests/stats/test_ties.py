from unittest.mock import patch

from hypothesis import given

from netstore.stats.ties import tie_numbers
from tests import strategies


@patch("netstore.networks.hashing._BLOCK", 3)
@given(strategies.interactions())
def test_rows_share_a_number_exactly_when_they_are_the_same_interaction(network):
    def canonical(row):
        members = network.members[network.offsets[row] : network.offsets[row + 1]].tolist()
        if network.directed:
            return tuple(members)
        return tuple(min(members, members[::-1]) if network.kind == "path" else sorted(members))

    ties, numbers = [canonical(row) for row in range(network.rows)], tie_numbers(network).tolist()
    assert set(numbers) == set(range(len(set(ties))))
    assert len(set(zip(ties, numbers, strict=True))) == len(set(ties))
