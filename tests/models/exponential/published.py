"""The public networks on which statnet's fits are known, and those fits as (estimate, standard error)."""

import numpy as np
import polars as pl

from netstore import Graph, History, Vertices

MESA_TERMS = 'edges + nodefactor("Sex") + nodematch("Grade") + nodematch("Race") + gwesp(0.5, fixed=TRUE)'

#: From ergm 4.12, by Monte Carlo.
ERGM_FITS = [
    ("florentine", "edges + triangle", {"edges": (-1.67, 0.32), "triangle": (0.16, 0.56)}),
    ("mesa", "edges + gwesp(0.25)", {"edges": (-5.591, 0.119), "gwesp.fixed.0.25": (1.880, 0.115)}),
    (
        "mesa",
        MESA_TERMS,
        {
            "edges": (-6.188, 0.179),
            "nodefactor.Sex.M": (-0.129, 0.077),
            "nodematch.Grade": (1.976, 0.179),
            "nodematch.Race": (0.270, 0.119),
            "gwesp.fixed.0.5": (1.218, 0.085),
        },
    ),
]
#: From tergm 4.2, by Monte Carlo.
TERGM_FIT = {
    "Form~edges": (-3.084, 0.221),
    "Form~mutual": (2.017, 0.398),
    "Persist~edges": (0.471, 0.244),
    "Persist~mutual": (0.694, 0.467),
}
#: From latentnet 2.12.
LATENT_FIT = {"intercept": (2.208, 0.447)}

_FILES = {
    "florentine": ("graphs/florentine_marriage_edges.csv", "graphs/florentine_nodes.csv"),
    "mesa": ("graphs/faux_mesa_high_edges.csv", "graphs/faux_mesa_high_nodes.csv"),
    "sampson waves": ("panels/sampson_liking_edges.csv", "panels/sampson_nodes.csv"),
}


def load(data, name):
    """One of the files above, or "sampson", the union of its waves."""
    if name == "sampson":
        history = load(data, "sampson waves")
        keys = np.unique(np.concatenate([wave.keys for wave in history.waves()]))
        return Graph.from_keys(history.vertices, keys, directed=True)
    ties, people = (pl.read_csv(data / file) for file in _FILES[name])
    vertices = Vertices(people["id"], people.drop("id"))
    ends = vertices.numbers(ties["source"]), vertices.numbers(ties["target"])
    if "wave" in ties.columns:
        return History.from_waves(vertices, *ends, ties["wave"], directed=True)
    return Graph(vertices, *ends)


def worst_gap(fit, reference):
    """The greatest distance of an estimate from its reference, in the reference's standard errors."""
    return max(abs(fit.parameters[label].estimate - value) / se for label, (value, se) in reference.items())


def rounded(fit, *labels):
    """Estimates and standard errors to four decimals."""
    return [
        round(part, 4)
        for label in labels
        for part in (fit.parameters[label].estimate, fit.parameters[label].se)
    ]
