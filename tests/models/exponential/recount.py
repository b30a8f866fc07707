"""ERGM statistics straight from their definitions, and laws by going through every graph."""

import math
from itertools import combinations, permutations, product

import numpy as np
import polars as pl

from netstore import Graph, Vertices
from netstore.numerics.ragged import key_pairs

GROUP, AGE = np.array(list("abbcabca")), np.array([3.0, 1, 4, 1.5, 9, 2, 6, 5])
COVARIATE = np.add.outer(np.arange(8), np.arange(8)) % 3 / 2


def table(size):
    return Vertices.numbered(size, pl.DataFrame({"group": GROUP[:size], "age": AGE[:size]}))


def matrix(graph):
    return graph.adjacency().toarray()


def ties(y, directed):
    return list(zip(*np.nonzero(y if directed else np.triu(y)), strict=True))


def weighted(counts, decay):
    return sum(math.exp(decay) * (1 - (1 - math.exp(-decay)) ** count) for count in counts)


def recount(y, directed):
    """Every term's value, by its spelling."""
    n, pairs, out, into = len(y), ties(y, directed), y.sum(axis=1), y.sum(axis=0)
    paths, others = y @ y, 1 - np.eye(n)
    partners, everyone, untied = (
        [paths[pair] for pair in ties(x, directed)] for x in (y, others, others - y)
    )
    values = {
        "edges": len(pairs),
        "nodematch(group)": sum(GROUP[i] == GROUP[j] for i, j in pairs),
        "nodematch(group, diff=TRUE, levels='b')": sum(GROUP[i] == GROUP[j] == "b" for i, j in pairs),
        "nodefactor(group, levels=2)": (out + into * directed) @ (GROUP[:n] == "b"),
        "nodemix(group, levels2='a.b')": sum(
            GROUP[i] + GROUP[j] in (["ab"] if directed else ["ab", "ba"]) for i, j in pairs
        ),
        "transitiveties": np.count_nonzero(partners),
        "nodecov(age)": sum(AGE[i] + AGE[j] for i, j in pairs),
        "absdiff(age)": sum(abs(AGE[i] - AGE[j]) for i, j in pairs),
        "absdiff(age, pow=2)": sum((AGE[i] - AGE[j]) ** 2 for i, j in pairs),
        "edgecov(x)": sum(COVARIATE[pair] for pair in pairs),
        "isolates": sum(out + into == 0),
        "gwesp(0.7)": weighted(partners, 0.7),
        "esp(1)": partners.count(1),
        "gwdsp(0.4)": weighted(everyone, 0.4),
        "dsp(0)": everyone.count(0),
        "dsp(2)": everyone.count(2),
        "gwnsp(0.6)": weighted(untied, 0.6),
        "nsp(0)": untied.count(0),
        "twopath": sum(everyone),
    }
    if not directed:
        return values | {
            "triangle": sum(y[i, j] * y[j, k] * y[k, i] for i, j, k in combinations(range(n), 3)),
            "kstar(2)": sum(math.comb(d, 2) for d in out),
            "kstar(3)": sum(math.comb(d, 3) for d in out),
            "degree(0)": sum(out == 0),
            "degree(2)": sum(out == 2),
            "gwdegree(0.3)": weighted(out, 0.3),
            "concurrent": sum(out > 1),
        }
    transitive = sum(y[i, j] * y[j, k] * y[i, k] for i, j, k in permutations(range(n), 3))
    cyclic = np.trace(y @ y @ y) / 3
    return values | {
        "mutual": (y * y.T).sum() / 2,
        "triangle": transitive + cyclic,
        "ttriple": transitive,
        "ctriple": cyclic,
        "istar(2)": sum(math.comb(d, 2) for d in into),
        "ostar(2)": sum(math.comb(d, 2) for d in out),
        "idegree(1)": sum(into == 1),
        "odegree(0)": sum(out == 0),
        "gwidegree(0.3)": weighted(into, 0.3),
        "gwodegree(1)": weighted(out, 1),
        "nodeifactor(group, levels=2)": into @ (GROUP[:n] == "b"),
        "nodeofactor(group, levels=2)": out @ (GROUP[:n] == "b"),
        "nodeicov(age)": into @ AGE[:n],
        "nodeocov(age)": out @ AGE[:n],
    }


def every_graph(size, directed):
    pairs = np.array(list((permutations if directed else combinations)(range(size), 2)))
    vertices = table(size)
    for chosen in product([False, True], repeat=len(pairs)):
        yield Graph(vertices, *pairs[list(chosen)].T, directed=directed)


def outcome(graph):
    return graph.keys.tobytes()


def from_outcome(key, size, directed):
    return Graph(table(size), *key_pairs(np.frombuffer(key, np.int64)), directed=directed)


def weight(graph, coefficients):
    """The log-weight of a graph, for coefficients by the spelling of their terms."""
    values = recount(matrix(graph), graph.directed)
    return sum(value * values[term] for term, value in coefficients.items())


def normalised(weights):
    total = np.logaddexp.reduce(list(weights.values()))
    return {key: math.exp(value - total) for key, value in weights.items()}
