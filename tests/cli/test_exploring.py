from pathlib import Path

import numpy as np
import polars as pl
import pytest

import netstore
from netstore import sources
from netstore.store.io.reading import StoredNetwork

EXAMPLES = Path(__file__).parents[2] / "examples"
MAIL = EXAMPLES / "simulated-mail.csv"
HOSTILE = "x') DETACH DELETE r //"


@pytest.fixture(scope="module")
def ratings(tmp_path_factory, store):
    """One log as a frame, as a file with a vertex table, and in the store, where its last rows came first."""
    rng, folder = np.random.default_rng(1), tmp_path_factory.mktemp("ratings")
    frame = pl.DataFrame(
        {
            "source": [f"v{number}" for number in rng.integers(40, size=600)],
            "target": [f"v{number}" for number in rng.integers(40, size=600)],
            "time": 1_700_000_000 + 3600 * np.arange(600),
            "rating": pl.Series(rng.integers(-3, 4, 600)).replace(0, None),
            "weight kg": pl.Series(rng.integers(5, size=600) / 10),
            "note": rng.choice(["good", HOSTILE], 600),
        }
    )
    people = pl.DataFrame({"id": [f"v{number}" for number in range(40)], "team": ["red", "blue"] * 20})
    frame.write_csv(folder / "log.csv")
    people.write_csv(folder / "people.csv")
    log = netstore.read(frame, vertices=people)
    store.save("exploring-ratings", log)
    store.save("exploring-late", log.take(np.arange(300, 600)))
    store.append("exploring-late", log.take(np.arange(300)))
    yield log, [folder / "log.csv", "--vertices", folder / "people.csv"]
    store.drop("exploring-ratings")
    store.drop("exploring-late")


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("rank --by pagerank", lambda log: netstore.rank(log, "pagerank")),
        ("rank --by mean:rating --sent", lambda log: netstore.rank(log, "mean:rating", sent=True)),
        ("timeline --every 1d --by team", lambda log: netstore.timeline(log, "1d", by="team")),
        ("mixing --by team", lambda log: netstore.mixing(log, "team")),
        ("groups --resolution 1 --seed 1", lambda log: netstore.groups(log, resolution=1, seed=1)),
        ("reach --from v1", lambda log: netstore.reach(log, "v1")),
    ],
)
def test_a_file_a_frame_and_the_store_give_one_answer(cli, ratings, words, call):
    log, file = ratings
    chosen = [*words.split(), "--since", "2023-11-18", "--where", "rating < 2", "--json"]
    expected = call(log.between("2023-11-18").filter("rating < 2")).to_dict()
    assert cli(*chosen, *file) == cli(*chosen, "exploring-ratings") == expected


def test_a_stored_network_does_not_differ_from_its_file(cli, ratings):
    found = cli("diff", "exploring-late", *ratings[1], "--last", "9d", "--json")
    assert all(both["a"] == both["b"] for both in found["statistics"].values())
    assert found["statistics"]["interactions"]["a"] == 9 * 24 + 1


@pytest.mark.parametrize("name", ["exploring-ratings", "exploring-late"])
@pytest.mark.parametrize(
    ("choice", "on_server"),
    [
        ({"last": "2d"}, True),
        ({"since": "2023-11-20", "before": "2023-12-01", "where": "rating < 0"}, True),
        ({"where": "(rating between -1 AND 1 or source IN ('v1', 'v2')) and \"weight kg\" >= 0.3"}, True),
        ({"where": "note = '{}'".format(HOSTILE.replace("'", "''"))}, True),
        ({"where": "rating != 1", "where_vertex": "team = 'red' or vertex = 'v1'"}, True),
        ({"where": "rating > avg(rating) and rating > -2", "where_vertex": "team = 'red'"}, False),
        ({"where": "not rating < 0"}, False),
        ({"since": "2023-11-20T00:30", "time_unit": "s", "timezone": "Asia/Tokyo"}, True),
        ({"last": "90s", "time_unit": "ms"}, False),
    ],
)
def test_only_the_chosen_rows_leave_the_store(ratings, store, monkeypatch, name, choice, on_server):
    moved, read_rows = [], StoredNetwork.read_rows

    def counting(self, *arguments, **options):
        found = read_rows(self, *arguments, **options)
        moved.append(len(found[0]))
        assert "DETACH" not in " ".join(self.queries)
        return found

    monkeypatch.setattr(StoredNetwork, "read_rows", counting)
    found, expected = sources.load(name, store=store, **choice), sources.load(ratings[0], **choice)
    assert found == expected and found.provenance.details == expected.provenance.details
    assert 0 < found.rows < 600 and (sum(moved) == found.rows or not on_server)


