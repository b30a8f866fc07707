"""Each shape of table gives the value that it stands for."""

import polars as pl
import pytest

import netstore
from netstore.core.errors import InputError

GROUPS = [["Ann Lee", "Bo", "Cy"], ["Bo", "Di"]]


@pytest.mark.parametrize(
    "text",
    [
        "members\nAnn Lee;Bo;Cy\nBo;Di\n",
        'members,time\n"Ann Lee, Bo, Cy",1\n"Bo, Di",2\n',
        "id;Authors\n1;Ann Lee | Bo | Cy\n2;Bo | Di\n",
        """time,members\n1,"['Ann Lee', 'Bo', 'Cy']"\n2,"['Bo', 'Di']"\n""",
        "from,to\nAnn Lee,Bo; Cy\nBo,Di\n",
        'sender,recipients\nAnn Lee,"Bo,Cy"\nBo,Di\n',
        "From,To,Cc\nAnn Lee,Bo,Cy\nBo,,Di\n",
        "sender,members\nAnn Lee,Bo;Cy\nBo,Di\n",
        "author1,author2,author3\nAnn Lee,Bo,Cy\nBo,Di,\n",
        "interaction,vertex\n1,Ann Lee\n2,Bo\n1,Bo\n2,Di\n1,Cy\n",
        "paper_id,author,position\n1,Cy,10\n1,Ann Lee,1\n1,Bo,2\n2,Bo,1\n2,Di,2\n",
    ],
)
def test_interactions_of_any_size(read, text):
    network = read(text)
    assert (network.kind, network.to_frame()["members"].to_list()) == ("hyperedge", GROUPS)


def test_a_column_that_varies_within_an_interaction_describes_its_members(read):
    network = read("meeting,person,room,role,time\nm,a,1,chair,5\nm,b,1,guest,5\nn,b,2,chair,4\n")
    assert network.to_frame().rows() == [(["b"], 4, "n", 2), (["a", "b"], 5, "m", 1)]
    assert network.member_attributes["role"].to_list() == ["chair", "chair", "guest"]


def test_members_that_joined_one_by_one(read):
    network = read("thread,user,role,time\nm,a,x,7\nn,c,x,6\nm,b,y,5\n")
    assert network.to_frame().rows() == [(["b", "a"], 5, "m"), (["c"], 6, "n")]
    assert network.member_attributes.rows() == [("y", 5), ("x", 7), ("x", 6)]


def test_rows_that_share_a_sender_and_a_time_are_one_message(read):
    network = read("from,to,time,list,field\na,b,1,x,to\nc,a,1,y,to\na,c,1,x,cc\na,b,2,x,to\n", messages=True)
    assert network.to_frame().rows() == [
        (["a", "b", "c"], 1, "x"),
        (["c", "a"], 1, "y"),
        (["a", "b"], 2, "x"),
    ]
    assert network.member_attributes["field"].to_list() == [None, "to", "cc", None, "to", None, "to"]
    assert network.provenance.name == "messages"


def test_order_and_direction_are_as_told(read):
    plain, told = read("a,b\n"), read("a,b\n", ordered=True, undirected=True)
    assert (plain.directed, plain.ordered, told.directed, told.ordered) == (True, False, False, True)
    assert not read("# Undirected graph: x\n1\t2\n").directed
    assert not read("Source,Target,Type,Id,Weight\na,b,Undirected,0,1\n").directed
    assert read("from,to,type,\na,b,undirected,\na,b,UNDIRECTED,\n") == read("a,b\na,b\n", undirected=True)
    assert (told.provenance.name, told.provenance.details["ordered"]) == ("data.csv", True)


def test_a_graph_says_what_it_merged(read):
    graph = read("a,b\nb,a\nc,c\n", kind="graph", undirected=True)
    assert (graph.size, graph.rows, graph.provenance.details) == (3, 1, {"loops": 1, "repeats": 1})
    with pytest.raises(InputError, match=r"different weight.*threshold=1"):
        read("from,to,weight\na,b,1\nb,a,2\n", kind="graph", undirected=True)


