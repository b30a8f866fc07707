import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError
from netstore.models import Hollywood, TwoModeHollywood
from netstore.stats.modes import in_mode
from tests.laws import assert_rate

SHOP = TwoModeHollywood(alpha=(0.6, -1.0), theta=(30, 40), modes=("user", "item"))


def test_the_probability_is_the_product_of_two_urns():
    ratings = netstore.read(pl.DataFrame({"user_id": [1, 1, 2], "item_id": [1, 2, 1]}), two_mode=True)
    model = TwoModeHollywood((0.5, 0.25), (1, 2), tuple(ratings.modes))
    users, items = (0.5 / 2) * (1.5 / 3), (2.25 / 3) * (0.75 / 4)
    assert model.log_prob(ratings) == pytest.approx(math.log(users * items))
    assert model.score(ratings, 0).sum() == pytest.approx(model.log_prob(ratings))


def test_hollywood_fits_one_urn_for_each_mode():
    fits = [netstore.fit("hollywood", SHOP.simulate(2000, seed=seed)) for seed in range(30)]
    assert sum(fit.adequate for fit in fits) >= 28 and "finite population" in str(fits[0])
    truths = {"alpha[user]": 0.6, "alpha[item]": -1}
    assert_rate([fit.parameters[name].covers(value) for fit in fits for name, value in truths.items()], 0.95)


def test_a_continuation_keeps_the_modes_apart():
    past = SHOP.simulate(300, seed=1)
    later = Hollywood.fit(past).model.simulate(3000, past=past, seed=2)
    assert in_mode(later, "user")[later.source].all() and in_mode(later, "item")[later.target].all()
    assert later.modes["user"] > past.modes["user"] and sum(later.modes.values()) == len(later.vertices)


def test_users_who_keep_to_one_item_reject_the_model():
    log = SHOP.simulate(3000, seed=1)
    favourite = np.unique(log.target)[log.source % len(np.unique(log.target))]
    fit = Hollywood.fit(replace(log, members=np.column_stack([log.source, favourite]).ravel()))
    assert (
        fit.adequate is False
        and not fit.implications
        and list(fit.parameters) == ["alpha[user]", "theta[user]", "alpha[item]", "theta[item]"]
    )


def test_a_model_that_would_mix_the_modes_refuses_and_is_not_compared():
    log = SHOP.simulate(300, seed=1)
    with pytest.raises(InputError, match="would join vertices of one mode"):
        netstore.fit("markov", log)
    names = {score.name for score in netstore.compare(log, seed=1).models}
    assert "two-mode-hollywood" in names and not names & {"hollywood", "markov"}


def test_the_forecast_answers_for_each_mode():
    held = []
    for seed in range(15):
        whole = SHOP.simulate(2000, seed=seed)
        past = whole.take(np.arange(1000)).without_isolates()
        made = netstore.forecast(past, 1000, seed=seed)
        held += [own.covers(whole.modes[mode] - past.modes[mode]) for mode, own in made.modes.items()]
        assert made.new_vertices.estimate == sum(own.estimate for own in made.modes.values())
    assert_rate(held, 0.9, side="less")
