"""Every recipe in the manual, against answers that can be checked by eye."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from netstore.networks import Graph, History, Interactions, Vertices

PAGE = (Path(__file__).parents[2] / "docs/guides/store.md").read_text()
RECIPES = dict(re.findall(r"^#### (.+?)\n.*?```cypher\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))

LETTERS = Vertices(pl.Series([*"abcd"]))
EDGES = Interactions.from_lists(["ab", "ba", "bc", "cc"], time=[1, 2, 3, 4], count=[3, 1, 2, 1])
NETWORKS = {
    "edges": replace(EDGES, vertices=LETTERS),
    "paths": Interactions.from_lists(["abac", "ab", "cb"], kind="path", count=[1, 2, 1]),
    "graph": Graph(LETTERS, [0, 1, 2, 2, 1], [1, 2, 0, 3, 0], directed=True),
    "history": History(LETTERS, [0, 1, 2], [1, 2, 3], [0, 0, 1], [1, None, 2], times=[0, 1, 2]),
}
PARAMETERS = {"from": 2, "to": 4, "source": "a", "target": "c", "time": 1}
ANSWERS = {
    "Isolates": ("edges", [("d",)]),
    "Degrees": ("edges", [("b", 6), ("a", 4), ("c", 4), ("d", 0)]),
    "Busiest pairs": ("edges", [("a", "b", 3), ("b", "c", 2), ("b", "a", 1), ("c", "c", 1)]),
    "Edges in a time window": ("edges", [("b", "a", 2), ("b", "c", 3)]),
    "Who never got a reply": ("edges", [("b", "c")]),
    "Shortest chain of contacts": ("edges", [([*"abc"],)]),
    "Published edges of a growing network": ("edges", [("a", "b"), ("b", "a"), ("b", "c"), ("c", "c")]),
    "Members in order": ("paths", [([*"abac"],), ([*"ab"],), ([*"cb"],)]),
    "Appearances": ("paths", [("a", 4), ("b", 4), ("c", 2)]),
    "Who appears with a vertex": ("paths", [("b", 3), ("c", 1)]),
    "Next hop on a path": ("paths", [("b", 3), ("c", 1)]),
    "Triangles": ("graph", [(1,)]),
    "Snapshot of a history": ("history", [("b", "c"), ("c", "d")]),
    "Ties formed and dissolved": ("history", [(0, 2, 0), (1, 1, 1), (2, 0, 1)]),
}


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(store, network_name, title):
    if title == "Stored networks":
        store.save(network_name, EDGES)
        assert (network_name, "edge", 4) in store.query(RECIPES[title]).rows()
    else:
        network, answer = ANSWERS[title]
        store.save(network_name, NETWORKS[network])
        assert store.query(RECIPES[title], {"network": network_name, **PARAMETERS}).rows() == answer


def test_no_recipe_is_overlooked():
    assert len(RECIPES) == PAGE.count("```cypher") == len(ANSWERS) + 1
