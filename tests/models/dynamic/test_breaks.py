"""Fits that leave out the nights of a contact log."""

import numpy as np
import polars as pl
import pytest

from netstore.core.errors import InputError
from netstore.models import TERGM, Levy, MarkovGraphon, Rewiring
from netstore.networks import History, Vertices


def days(night, continuous):
    """Three busy days of 50 steps, each from an empty graph, with nights of this length between."""
    law, parts = Rewiring(0.02, 0.3, continuous=continuous), []
    for day in range(3):
        spells = law.simulate(30, until=49, seed=day).to_frame().with_columns(pl.col("end").fill_null(50))
        times = pl.col("start", "end") + day * (50 + night)
        parts.append(spells.with_columns(times, pl.col("source", "target").cast(int)))
    spells, last = pl.concat(parts), 150 + 2 * night
    times = [0, last] if continuous else np.arange(last + 1)
    return History(Vertices.numbered(30), *spells, times=times, continuous=continuous)


@pytest.mark.parametrize("law", [Rewiring, Levy])
@pytest.mark.parametrize("continuous", [False, True])
def test_a_fit_without_its_breaks_is_the_fit_to_the_days_alone(law, continuous):
    fit, alone = law.fit(days(100, continuous), breaks="1min"), law.fit(days(0, continuous))
    # In continuous time a break also takes the moment before the day's first tie.
    error = 0.01 if continuous else 1e-9
    for name, each in alone.parameters.items():
        assert fit.parameters[name].estimate == pytest.approx(each.estimate, rel=error)
    assert fit.transitions == alone.transitions
    assert "Left out 2 breaks" in str(fit)


@pytest.mark.parametrize("law", [Rewiring, Levy, MarkovGraphon, TERGM])
def test_nights_are_left_out_by_default(law):
    fit, alone, kept = (
        law.fit(days(100, False)),
        law.fit(days(0, False)),
        law.fit(days(100, False), breaks=False),
    )
    name = next(iter(fit.parameters))
    assert fit.parameters[name].estimate == pytest.approx(alone.parameters[name].estimate)
    assert "Left out 2 breaks" in str(fit) and "Left out" not in str(kept)
    assert kept.parameters[name].estimate < alone.parameters[name].estimate


def test_a_stretch_that_is_empty_by_chance_is_no_break():
    sparse = Rewiring(0.002, 0.9).simulate(5, until=2000, seed=1)
    assert "break" not in " ".join(Rewiring.fit(sparse).notes)


@pytest.mark.parametrize("breaks", [0, True, "soon"])
def test_a_break_needs_a_length(breaks):
    with pytest.raises(InputError, match="such as"):
        Rewiring.fit(days(0, False), breaks=breaks)


def test_a_history_that_is_all_break_is_refused():
    with pytest.raises(InputError, match="nothing to fit"):
        Rewiring.fit(Rewiring(0, 1).simulate(5, seed=1), breaks=1)
