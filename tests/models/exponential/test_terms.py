import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from netstore import Graph, InputError, Vertices
from netstore.models import ERGM, SBM
from netstore.models.exponential.space import Space
from netstore.models.terms.design import Design
from netstore.models.terms.setting import Setting
from netstore.models.terms.statistics import independent, parse, statistics
from netstore.networks.pairs import PossiblePairs
from netstore.numerics.ragged import key_pairs
from tests.models.exponential.recount import COVARIATE, every_graph, matrix, recount, table


def spellings(directed):
    return list(recount(np.zeros((4, 4), int), directed))


def space_of(terms, size, directed):
    setting = Setting.observed(Graph(table(size), [], [], directed=directed), {"x": COVARIATE[:size, :size]})
    return Space(Design(statistics(parse(" + ".join(terms)), setting), setting))


def counted(graph, terms):
    values = recount(matrix(graph), graph.directed)
    return np.array([values[term] for term in terms], float)


@pytest.mark.parametrize("directed", [False, True])
def test_on_four_vertices_every_change_statistic_equals_a_recount(directed):
    terms = spellings(directed)
    space, pairs = space_of(terms, 4, directed), PossiblePairs(4, directed).keys()
    graphs = list(every_graph(4, directed))
    counts = {frozenset(graph.keys.tolist()): counted(graph, terms) for graph in graphs}
    for graph, (ties, values) in zip(graphs, counts.items(), strict=True):
        chain = space.chain(graph.keys)
        changes = [counts[ties | {pair}] - counts[ties - {pair}] for pair in pairs.tolist()]
        assert np.abs(chain.changes(pairs) - changes).max() < 1e-9
        assert np.abs(chain.totals - values).max() < 1e-9


@given(st.booleans(), st.integers(0, 2**32))
def test_a_running_chain_keeps_the_statistics_of_its_graph(directed, seed):
    rng, terms = np.random.default_rng(seed), spellings(directed)
    terms = [term for term in terms if rng.random() < 0.5] or terms
    space = space_of(terms, 8, directed)
    chain = space.chain()
    trace = chain.sample(rng.normal(0, 0.02, len(terms)), 1, 3000, rng)
    graph = space.design.graph(chain.keys())
    assert trace[0] == pytest.approx(counted(graph, terms), abs=1e-6)


@pytest.mark.parametrize("directed", [False, True])
def test_sums_over_dyads_and_the_complete_graph_agree_with_a_recount(directed):
    terms = spellings(directed)
    dyadic = np.array([independent(parse(term)) for term in terms])
    design = space_of(terms, 7, directed).design
    assert (design.dyadic == dyadic).all()
    pairs = PossiblePairs(7, directed).keys()
    assert design.complete_structure()[~dyadic] == pytest.approx(counted(design.graph(pairs), terms)[~dyadic])
    graph = design.graph(pairs[np.random.default_rng(1).random(len(pairs)) < 0.5])
    assert design.dyadic_part.dyadic_totals(graph) == pytest.approx(counted(graph, terms)[dyadic])


def test_labels_and_spellings_are_statnets():
    graph = Graph(table(5), [0, 0, 1], [1, 2, 2])
    terms = """net ~ edges + nodefactor("group") + nodematch(~group, diff=T) + nodecov('age') + kstar(2:3)
        + degree(c(0, 2)) + gwesp(decay=0.25, fixed=TRUE) + gwdegree(1) + absdiff(`age`) + triangles"""
    assert " ".join(ERGM.statistics(graph, terms)) == (
        "edges nodefactor.group.b nodefactor.group.c nodematch.group.a nodematch.group.b nodematch.group.c "
        "nodecov.age kstar2 kstar3 degree0 degree2 gwesp.fixed.0.25 gwdeg.fixed.1 absdiff.age triangle"
    )


