"""Changes by a multiple of what a process started with."""

import numpy as np
import pytest

from dynamics import Session
from netstore import InputError
from netstore.models import Hollywood, Rewiring

FORM = np.array([[0.4, 0.1, 0.2], [0.1, 0.6, 0.3], [0.2, 0.3, 0.8]])


def school():
    session = Session(seed=1)
    return session, session.evolve("ties", Rewiring(FORM, 0.5, labels=["a", "b", "c"]), vertices=30)


@pytest.mark.parametrize(
    ("scaling", "form"),
    [
        ({"times": 0.5}, FORM / 2),
        ({"times": 0, "pairs": "between"}, np.diag([0.4, 0.6, 0.8])),
        ({"times": 2, "pairs": "within"}, [[0.8, 0.1, 0.2], [0.1, 1, 0.3], [0.2, 0.3, 1]]),
        ({"times": 0, "blocks": ["b"]}, [[0.4, 0, 0.2], [0, 0, 0], [0.2, 0, 0.8]]),
        ({"times": 0, "blocks": "b", "pairs": "between"}, [[0.4, 0, 0.2], [0, 0.6, 0], [0.2, 0, 0.8]]),
    ],
)
def test_a_multiple_acts_on_the_chosen_pairs_of_blocks(scaling, form):
    session, ties = school()
    session.change(1, "ties", form=scaling)
    session.run(2)
    assert ties.model.form == pytest.approx(np.array(form))


def test_multiples_are_of_the_first_value_and_leave_other_pairs_as_they_are():
    session, ties = school()
    session.change(1, "ties", form=0, dissolve={"times": 2, "pairs": "between"})
    session.change(2, "ties", form={"times": 1, "pairs": "within"})
    session.run(6)
    assert ties.model.form == pytest.approx(np.diag(FORM.diagonal()))
    assert ties.model.dissolve == pytest.approx(1 - np.eye(3) / 2)
    graph = ties.graph()
    block = graph.vertices.attribute("block")
    assert graph.rows and block.gather(graph.source).equals(block.gather(graph.target))


def test_a_rate_and_a_number_can_be_multiplied():
    session = Session(seed=1)
    calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=5), 10)
    session.change(1, "calls", rate=0)
    session.change(2, "calls", rate={"times": 3}, theta={"times": 2})
    session.run(3)
    assert (calls.clock.rate, calls.model.theta) == (30, 10)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"form": {"pairs": "between"}}, "give `times`"),
        ({"form": {"times": -1}}, "must lie in"),
        ({"form": {"times": "half"}}, "must be a number"),
        ({"form": {"times": 0, "blocks": ["d"]}}, "no block 'd'"),
        ({"form": {"times": 0, "pairs": "across"}}, "between"),
        ({"vertex_rate": {"times": 0, "pairs": "within"}}, "no blocks"),
        ({"directed": {"times": 2}}, "no number"),
    ],
)
def test_a_multiple_that_makes_no_sense_is_refused_at_once(values, cause):
    with pytest.raises(InputError, match=cause):
        school()[0].change(1, "ties", **values)
