"""Delimited text as people save it: the right rows, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile

import polars as pl
import pytest
from hypothesis import given, strategies as st

import netstore
from netstore.core.errors import InputError
from netstore.formats import limits
from tests.formats.names import typed_names

EDGES = [("Ann Lee", "Bo"), ("Bo", "Cy"), ("Cy", "Ann Lee")]
CLEAN = "source,target\nAnn Lee,Bo\nBo,Cy\nCy,Ann Lee\n"


def rows(network):
    return network.to_frame().rows()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("edges.csv", data)
    return buffer.getvalue()


SAVED = {
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ", " ; ")},
    **{
        f"line end {end!r}": CLEAN.replace("\n", end)
        for end in ("\r\n", "\r", "\n\n", ",\n", ",,\n,,\n", " \n")
    },
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")},
    **{
        pack.__module__: pack(CLEAN.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress, zipped)
    },
    "capitals": CLEAN.replace("source,target", "Source ID,TARGET"),
    "other words": CLEAN.replace("source,target", "Caller,Callee"),
    "numbered": CLEAN.replace("source,target", "person_a,person_b"),
    "no header": CLEAN.removeprefix("source,target\n"),
    "no last line end": CLEAN.strip(),
    "titles": "Who wrote to whom\nExported 1 March, 2024\n\n" + CLEAN,
    "padded titles": "Who wrote to whom,\n,\n" + CLEAN,
    "comments": "# it's a \"log\n% more\n" + CLEAN.replace("Bo,Cy", "# a,b\nBo,Cy"),
    "header in a comment": "# " + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "quoted": '"source","target"\n"Ann Lee","Bo"\n"Bo", "Cy"\n"Cy","Ann Lee"\n',
    "quoted with spaces": 'source target\n"Ann Lee"  Bo\nBo\tCy\n Cy "Ann Lee"\n',
    "joined files": CLEAN.replace("Bo,Cy", "source,target\nBo,Cy"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
}


@pytest.mark.parametrize("name", SAVED)
def test_one_table_however_it_is_saved(read, name):
    assert rows(read(SAVED[name])) == EDGES


def test_padding_is_stripped_and_blank_lines_are_counted(read):
    for text in (" a,b\nc,d", "a ,b\nc,d", "a, b\nc,d", "a,b \nc,d", "a,b\n c,d", "a,b\nc,d "):
        assert rows(read(text)) == [("a", "b"), ("c", "d")]
    with pytest.raises(InputError, match="Line 3"):
        read("a,b\n\nc,\n")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("C# Java\na b#1\na b#2\n", {}, [("C#", "Java"), ("a", "b#1"), ("a", "b#2")]),
        ("New York\tLos Angeles", {}, [("New York", "Los Angeles")]),
        ("Lee, Ann;Ng, Bo\n", {}, [("Lee, Ann", "Ng, Bo")]),
        ("1 2 0,5\n", {"columns": "source,target"}, [("1", "2")]),
        ("a b 0,5\n", {"columns": "source,target,time"}, [("a", "b", 0.5)]),
        ("a b {'x': 1, 'y': 2}\n", {"columns": "source,target"}, [("a", "b")]),
        ("x;y\n" * 300 + 'a; "b;c"\n', {"member_separator": "none"}, [("x", "y")] * 300 + [("a", "b;c")]),
        ('"a b" "c"\n"c" "d"\n', {}, [("a b", "c"), ("c", "d")]),
        (
            "# a note\n1\t2\n" + "2\t3\n" * 300 + "3\t\t4\n",
            {},
            [("1", "2")] + [("2", "3")] * 300 + [("3", "4")],
        ),
        ("a,b,\nb,c,\n", {}, [("a", "b"), ("b", "c")]),
        ("Zo\u00eb,Zoe\u0308\nBo,BO\n", {}, [("Zoë", "Zoë"), ("Bo", "BO")]),
        ("Ann@x.org,b@x.org\nb@x.org,ann@X.org\n", {}, [("Ann@x.org", "b@x.org"), ("b@x.org", "Ann@x.org")]),
        ("x^2,y\n", {}, [("x^2", "y")]),
        ("x^2,y\nabc,d\nefg,h\n", {}, [("x^2", "y"), ("abc", "d"), ("efg", "h")]),
        ("x^2,y\n", {"kind": "path"}, [(["x^2", "y"],)]),
        ("source,from,to\nweb,a,b\n", {}, [("a", "b", "web")]),
        ("home\nhome,items\n", {"kind": "path"}, [(["home"],), (["home", "items"],)]),
        ("a -> b c -> d\n", {"kind": "path"}, [(["a", "b c", "d"],)]),
        ("source,target,*,^a$\na,b,1,2\n", {}, [("a", "b", 1, 2)]),
        ("007,7", {}, [("007", "7")]),
        ("1.0,1\n1e3,1000", {}, [("1.0", "1"), ("1e3", "1000")]),
        (
            "source,target,x\n9007199254740992,9007199254740993,0.5",
            {},
            [("9007199254740992", "9007199254740993", 0.5)],
        ),
        ("NA,NAN\nnull,US", {}, [("NA", "NAN"), ("null", "US")]),
        ("1,2,x\n2,3,\n", {"columns": "source,target,_"}, [("1", "2"), ("2", "3")]),
        ("1 2 x\n2 3\n", {"columns": ["source", "target", "_"]}, [("1", "2"), ("2", "3")]),
        ("1 2", {}, [("1", "2")]),
        ("1 1\n1 2", {}, [("1", "1"), ("1", "2")]),
        ("node1,node2\nnode2,node3", {}, [("node1", "node2"), ("node2", "node3")]),
        ("u,v\n1,2", {}, [("1", "2")]),
        ("Jo,Al\nAl,Bo", {"header": True}, [("Al", "Bo")]),
        ("from,to\na,b", {"header": False}, [("from", "to"), ("a", "b")]),
        ('a 5" disk,b\nc,d"\n', {}, [('a 5" disk', "b"), ("c", 'd"')]),
        ('"a\n#b",c\n', {}, [("a\n#b", "c")]),
        ("#a,#b\n#b,c\n", {"comments": False}, [("#a", "#b"), ("#b", "c")]),
        ("a,b\n%20,c\n", {}, [("a", "b"), ("%20", "c")]),
        ("a,b\r\nb,a\r\n", {"kind": "path"}, [(["a", "b"],), (["b", "a"],)]),
        ("a,a,b\na,a,b\n", {"kind": "hyperedge"}, [(["a", "a", "b"],)] * 2),
        ("a\nb c d\nb  c\n", {"kind": "hyperedge"}, [(["a"],), (["b", "c", "d"],), (["b", "c"],)]),
        ("a,,\nb,c,d\n", {"kind": "hyperedge"}, [(["a"],), (["b", "c", "d"],)]),
        (
            "Ann Lee\nBo Ng,Cy Wu\nDi Fox\n",
            {"kind": "hyperedge"},
            [(["Ann Lee"],), (["Bo Ng", "Cy Wu"],), (["Di Fox"],)],
        ),
        ("a,b,c,2\nb,1.0\n", {"columns": "members,count"}, [(["a", "b", "c"], 2), (["b"], 1)]),
        ("a,b,c\t2\nb\t1\n", {"columns": "members,count"}, [(["a", "b", "c"], 2), (["b"], 1)]),
        ("path,count\na,b,2\nb,1\n", {}, [(["a", "b"], 2), (["b"], 1)]),
        (
            "Big Film/Lee, Ann/Ng, Bo\nOld Film/Ng, Bo\n",
            {"columns": "_,members"},
            [(["Lee, Ann", "Ng, Bo"],), (["Ng, Bo"],)],
        ),
        ("source,target,count\na,b,1e+05\nb,c,0\n", {}, [("a", "b", 100_000)]),
        ('source,target,count\na,b,"1,234"\n', {}, [("a", "b", 1234)]),
        ("source;target;count;x\na;b;1.234;0,5\n", {}, [("a", "b", 1234, 0.5)]),
        ("a;b;1,5\nb;c;2,5\n", {"columns": "source,target,time"}, [("a", "b", 1.5), ("b", "c", 2.5)]),
        (
            "source,target,zip,ok,n2\na,b,01234,TRUE,NA\na,b,2,false,3",
            {},
            [("a", "b", "01234", True, None), ("a", "b", "2", False, 3)],
        ),
        (
            "A,B,When\nx,y,2\ny,z,1",
            {"columns": {"source": "b", "target": "A"}},
            [("z", "y", 1), ("y", "x", 2)],
        ),
        ("source,target,weight\na,b,2\n", {"columns": "count=weight"}, [("a", "b", 2)]),
        ("source,target\n", {}, []),
    ],
)
def test_rows(read, text, options, expected):
    assert rows(read(text, "data.txt", **options)) == expected
    assert rows(read(text, "data.csv", **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Ann,Bo\nCy,\n", {}, "Line 2 .* no target"),
        ("Cy,\nAnn,Bo\n", {}, "Line 1 .* no target"),
        ('# note\nsource,target\n\n"a\nb",c\n# more\n ,d\n', {}, "Line 7 .* no source"),
        ("A title\n\nsource,target\na,b\nc,", {}, "Line 5 .* no target"),
        ("1 2\n3\n", {}, "Line 2 .* no target"),
        ("a,,b\n", {"kind": "path"}, "Line 1 .* blank member"),
        ("target,count,score\na,1,2\n", {}, "do not say who took part"),
        ("a,b\n#N/A,c\n", {}, "Line 2 .* '#N/A'"),
        ("a,#REF!\n", {}, "formula failed"),
        ("Vorgesetzte,Team Mitglied\n" + "Ann,Bo\n" * 10, {}, "header=True.*header=False"),
        ("1,2,3\n", {}, "columns='source,target,time'"),
        ("1,2\n" * 300 + "1,2,3\n", {}, "Line 301 has 3 cells"),
        ("source,target\na,b\nLee, Ann,b\n", {}, "Line 3 .* more cells than the header"),
        ('a,b\n"c,d\ne,f\n', {}, "Line 2 .* never closed"),
        ("source,target,count\na,b,2.5\n", {}, "Line 2 .* count '2.5'"),
        ("source,target,count\na,b,-1\n", {}, "Line 2 .* count '-1'"),
        ("source;target;count\na;b;1.000\n", {}, "decimal="),
        ("source,target,weight\na,b,2\n", {}, "columns='count=weight'"),
        ("source,target,Source\na,b,c\n", {}, "two columns named"),
        ("p,q,r\n1,2,3\n", {}, "columns='source=p,target=q'"),
        ("a,b,3\nb,c,a,1\n", {"kind": "path"}, "columns='members,count'"),
        ("a,b\n", {"columns": "source,target,tiem"}, "Did you mean 'time'"),
        ("a,b\n", {"columns": "source,target,time"}, "names 3 columns"),
        (
            "from,to\na,b\n",
            {"columns": "source=Sender"},
            "no column 'Sender'.\\nIts 2 columns hold values such as:\\n  1. 'from': 'a'",
        ),
        ("a,#b\n#b,c\n", {}, "Line 2 .*comments=False"),
        ('source,target\nBoston,"Salem, MA"\nMA,Salem\n', {}, "member_separator="),
        ("a,b\nZoë,c\n".encode("cp1252"), {}, "Line 2 .* `encoding="),
        (gzip.compress(b"a,b\n" * 100)[:-9], {}, "compressed file"),
        ("a,b\n", {"seperator": ";"}, "Did you mean 'separator'"),
    ],
)
def test_messages(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@given(
    st.lists(st.tuples(typed_names, typed_names), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_quoted_name_is_text(edges, separator, end):
    edges = [tuple(name.lstrip("'").strip() or "x" for name in edge) for edge in edges]
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end, quoting=csv.QUOTE_ALL).writerows(
        [("source", "target"), *edges]
    )
    file.seek(0)
    assert rows(netstore.read(file, member_separator="none")) == edges


def test_standard_input(cli, monkeypatch):
    for text in (CLEAN, pl.read_csv(CLEAN.encode()).write_json()):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(text.encode()))))
        assert cli("describe", "-", "--undirected", "--json")["total_degree"] == 6


@pytest.mark.parametrize(
    ("limit", "content", "options"),
    [
        ("LINE_BYTES", "a,b\nc," + "d" * 200, {}),
        ("MEMBERS", "a," * 101 + "b", {"kind": "hyperedge"}),
        ("EXPANSION_FLOOR", gzip.compress(b"a,b\n" * 10**5), {}),
        ("EXPANSION_FLOOR", zipped(b"a,b\n" * 10**5), {}),
        ("JSON_DEPTH", '{"source": ' + "[" * 10**5, {}),
        ("DECLARED_VERTICES", "frequency,species\n1,101\n", {}),
        ("DECLARED_VERTICES", "*Vertices 101\n", {}),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_limits(read, monkeypatch, limit, content, options):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match="limit"):
        read(content, **options)


def test_a_quoted_matrix_may_have_over_a_thousand_columns(read):
    names = [f'"v{number}"' for number in range(1010)]
    rows = [",".join([name, *["1"] * 1009, "0"]) for name in ('"a"', '"b"')]
    assert read("\n".join([",".join(['""', *names]), *rows]), "x.csv", two_mode=True).rows == 2 * 1009


def test_many_columns_may_share_a_header(read):
    log = read(
        f"source,target{',x' * 1500}\na,b{',1' * 1500}\n", "x.csv", columns="source=source,target=target"
    )
    assert log.attributes.width == 1500


def test_a_line_of_many_targets_is_not_repeated_for_each(read):
    assert read("a" + " b" * 100_000 + "\nb c\n", "x.txt", columns="source,targets").rows == 100_001
