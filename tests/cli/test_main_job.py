import json
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import netstore

MAIL = Path(__file__).parents[2] / "examples/simulated-mail.csv"
ROWS = len(MAIL.read_text().splitlines()) - 1


def test_a_log_is_stored_read_back_and_analysed(cli, store, network_name):
    stored = cli("analyze", MAIL, "--save", network_name, "--seed", 1, "--json")
    assert stored["summary"]["interactions"] == store.load(network_name).size == ROWS
    alpha = stored["fit"]["parameters"]["alpha"]
    assert alpha["estimate"] and alpha["low"] is None and stored["fit"]["adequate"] is False
    assert len(stored["overview"]) == 5 and stored["drivers"]["name"] == "relational-event"
    assert stored["exchangeability"]["p_value"] < 0.05 and stored["left_out"] == {}
    assert stored["forecast"]["level"] == 0.9 and stored["comparison"]["models"][0]["name"] == "markov"
    direct = cli("analyze", MAIL, "--seed", 1, "--json")
    assert direct | {"summary": None} == stored | {"summary": None}
    assert network_name in cli("analyze", MAIL, "--save", network_name, fails=True)


def test_without_save_no_server_is_touched(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NETSTORE_HOME", str(tmp_path / "home"))
    said = cli("analyze", MAIL, "--seed", 1)
    assert all(
        words in said for words in ("unit is the interaction", "median degree", "not exchangeable", "theta")
    )
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    "text",
    ["a,b\n", "a,a\n", "a,b\nc,d\n", "a,b\nb,a\na,b\n", "source,target,count\na,b,1000000000000\nb,c,1\n"],
)
def test_tiny_logs_are_answers(cli, tmp_path, text):
    (log := tmp_path / "log.csv").write_text(text)
    report = tmp_path / "report.html"
    found = cli("analyze", log, "--report", report, "--json")
    assert found["exchangeability"]["p_value"] is None and "alpha" in found["fit"]["parameters"]
    assert "How to reproduce" in report.read_text()


def test_a_graph_and_a_history_get_the_models_that_suit_them(cli, tmp_path):
    graph, history = tmp_path / "graph.parquet", tmp_path / "history.parquet"
    blocks = ["--param", "probabilities=[[0.5, 0.02], [0.02, 0.5]]"]
    cli("simulate", "sbm", *blocks, "--size", 60, "--seed", 1, "-o", graph)
    cli(
        "simulate",
        "rewiring",
        "--size",
        30,
        "--until",
        6,
        "--initial",
        "stationary",
        "--seed",
        1,
        "-o",
        history,
    )
    for file in (graph, history):
        found = cli("analyze", file, "--seed", 1, "--report", tmp_path / "report.html", "--json")
        assert found["fit"]["name"] == found["comparison"]["models"][0]["name"] != "erdos-renyi"
        assert found["check"]["p_value"] > 0.01 and found["forecast"] is None


def test_a_biased_sample_is_not_forecast_unless_its_scheme_is_ignored(cli, tmp_path):
    cli("sample", "vertices", MAIL, "--size", 60, "--seed", 1, "-o", sample := tmp_path / "sample.parquet")
    assert re.search("Forecast: .* --ignore-scheme", cli("analyze", sample, "--seed", 1))
    assert cli("analyze", sample, "--ignore-scheme", "--json")["left_out"] == {}