@pytest.mark.parametrize(
    ("network", "choice"),
    [
        (
            netstore.read(
                {"userId": [1, 1, 2], "movieId": [1, 2, 1], "timestamp": [20240101, 20240102, 20240301]}
            ),
            {"since": "2024-01-02", "time_unit": "yyyymmdd"},
        ),
        (
            netstore.Interactions.from_lists(
                ["abc", "bd", "cd"], time=[45301.2, 45301.9, 45400], count=[1, 2, 1]
            ),
            {"before": "2024-01-11", "time_unit": "excel", "where": "count > 1"},
        ),
        (
            netstore.Graph(
                netstore.Vertices.numbered(3),
                [0, 1, 0],
                [1, 2, 2],
                attributes=pl.DataFrame({"w": [0.0, 2.0, np.nan]}),
            ),
            {"where": "w > 1"},
        ),
        (netstore.History.from_waves(netstore.Vertices.numbered(3), [0, 1], [1, 2], [1, 2]), {"since": 2}),
    ],
)
def test_every_kind_is_selected_alike_in_the_store(store, network_name, network, choice):
    store.save(network_name, network)
    found = sources.load(network_name, store=store, **choice)
    assert (
        found == sources.load(network, **choice)
        and found.rows < network.rows
        and found.modes == network.modes
    )


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rank", "--where", "rating <"], "'rating <' cannot be used"),
        (["rank", "--where", "(rating < 0"], "cannot be used"),
        (["rank", "--where", "ratng < 0"], "Did you mean 'rating'"),
        (["rank", "--where", "rating < -9"], "Nothing meets the condition 'rating < -9'"),
        (["rank", "--where-vertex", "team = 'green'"], "Nothing meets the condition"),
        (["rank", "--since", "2030-01-01"], "the times run from 2023-11-14"),
        (["rank", "--by", "sum:note"], "needs numbers"),
        (["rank", "--of", "subpaths"], "--kind path"),
        (["mixing", "--by", "teem"], "Did you mean 'team'"),
        (["timeline", "--every", "soon"], "'soon' is not"),
        (["reach", "--from", "V1"], "Did you mean 'v1'"),
    ],
)
def test_a_mistake_gives_one_message(cli, ratings, stored, words, cause):
    assert cause in cli(*words, *(["exploring-ratings"] if stored else ratings[1]), fails=True)


def test_a_date_on_times_with_no_unit_is_refused(cli, store, network_name):
    store.save(network_name, netstore.Interactions.from_lists(["ab"], time=[5]))
    assert "numbers with no unit" in cli("timeline", network_name, "--since", "2024-01-01", fails=True)


def test_several_files_are_one_source_and_a_table_is_safe_in_a_spreadsheet(cli, tmp_path):
    files = tmp_path / "monday.csv", tmp_path / "tuesday.csv"
    for file in files:
        file.write_text(f"source,target\n=1+1,{file.stem}\n")
    cli("rank", *files, "--top", 1, "-o", tmp_path / "top.csv")
    assert (tmp_path / "top.csv").read_text() == "vertex,value\n'=1+1,2\n"
    assert "replace this command's input" in cli("rank", *files, "-o", files[1], "--force", fails=True)
    assert "only files can be joined" in cli("rank", files[0], "stored", fails=True)


def test_the_schools_groups_are_its_classes(cli, data, tmp_path):
    pupils = pl.read_csv(data / "edges/metadata_2013.txt", separator="\t", has_header=False)
    pupils.rename(dict(zip(pupils.columns, ["id", "class", "gender"], strict=True))).write_csv(
        tmp_path / "p.csv"
    )
    school = [
        data / "edges/High-School_data_2013.csv.gz",
        "--columns",
        "time,source,target,_,_",
        "--undirected",
    ]
    found = cli(
        "groups", *school, "--vertices", tmp_path / "p.csv", "-o", tmp_path / "g.csv", "--seed", 1, "--json"
    )
    assert found["count"] == 9 and found["agreement"]["class"] >= 0.9
    assert pl.read_csv(tmp_path / "g.csv").height == len(found["membership"]) == 327


def test_the_hospitals_statistics_are_the_known_ones(cli, data):
    file = data / "edges/detailed_list_of_contacts_Hospital.dat.gz"
    found = cli("diff", file, file, "--columns", "time,source,target,_,_", "--undirected", "--json")[
        "statistics"
    ]
    assert [found[name]["a"] for name in ("loops", "pairs", "triangles", "busiest_pair")] == [
        0,
        1139,
        8215,
        1059,
    ]
    assert found["night_share"]["a"] == pytest.approx(0.017, abs=0.0005)
