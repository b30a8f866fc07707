"""One file and one line of the registry put a model in every command that its abilities allow."""

from pathlib import Path

import pytest

import netstore
from netstore.models import MODELS


@pytest.fixture
def drawn(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "uniform", "tests.models.added_model:Uniform")
    monkeypatch.chdir(tmp_path)
    cli("simulate", "uniform", "--size", 2000, "--param", "p=0.1", "--seed", 1, "-o", "drawn.parquet")
    return "drawn.parquet"


def test_it_is_fitted_and_checked(cli, drawn):
    fit = cli("fit", "uniform", drawn, "--json")
    assert fit["adequate"] and fit["parameters"]["p"]["low"] < 0.1 < fit["parameters"]["p"]["high"]
    assert cli("check", "uniform", drawn, "--seed", 1, "--json")["p_value"] > 0.05


def test_it_is_compared_and_predicts(cli, drawn):
    first, second, *_ = cli("compare", drawn, "--seed", 1, "--json")["models"]
    # The event model contains this one, so it may tie with it.
    tied = first["name"] == "relational-event" and second["behind"] < 2 * second["behind_se"]
    assert (second if tied else first)["name"] == "uniform"
    made = cli("predict", drawn, "--model", "uniform", "--given", 1, "--json")
    assert made["model"]["model"] == "uniform" and made["newcomer"] == pytest.approx(0.1, abs=0.02)


def test_compare_takes_a_class_or_a_single_name(drawn):
    from tests.models.added_model import Uniform

    for models in ("uniform", Uniform, [Uniform]):
        assert [score.name for score in netstore.compare(netstore.read(drawn), models).models] == ["uniform"]


def test_it_runs_in_a_session(cli, drawn):
    Path("more.toml").write_text(
        f'name = "more"\nuntil = 100\nseed = 1\noutput = "more.csv"\n'
        f'[[process]]\nmodel = "uniform"\nfrom = "{drawn}"\nrate = 5\n'
    )
    assert cli("stream", "run", "more.toml", "--json")["status"] == "finished"
    assert 400 < netstore.read("more.csv").size < 600