def test_waves(read):
    history = read("wave,source,target,count\nw1,a,b,1\nw1,b,a,1\nw2,a,b,0\nw10,a,b,2\n", undirected=True)
    assert (history.times.to_list(), history.continuous) == ([1, 2, 10], False)
    assert history.to_frame().rows() == [("a", "b", 1, 2), ("a", "b", 10, None)]
    assert read("wave,source,target\n1,a,a\n", kind="edge").time.to_list() == [1]


def test_spells(read):
    text = "tail,head,onset,terminus\na,b,1,3\nb,a,2,5\na,c,4,\n"
    assert read(text).rows == 3
    history = read(text, undirected=True)
    assert history.to_frame().rows() == [("a", "b", 1, 5), ("a", "c", 4, None)]
    assert (history.times.to_list(), history.continuous) == ([1, 5], True)
    assert netstore.read(read(text), undirected=True) == history
    with pytest.raises(InputError, match=r"Line 2 .* no later"):
        read("source,target,start,end\na,b,2,1\n")


@pytest.mark.parametrize(
    "text",
    [
        "frequency,species\n1,2\n3,1\n4,0\n",
        "species,frequency\n2,1\n1,3\n2,0\n",
        "species,count\na,1\nb,1\nc,3\n",
    ],
)
def test_frequencies_become_degrees(read, text):
    degrees = read(text).degrees
    assert degrees[degrees > 0].tolist() == [1, 1, 3]


def test_a_labelled_adjacency_matrix(read):
    graph = read(",a,b,c\na,0,1,\nb,1,0,0\nc,0,0,-\n")
    assert (graph.size, graph.directed, graph.to_frame().rows()) == (3, False, [("a", "b")])


@pytest.mark.parametrize(
    "table",
    [
        "id,group\n9,x\n100000,y\n",
        "Staff list\n\nGroup;Node ID\nx;9\ny;100000\n",
        "employee,group\n9,x\n100000,y\n",
        "9\tx\n100000\ty\n",
        pl.DataFrame({"id": [9.0, 1e5], "group": ["x", "y"]}),
    ],
)
def test_a_vertex_table_joins_by_name(read, tmp_path, table):
    if isinstance(table, str):
        (tmp_path / "nodes.csv").write_text(table)
        table = tmp_path / "nodes.csv"
    network = read("100000,7\n", vertices=table)
    assert network.vertices.to_frame().rows() == [("9", "x"), ("100000", "y"), ("7", None)]
    assert network.degrees.tolist() == [0, 1, 1]


def test_an_isolate_in_the_first_row_is_not_a_header(read, tmp_path):
    (tmp_path / "nodes.csv").write_text("Zed,y\nAnn,x\nBo,y\n")
    assert len(read("Ann,Bo\n", vertices=tmp_path / "nodes.csv").vertices) == 3


@pytest.mark.parametrize(("names", "message"), [(["x"], "holds any"), (["a", "a"], "second time")])
def test_a_wrong_vertex_table(read, names, message):
    with pytest.raises(InputError, match=message):
        read("a,b\n", vertices=names)


def test_numbers_in_a_list_of_targets_are_named_as_the_sources_are():
    network = netstore.read({"source": [1.0, 2.0], "target": [[2.0, 3.0], [1.0]]})
    assert network.to_frame()["members"].to_list() == [["1", "2", "3"], ["2", "1"]]
    with pytest.raises(InputError, match="where a name should be text or a number"):
        netstore.read({"source": [1], "target": [[[]]]})


def test_two_kinds_of_vertex_and_a_count_are_edges_not_frequencies():
    log = netstore.read({"user_id": [1, 1, 2], "item_id": [1, 2, 1], "count": [3, 1, 2]})
    assert (log.kind, log.size, log.modes) == ("edge", 6, {"user": 2, "item": 2})
