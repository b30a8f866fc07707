"""The example logs hold things to find, and the commands of the tutorials find them."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import dynamics
import netstore
from netstore import InputError, Interactions
from netstore.inference.anomalies.watch import Watch
from netstore.models import RelationalEvent
from netstore.stats.exploring.rhythm import rhythm

EXAMPLES = Path(__file__).parents[2] / "examples"
DAY = 86_400


@pytest.fixture(scope="module")
def office():
    return netstore.read(EXAMPLES / "simulated-office.csv", vertices=EXAMPLES / "simulated-office-staff.csv")


def at(seconds):
    """A log of one pair at so many seconds after a Monday began."""
    return Interactions.from_lists(["ab"] * len(seconds), time=np.sort(seconds).astype(int) + 1_736_121_600)


def test_the_phished_account_is_the_one_incident(office):
    found = netstore.anomalies(office)
    assert found.incidents["vertex"].to_list() == ["tess.diaz"]
    assert "on 2025-02-19, 'tess.diaz' had 70 interactions" in found.sentences()[0]
    assert len(netstore.plot(found).axes) == 2


def test_the_weeks_before_it_have_no_incident(office):
    found = netstore.anomalies(office.between(None, "2025-02-19"))
    assert found.incidents.is_empty() and "could be chance" in found.sentences()[0]


def test_groups_are_named_by_department_and_the_move_is_found(office):
    found = netstore.groups(office, every="4w", seed=1)
    mostly = {text.split()[0] for text in found.groups["mostly"]}
    assert mostly == {"sales", "engineering", "support", "finance"}
    moved = office.vertices.names.filter(office.vertices.attribute("department") == "support")[:6]
    assert sum(repr(name) in found.sentences()[-1] for name in moved) >= 4


def test_diff_compares_mixing(office):
    found = netstore.diff(office, office.between("2025-02-03")).statistics["department_assortativity"]
    assert found["a"] == netstore.mixing(office, "department").assortativity > found["b"]


def test_the_office_keeps_working_hours_in_any_zone(office):
    found = rhythm(office)
    assert (found.busy_from, found.busy_until) in [(8, 16), (9, 17), (8, 17)]
    assert found.weekend == pytest.approx(5 / 68, abs=0.03)
    assert rhythm(office, "Asia/Tokyo").busy_from == found.busy_from + 9


@pytest.mark.parametrize("seed", range(5))
def test_neither_even_activity_nor_one_burst_nor_bare_dates_is_a_rhythm(seed):
    rng = np.random.default_rng(seed)
    even = rng.uniform(0, 42 * DAY, 500)
    burst = np.append(even, rng.uniform(5 * DAY, 5 * DAY + 7200, 5000))
    for seconds in (even, burst, even // DAY * DAY, even // (7 * DAY) * 7 * DAY):
        assert rhythm(at(seconds)).sentences() == []


def test_every_user_gets_new_items_under_their_own_ids():
    rows = pl.read_csv(EXAMPLES / "simulated-purchases.csv", infer_schema=False).head(800)
    shop = netstore.read(rows)
    found = netstore.predict(shop, every_source=True, new=True, top=10).predictions
    assert found.columns == ["user", "item", "probability"]
    assert dict(found["user"].value_counts().rows()) == dict.fromkeys(rows["user_id"], 10)
    assert not set(found.select("user", "item").rows()) & set(rows.select("user_id", "item_id").rows())
    alone = netstore.predict(shop, found["user"][0], new=True, top=1)
    assert alone.given == (f"user {found['user'][0]}",)
    assert alone.predictions.row(0) == (f"item {found['item'][0]}", pytest.approx(found["probability"][0]))
    assert list(netstore.predict(shop, evaluate=True, new=True).baselines) == ["popularity"]


def test_a_backtest_of_paths_points_to_compare():
    with pytest.raises(InputError, match=r"netstore\.compare"):
        netstore.predict(netstore.read(EXAMPLES / "simulated-flights.csv"), evaluate=True)


def test_analyze_and_its_report_find_the_departments_the_rhythm_and_the_incident(office, tmp_path):
    found = netstore.analyze(office, seed=1)
    netstore.write_report(found, tmp_path / "office.html")
    page = (tmp_path / "office.html").read_text()
    for words in (
        "4 groups, which follow",
        "of the activity falls between 0",
        "incident stands out: on 2025-02-19",
    ):
        assert words in " ".join(found.sentences()[:7]) and words in page
    assert "Hours of the day" in page
    assert "<p><b>Who matters?</b></p><p style=" in found._repr_html_()


def test_a_forecast_names_its_span():
    ahead = netstore.forecast(netstore.read(EXAMPLES / "simulated-purchases.csv"), "30d", seed=1)
    assert ahead.sentences()[0].startswith("The next 30d, with about")


def test_a_long_table_is_cut_when_it_is_shown():
    found = netstore.rank(netstore.read(EXAMPLES / "simulated-ratings.csv"), top=0)
    assert found.to_frame().height > 300
    assert len(str(found).splitlines()) < 110 and found._repr_html_().count("<tr>") == 101
    assert "The first 100 of" in str(found)


def test_a_fixed_seed_is_not_offered_for_repeating(cli):
    assert "--seed" not in cli("predict", str(EXAMPLES / "simulated-ratings.csv"), "--before", "2025-01-20")


CONTACTS = "".join(
    f"{1_700_000_000 + k} {a} {b} {'NUR' if a < 13 else 'PAT'} {'NUR' if b < 13 else 'PAT'}\n"
    for k, (a, b) in enumerate(permutations(range(10, 16), 2))
)


def test_columns_that_describe_the_ends_become_a_vertex_attribute_as_advised(tmp_path):
    (file := tmp_path / "contacts.txt").write_text(CONTACTS)
    with pytest.raises(InputError, match=r"time,source,target,source\.group,target\.group"):
        netstore.read(file)
    log = netstore.read(file, columns="time,source,target,source.role,target.role")
    assert dict(log.vertices.to_frame().rows()) == {str(k): "NUR" if k < 13 else "PAT" for k in range(10, 16)}
    assert not log.attributes.width
    ward = netstore.read(
        EXAMPLES / "simulated-ward.csv", columns="source.role=source_role,target.role=target_role"
    )
    assert dict(ward.vertices.attribute("role").value_counts().rows()) == {
        "doctor": 6,
        "nurse": 12,
        "patient": 18,
    }
    file.write_text(CONTACTS + "1700000099 10 11 PAT NUR\n")
    with pytest.raises(InputError, match="The 'role' of '10' is both 'NUR' and 'PAT'"):
        netstore.read(file, columns="time,source,target,source.role,target.role")


def test_advice_keeps_a_rating(tmp_path):
    rows = (f"{a},{b},{-1 - a % 3},{1_700_000_000 + 9 * a + b}\n" for a, b in permutations(range(9), 2))
    (file := tmp_path / "ratings.csv").write_text("".join(rows))
    with pytest.raises(InputError, match=r"source,target,\+value,time"):
        netstore.read(file)


def test_a_vertex_table_without_a_header_can_be_given_names(tmp_path):
    (file := tmp_path / "pupils.txt").write_text("1\t2A\tF\n2\t2A\tM\n3\t2B\tF\n")
    log = netstore.read([(1, 2), (2, 3)], vertices=file, vertex_columns="id,class,sex")
    assert log.vertices.attributes.to_dict(as_series=False) == {"class": ["2A", "2A", "2B"], "sex": [*"FMF"]}
    with pytest.raises(InputError, match="each of the 3 columns"):
        netstore.read([(1, 2)], vertices=file, vertex_columns="id,class")


def test_effects_are_listed_under_their_usual_names(office):
    terms = "same(department) + otp(scale=log) + reciprocity(half_life=1h)"
    said = netstore.fit("relational-event", office, terms=terms, events=500).sentences()
    for topic, words in {
        "Homophily": "same 'department'",
        "Closure": "two-paths",
        "Reciprocity": "to the sender",
    }.items():
        assert words in said[said.index(f"  {topic}") + 1]


ROLES = {"vertex": list("abcdefghi"), "role": ["doctor", "nurse", "patient"] * 3}


def ward_session(keep=None, batches=(4000,)):
    session = dynamics.Session(seed=1)
    model = RelationalEvent("mix(role, one=nurse, other=patient)", [0.7], ROLES, directed=False)
    session.arrivals("ward", model, 1.0, size=3000)
    if keep is not None:
        session.change(0, "ward", keep=keep)
    for until in batches:
        session.run(until)
    return session.network("ward")


def contacts(log):
    return {(one, other): count for one, other, count, *_ in netstore.mixing(log, "role").to_frame().rows()}


@pytest.mark.parametrize("between", [("nurse", "patient"), ("nurse", "nurse")])
def test_keeping_half_the_contacts_of_two_roles_leaves_the_rest_as_they_were(between):
    keep = {"probability": 0.5, "by": "role", "between": between}
    whole, halved = ward_session(), ward_session(keep)
    before, after = contacts(whole), contacts(halved)
    count = before.pop(between)
    assert abs(after.pop(between) - count / 2) < 4 * np.sqrt(count / 4) and after == before
    assert {*halved.to_frame().rows()} < {*whole.to_frame().rows()}
    assert ward_session(keep, (0.5, 7, 1000, 4000)) == halved


@pytest.mark.parametrize(
    ("keep", "words"),
    [
        (1.5, "probability"),
        ("half", "probability"),
        ({"probability": 0.5, "by": "role"}, "a table such as"),
        ({"probability": 0.5, "by": "ward", "between": ["a", "b"]}, "no vertex attribute 'ward'"),
        ({"probability": 0.5, "by": "role", "between": ["nurse", "porter"]}, "'porter'"),
    ],
)
def test_a_bad_thinning_is_refused(keep, words):
    with pytest.raises(InputError, match=words):
        ward_session(keep)


def test_a_mix_term_is_recovered_and_needs_known_levels():
    term = "mix(role, one=nurse, other=patient)"
    log = RelationalEvent(term, [0.7], ROLES).simulate(3000, seed=1)
    assert netstore.fit("relational-event", log, terms=term).parameters[term].covers(0.7)
    for bad in ("mix(role, one=nurse)", "mix(role, one=nurse, other=porter)"):
        with pytest.raises(InputError, match="level"):
            netstore.fit("relational-event", log, terms=bad)


def test_estimate_spells_the_option_of_sample_as_a_flag(cli, tmp_path):
    file = str(tmp_path / "some.parquet")
    cli(
        "sample",
        "vertices",
        str(EXAMPLES / "simulated-flights.csv"),
        "--size",
        "60",
        "--seed",
        "1",
        "-o",
        file,
    )
    said = cli("estimate", file)
    assert "--incident" in said and "=True" not in said


def test_a_compressed_file_is_not_followed(store, network_name, tmp_path):
    netstore.write(netstore.read([("a", "b")]), tmp_path / "calls.csv.gz")
    with pytest.raises(InputError, match="compressed"):
        dynamics.follow(tmp_path / "calls.csv.gz", network_name, store=store, idle=1)
    assert network_name not in [each.name for each in store.list()]


def test_flattening_does_not_contrast_a_value_with_itself():
    assert "alpha" not in " ".join(
        netstore.flattening(netstore.read(EXAMPLES / "simulated-ratings.csv")).sentences()
    )


def test_a_feed_in_unix_seconds_has_the_days_of_the_calendar(office):
    log = replace(office, time=office.time.dt.epoch("s"))
    assert [alarm["start"] % DAY for alarm in Watch(float(DAY)).add(log)] == [0]


@pytest.mark.parametrize(
    ("words", "column"),
    [
        ("fit hollywood simulated-mail.csv", "se"),
        ("check hollywood simulated-mail-sample.parquet", "p_value"),
        ("forecast simulated-mail.csv", "low"),
        ("compare simulated-flights.csv --model hollywood", "log_loss"),
        ("estimate simulated-mail-sample.parquet", "naive"),
        ("study edges simulated-mail.csv --statistic interactions --replicates 3", "truth"),
    ],
)
def test_a_printed_table_can_be_written(cli, tmp_path, words, column):
    cli(
        *(str(EXAMPLES / each) if "." in each else each for each in words.split()),
        "-o",
        str(tmp_path / "table.csv"),
    )
    assert column in pl.read_csv(tmp_path / "table.csv").columns
