import polars as pl
import pytest

from netstore import InputError, Interactions
from netstore.inference.hypotheses.labels import label_test
from netstore.models import RelativePropensity
from tests.laws import assert_rate

TABLE = {"1,2": 0.4, "2,3,1": 0.3, "1,0": 0.2, "3,1": 0.1}


def test_the_level_holds_when_every_label_has_one_table():
    model = RelativePropensity({"x": TABLE, "y": TABLE, "z": TABLE}, {"x": 5, "y": 2, "z": 1})
    found = [label_test(model.simulate(80, seed=seed), replicates=19, seed=seed) for seed in range(200)]
    assert_rate([test.p_value <= 0.25 for test in found], 0.25)


def test_a_label_that_changes_only_the_pairing_is_found():
    model = RelativePropensity({"x": {"a,c": 0.5, "b,d": 0.5}, "y": {"a,d": 0.5, "b,c": 0.5}})
    found = label_test(model.simulate(200, seed=1), replicates=199, seed=1)
    assert found.p_value == 1 / 200 and found.conclusion.endswith("it bears on who meets whom.")
    assert found.statistics["bits"].to_list() == pytest.approx([0, 1, 0], abs=0.03)


@pytest.mark.parametrize(("counts", "matters"), [([6, 4, 4, 6], True), ([6, 3, 4, 2], False)])
def test_counted_rows_are_tested_by_the_interaction(counts, matters):
    table = {
        "count": pl.Series(counts) * 10**9,
        "attributes": pl.DataFrame({"shift": ["x", None, "x", None]}),
    }
    found = label_test(Interactions.from_lists(["ab", "ab", "ac", "ac"], **table), replicates=99, seed=1)
    assert (found.p_value <= 0.01) == matters


def test_a_label_must_be_named_and_must_vary():
    log = Interactions.from_lists(["ab", "ac"], attributes=pl.DataFrame({"id": [1, 2], "site": ["x", "x"]}))
    assert label_test(log, label="id").p_value is label_test(log, label="site").p_value is None
    with pytest.raises(InputError, match="'id', 'site'"):
        label_test(log)
