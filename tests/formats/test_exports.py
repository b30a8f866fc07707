"""Tables as mail programs, reference managers, R, pandas and NetworkX write them."""

import numpy as np
import polars as pl
import pytest

import netstore
from netstore.core.errors import InputError

EDGES = [["Ann", "Bo"], ["Bo", "Cy"]]
MAIL = [["ann@x.org", "bo@x.org", "cy@x.org"], ["bo@x.org", "ann@x.org"]]


def who(network):
    names = network.vertices.names.gather(network.members).to_numpy()
    return [list(row) for row in np.split(names, network.offsets[1:-1])]


@pytest.mark.parametrize(
    "text",
    [
        '"from" "to"\n"1" "Ann" "Bo"\n"2" "Bo" "Cy"\n',
        '"","V1","V2"\n"1","Ann","Bo"\n"2","Bo","Cy"\n',
        "0,1\nAnn,Bo\nBo,Cy\n",
        "Name,Friend\nAnn,Bo\nBo,Cy\n",
        "amount,to_account,from_account\n5,Bo,Ann\n6,Cy,Bo\n",
        "source_name,source_id,target_id,target_name\nx,Ann,Bo,y\ny,Bo,Cy,z\n",
        ":START_ID,:END_ID,:TYPE\nAnn,Bo,KNOWS\nBo,Cy,KNOWS\n",
        "Ann Bo 1\nBo Cy 1\n",
        "('Ann', 'Bo')\n('Bo', 'Cy')\n",
        "[Ann, Bo],\n[Bo, Cy]\n",
        "| from | to |\n|:---|---|\n| Ann | Bo |\n| Bo | Cy |\n",
        " from | to\n------+----\n Ann  | Bo\n Bo   | Cy\n",
        "Ann Bo {'strength': np.float64(0.5)}\nBo Cy {}\n",
        "Ann Bo {}\nBo Cy {'kind': 'a b', 'strength': 0.5}\n",
        '{"source": {"0": "Ann", "1": "Bo"}, "target": {"0": "Bo", "1": "Cy"}}',
        "from,to,Year,Month,Day\nBo,Cy,2024,3,1\nAnn,Bo,2024,1,5\n",
        "from,to,Year,Month\nBo,Cy,2024,April\nAnn,Bo,2024,March\n",
        "Calling Number,Called Number,Call Date,Call Time\nBo,Cy,13/1/2024,10:00\nAnn,Bo,13/1/2024,9:00\n",
        "from,to,time,Year,Month,Day\nBo,Cy,9:00,2024,2,1\nAnn,Bo,11:00,2024,1,1\n",
        "from,to,visit_date,time\nBo,Cy,2024-02-01,9:00\nAnn,Bo,2024-01-01,11:00\n",
        "person,colleague,project\nAnn,Bo,x\nBo,Cy,x\n",
        "caller,callee,start,end\nBo,Cy,5,5\nAnn,Bo,1,2\n",
    ],
)
def test_edges(read, text):
    network = read(text, "data.txt")
    assert (who(network), network.count) == (EDGES, None)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (
            'From,To\n"Lee, Ann <ann@x.org>","bo@x.org, ""Wu, Cy"" <cy@x.org>"\nbo@x.org,Ann <ANN@x.org>\n',
            {},
            MAIL,
        ),
        (
            "From: (Name),From: (Address),To: (Name),To: (Address),CC: (Name),CC: (Address),CC: (Type)\n"
            "Ann,ann@x.org,Bo,bo@x.org,Cy,cy@x.org,SMTP\nBo,bo@x.org,Ann,ann@x.org,,,\n",
            {},
            MAIL,
        ),
        ('authors\n"Ann Lee, Bo, and Cy"\nBo & Cy\n', {}, [["Ann Lee", "Bo", "Cy"], ["Bo", "Cy"]]),
        ('authors\n"Ann, Bo"\n"Bo, Cy"\n', {}, EDGES),
        ('title,author\nx,"Lee, Ann and Ng, Bo"\ny,"Ng, Bo"\n', {}, [["Lee, Ann", "Ng, Bo"], ["Ng, Bo"]]),
        ('paper,author\n1,"Lee, Ann; Ng, Bo"\n2,"Ng, Bo"\n', {}, [["Lee, Ann", "Ng, Bo"], ["Ng, Bo"]]),
        ("Lee, Ann; Ng, Bo\nNg, Bo\n", {"kind": "hyperedge"}, [["Lee, Ann", "Ng, Bo"], ["Ng, Bo"]]),
        ('authors\n"Lee, A. B., Ng, B., & Wu, C."\n', {}, [["Lee, A. B.", "Ng, B.", "Wu, C."]]),
        ('members\n"c(""Ann"", ""Bo"")"\n"{\'Bo\', \'Cy\'}"\n', {}, EDGES),
        (",E1,E2\nAnn,1,0\nBo,1,1\nCy,0,1\n", {"kind": "hyperedge"}, EDGES),
        ("source,target\n1.0,2\n2.0,3\n", {}, [["1", "2"], ["2", "3"]]),
        ("100000,7\n1e+05,1.2e+07\n", {}, [["100000", "7"], ["100000", "12000000"]]),
        ("101 7 8\n101.0 NA\n", {"kind": "path"}, [["101", "7", "8"], ["101", "NA"]]),
        ("group,member\n1,1.000000e+00\n2,1\n", {}, [["1"], ["1"]]),
        ("100.000;100\n", {}, [["100.000", "100"]]),
        ('from,to\n"1,003",1003\n1\u00a0003,7.00\n', {}, [["1003", "1003"], ["1003", "7"]]),
        ("Ann\u00a0Lee,Bo\nBo,Ann Lee\n", {}, [["Ann Lee", "Bo"], ["Bo", "Ann Lee"]]),
        ("{1, 2, 3}\nfrozenset({2})\n", {"kind": "hyperedge"}, [["1", "2", "3"], ["2"]]),
        ("(1, 2, {'x': 1})\n", {"columns": "source,target"}, [["1", "2"]]),
        ("{4F},{2A}\n[a],[b]\n", {}, [["{4F}", "{2A}"], ["[a]", "[b]"]]),
        ("1.0,1\n1.1,1\n", {}, [["1.0", "1"], ["1.1", "1"]]),
        ("2.0,2\nweb,2\n", {}, [["2.0", "2"], ["web", "2"]]),
        ('from,to\n"(0, 1)","(1, 1)"\n', {}, [["(0, 1)", "(1, 1)"]]),
        ("from,to\nAnn,{4F-2A}\n", {}, [["Ann", "{4F-2A}"]]),
        ("a,b,c,2\nd,1\n", {"columns": "members,count"}, [["a", "b", "c"], ["d"]]),
        ("species,count\na;b,2\n", {}, [["a;b"]]),
    ],
)
def test_members(read, text, options, expected):
    assert who(read(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "rows"),
    [
        ("docent,pupil\nAnn,Bo\nCy,Di\n", "header=True", {"header": True}, 2),
        ("Docent,Pupil\nAnn,Bo\nBo,Cy\n", "header=True", {"header": True}, 2),
        ("Inviter,Invitee\nAnn,Bo\nCy,Di\n", "header=True", {"header": True}, 2),
        ("Dee,Eve\nAnn,Bo\nBo,Cy\n", "header=False", {"header": False}, 3),
        ("Manager,Underling\nAnn,Bo\n", "header=True", {"header": True}, 1),
        ("3 12\n" + "1 2\n" * 12, "numbers of vertices and edges.*header=True", {"header": True}, 12),
        ("user_id,shop_id\n1,1\n2,1\n", "two_mode=True", {"two_mode": True}, 2),
        ("route\nJFK-ORD-SFO\nJFK-SFO\n", "member_separator='-'", {"member_separator": "-"}, 2),
        ('authors\n"Lee, Ann"\n"Ng, Bo"\n', "member_separator='none'", {"member_separator": "none"}, 2),
        ("20 7 8 A\n40 8 9 A\n", "'time,source,target,_'", {"columns": "time,source,target,_"}, 2),
        ("k,p,q\n1,a,b\n2,b,a\n", "'source=p,target=q'", {"columns": "source=p,target=q"}, 2),
        ("from\tto\n1\ta\tb\n", "'_,source,target'", {"columns": "_,source,target"}, 1),
        ("from,to\na,undisclosed-recipients:;\na,b\n", "drop_incomplete", {"drop_incomplete": True}, 1),
    ],
)
def test_the_option_that_a_message_names_settles_it(read, text, message, options, rows):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **options).rows == rows


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "from,to\n4.47701E+11,4.47701E+11\n", "rounded"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
        ("a.gdf", "nodedef>name VARCHAR,label VARCHAR\na,Ann\n", "GDF"),
        ("a.csv", "from,to\n1.23456789012346e+17,1\n", "rounded"),
        ("a.txt", "a b {'x': 1if 1 else 2}\n", "NetworkX edge list: invalid decimal literal"),
        ("a.csv", "from,to\n1.00E+03,1\n", "rounded"),
        ("a.csv", "Id,Label\n1,Ann\n", "goes with `vertices`"),
        ("a.tgf", "1 Ann\n#\n1 1\n", "not read"),
    ],
)
def test_what_would_pass_for_an_edge_list(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


@pytest.mark.parametrize("header", ["members", "to"])
@pytest.mark.parametrize(
    "cells",
    [
        ("frozenset({'1', '2'})", "frozenset({'3'})"),
        ("{1, 2}", "{3}"),
        ("{1,2}", "{3}"),
        ("(1, 2)", "(3,)"),
        ("c(1, 2)", "3"),
        ('list("1", "2")', 'list("3")'),
        ("[ 1  2]", "[3]"),
        ("['1' '2']", "['3']"),
        ("[np.int64(1), np.str_('2')]", "[np.float64(3.0)]"),
        ("array(['1', '2'], dtype=object)", "array([3])"),
    ],
)
def test_collections_as_programs_print_them(read, header, cells):
    network = read(pl.DataFrame({"sender": "0", header: cells}).write_csv())
    assert who(network) == [["0", "1", "2"], ["0", "3"]]


def test_a_vertex_has_one_name_in_a_history_and_in_its_table(read, tmp_path):
    (tmp_path / "nodes.csv").write_text("id,group\n1e+05,x\n7,y\n")
    history = read("wave,from,to\n1,1e+05,7\n2,100000,7.0\n", vertices=tmp_path / "nodes.csv")
    assert (history.rows, history.vertices.to_frame().rows()) == (1, [("100000", "x"), ("7", "y")])
    (tmp_path / "nodes.csv").write_text("Ann@X.org,x\nbo@x.org,y\n")
    mail = read("ann@x.org,bo@x.org\n", vertices=tmp_path / "nodes.csv")
    assert mail.vertices.to_frame().rows() == [("ann@x.org", "x"), ("bo@x.org", "y")]


@pytest.mark.parametrize(
    ("early", "late", "last"),
    [
        ('"x": 1', '"x": 1.5', (1.5,)),
        ('"x": null', '"x": "a"', ("a",)),
        ('"x": 1', '"y": 2', (None, 2)),
        ('"x" : 1', '"x" : 1, "y" : 2', (1, 2)),
        ('"x": []', '"x": [1]', ([1],)),
        ('"x": {"a": 1}', '"x": {"b": 2}', ({"a": None, "b": 2},)),
    ],
)
def test_json_lines_whose_keys_or_types_change_late(read, early, late, last):
    lines = [f'{{"source": "a", "target": "b", {rest}}}\n' for rest in [early] * 500 + [late]]
    assert read("".join(lines), "log.jsonl").attributes.row(-1) == last


def test_incomplete_rows_are_counted(read):
    network = read("from,to,cc,time\na,,b,1\na,,,2\n,b,,3\nb,a,,\nTotal,,,\n", drop_incomplete=True)
    assert (who(network), network.provenance.details["incomplete_rows"]) == ([["a", "b"]], 3)


def test_waves_keep_their_attributes(read):
    history = read("wave,from,to,strength,kin\n2,a,b,1,yes\n1,a,b,3,yes\n3,b,c,2,no\n4,a,b,5,no\n")
    assert history.to_frame().rows() == [
        ("a", "b", 1, 3, "3;1", "yes"),
        ("b", "c", 3, 4, "2", "no"),
        ("a", "b", 4, None, "5", "no"),
    ]


def test_paths_in_a_file_that_has_lost_its_description(read, tmp_path):
    paths = netstore.read([["a", "b", "a"], ["Ann Lee"]], kind="path")
    netstore.write(paths, tmp_path / "paths.csv")
    assert read((tmp_path / "paths.csv").read_text()) == paths


@pytest.mark.parametrize("hashes", [2**40, 7])
def test_the_ends_of_edges_are_numbered_row_by_row(hashes, monkeypatch):
    true_hash = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda names, seed: true_hash(names, seed) % hashes)
    monkeypatch.setattr("netstore.networks.vertices._BLOCK_ROWS", 7)
    ends = np.random.default_rng(1).integers(0, 30, (50, 2)).astype(str)
    edges = netstore.read(pl.DataFrame(ends, ["source", "target"]))
    assert edges.vertices.names.to_list() == list(dict.fromkeys(ends.ravel()))
    assert who(edges) == ends.tolist()
