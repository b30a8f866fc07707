"""Files as other tools export them: the right network, or a question whose advice gives it."""

import ast
import csv
import io
import re
from datetime import UTC, datetime, timedelta

import pytest
import xlsxwriter
from hypothesis import given, strategies as st

import netstore
from netstore.core.errors import InputError


def at(day, hour=0, minute=0):
    return datetime(2024, 6, day, hour, minute, tzinfo=UTC)


def advice(error):
    """The sets of options that a message suggests, read from its text as a user would."""
    offered = str(error).split("\n")[0].rpartition(" Pass ")[2].split(", or ")
    found = [re.findall(r"`(\w+)=(.*?)`", answer) for answer in offered]
    return [{name: ast.literal_eval(value) for name, value in answer} for answer in found if answer]


def rows(network, width):
    return [row[:width] for row in network.to_frame().rows()]


AB_BC = [("a", "b"), ("b", "c")]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("from,to\n--,--\na,b\nb,c\n", {}, AB_BC),
        ("from,to,time\n(id),(id),(s)\na,b,1\nb,c,2\n", {}, AB_BC),
        ("from,to,amount\n,,kg\na,b,1\nb,c,2\n", {}, AB_BC),
        ("from,to\n1,2\n2,NA\n", {"drop_incomplete": True}, [("1", "2")]),
        ("from,to,time,utc_offset\na,b,2024-06-01 09:00,2\n", {}, [("a", "b", at(1, 7))]),
        ("from,to,amount\na,b,1\nb,c,2\nTotal,,3\n", {}, AB_BC),
        ('"x1","x2"\n"a","b"\n"d",NA\n"b","c"\n', {"drop_incomplete": True, "header": True}, AB_BC),
        ('"from","to"\n"a","NA"\n', {}, [("a", "NA")]),
        ("a p b c\nb q c\n", {"columns": "source,_,targets"}, [("a", "b"), ("a", "c"), ("b", "c")]),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\n", {}, [*AB_BC, ("c", "b")]),
        ("0 1 0 0\n0 0 1 0\n0 0 0 0\n1 0 0 0\n", {}, [("1", "2"), ("2", "3"), ("4", "1")]),
        (",b,a,c\na,1,0,0\nb,0,0,1\nc,0,0,0\n", {}, AB_BC),
        (
            "Began (UTC),Source,Destination\n2024-06-02 00:00,b,c\n2024-06-01 00:00,a,b\n",
            {},
            [("a", "b", at(1)), ("b", "c", at(2))],
        ),
        (
            "#Fields: date-time,sender-address,recipient-address\n2024-06-01T09:00Z,a,b\n",
            {},
            [("a", "b", at(1, 9))],
        ),
        (
            "from,to,time,tz\na,b,2024-06-01 09:00,Asia/Tokyo\nb,c,2024-06-01 09:00,-02:00\n",
            {},
            [("a", "b", at(1)), ("b", "c", at(1, 11))],
        ),
        ("author,file,date\nann,x.py,Sat Jun 1 01:00:00 2024 -0800\n", {}, [("ann", "x.py", at(1, 9))]),
        ("from,to,date,time\na,b,45444,0.75\n", {}, [("a", "b", 45444.75)]),
        ("from,to,date,time\na,b,45444,0.75\n", {"time_unit": "excel"}, [("a", "b", at(1, 18))]),
        ("from,to,date,time\na,b,20240601,18:00\n", {}, [("a", "b", at(1, 18))]),
        ('from,to,timeset\na,b,"<[1, 3]; [5, Infinity]>"\n', {}, [("a", "b", 1, 3), ("a", "b", 5, None)]),
        ('from,to,timeset\na,b,"<[1, 2, 3]>"\n', {}, [("a", "b", 1), ("a", "b", 2), ("a", "b", 3)]),
        ("time,from,to,increment\n1,a,b,1\n6,a,b,-1\n", {}, [("a", "b", 1, 6)]),
        ("time,from,to,sign\n1,a,b,1\n6,a,b,-1\n", {}, [("a", "b", 1, 1), ("a", "b", 6, -1)]),
        (
            "from,to,start,duration\na,b,1,3\nb,c,2,9\n",
            {"kind": "history"},
            [("a", "b", 1, 4), ("b", "c", 2, 11)],
        ),
        (
            "from,to,start,Duration (min)\na,b,2024-06-01,5\n",
            {"kind": "history"},
            [("a", "b", at(1), at(1, 0, 5))],
        ),
        (
            "onset,terminus,tail,head,terminus.censored\n0,5,a,b,FALSE\n3,9,b,c,TRUE\n",
            {},
            [("a", "b", 0, 5), ("b", "c", 3, None)],
        ),
        ("onset,terminus,tail,head\n-Inf,5,a,b\n3,Inf,b,c\n", {}, [("a", "b", 3, 5), ("b", "c", 3, None)]),
        ("onset,terminus,tail,head\n-Inf,5,a,b\n", {}, [("a", "b", 4, 5)]),
        (
            "userId,movieId,rating,timestamp\n1,1,4,7\n2,1,3,8\n",
            {},
            [("user 1", "movie 1", 7), ("user 2", "movie 1", 8)],
        ),
        (
            "u,i,time,features\n0,0,1,0.1,0.2\n0,1,2,0.3,0.4\n",
            {"two_mode": True, "columns": "source=u,target=i"},
            [("u 0", "i 0", 1, "0.1,0.2"), ("u 0", "i 1", 2, "0.3,0.4")],
        ),
        ("wave,user,item\n1,1,1\n", {}, [("user 1", "item 1", 1, None)]),
    ],
)
def test_one_reasonable_reading(read, text, options, expected):
    assert rows(read(text, **options), len(expected[0])) == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("From Bank,Account,To Bank,Account\n1,a,2,b\n2,b,2,c\n1,c,1,a\n", {}, [*AB_BC, ("c", "a")]),
        ("from,to,source,target\nx,y,a,b\ny,x,b,c\n", {}, AB_BC),
        ("a b\n#go b\n", {}, [("a", "b"), ("#go", "b")]),
        ("trainer,trainee\nann,bob\ncyd,dee\n", {}, [("ann", "bob"), ("cyd", "dee")]),
        ('"from","to"\n"a","b"\n"d",NA\n"b","c"\n', {}, AB_BC),
        ("a p b c\nb q c\n", {"columns": "source,_,target"}, [("a", "b"), ("a", "c"), ("b", "c")]),
        (",a,b,c\na,0,1,10\nb,10,0,11\nc,0,10,0\n", {}, AB_BC),
        ("from,to,opened,closed\na,b,2024-06-01,2024-06-02\n", {}, [("a", "b", at(2))]),
        ("from,to,start,duration\na,b,2024-06-01,5\n", {"kind": "history"}, [("a", "b", at(1), at(1, 5))]),
        ("time,from,to,event\n1,a,b,add\n6,a,b,remove\n", {}, [("a", "b", 1, 6)]),
        (
            "user_id,shop_id,stars,note\n1,1,5.5,x\n1,2,4.5,x\n2,3,1.5,x\n",
            {},
            [("user 1", "shop 1"), ("user 1", "shop 2"), ("user 2", "shop 3")],
        ),
        (
            "from,to,time\na,b,2024-10-27 02:40\nb,c,2024-10-27 02:10\n",
            {"timezone": "Europe/Prague"},
            [
                ("a", "b", datetime(2024, 10, 27, 0, 40, tzinfo=UTC)),
                ("b", "c", datetime(2024, 10, 27, 1, 10, tzinfo=UTC)),
            ],
        ),
    ],
)
def test_every_answer_reads_and_one_is_right(read, text, options, expected):
    with pytest.raises(InputError) as refusal:
        read(text, **options)
    found = [read(text, **options | answer) for answer in advice(refusal.value)]
    assert expected in [rows(network, len(expected[0])) for network in found]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("DL, N=3, FORMAT = edgelist1\nDATA:\n1 2 1\n", "DL"),
        (
            "SUID,interaction,name,selected,shared name\n"
            "7,pp,a (pp) b,false,a (pp) b\n8,pp,b (pp) c,false,b (pp) c\n",
            r"3. 'name': 'a \(pp\) b'",
        ),
    ],
)
def test_no_advice_is_given_where_none_works(read, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(text)
    assert advice(refusal.value) == []


def test_vertices_are_neither_lost_nor_invented(read, tmp_path):
    assert read("from,to\na,b\nc,\n", drop_incomplete=True).vertices.names.to_list() == ["a", "b", "c"]
    assert read("a\tpp\tb\tc\nd\n", "x.sif", columns="source,_,target").degrees.tolist() == [2, 1, 1, 0]
    (tmp_path / "people.csv").write_text("name,age\na,34\nb,41\nTotal,75\n")
    assert len(read("a,b\n", vertices=tmp_path / "people.csv").vertices) == 2
    assert len(read("a,Total\n", vertices=tmp_path / "people.csv").vertices) == 3
    assert len(read('{"incidences":[{"edge":0,"node":2},{"edge":0,"node":"2"}]}', "x.hif").vertices) == 2


def test_a_workbook_with_a_row_of_groups_above_its_headers(tmp_path):
    sheets = {
        "Edges": [["", "", "Other"], ["Vertex 1", "Vertex 2", "Tweet Date (UTC)"], ["a", "b", "2024-06-01"]],
        "Vertices": [["", "Visual"], ["Vertex", "Color"], ["a", "red"], ["c", "red"]],
    }
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(cells):
                sheet.write_row(number, 0, row)
    log = netstore.read(tmp_path / "x.xlsx")
    assert (rows(log, 3), log.vertices.names.to_list()) == ([("a", "b", at(1))], ["a", "c", "b"])


def test_a_command_says_how_it_read_a_file(cli, tmp_path, caplog):
    (file := tmp_path / "mail.csv").write_text("# a\n# b\nFrom,To,Sent\na,b,1700000000\n")
    reading = cli("describe", file, "--json")["reading"]
    assert reading["columns"] == {"source": ["From"], "target": ["To"], "time": ["Sent"]}
    assert (reading["skipped"], reading["time_unit"]) == ({"comment": 2}, "s")
    assert re.search("source = From, target = To, time = Sent;.* 2 comment lines skipped", caplog.text)
    assert "2023-11-14 22:13:20" in cli("describe", file)


HEADERS = [None, ("source", "target", "time"), ("From", "To", "Sent"), ("Wer", "Wen", "Wann")]
SPELLINGS = ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", None]
PEOPLE = [["ann", "bob", "cyd", "dee"], ["1", "2", "3", "4"], ["Ann Lee", "Bo Ng", "a@x.org", "p7"]]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3)), min_size=5, max_size=8),
    st.sampled_from(PEOPLE),
    st.sampled_from(["edges", "members", "memberships", "spells", "waves"]),
    st.sampled_from(HEADERS),
    st.sampled_from(SPELLINGS),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "# a note\n", "Exported by a tool\n\n"]),
    st.booleans(),
)
def test_any_layout_reads_back_equal_or_its_advice_does(
    steps, people, shape, header, spelling, mark, top, backwards
):
    pairs = [(people[a], people[(a + step) % 4]) for a, step in [(0, 1), (1, 3), *steps]]
    times = [at(1) + timedelta(days=row, minutes=7) for row in range(len(pairs) + 1)]
    cells = [time.strftime(spelling) if spelling else int(time.timestamp()) for time in times]
    times = times if spelling else cells
    table, expected = {
        "edges": ([header, *((*pair, cells[i]) for i, pair in enumerate(pairs))], pairs),
        "members": (
            [("members", "time"), *((" -> ".join(pair), cells[i]) for i, pair in enumerate(pairs))],
            [(list(p),) for p in pairs],
        ),
        "memberships": (
            [
                ("meeting", "person", "time"),
                *((f"m{i}", name, cells[i]) for i, pair in enumerate(pairs) for name in pair),
            ],
            [(list(p),) for p in pairs],
        ),
        "spells": (
            [
                ("source", "target", "start", "end"),
                *((*pair, *cells[i : i + 2]) for i, pair in enumerate(pairs)),
            ],
            pairs,
        ),
        "waves": (
            [("wave", "source", "target"), *((cells[i], *pair) for i, pair in enumerate(pairs))],
            pairs,
        ),
    }[shape]
    text = io.StringIO()
    order = -1 if backwards and header else 1
    if header is HEADERS[-1] and shape == "edges":
        order = 1  # Unfamiliar words do not say which end is the source.
    csv.writer(text, delimiter=mark).writerows(row[::order] for row in table if row)
    saved = (top if table[0] else "") + text.getvalue()

    def is_right(network):
        if shape == "waves":
            return [rows(wave, 2) for wave in network.waves()] == [[pair] for pair in pairs]
        return rows(network, len(expected[0]) + 1) == [(*row, times[i]) for i, row in enumerate(expected)]

    try:
        found = [netstore.read(io.StringIO(saved))]
    except InputError as error:
        found = [netstore.read(io.StringIO(saved), **answer) for answer in advice(error)]
    assert any(map(is_right, found))


@pytest.mark.parametrize("rows", ["1,1\n1,2\n2,1\n", "1,2\n50,1\n90,3\n"], ids=["loop", "ranges"])
def test_numbers_under_unknown_headers_that_may_be_numbered_apart_are_asked_about(rows, tmp_path):
    (file := tmp_path / "plays.csv").write_text(f"listener,track\n{rows}")
    with pytest.raises(netstore.InputError, match="two_mode=True"):
        netstore.read(file)
    assert list(netstore.read(file, two_mode=True).modes) == ["listener", "track"]
