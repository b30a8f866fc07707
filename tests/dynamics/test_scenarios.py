"""Scenario files and `netstore stream run`, with no store."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rich.console import Console

import dynamics
import netstore
from cli.watching import View
from dynamics import Scenario
from dynamics.scenarios.building import build
from netstore.models import ErdosRenyi, Hollywood, Rewiring

EXAMPLES = Path(__file__).parents[2] / "examples" / "scenarios"
CALLS = '[[process]]\nmodel = "hollywood"\nrate = 10\nalpha = 0.4\ntheta = 5\n'
TIES = '[[process]]\nmodel = "rewiring"\n'


@pytest.fixture
def scenario(tmp_path):
    def write(text):
        path = tmp_path / "what-if.toml"
        path.write_text(text)
        return path

    return write


def made(path):
    session = dynamics.prepare(path)
    session.run(Scenario.read(path).until)
    return session, [session.network(name) for name in session.processes]


def test_the_calls_example_raises_its_alarm_after_its_change(cli):
    status = cli("stream", "run", EXAMPLES / "calls.toml", "--no-store", "--json")
    assert status["status"] == "finished"
    assert abs(status["events"] - 100_000) < 4 * 100_000**0.5
    assert 500 < status["networks"][0]["readings"]["alarm_time"] < 800


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_the_examples_are_scenarios(path):
    scenario = Scenario.read(path)
    assert Scenario.of(json.loads(json.dumps(scenario.to_dict()))) == scenario


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("start", ["", "start = 2024-03-01T09:00:00+01:00"])
def test_files_read_back_as_the_networks_in_memory(cli, scenario, tmp_path, suffix, start):
    path = scenario(
        f'seed = 1\nuntil = 6\n{start}\n{CALLS}network = "edges"\n'
        f'{CALLS}network = "paths"\nkind = "path"\nsizes = {{ 1 = 0.5, 4 = 0.5 }}\n'
        f'{TIES}network = "chain"\nsize = 30\ninitial = "stationary"\n'
        f'{TIES}network = "flow"\nsize = 30\ncontinuous = true\ndirected = true\n'
    )
    cli("stream", "run", path, "-o", tmp_path / f"{{network}}.{suffix}", "--batch-size", 20)
    session, networks = made(path)
    for name, network in zip(session.processes, networks, strict=True):
        again = netstore.read(tmp_path / f"{name}.{suffix}")
        assert again == network
        assert again.provenance == network.provenance


def test_standard_output_holds_only_the_events(cli, scenario):
    path = scenario(f"seed = 1\nuntil = 5\n{CALLS}")
    events = [json.loads(line) for line in cli("stream", "run", path, "-o", "-").splitlines()]
    assert pl.DataFrame(events).drop("network", "number").equals(made(path)[1][0].to_frame())


def test_names_do_not_enter_the_stream(scenario):
    one, other = (made(scenario(f'name = "{name}"\nseed = 1\nuntil = 5\n{CALLS}'))[1] for name in "ab")
    assert one == other


def test_a_fit_is_continued_with_some_parameters_replaced_and_is_then_pinned(scenario, tmp_path):
    past = Hollywood(alpha=0.5, theta=20).simulate(2000, seed=1)
    netstore.write(past, tmp_path / "past.parquet")
    text = 'until = 5\n[[process]]\nmodel = "hollywood"\nfrom = "past.parquet"\nrate = 50\nalpha = 0.8'
    built = build(Scenario.read(scenario(text)))
    assert built.session.processes["what-if"].model == Hollywood.fit(past).model.changed(alpha=0.8)
    again = build(Scenario.of(json.loads(json.dumps(built.scenario.to_dict()))))
    assert (len(built.notes), again.notes) == (1, [])
    assert list(again.session.events(5)) == list(built.session.events(5))


def test_a_what_if_starts_from_school_contacts_fitted_by_class(scenario, data):
    edges = data / "edges"
    _, (history,) = made(
        scenario(f"""
        seed = 1
        until = "6h"

        [[process]]
        model = "rewiring"
        fit = {{ blocks = "column_2" }}

        [process.from]
        source = '{edges / "High-School_data_2013.csv.gz"}'
        columns = "time,source,target,_,_"
        undirected = true
        vertices = '{edges / "metadata_2013.txt"}'
        bin = "1h"

        [[change]]
        at = "3h"
        form = 0
        """)
    )
    assert set(np.diff(history.times)) == {3600}
    assert history.start.max() == history.times[3]
    classes = history.vertices.attribute("column_2")
    assert (classes.gather(history.source) == classes.gather(history.target)).mean() > 0.7


def test_a_chain_fitted_to_calendar_months_steps_by_the_month(scenario, tmp_path):
    waves = Rewiring(0.2, 0.3).simulate(10, until=3, seed=1).waves()
    months = [date(2021, month, 1) for month in (1, 2, 3, 4)]
    netstore.write(netstore.History.from_graphs(waves, months), tmp_path / "months.csv")
    path = scenario(f'until = "60d"\n{TIES}from = "months.csv"\nfit = {{ continuous = false }}')
    assert made(path)[1][0].gaps.tolist() == [30 * 86_400] * 2
    assert build(Scenario.read(path)).scenario.to_dict()["process"][0]["step"] == 30 * 86_400


def test_each_kind_of_initial_graph(scenario, tmp_path):
    graph = ErdosRenyi(p=0.3).simulate(12, seed=1)
    history = Rewiring(form=0.3).simulate(12, until=3, seed=1)
    netstore.write(graph, tmp_path / "graph.csv")
    netstore.write(history, tmp_path / "history.csv")

    def first(keys):
        return made(scenario(f"until = 1\n{TIES}{keys}"))[1][0].waves()[0]

    assert first("size = 12").rows == 0
    assert first('size = 12\ninitial = "stationary"\nform = 0.5\ndissolve = 0').rows == 66
    assert first('vertices = 12\ninitial = { model = "erdos-renyi", p = 1 }').rows == 66
    assert first('initial = "graph.csv"') == graph
    assert first('initial = "history.csv"') == history.snapshot(3)
    assert first('initial = { source = "history.csv", snapshot = 1 }') == history.snapshot(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("until = ", "not TOML"),
        ("until = 1", "process is missing"),
        (f"untill = 1\n{CALLS}", "untill is not a known key"),
        (f"until = -1\n{CALLS}", "until is -1"),
        (f'until = "soon"\n{CALLS}', "'soon' is not a number or a duration"),
        (f"seed = -1\n{CALLS}", "seed is -1"),
        (f"start = true\n{CALLS}", "start is True"),
        (f"pace = 0\n{CALLS}", "pace is 0"),
        (CALLS.replace("[[process]]", "[process]"), "double brackets"),
        (CALLS.replace("rate = 10", 'rate = "x"'), "process 1 rate is 'x'"),
        (CALLS.replace("rate = 10", ""), "needs a rate"),
        (CALLS.replace("alpha = 0.4", ""), "needs a value for alpha"),
        (CALLS.replace("hollywood", "holywood"), "Did you mean 'hollywood'"),
        (CALLS + "alfa = 1", "no parameter 'alfa'"),
        (CALLS + "fit = true", "needs the network to fit"),
        (CALLS + 'fit = 3\nfrom = "x.csv"', "fit is 3"),
        (CALLS + 'initial = "empty"', "takes no `initial`"),
        (CALLS + 'from = "missing.csv"', "missing.csv"),
        (CALLS + 'monitors = ["density"]', "no monitor 'density'"),
        (CALLS + CALLS, "Two processes"),
        (CALLS + "[[change]]\nat = 1\nalpha = 2", "at time 1 is refused"),
        (CALLS + "[[change]]\nat = 1", "changes nothing"),
        (CALLS + '[[change]]\nat = 1\nnetwork = "x"\nrate = 1', "no network 'x'"),
        (CALLS + "[[change]]\nat = 5\nalpha = -1\ntheta = 2", "at time 5 is refused"),
        ('[[process]]\nmodel = "erdos-renyi"', "does not run in time"),
        ('[[process]]\nnetwork = "x"', "either a model"),
        (TIES, "number of vertices"),
        (TIES + "size = 5\n[[change]]\nat = 1e9\nform = [[0.1, 0], [0, 0.1]]", "no attributes"),
        (TIES + "size = 5\n[[change]]\nat = 1e9\ncontinuous = true", "cannot change"),
        (TIES + "size = 5\nrate = 1", "takes no `rate`"),
        (f'until = 10\n{TIES}size = 5\nstep = "1h"', "before the first"),
    ],
)
def test_a_mistake_gets_one_clear_message(cli, scenario, text, message):
    assert message in cli("stream", "run", scenario(text), "--no-store", fails=True)


def test_several_networks_need_several_files(cli, scenario, tmp_path):
    path = scenario(f'until = 1\n{CALLS}{CALLS}network = "b"')
    assert "{network}" in cli("stream", "run", path, "-o", tmp_path / "one.csv", fails=True)


def test_a_refused_run_leaves_files_as_they_are(cli, scenario, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(rows := "source,target,time\na,b,1\n")
    path = scenario('[[process]]\nreplay = "log.csv"')
    assert "both read and the output" in cli("stream", "run", path, "-o", log, "--force", fails=True)
    path = scenario(f'name = "not.a.name"\nuntil = 1\n{CALLS}')
    assert "not.a.name" in cli("stream", "run", path, "-o", log, "--force", "--store", fails=True)
    assert log.read_text() == rows


@pytest.mark.parametrize(("width", "height"), [(100, 40), (80, 24), (30, 8)])
def test_the_live_view_shows_counts_estimates_and_a_plot_and_names_as_text(scenario, width, height):
    session, _ = made(scenario(f'name = "[red]\\u001b[2J"\nseed = 1\nuntil = 100\n{CALLS}'))
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(View().draw(session.status(), width, height))
    shown = capture.get()
    assert all(word in shown for word in ("finished", "[red]\\x1b[2J", "alpha", "alarm"))
    assert ("█" in shown) == (height > 8)