def test_simulate_then_fit(cli, tmp_path):
    file = tmp_path / "drawn.csv"
    law = ["--param", "alpha=0.6", "--param", "theta=20", "--param", "sizes={2: 0.5, 3: 0.5}"]
    drawn = cli("simulate", "hollywood", *law, "--size", 3000, "--seed", 1, "-o", file, "--json")
    assert (drawn["kind"], drawn["interactions"], drawn["provenance"]["seed"]) == ("hyperedge", 3000, 1)
    alpha = cli("fit", "hollywood", file, "--json")["parameters"]["alpha"]
    assert abs(alpha["estimate"] - 0.6) < 4 * alpha["se"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fit", "holywood", MAIL], "Did you mean 'hollywood'"),
        (["fit", "erdos-renyi", MAIL], "--threshold"),
        (["fit", "hollywood", MAIL, "--level", 95], "between 0 and 1"),
        (["simulate", "hollywood", "--size", 5, "--param", "alpha=0.5"], "needs a value for theta"),
        (["simulate", "hollywood", "--size", 5, "--param", "alpha"], "NAME=VALUE"),
        (
            ["simulate", "hollywood", "--size", 5, "--param", "alpha=x", "--param", "theta=1"],
            "must be a number",
        ),
        (["describe", "nowhere.csv"], "no file nowhere.csv"),
        (["describe", "stored", "--kind", "path"], "./stored"),
        (["analyze", MAIL, "--report", MAIL], "must end in .html"),
        (["analyze", MAIL, "--horizon", "soon"], "soon"),
    ],
)
def test_a_mistake_gives_one_message(cli, words, cause):
    assert cause in cli(*words, fails=True)


def test_names_are_printed_as_text(cli, tmp_path):
    (log := tmp_path / "log.csv").write_text(
        "source,target\n[bold]x:smile:\x1b[2J,a\n[bold]x:smile:\x1b[2J,b\n"
    )
    said = cli("analyze", log)
    assert "[bold]x:smile:" in said and "\x1b" not in said


def test_help_imports_no_heavy_library():
    probe = "import cli.app, json, sys; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", probe], capture_output=True, check=True).stdout)
    assert not {"numpy", "polars", "neo4j", "scipy", "numba", "pydantic"} & set(loaded)


def test_every_model_is_listed_and_explained(cli):
    for row in cli("models", "--json")["table"]:
        assert cli("models", row["model"], "--json")["table"]


@pytest.mark.parametrize(
    "call",
    [
        "analyze",
        "as_edges",
        "compare",
        "degree_distribution",
        "describe",
        "estimate",
        "flattening",
        "forecast",
        "predict",
        "project",
        "threshold",
        "to_networkx",
        "to_polars",
    ],
)
def test_a_file_name_in_place_of_a_network_is_told_to_be_read(call):
    with pytest.raises(netstore.InputError, match=r"not str\. netstore\.read"):
        getattr(netstore, call)(str(MAIL))


@pytest.mark.parametrize(
    "words",
    [
        "sample edges log.csv --size 1 -o ./log.csv",
        "export log.csv link.csv --threshold 2",
        "simulate hollywood --size 1 --param alpha=0.5 --param theta=1 --past log.csv -o log.csv",
        "rank . -o log.csv",
        "rank l*.csv -o log.csv",
        "fit ergm other.csv --terms edgecov(x) --covariate x=log.csv -o log.csv",
        "fit relational-event other.csv --terms tie(log.csv) --statistics log.csv",
    ],
)
def test_a_command_never_writes_over_its_input(cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (log := tmp_path / "log.csv").write_text(text := "source,target\na,b\nb,c\n")
    (tmp_path / "link.csv").symlink_to(log)
    assert "replace this command's input" in cli(*words.split(), "--force", fails=True)
    assert log.read_text() == text


def test_a_drawn_seed_is_told_and_repeats_the_result(cli):
    words = "test", "exchangeability", MAIL, "--option", "replicates=19"
    result, _, seed = cli(*words).partition("To repeat this, pass --seed ")
    assert cli(*words, "--seed", seed.strip(".\n")) == result


def test_a_network_that_is_not_kept_is_said_to_be_lost(cli, tmp_path):
    words = "sample", "edges", MAIL, "--size", 5
    assert "not kept" in cli(*words) and "not kept" not in cli(*words, "-o", tmp_path / "some.csv")


def test_the_version_is_told(cli):
    assert cli("--version") == f"netstore {version('netstore')}\n"
