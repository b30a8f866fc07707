from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from netstore import InputError, Interactions, predict
from netstore.models import RelationalEvent
from netstore.numerics.perceptron import Perceptron

TERMS = (
    "inertia(half_life=200, scale=log) + reciprocity(half_life=30, scale=log) + outdegree_sender(scale=log)"
)


@pytest.fixture(scope="module")
def log():
    drawn = RelationalEvent(TERMS, [2.0, 3.0, 0.3], vertices=60).simulate(3000, seed=1)
    return replace(drawn, time=pl.Series(np.arange(3000) // 2))


def test_later_rows_change_no_earlier_prediction(log):
    rows = log.to_frame().select("source", "target").rows()
    other = rows[:2700] + [(f"late{k % 7}", f"{k % 60}") for k in range(500)]
    log = Interactions.from_lists(rows, time=log.time)
    changed = Interactions.from_lists(other, time=np.arange(3200) // 2)
    queries = pl.DataFrame({"source": ["3", "5", "8", "3"], "time": [1350, 1200, 1300, 1400]})
    one, two = (predict(each, queries=queries, top=5).predictions for each in (log, changed))
    assert one["query"].to_list() == sorted([0, 1, 2, 3] * 5) and one["vertex"][:15].equals(
        two["vertex"][:15]
    )
    np.testing.assert_allclose(one["probability"][:15], two["probability"][:15], rtol=1e-4)
    assert not one[15:].equals(two[15:])


def test_the_backtest_ranks_as_the_queries_do_and_is_calibrated(log):
    tested = predict(log, evaluate=True)
    rows = log.to_frame()[tested.trained_on :].with_row_index("query")
    answers = predict(log, queries=rows.select("source", "time"), top=60).predictions
    ranked = answers.with_columns(rank=pl.int_range(1, pl.len() + 1).over("query"))
    found = rows.join(ranked, left_on=["query", "target"], right_on=["query", "vertex"])
    assert tested.mrr == pytest.approx((1 / found["rank"]).mean(), abs=0.01)
    assert tested.mrr > max(rule.mrr for rule in tested.baselines.values())
    assert abs(tested.predicted_first - tested.observed_first) < 3 * 0.5 / np.sqrt(tested.tested_on)


def test_new_ties_leave_out_earlier_targets_and_pairs_are_ranked_without_a_source(log):
    early = log.take(np.arange(600))
    seen = set(early.to_frame().select("source", "target").rows())
    made = predict(early, "3", new=True, top=100)
    assert made.predictions.height and not {("3", name) for name in made.predictions["vertex"]} & seen
    assert made.predictions["probability"].sum() + made.newcomer == pytest.approx(1)
    assert predict(early, top=3).pairs.row(0)[:2] in seen
    assert not set(predict(early, new=True).pairs.select("source", "target").rows()) & seen


def test_a_burst_fades_with_real_time(log):
    early = log.take(np.arange(1500))
    soon, late = (predict(early, early.to_frame()["target"][-1], at=at).predictions for at in (750, 10_000))
    assert soon["probability"][0] > 1.5 * dict(late.rows()).get(soon["vertex"][0], 0)


def test_the_command_writes_the_answers(cli, log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.to_frame()[:500].write_csv("log.csv")
    (tmp_path / "queries.csv").write_text("Source;Time\n3;240\nnobody;200\n")
    printed = cli("predict", "log.csv", "--queries", "queries.csv", "--top", 2, "-o", "out.csv", "--json")
    assert (printed["trained_on"], printed["unknown_sources"]) == (400, 1)
    assert pl.read_csv("out.csv")["query"].to_list() == [0, 0, 1, 1]


def test_a_query_before_the_log_is_refused(log):
    with pytest.raises(InputError, match="nothing to fit"):
        predict(log, queries=pl.DataFrame({"source": ["3"], "time": [0]}))


def test_the_networks_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(1)
    network = Perceptron([(rng.normal(size=shape), rng.normal(size=shape[1])) for shape in ((3, 4), (4, 1))])
    inputs, starts, chosen = rng.normal(size=(6, 3)), np.array([0, 3]), np.array([1, 5])

    def loss():
        scores = network._activations(inputs)[-1][:, 0]
        return np.mean(np.logaddexp.reduceat(scores, starts) - scores[chosen])

    slope, before = network.gradient(inputs, np.zeros(6), starts, chosen)[0].sum(), loss()
    network.layers[0][0][:] += 1e-7
    assert (loss() - before) / 1e-7 == pytest.approx(slope, rel=1e-4)


def test_queries_and_at_are_in_the_zone_of_the_log(cli, tmp_path):
    hours = [f"2024-03-{1 + k // 24:02} {k % 24:02}:00" for k in range(120)]
    rows = "".join(f"v{k % 5},w{k % 3},{hour}\n" for k, hour in enumerate(hours))
    (log := tmp_path / "log.csv").write_text(f"source,target,time\n{rows}")
    (queries := tmp_path / "queries.csv").write_text(f"source,time\nv1,{hours[105]}\n")
    zone = "--timezone", "Asia/Tokyo", "--json"
    assert cli("predict", log, "--queries", queries, *zone)["trained_on"] == 105
    local, utc = (
        cli("predict", log, "--given", "v1", "--at", hours[105], *each) for each in (zone, zone[2:])
    )
    assert local["newcomer"] == pytest.approx(utc["newcomer"])


@pytest.mark.parametrize(
    ("spelling", "option"),
    [
        (lambda hour: f"{1 + hour // 24:02}/03/2024 {hour % 24:02}:00", ["--dates", "day-first"]),
        (lambda hour: 1_700_000_000_000 + 3_600_000 * hour, ["--time-unit", "ms"]),
        (lambda hour: 45_000 + hour / 24, ["--time-unit", "excel"]),
    ],
)
def test_the_times_of_queries_are_read_as_the_logs_are(cli, tmp_path, spelling, option):
    rows = "".join(f"v{k % 5},w{k % 3},{spelling(k)}\n" for k in range(120))
    (log := tmp_path / "log.csv").write_text(f"source,target,time\n{rows}")
    (queries := tmp_path / "queries.csv").write_text(f"source,time\nv1,{spelling(105)}\n")
    assert cli("predict", log, "--queries", queries, *option, "--json")["trained_on"] == 105
