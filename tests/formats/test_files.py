"""The formats that are not delimited text."""

from datetime import UTC, date, datetime, time
from itertools import islice

import pytest
import xlsxwriter

import netstore
from netstore.core.errors import InputError
from netstore.formats.tables import reader
from netstore.models.terms import formula
from tests.formats import fuzz, languages, samples


def listed(network):
    return [[name[0] if name[0] == "*" else name for name in row] for row in network.to_frame()["members"]]


@pytest.mark.parametrize("text", [samples.TRACEROUTE, samples.TRACERT.replace("\n", "\r\n")])
def test_a_silent_hop_is_a_gap_of_its_own(read, text):
    paths = read(text * 2, "trace.txt")
    assert listed(paths) == [["192.0.2.1", "*", "192.0.2.3", "192.0.2.9"]] * 2
    assert paths.degrees[paths.vertices.attribute("silent").to_numpy()].tolist() == [1, 1]
    assert paths.vertices.attribute("host")[0] == "gate.home"
    assert paths.attributes["destination"].to_list() == ["192.0.2.9"] * 2
    shared = set(paths.vertices.names) & set(read(text, "other.txt").vertices.names)
    assert shared == {"192.0.2.1", "192.0.2.3", "192.0.2.9"}


def test_the_other_routers_at_a_hop_are_kept(read):
    assert read(samples.TRACEROUTE, "t").member_attributes.row(2) == (3, 9.0, "192.0.2.4 2001:db8::5")


def test_atlas(read):
    paths = read(samples.ATLAS, "results.json")
    assert listed(paths) == [
        ["192.168.1.1 (probe 1)", "*", "*", "8.8.8.8"],
        ["192.168.1.1 (probe 2)", "*", "8.8.8.8"],
    ]
    assert paths.time[0] == datetime.fromtimestamp(1700000000, UTC)
    as_list = read("[" + samples.ATLAS.strip().replace("\n", ",") + "]", "results.json")
    assert listed(as_list) == listed(paths)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_mailbox(read, end):
    mail = read((samples.MESSAGES + samples.MESSAGES.split("\n\n")[0]).replace("\n", end), "Inbox")
    assert [[name[:-12] for name in row] for row in listed(mail)] == [["bo"], ["ann", "bo", "cy", "di"]]
    assert [moment.time() for moment in mail.time] == [time(8), time(9, 30)]
    assert mail.member_attributes["field"].to_list() == ["from", "from", "to", "to", "cc"]
    assert mail.provenance.details["repeats"] == 1


def test_hif_puts_tails_first_and_keeps_the_rest(read):
    network = read(samples.HIF, "x.json")
    assert (network.directed, listed(network), network.time[0].date()) == (
        True,
        [["2", "a"]],
        date(2024, 3, 1),
    )
    assert network.member_attributes["weight"].to_list() == [None, 0.5]
    assert network.vertices.to_frame().row(0) == ("c", ["x"], {"x": 1}, 2)
    assert network.provenance.details["empty_edges"] == {"none": {"k": 1}}


