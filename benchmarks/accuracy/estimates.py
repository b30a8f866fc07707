"""Every scheme against every figure, on simulated networks: `python -m benchmarks.accuracy.estimates`.

For each scheme and figure it prints the least and the mean coverage of 95% intervals over the networks, and
the largest bias. Pass scheme labels, such as `snowball`, to run only those.
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import netstore
from netstore.models import ErdosRenyi, Hollywood, PreferentialAttachment
from netstore.networks import Network, Vertices

REPLICATES = 60

#: For each label: the scheme, its size as a share of the interactions or vertices, and its settings.
SCHEMES: dict[str, tuple[str, float, dict[str, Any]]] = {
    "edges": ("edges", 0.1, {}),
    "vertices": ("vertices", 0.1, {}),
    "incident": ("vertices", 0.05, {"incident": True}),
    "snowball": ("snowball", 0.02, {}),
    "two waves": ("snowball", 0.01, {"waves": 2}),
    "ego": ("ego", 0.02, {}),
    "degree-biased": ("degree-biased", 0.1, {}),
    "random-walk": ("random-walk", 0.5, {}),
}


def networks() -> dict[str, Network]:
    """Networks of several shapes, with a vertex attribute that goes with degree and one that does not."""
    rng = np.random.default_rng(7)
    rows = Hollywood(-0.75, 1200).simulate(10_000, seed=7)
    shapes = {
        "hubs": Hollywood(0.6, 30).simulate(15_000, seed=7),
        "finite": Hollywood(-0.5, 700).simulate(15_000, seed=7),
        "counted": replace(rows, count=pl.Series(np.ceil(rng.lognormal(2, 1.5, rows.rows)).astype(int))),
        "hyperedges": Hollywood(0.4, 100, {2: 0.5, 3: 0.3, 5: 0.15, 9: 0.05}).simulate(5000, seed=7),
        "paths": Hollywood(0.3, 150, {3: 0.6, 5: 0.3, 8: 0.1}, "path").simulate(5000, seed=7),
        "even": ErdosRenyi(theta=20).simulate(1500, seed=7),
        "attachment": PreferentialAttachment(m=5).simulate(2000, seed=7),
    }
    for name, network in shapes.items():
        noise = rng.normal(size=len(network.vertices))
        traits = pl.DataFrame({"x": np.log1p(network.degrees) + noise, "flag": noise > 1})
        shapes[name] = replace(network, vertices=Vertices(network.vertices.names, traits))
    return shapes


def survey(label: str, shapes: dict[str, Network]) -> pl.DataFrame:
    scheme, share, settings = SCHEMES[label]
    tables = []
    for name, network in shapes.items():
        summary = netstore.describe(network)
        size = int(share * (summary.interactions if scheme == "edges" else summary.declared_vertices))
        found = netstore.study(scheme, network, size, replicates=REPLICATES, seed=7, workers=1, **settings)
        tables.append(found.bias.with_columns(network=pl.lit(name)))
    coverage, bias = pl.col("coverage"), pl.col("bias") / pl.col("truth")
    clear = pl.col("bias").abs() > 3 * pl.col("bias_se")
    return (
        pl.concat(tables)
        .filter(pl.col("sd") > 0)
        .group_by("statistic", maintain_order=True)
        .agg(
            mean_coverage=coverage.mean(),
            least_coverage=coverage.min(),
            at=pl.col("network").sort_by(coverage).first(),
            clear_bias=bias.filter(clear).sort_by(bias.filter(clear).abs()).last(),
            least_answered=pl.col("answered").min(),
        )
    )


if __name__ == "__main__":
    pl.Config(tbl_rows=-1, float_precision=3, tbl_formatting="NOTHING", tbl_hide_column_data_types=True)
    made = networks()
    for label in sys.argv[1:] or SCHEMES:
        print(label, survey(label, made), flush=True)
