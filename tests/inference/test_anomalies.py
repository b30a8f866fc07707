from dataclasses import replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import InputError, Interactions
from netstore.inference.anomalies.detector import Detector
from netstore.models import Hollywood
from netstore.networks.conversions import with_time_unit
from tests.laws import assert_rate
from tests.planting import DAY, EVENTS, is_found, working_days

MONDAY = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())


def office(seed, days=120):
    """A log whose weekends are a fifth as busy, with overdispersed days and a rating on each row."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(np.where(np.arange(days) % 7 < 5, 100, 20) * rng.gamma(20, 1 / 20, days))
    time = MONDAY + np.repeat(np.arange(days), counts) * DAY + rng.integers(DAY, size=counts.sum())
    log = Hollywood(0.3, 60).simulate(len(time), seed=rng)
    return replace(log, time=pl.Series(time), attributes=pl.DataFrame({"rating": rng.normal(size=len(time))}))


@pytest.mark.parametrize("event", EVENTS)
def test_a_planted_event_is_in_the_top_ten(event):
    log, rng = office(1), np.random.default_rng(1)
    assert all(is_found(log, event, day, rng) for day in rng.choice(working_days(log), 4))


def test_a_quiet_monday_is_a_surprise_and_an_equally_quiet_sunday_is_not():
    log = office(2)
    day = (log.time - MONDAY).to_numpy() // DAY
    thinned = log.take((day != 70) | (np.arange(log.rows) % 5 == 0))
    sunday, monday = (
        netstore.anomalies(thinned)
        .scores.periods.filter(pl.col("period").is_in([69, 70]))
        .sort("period")["score"]
    )
    assert sunday < 2 < 3 < monday


def working_hours(seed, first, last, silent=None, quiet=0.0, rate=200):
    """A log of the hours from `first` to `last` after Monday's midnight, busy on weekdays from 9 to 17.

    Nights and weekends each multiply the hourly rate by `quiet`.
    """
    rng, hour = np.random.default_rng(seed), np.arange(first, last)
    busy = np.where((hour % 24 >= 9) & (hour % 24 < 17), 1, quiet) * np.where(hour // 24 % 7 < 5, 1, quiet)
    counts = rng.poisson(rate * busy * (hour != silent) * rng.gamma(20, 1 / 20, len(hour)))
    time = MONDAY + np.repeat(hour, counts) * 3600 + rng.integers(3600, size=counts.sum())
    return replace(Hollywood(-1, 60).simulate(len(time), seed=rng), time=pl.Series(np.sort(time)))


@pytest.mark.parametrize("first", [9, 15])
@pytest.mark.parametrize("days", [3, 17])
def test_nights_mornings_and_weekends_are_no_incidents_but_a_silent_working_hour_is_found(first, days):
    silent = 24 * days - 13
    for seed in range(3):
        assert netstore.anomalies(working_hours(seed, first, 24 * days), "1h").incidents.is_empty()
        found = netstore.anomalies(working_hours(seed, first, 24 * days, silent), "1h")
        assert found.periods["start"][0] == MONDAY + 3600 * silent


@pytest.mark.parametrize("day", range(7))
def test_an_ordinary_week_has_no_incident_whichever_day_it_starts_on(day):
    first = 24 * day + 9
    for seed in range(3):
        log = working_hours(seed, first, first + 24 * 7, quiet=0.1, rate=2000)
        assert netstore.anomalies(log, "1h").incidents.is_empty()


@pytest.mark.parametrize("day", [3, 4])
def test_a_busy_monday_morning_is_no_incident_after_a_single_working_day(day):
    for seed in range(3):
        log = working_hours(seed, 24 * day + 9, 24 * 8 + 9, quiet=0.1, rate=2000)
        assert netstore.anomalies(log, "1h").incidents.is_empty()


def test_a_surge_is_found_on_the_second_working_day_after_a_weekend_start():
    log, surge = working_hours(1, 24 * 5 + 9, 24 * 10, quiet=0.1), 24 * 8 + 11
    copies = np.where((log.time - MONDAY).to_numpy() // 3600 == surge, 8, 1)
    found = netstore.anomalies(log.take(np.repeat(np.arange(log.rows), copies)), "1h")
    assert found.incidents["start"].to_list() == [MONDAY + 3600 * surge]


def test_a_monday_is_not_judged_by_the_sunday_before_it():
    with pytest.raises(InputError, match="no earlier working day"):
        netstore.anomalies(working_hours(1, 24 * 6 + 9, 24 * 7 + 17, quiet=0.1), "1h")


def test_a_log_of_one_day_is_scored():
    found = netstore.anomalies(working_hours(1, 9, 17, silent=14))
    assert found.every == "10min" and found.periods["start"][0] == MONDAY + 3600 * 14


def test_a_shift_in_an_attribute_is_named():
    log = office(3)
    shifted = log.attributes["rating"] - 2 * ((log.time - MONDAY).to_numpy() // DAY == 50)
    found = netstore.anomalies(replace(log, attributes=shifted.to_frame()))
    assert found.periods["start"][0] == MONDAY + 50 * DAY and "2024-02-20, the mean of 'rating' was -" in str(
        found
    )


@pytest.mark.parametrize("seed", range(4))
def test_an_attribute_that_varies_from_day_to_day_has_an_incident_only_on_an_extreme_day(seed):
    log, effect = office(seed, 60), np.random.default_rng(seed).normal(size=60)
    effect[50] = 20
    rating = log.attributes["rating"] + effect[(log.time - MONDAY).to_numpy() // DAY]
    found = netstore.anomalies(replace(log, attributes=rating.to_frame()))
    assert found.incidents["start"].to_list() == [MONDAY + 50 * DAY]


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_long_meeting_of_someone_with_a_rare_role_is_no_incident(seed, counted):
    log, rng = office(seed, 40), np.random.default_rng(seed)
    role = rng.choice(list("abcd"), len(log.vertices), p=[0.5, 0.3, 0.17, 0.03])
    log = replace(log, attributes=pl.DataFrame({"role": role[log.source]}))
    records = np.minimum(rng.zipf(2, log.rows), 200)
    log = replace(log, count=pl.Series(records)) if counted else log.take(np.repeat(range(log.rows), records))
    assert not netstore.anomalies(log).incidents["signal"].str.starts_with("share").any()


@pytest.mark.parametrize("column", ["delay", "status"])
def test_independent_values_on_a_single_pair_each_count(column):
    rng, day = np.random.default_rng(1), np.repeat(np.arange(60), 500)
    failed = rng.random(len(day)) < np.where(day == 50, 0.2, 0.01)
    values = {"delay": rng.normal(0.7 * (day == 50)), "status": np.where(failed, "failed", "sent")}
    log = Interactions.from_lists(["ab"] * len(day), time=day)
    found = netstore.anomalies(replace(log, attributes=pl.DataFrame({column: values[column]})), 1)
    assert found.incidents["start"].to_list() == [50]


def test_alarms_keep_their_rate_when_nothing_changes():
    found = [netstore.anomalies(office(seed, 300)) for seed in range(6)]
    alarms = [period < each.alarms for each in found for period in range(each.scored)]
    assert_rate(alarms, 0.01, side="greater")


@pytest.mark.parametrize("seconds", [DAY, DAY // 4])
def test_scores_depend_only_on_the_past_however_the_log_is_cut(seconds):
    log = office(4, 40 * seconds // DAY)
    period, clock = ((log.time - MONDAY) // seconds).to_numpy(), MONDAY + seconds * np.arange(40)
    whole, detector = Detector(seconds).update(log, period, clock), Detector(seconds)
    parts = [
        detector.update(
            log.take(rows := (first <= period) & (period < last)), period[rows] - first, clock[first:last]
        )
        for first, last in [(0, 3), (3, 20), (20, 21), (21, 40)]
    ]
    for name, keys in (("periods", ["period"]), ("vertices", ["period", "vertex"])):
        joined = pl.concat([getattr(part, name) for part in parts]).sort(keys)
        assert joined["score"].to_list() == pytest.approx(getattr(whole, name).sort(keys)["score"].to_list())


def test_the_day_of_negative_ratings_is_among_bitcoins_five_most_surprising(data):
    log = netstore.read(data / "edges/soc-sign-bitcoinotc.csv.gz", columns="source,target,+rating,time")
    found = netstore.anomalies(log, top=5)
    assert datetime(2013, 8, 15, tzinfo=UTC).timestamp() in found.periods["start"]
    assert found.alarms <= 0.02 * found.scored


@pytest.mark.parametrize("kind", ["hyperedge", "path"])
def test_longer_interactions_with_counts_and_dates_are_scored(kind):
    log = Hollywood(0.3, 20, {3: 1.0}, kind=kind).simulate(600, seed=1)
    hours = pl.Series((MONDAY + 600 * np.arange(600)) * 10**6).cast(pl.Datetime("us", "UTC"))
    found = netstore.anomalies(
        replace(log, time=hours, count=pl.Series(np.where(np.arange(600) == 400, 90, 1)))
    )
    assert found.every == "1h" and found.periods["start"][0] == hours[396]


@pytest.mark.parametrize(
    ("fields", "message"), [({}, "with times"), ({"time": [1, 2]}, "2 periods of 1, and the first 7")]
)
def test_mistakes_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        netstore.anomalies(Interactions.from_lists(["ab", "bc"], **fields))


@pytest.mark.parametrize("unix", [True, False])
@pytest.mark.parametrize(
    ("every", "last", "end"), [("1mo", "2024-12-31", "2025-01-01"), ("1d", "2024-10-27", "2024-10-28")]
)
def test_the_last_period_ends_on_the_calendar(every, last, end, unix):
    # December has 31 days, and in Paris 27 October 2024 had 25 hours.
    zone = ZoneInfo("Europe/Paris")
    late, end = (datetime.fromisoformat(text).replace(tzinfo=zone) for text in (f"{last} 23:30", end))
    time = [int(late.timestamp()) - DAY * day for day in [*range(400, 0, -1), *[0] * 500]]
    log = Interactions.from_lists(["ab"] * len(time), time=time)
    found = netstore.anomalies(log if unix else with_time_unit(log, "s"), every, timezone=zone.key)
    assert found.periods["end"][0] == (end.timestamp() if unix else end)
