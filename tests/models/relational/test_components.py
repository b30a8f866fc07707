import math
from collections import Counter

import numpy as np
import polars as pl
import pytest

from netstore import InputError, Interactions
from netstore.models import Components, Hollywood, StickBreaking
from tests.laws import assert_frequencies, assert_rate
from tests.sequences import as_network, draws, exact_law, sequences

ROLES = Components({"a": 3, "b": 1}, {"b": 1, "c": 4})


def test_an_edge_has_the_product_of_its_weights():
    network = ROLES.simulate(4000, seed=1)
    law = {("a", "b"): 0.15, ("a", "c"): 0.6, ("b", "b"): 0.05, ("b", "c"): 0.2}
    rows = network.to_frame().rows()
    assert_frequencies(rows, law)
    assert ROLES.log_prob(network) == pytest.approx(sum(math.log(law[row]) for row in rows))


def test_a_newcomer_is_scored_by_all_the_weight_not_yet_seen():
    network = Interactions.from_lists(["ab", "ac", "bc", "ca"])
    assert np.exp(ROLES.score(network, 0)) == pytest.approx([1, 1, 0.75, 0.8, 0.25, 0.8, 0, 0])


def test_intervals_cover_the_weights():
    fits = [Components.fit(ROLES.simulate(200, seed=seed)).parameters for seed in range(100)]
    assert_rate([fit[name].covers(p) for fit in fits for name, p in (("out[a]", 0.75), ("in[b]", 0.2))], 0.95)


@pytest.mark.parametrize("weights", [[], [0, 0], [1, -1], "heavy", [[1, 2]]])
def test_wrong_weights_are_refused(weights):
    with pytest.raises(InputError, match="out_weights"):
        Components(weights)


def test_broken_sticks_follow_their_exact_law():
    model = StickBreaking(2.0, 1.5, 0.7)
    assert_frequencies(draws(model, 2, 3000), exact_law(model, 2))


def test_the_hollywood_case_has_the_hollywood_law():
    sticks, urn = StickBreaking(0.6, 2.0, 0.4), Hollywood(0.4, 2.0)
    network = urn.simulate(60, seed=1)
    assert sticks.log_prob(network) == pytest.approx(urn.log_prob(network))
    assert sticks.score(network, 20) == pytest.approx(urn.score(network, 20))


def test_sticks_go_on_from_a_past_with_an_isolate():
    model, members = StickBreaking(2.0, 1.5, 0.7), [2, 0, 0, 0]
    law = {
        row: math.exp(model.score(as_network([*members, *row], [2] * 3), 2).sum())
        for row in sequences(2, 3)
        if 1 not in row
    }
    assert_frequencies(draws(model, 1, 2000, as_network(members, [2, 2])), law)


def franchise(roles, alpha, theta, concentration, tables=((), ()), members=(), chance=1.0):
    """Every seating of the Chinese restaurant franchise: a role's table is a vertex and a head count."""
    if not roles:
        yield members, chance
        return
    role, own = roles[0], tables[roles[0]]
    served = Counter(vertex for restaurant in tables for vertex, _ in restaurant)
    options = [(v, n, (*own[:i], (v, n + 1), *own[i + 1 :])) for i, (v, n) in enumerate(own)]
    dishes = [(v, n - alpha) for v, n in served.items()] + [(len(served), theta + alpha * len(served))]
    options += [(v, concentration * w / (theta + served.total()), (*own, (v, 1))) for v, w in dishes]
    for vertex, weight, seated in options:
        after = (seated, tables[1]) if role == 0 else (tables[0], seated)
        share = weight / (concentration + sum(n for _, n in own))
        yield from franchise(
            roles[1:], alpha, theta, concentration, after, (*members, vertex), chance * share
        )


def test_separate_roles_follow_the_hierarchical_law():
    law = Counter()
    for members, chance in franchise((0, 1) * 3, 0.4, 1.0, 1.5):
        law[members] += chance
    model = StickBreaking(0.6, 1.0, 0.4, concentration=1.5)
    assert_frequencies(draws(model, 3, 5000), law)
    with pytest.raises(InputError, match="no closed form"):
        model.log_prob(model.simulate(2, seed=1))


def test_weights_may_be_a_range_or_a_column():
    assert Components(range(1, 4)) == Components(pl.Series([1, 2, 3])) == Components([1, 2, 3])


@pytest.mark.parametrize(
    "model",
    [
        Components([5, 4, 3, 2, 1], sizes={2: 0.5, 3: 0.5}, loops=False),
        Components([9] + [1] * 10, sizes={4: 1}, kind="path", loops=False),
        Hollywood(-5, 25, loops=False),
        Hollywood(-2, 24, {3: 1}, loops=False),
    ],
)
def test_a_model_without_loops_passes_its_own_check_among_few_vertices(model):
    assert all(type(model).fit(model.simulate(3000, seed=seed)).adequate for seed in range(4))


@pytest.mark.parametrize("kind", ["edge", "hyperedge", "path"])
def test_shuffles_of_a_log_without_loops_keep_each_roles_degrees_and_have_no_loop(kind):
    sizes = {2: 1} if kind == "edge" else {2: 0.5, 4: 0.5}
    log = Components(np.arange(1, 13), sizes=sizes, kind=kind, directed=True, loops=False).simulate(
        500, seed=1
    )
    for shuffle in Components.fit(log).model.null_sample(log, 3, np.random.default_rng(1)):
        assert not shuffle.has_loops and (shuffle.members != log.members).mean() > 0.8
        assert sorted(shuffle.source) == sorted(log.source) and (shuffle.degrees == log.degrees).all()
