"""Fitted clocks, twins, and sessions that imitate or continue a log."""

import math
import zlib
from dataclasses import replace

import numpy as np
import pytest

import dynamics
import netstore
from dynamics.scenarios.building import build
from dynamics.scenarios.scenario import Scenario
from netstore.models import RelationalEvent
from netstore.models.clocks import Combined, fit_clock
from netstore.models.clocks.ticks import ticks_like
from tests.dynamics.test_store import wait_for_events

DAY = 86_400
OFFICE = np.array([0.01] * 8 + [1.0] * 10 + [0.01] * 6)
CLOCK = Combined(
    0.002, daily=OFFICE, weekly=np.array([1] * 5 + [0.2] * 2), origin=1.7e9, branching=0.5, decay=60
)
PUPILS = {"vertex": [f"p{k}" for k in range(30)], "class": list("ab" * 15)}


@pytest.fixture(scope="module")
def log():
    model = RelationalEvent("inertia(scale=log) + same(class)", [0.5, 1], PUPILS, clock=CLOCK.to_dict())
    return model.simulate(6000, seed=1)


def night_share(network):
    return (OFFICE[(network.time.to_numpy() // 3600 % 24).astype(int)] < 1).mean()


def test_a_fitted_clock_recovers_the_profiles_and_the_bursts(log):
    clock = fit_clock(log)
    assert np.abs(clock.daily - OFFICE / OFFICE.mean()).max() < 0.6
    assert clock.weekly[5:].mean() / clock.weekly[:5].mean() == pytest.approx(0.2, abs=0.08)
    assert clock.branching == pytest.approx(0.5, abs=0.1) and 25 < clock.decay < 150
    steady = fit_clock(
        replace(log, time=ticks_like(Combined(0.002), 6000, np.random.default_rng(1), None, 0))
    )
    assert (steady.daily, steady.weekly, steady.branching) == (None, None, 0)


def test_a_forecast_of_the_night_expects_little(log):
    evening = log.between(before=(log.time[-1] // DAY - 1) * DAY + 18 * 3600)
    made = netstore.forecast(evening, "10h", seed=1).interactions
    assert made.high < 0.2 * CLOCK.rate * 10 * 3600


@pytest.mark.parametrize("model", ["relational-event", "hollywood", "markov"])
def test_a_twin_has_its_originals_span_vertices_and_nights(log, model):
    twin = netstore.simulate(model, like=log, seed=1)
    assert twin.size == log.size and log.time[0] <= twin.time[0] and twin.time[-1] <= log.time[-1]
    assert twin.vertices.names.head(30).equals(log.vertices.names) and not (twin.source == twin.target).any()
    assert abs(night_share(twin) - night_share(log)) < 0.02


def test_a_twin_of_the_hospital_resembles_it_and_is_no_copy(data):
    file = data / "edges/detailed_list_of_contacts_Hospital.dat.gz"
    real = netstore.read(file, columns="time,source,target,source.role,target.role", undirected=True)
    twin = netstore.simulate("relational-event", like=real, seed=1)
    found = netstore.diff(real, twin).statistics
    for name, ratio in {"pairs": 1.2, "triangles": 1.35, "busiest_pair": 2}.items():
        assert 1 / ratio < found[name]["b"] / found[name]["a"] < ratio
    assert abs(found["role_assortativity"]["b"] - found["role_assortativity"]["a"]) < 0.1
    assert np.corrcoef(real.degrees, twin.degrees)[0, 1] > 0.7
    assert abs(found["pair_burstiness"]["b"] - found["pair_burstiness"]["a"]) < 0.1
    assert len({*real.to_frame().rows()} & {*twin.to_frame().rows()}) < real.rows / 20


def scenario(log, folder, key, **more):
    netstore.write(log, folder / "log.parquet")
    process = {
        "model": "relational-event",
        key: str(folder / "log.parquet"),
        "terms": "same(class)",
        "monitors": [],
    }
    return {"seed": 1, "until": "28d", "process": [process], **more}


def test_a_change_to_a_coefficient_halves_the_odds_of_contact_between_classes(log, tmp_path):
    change = {"at": "14d", "same(class)": {"plus": math.log(2)}}
    session = dynamics.prepare(scenario(log, tmp_path, "like", change=[change]))
    session.run(28 * DAY)
    twin = session.network("session")
    between, late = twin.source % 2 != twin.target % 2, twin.time.to_numpy() > log.time[0] + 14 * DAY
    before, after = (between[part].sum() / (~between[part]).sum() for part in (~late, late))
    assert after / before == pytest.approx(0.5, abs=0.12) and night_share(twin) < 0.04


@pytest.mark.parametrize("key", ["like", "from"])
def test_a_stored_session_resumes_to_the_unbroken_run(store, network_name, log, tmp_path, key):
    table = scenario(log.take(np.arange(1500)), tmp_path, key, name=network_name)
    del table["process"][0]["terms"]
    table |= {"until": "9d", "change": [{"at": "5d", "same(class)": {"times": 0.5}}]}
    unbroken = dynamics.prepare(table)
    unbroken.run(9 * DAY)
    dynamics.run(table | {"until": "3d"}, store=store, batch_size=70)
    dynamics.resume(network_name, store=store, until="9d", batch_size=400)
    assert store.load(network_name).to_frame().equals(unbroken.network(network_name).to_frame())


def test_a_killed_twin_loses_and_repeats_nothing(store, network_name, log, tmp_path, spawn):
    netstore.write(log, tmp_path / "log.parquet")
    path = tmp_path / f"{network_name}.toml"
    process = 'model = "relational-event"\nlike = "log.parquet"\nterms = "inertia(scale=log) + same(class)"'
    path.write_text(f"seed = 1\n[[process]]\n{process}\nmonitors = []\n")
    child = spawn("stream", "run", path, "--pace", 2 * DAY, "--batch-size", 50)
    wait_for_events(store, network_name, 0, child)
    child.kill()
    child.communicate()
    *_, status = dynamics.watch(network_name, store=store, every=0.1)
    assert status.status == "interrupted" and 0 < status.events < log.size
    dynamics.resume(network_name, store=store, pace=math.inf)
    unbroken = dynamics.prepare(path)
    unbroken.run()
    assert store.load(network_name).to_frame().equals(unbroken.network(network_name).to_frame())


#: What release 0.2.0 stored for a session that continues a log without loops, and the rows that it drew.
STORED = {"model": "hollywood", "from": "past.csv", "fit": False, "rate": 20, "monitors": []}
STORED["parameters"] = {"alpha": 0.2, "theta": 1.0, "sizes": {"2": 1.0}, "kind": "edge", "directed": True}
RELEASED = (229, 702157740)


def test_only_a_session_from_before_loops_could_be_turned_off_resumes_with_them(tmp_path):
    (tmp_path / "past.csv").write_text("source,target,time\na,b,1\nb,c,2\na,c,3\n")
    stored = Scenario.of({"name": "net", "seed": 7, "folder": tmp_path, "process": [STORED]})

    def drawn(scenario, resuming):
        built = build(scenario, resuming=resuming)
        built.session.run(10)
        return built.session.network("net"), built.scenario

    old, (new, pinned) = drawn(stored, True)[0], drawn(stored, False)
    assert (old.rows, zlib.crc32(old.to_frame().write_ndjson().encode())) == RELEASED
    assert (old.source == old.target).any() and not (new.source == new.target).any()
    assert drawn(Scenario.of(pinned.to_dict()), True)[0] == new
