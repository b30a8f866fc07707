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