def test_levels_sort_as_their_values_do():
    columns = {"school year": [10, 9, 9], "new": [True, False, True]}
    graph = Graph(Vertices.numbered(3, pl.DataFrame(columns)), [0], [1])
    found = ERGM.statistics(graph, "nodefactor('school year') + nodefactor(new)")
    assert found == {"nodefactor.school year.10": 1, "nodefactor.new.TRUE": 1}


def test_a_graph_as_a_covariate_is_matched_by_name():
    graph = Graph(Vertices(pl.Series(list("abc"))), [0, 1], [1, 2], directed=True)
    trade = Graph(Vertices(pl.Series(list("zcb"))), [0, 1], [1, 2], attributes=pl.DataFrame({"tons": [5, 7]}))
    found = ERGM.statistics(graph, "edgecov(trade) + edgecov(trade, tons)", {"trade": trade})
    assert found == {"edgecov.trade": 1, "edgecov.trade.tons": 7}


def test_a_chain_grows_its_tables_as_the_graph_fills():
    setting = Setting.described(None, False).resized(60)
    chain = Space(Design(statistics(parse("edges + triangle"), setting), setting)).chain()
    assert chain.sample(np.array([30.0, 0]), 1, 200_000, np.random.default_rng(1)).tolist() == [[1770, 34220]]
    assert len(set(zip(*key_pairs(chain.keys()), strict=True))) == 1770


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("", "the end where a term should be"),
        ("edges mutual", "'mutual' where a \\+"),
        ("edges + gwesp(0.5", "a comma or a closing bracket"),
        ("edges + triangel", "Did you mean 'triangle'"),
        ("edges + mutual", "needs a directed graph"),
        ("edges + edges", "edges 2 times"),
        ("gwesp", "missing a required argument: 'decay'"),
        ("gwesp(0.5, fixed=FALSE)", "decay of gwesp is not estimated"),
        ("gwesp(-1)", "from 0 to 30"),
        ("kstar(1.5)", "whole numbers"),
        ("nodematch(Group)", "Did you mean 'group'"),
        ("nodecov(group)", "holds 'a'"),
        ("nodefactor(group, levels=9)", "not positions"),
        ("edgecov(y)", "no covariate 'y'"),
        ("edgecov(x)", "not symmetric"),
        ("stability", "belongs in a joint tergm"),
        ("Form(~edges)", "top level of the terms of a tergm"),
    ],
)
def test_a_mistake_in_the_terms_is_named(terms, message):
    with pytest.raises(InputError, match=message):
        ERGM.statistics(Graph(table(4), [0], [1]), terms, {"x": np.triu(np.ones((4, 4)))})


def test_a_missing_attribute_value_names_its_vertex():
    graph = Graph(Vertices.numbered(2, pl.DataFrame({"age": [1.0, None]})), [0], [1])
    with pytest.raises(InputError, match="Vertex '1' has no 'age'"):
        ERGM.statistics(graph, "absdiff(age)")


@given(
    st.lists(
        st.sampled_from([*"()+,=~-:'c12", "edges", "kstar", "nodefactor", "gwesp", "group", "Form", "T"])
    )
)
def test_any_text_gives_statistics_or_an_input_error(tokens):
    try:
        assert ERGM.statistics(Graph(table(4), [0], [1]), " ".join(tokens))
    except InputError as error:
        assert str(error)


@pytest.mark.parametrize("directed", [False, True])
def test_nodemix_with_every_cell_is_the_blockmodel(directed):
    graph = SBM(np.full((3, 3), 0.2) + 0.3 * np.eye(3), directed=directed).simulate(40, seed=1)
    mixed, blocks = ERGM.fit(graph, terms="nodemix(block, levels2=TRUE)"), SBM.fit(graph, blocks="block")
    assert mixed.log_likelihood == pytest.approx(blocks.log_likelihood)
    for label, found in mixed.parameters.items():
        chance = blocks.parameters["p[{},{}]".format(*label.split(".")[2:])].estimate
        assert found.estimate == pytest.approx(np.log(chance / (1 - chance)), abs=1e-6)
