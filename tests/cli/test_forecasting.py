import pytest

import netstore
from netstore.models import RelativePropensity


@pytest.fixture
def calls(tmp_path):
    rows = RelativePropensity.example().simulate(400, seed=1).to_frame().with_row_index("time")
    rows.write_csv(tmp_path / "calls.csv")
    return tmp_path / "calls.csv"


def test_forecast_gives_the_python_answer(cli, calls):
    printed = cli("forecast", calls, "--horizon", 100, "--seed", 1, "--json")
    assert printed == netstore.forecast(netstore.read(calls), 100, seed=1).to_dict()
    assert (
        printed["level"] == 0.9
        and printed["method"]
        and {"estimate", "low", "high"} <= set(printed["new_vertices"])
    )


def test_forecast_shows_its_method_and_backtests(cli, calls):
    printed = cli("forecast", calls, "--horizon", "2min", "--method", "drift")
    assert "drift model" in printed and "backtest: new vertices in" in printed
    assert "whole number of interactions" in cli("forecast", calls, "--horizon", "-3", fails=True)


def test_compare_ranks_the_models(cli, calls):
    assert (
        cli("compare", calls, "--label", "label", "--json")["models"][0]["name"]
        == "smoothed-relative-propensity"
    )
    assert [m["name"] for m in cli("compare", calls, "--model", "markov", "--json")["models"]] == ["markov"]


def test_compare_takes_a_graph_too(cli, calls):
    printed = cli("compare", calls, "--threshold", 1, "--model", "erdos-renyi", "--json")
    assert printed["models"][0]["name"] == "erdos-renyi"


def test_predict_lists_the_likeliest(cli, calls):
    printed = cli("predict", calls, "--given", "4", "--top", 2, "--json")
    assert len(printed["predictions"]) == 2 and printed["predictions"][0]["vertex"] == "1"


def test_a_label_is_tested(cli, calls):
    assert cli("test", "label", calls, "--option", "replicates=99", "--json")["p_value"] == 0.01


def test_a_table_is_given_on_the_command_line(cli):
    printed = cli("simulate", "propensity", "--size", 5, "--param", 'table={"hub,0": 1}', "--json")
    assert printed["vertices"] == 6


@pytest.mark.parametrize("command", ["forecast", "compare"])
def test_the_result_is_drawn(cli, calls, command):
    cli(command, calls, "--plot", calls.with_suffix(".svg"))
    assert "<svg" in calls.with_suffix(".svg").read_text()
