import numpy as np
import polars as pl
import pytest

from netstore import InputError, Vertices

AIRPORTS = Vertices(["JFK", "ORD", "Heathrow", *map(str, range(20))])


@pytest.mark.parametrize("wanted", [[], ["7", "ORD", "7"], AIRPORTS.names.reverse().to_list()])
def test_few_names_or_many_are_found_in_the_order_given(wanted):
    assert AIRPORTS.names.gather(AIRPORTS.numbers(wanted)).to_list() == wanted


@pytest.mark.parametrize(
    ("name", "ending"), [("ord", "Did you mean 'ORD'?"), ("Heathro", "'Heathrow'?"), ("SFO", "named 'SFO'.")]
)
def test_an_unknown_name_is_refused_with_a_near_one(name, ending):
    with pytest.raises(InputError) as refusal:
        AIRPORTS.numbers(["JFK", name])
    assert str(refusal.value).endswith(ending)


@pytest.mark.parametrize("scale", [1, -1, 10**15])
@pytest.mark.parametrize("shift", [0, 2**62])
def test_whole_numbers_are_numbered_as_their_text_is(scale, shift):
    source, target = map(pl.Series, np.random.default_rng(1).integers(-20, 40, (2, 50)) * scale + shift)
    for columns in ([source, target], [source, pl.Series([2**64 - 1] * 50, dtype=pl.UInt64)]):
        (found, numbers), expected = (
            Vertices.encode(*columns),
            Vertices.encode(*(c.cast(str) for c in columns)),
        )
        assert found.names.equals(expected[0].names) and numbers.tolist() == expected[1].tolist()
