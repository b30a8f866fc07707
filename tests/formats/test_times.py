"""Times keep their type and their order, and a doubtful date is never guessed."""

from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, strategies as st

import netstore
from netstore.core.errors import InputError

MOMENT = datetime(2024, 3, 13, 21, 30, tzinfo=UTC)


def log(times, **options):
    frame = pl.DataFrame({"source": range(len(times)), "target": "b", "time": times})
    return netstore.read(frame, **options)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-13T21:30:00Z",
        "2024-03-13 21:30",
        "2024-03-13T22:30:00.000+0100",
        "2024-03-13 16:30:00-05",
        "2024-03-13 21:30:00 UTC",
        "2024/3/13 9:30 PM",
        "20240313T213000Z",
        "13/03/2024 21:30",
        "3/13/24 9:30:00\u202fpm",
        "13.03.2024, 21:30:00",
        "13-Mar-24 21:30",
        "March 13th, 2024 at 9:30 p.m.",
        "Wed, 13 Mar 2024 14:30:00 -0700 (PDT)",
        "Wed Mar 13 21:30:00 +0000 2024",
        "13/Mar/2024:21:30:00 +0000",
    ],
)
def test_spellings(text):
    assert log([text]).time.to_list() == [MOMENT]


@given(st.lists(st.tuples(st.integers(0, 10**9), st.integers(-48, 56)), min_size=1, max_size=4))
def test_zones_give_the_order_of_instants(pairs):
    moments = [
        (MOMENT + timedelta(seconds=s)).astimezone(timezone(timedelta(minutes=15 * z))) for s, z in pairs
    ]
    for spelling in ("%Y-%m-%dT%H:%M:%S%z", "%d %B %Y %I:%M:%S %p %z"):
        assert log([moment.strftime(spelling) for moment in moments]).time.to_list() == sorted(moments)


@pytest.mark.parametrize("day", ["2024-03-13T", ""])
def test_three_zones_on_one_day(day):
    found = log([f"{day}05:00-05:00", f"{day}10:00+01:00", f"{day}09:30Z"])
    assert found.to_frame()["source"].to_list() == ["1", "2", "0"]


def test_one_instant_in_any_unit_or_zone():
    column = pl.Series([MOMENT])
    kinds = [pl.Datetime("ns", "UTC"), pl.Datetime("ms", "Asia/Tokyo"), pl.Datetime("ms")]
    assert all(log(column.cast(kind)) == log(column) for kind in kinds)
    assert log([date(2024, 3, 13)]) == log(["2024-03-13"])


def test_numbers_keep_their_type():
    assert log(["1700000000123456789"]).time.to_list() == [1700000000123456789]
    assert log(["6.32e10", "1"]).time.dtype == pl.Float64


def test_the_order_of_day_and_month():
    assert log(["01/02/2024", "13/02/2024"]).time[0].month == 2
    assert log(["01/02/2024", "01/13/2024"]).time[0].month == 1
    assert log(["01/02/2024"], dates="day-first").time[0].month == 2
    assert log(["02/02/2024"]).time[0].month == 2


def test_a_named_zone():
    assert (
        log(["2024-03-13 22:30", "2024-03-13 21:30Z"], timezone="Europe/Paris").time.to_list() == [MOMENT] * 2
    )


def test_a_date_and_a_time_in_two_columns(read):
    assert read("Date,Time,From,To\n13/03/2024,21:30,a,b\n").time.to_list() == [MOMENT]
    assert read("a b 2024-03-13 21:30\n", columns="source,target,time").time.to_list() == [MOMENT]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["01/02/2024", "03/04/2024"], {}, "Row 1 .*dates='day-first'"),
        (["13/02/2024", "02/13/2024"], {}, "Row 2 .*'02/13/2024'"),
        (["2024-02-30"], {}, "Row 1 .*'2024-02-30'"),
        (["2024-03-13 25:00"], {}, "Row 1"),
        (["2024-03-13 10:00 CST"], {}, "Row 1"),
        (["1", "2", "soon"], {}, "Row 3 .*'soon'"),
        (["1", None], {}, "Row 2 .* no time"),
        (["1", "nan"], {}, "Row 2 .* not finite"),
        (["2024-03-13 10:00+01:00", "2024-03-13 10:00"], {}, "Row 2 .* `timezone`"),
        (["2024-10-27 02:30"], {"timezone": "Europe/Paris"}, "twice"),
        (["2024-10-27 02:30"], {"timezone": "Paris"}, "no time zone"),
    ],
)
def test_messages(times, options, message):
    with pytest.raises(InputError, match=message):
        log(times, **options)