@pytest.mark.parametrize(
    ("text", "kind", "directed", "vertices", "rows"),
    [
        (samples.XGI, "hyperedge", False, 3, [(["2"], 4, "f"), (["1", "2"], 5, "e")]),
        (samples.GML, "edge", True, 2, [("Zoë", "Bo", 1.5), ("Zoë", "Bo", 2.0)]),
        (samples.GRAPHML, "graph", False, 3, [("a", "b", 3)]),
        (samples.GEXF, "history", True, 2, [("a", "b", 1, 2), ("a", "b", 4, None)]),
        (samples.MATRIX_MARKET, "graph", False, 4, [("1", "2", 2.5), ("1", "3", 1.0)]),
        (samples.KONECT, "edge", False, 3, [("left 1", "right 2", 50, 1), ("left 1", "right 1", 100, 3)]),
        ("% sym dynamic\n1 2 +1 5\n2 1 -1 6\n", "history", False, 2, [("1", "2", 5, 6)]),
        ("% asym signed\n1 2 -1\n", "edge", True, 2, [("1", "2", -1)]),
        ('*Vertices 3\n1 "a b"\n2 c\n3 d\n*Edges\n1 2\n', "graph", False, 3, [("a b", "c")]),
        (
            '{"source": "007", "target": 7}\n\n{"source": 7, "target": "a"}\n',
            "edge",
            True,
            3,
            [("007", "7"), ("7", "a")],
        ),
        ('{"from": "a", "to": ["b", "c"]}', "hyperedge", True, 3, [(["a", "b", "c"],)]),
        (
            '{"from":1,"to":[2,"c"]}\n{"from":1,"to":2}',
            "hyperedge",
            True,
            3,
            [(["1", "2", "c"],), (["1", "2"],)],
        ),
        (
            '{"from":0.5,"to":1}\n{"from":9007199254740993,"to":1}',
            "edge",
            True,
            3,
            [("0.5", "1"), ("9007199254740993", "1")],
        ),
        ('["a", "b", "\\ud800"]\n["a"]', "hyperedge", False, 3, [(["a", "b", "?"],), (["a"],)]),
        ('{"data": [{"from": "a", "to": "b"}]}', "edge", True, 2, [("a", "b")]),
        ('{"nodes": [{}, {}], "links": [{"source": 0, "target": 1}]}', "graph", False, 2, [("0", "1")]),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_format_is_known_by_its_content(read, text, kind, directed, vertices, rows):
    network = read(text, "download")
    assert (network.kind, network.directed, len(network.vertices)) == (kind, directed, vertices)
    assert network.to_frame().rows() == rows


def test_pajek_keeps_namesakes_apart_and_edges_go_both_ways_among_arcs(read):
    graph = read(samples.PAJEK, "x.net")
    assert ["".join(row[:2]) for row in graph.to_frame().rows()] == ["12", "14", "23", "32", "41", "42"]
    assert graph.vertices.attribute("label").to_list() == ["Ann Lee", "Bo", "Bo", None]


def test_a_weight_can_be_a_count(read):
    assert read(samples.GRAPHML, "x.graphml", columns="count=weight").size == 3


def test_a_benson_folder(tmp_path):
    fuzz.samples("benson", tmp_path)
    network = netstore.read(tmp_path)
    assert network.to_frame().rows() == [(["1"], 4), (["1", "2"], 5)]
    assert network.vertices.attribute("label").to_list() == ["a b", "c", "d"]
    assert netstore.read(tmp_path / "x-nverts.txt") == network
    (tmp_path / "x-simplices.txt").write_text("1\n2\n")
    with pytest.raises(InputError, match="has 2 lines, and the sizes call for 3"):
        netstore.read(tmp_path)


def test_xml_entities_are_refused(read, tmp_path):
    (tmp_path / "secret").write_text("secret")
    for entity in ('"x"', f'SYSTEM "{(tmp_path / "secret").as_uri()}"'):
        text = samples.GRAPHML.replace("<graphml", f"<!DOCTYPE g [<!ENTITY e {entity}>]><graphml")
        with pytest.raises(InputError, match="entities"):
            read(text.replace("blue", "&e;"), "x.graphml")


def test_broken_json_names_its_line(read):
    with pytest.raises(InputError, match=r"Line 3 .* not JSON"):
        read('{"from": 1, "to": 2}\n{"from": 1, "to": 3}\n{"from": 1,\n', "x.jsonl")


def test_a_workbook(tmp_path):
    path = tmp_path / "calls.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write(0, 0, "Made up")
        sheet = book.add_worksheet("Calls")
        sheet.write(0, 1, "Calls in March")
        sheet.write_row(2, 1, ["From", "To", "Date", "Time"])
        for row, ends in ((3, [100000, "007"]), (5, ["NA", 7])):
            sheet.write_row(row, 1, ends)
            sheet.write_datetime(row, 3, date(2024, 3, 1), book.add_format({"num_format": "dd/mm/yy"}))
            sheet.write_datetime(row, 4, time(row, 30), book.add_format({"num_format": "hh:mm"}))
        book.add_worksheet("Nodes").write_column(0, 0, ["Id", 7, "idle"])
        book.add_worksheet("Broken").write_row(3, 0, ["from", "to"])
        book.get_worksheet_by_name("Broken").write(4, 0, "a")
    with pytest.raises(InputError, match=r"sheet='Notes'.*sheet='Calls'.*sheet='Broken'"):
        netstore.read(path)
    with pytest.raises(InputError, match=r"Line 5 .* no target"):
        netstore.read(path, sheet="Broken")
    calls = netstore.read(path, sheet="Calls")
    at = [datetime(2024, 3, 1, hour, 30, tzinfo=UTC) for hour in (3, 5)]
    assert calls.to_frame().rows() == [("100000", "007", at[0]), ("NA", "7", at[1])]
    assert calls.vertices.names.to_list() == ["7", "idle", "100000", "007", "NA"]


@pytest.mark.parametrize("parser", [parser for parser in fuzz.PARSERS if parser != "where"])
def test_damaged_files_are_read_or_refused(tmp_path, parser):
    assert set(islice(fuzz.trials(parser, tmp_path, seed=1), 80)) == {True, False}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"degree({'1' * 50_000})", "more than 1,000"),
        ("degree(" + "c(" * 5000, "too deeply"),
        ("edges + " * 20_000, "limit is 100,000"),
        ("gwesp(1e999)", "a finite number"),
    ],
    ids=["long", "deep", "many", "infinite"],
)
def test_an_endless_formula_is_refused(text, fault):
    with pytest.raises(InputError, match=fault):
        formula.parse(text)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('[[process]]\nreplay = { source = "log.csv", kind = 1.5 }', "give it as text"),
        ('[[process]]\nreplay = { source = "log.csv", where = true }', "condition"),
        (languages.TIES.replace("size = 20", f"size = {10**22}"), "the limit is"),
        ("until = " + "[" * 5000, "too deeply"),
        ('[[process]]\nreplay = "log.csv"\n' + "a." * 2000 + "b = 1", "too deeply"),
    ],
    ids=["option", "condition", "size", "lists", "tables"],
)
def test_a_scenario_with_an_absurd_value_is_refused(tmp_path, text, fault):
    (tmp_path / "x.toml").write_text(text)
    with pytest.raises(InputError, match=fault):
        languages.read_scenario(tmp_path / "x.toml", None)


def test_an_endlessly_nested_manifest_is_refused(tmp_path):
    fuzz.samples("manifest", tmp_path)
    (tmp_path / "x.csv.netstore.json").write_text('{"a":' * 5000)
    with pytest.raises(InputError, match="cannot be read as the description of"):
        netstore.read(tmp_path / "x.csv")


def test_only_a_few_of_a_wide_table_s_answers_are_tried(read, monkeypatch):
    tried, infer = [], reader.infer_schema
    monkeypatch.setattr(reader, "infer_schema", lambda *given: tried.append(1) or infer(*given))
    with pytest.raises(InputError, match="no one column is plainly their time"):
        read("source,target" + "".join(f",d{k}" for k in range(100)) + "\na,b" + ",31/02/2024" * 100, "x.csv")
    assert len(tried) < 20
