"""What is lost when interactions are flattened into pairs, and then into a simple graph."""

from dataclasses import dataclass

import polars as pl

from netstore.core.results import Result, counted, format_number
from netstore.models.relational.hollywood_likelihood import maximise
from netstore.networks import Interactions, Network, require
from netstore.networks.conversions import as_edges, bare, project, threshold
from netstore.stats.degrees import degree_distribution


@dataclass(frozen=True)
class Flattening(Result):
    """The same figures for the `whole` data, its pairwise `projection` and its thresholded `graph`."""

    at_least: int
    whole: dict[str, float | None]
    projection: dict[str, float | None]
    graph: dict[str, float | None]

    def sentences(self) -> list[str]:
        whole, pairs, graph = self.whole, self.projection, self.graph
        said = []
        if pairs != whole:
            said.append(
                f"Projection turns {format_number(whole['interactions'])} interactions into "
                f"{format_number(pairs['interactions'])} pairs, and no longer says which of them came together."
            )
        lost = (whole["vertices"] or 0) - (graph["vertices"] or 0)
        said.append(
            f"A graph of the pairs with at least {counted(self.at_least, 'interaction')} keeps "
            f"{format_number(graph['interactions'])} ties out of {format_number(pairs['interactions'])} edges"
            + (f", and loses {counted(lost, 'vertex')}." if lost else ".")
        )
        if whole.get("alpha") is not None and graph.get("alpha") is not None:
            said.append(
                f"A fit to it would give alpha {format_number(graph['alpha'])}, not {format_number(whole['alpha'])}."
            )
        return said

    def to_frame(self) -> pl.DataFrame:
        versions = {"whole": self.whole, "projection": self.projection, "graph": self.graph}
        columns = {name: [found.get(key) for key in self.whole] for name, found in versions.items()}
        schema = {"figure": pl.String, **dict.fromkeys(versions, pl.Float64)}
        return pl.DataFrame({"figure": [key.replace("_", " ") for key in self.whole], **columns}, schema)


def _figures(network: Interactions) -> dict[str, float | None]:
    degrees = degree_distribution(network)
    found: dict[str, float | None] = {"interactions": network.size, "vertices": degrees.counts.vertices}
    if network.rows:
        spread, best = degrees.figures(), maximise(degrees.counts)
        found |= {f"{name}_degree": spread[name] for name in ("mean", "median", "maximum")}
        found["share_of_degree_1"] = spread["share_of_degree_1"]
        found |= {"alpha": best.alpha, "theta": best.theta} if best.exists else {}
        found |= {"population": best.k} if best.k else {}
    return found


def flattening(network: Network, at_least: int = 1) -> Flattening:
    """Degrees and the Hollywood fit, side by side for the three versions (sections 9.10 and 10.2)."""
    network = require(network, (Interactions,), "Showing the cost of flattening")
    pairs = project(bare(network))
    graph = as_edges(threshold(pairs, at_least))
    return Flattening(at_least, _figures(network), _figures(pairs), _figures(graph))
