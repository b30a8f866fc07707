"""What is lost when interactions are flattened into pairs, and then into a simple graph."""

from dataclasses import dataclass

import polars as pl

from netstore.core.results import Result, counted, format_number
from netstore.models.contract import baseline_model
from netstore.networks import Interactions, Network, require
from netstore.networks.conversions import as_edges, bare, project, threshold
from netstore.stats.degrees import degree_distribution


@dataclass(frozen=True)
class Flattening(Result):
    """The result of `flattening`.

    Attributes:
        at_least: The number of interactions that a pair needs to be a tie.
        whole, projection, graph: The same statistics for the data, for their projection onto pairs, and for
            the simple graph of the pairs that reach the threshold.

    Examples:
        >>> flattening(Interactions.from_lists(["ab", "ab", "bc"]), at_least=2).graph["vertices"]
        2
    """

    at_least: int
    whole: dict[str, float | None]
    projection: dict[str, float | None]
    graph: dict[str, float | None]

    def sentences(self) -> list[str]:
        versions = self.whole, self.projection, self.graph
        whole, pairs, ties = (format_number(version["interactions"]) for version in versions)
        said = []
        if self.projection != self.whole:
            said.append(
                f"Projection turns {whole} interactions into {pairs} pairs, and loses which came together."
            )
        lost = (self.whole["vertices"] or 0) - (self.graph["vertices"] or 0)
        said.append(
            f"A graph of the pairs with at least {counted(self.at_least, 'interaction')} keeps {ties} "
            f"ties out of {pairs} edges" + (f", and loses {counted(lost, 'vertex')}." if lost else ".")
        )
        alphas = [self.graph.get("alpha"), self.whole.get("alpha")]
        if None not in alphas and len({*map(format_number, alphas)}) > 1:
            said.append("A fit to it would give alpha {}, not {}.".format(*map(format_number, alphas)))
        return said

    def to_frame(self) -> pl.DataFrame:
        versions = {"whole": self.whole, "projection": self.projection, "graph": self.graph}
        columns = {name: [found.get(key) for key in self.whole] for name, found in versions.items()}
        schema = {"statistic": pl.String, **dict.fromkeys(versions, pl.Float64)}
        return pl.DataFrame({"statistic": [key.replace("_", " ") for key in self.whole], **columns}, schema)


def flattening(network: Network, at_least: int = 1) -> Flattening:
    """Show what projecting and thresholding would cost (sections 9.10 and 10.2).

    Args:
        network: Interactions.
        at_least: The number of interactions that a pair needs to be a tie.

    Returns:
        Counts, degrees and the baseline model's parameters, as a description, for the three versions.

    Raises:
        InputError: If the projection would be too large.

    Examples:
        >>> flattening(Interactions.from_lists(["abc", "abd"], directed=False)).graph["interactions"]
        5
    """
    network = require(network, (Interactions,), "Showing the cost of flattening")
    pairs = project(bare(network))
    graph = as_edges(threshold(pairs, at_least))
    return Flattening(at_least, *map(_statistics, (network, pairs, graph)))


def _statistics(network: Interactions) -> dict[str, float | None]:
    degrees = degree_distribution(network)
    found: dict[str, float | None] = {"interactions": network.size, "vertices": degrees.counts.vertices}
    if network.rows:
        family, spread = baseline_model(network).for_network(network), degrees.statistics()
        fit = family.estimate(network)
        found |= {f"{name}_degree": spread[name] for name in ("mean", "median", "maximum")}
        found["share_of_degree_1"] = spread["share_of_degree_1"]
        own = fit.model.parameters if fit.model else {}
        found |= {name: value.estimate for name, value in fit.parameters.items() if name.split("[")[0] in own}
    return found
