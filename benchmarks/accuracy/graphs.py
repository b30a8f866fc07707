"""Coverage of vertex-centred fits' 95% intervals: `python -m benchmarks.accuracy.graphs [WORD [RUNS]]`."""

import sys
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from netstore import models
from netstore.models import Model
from netstore.networks import Network

TABLE = np.array([[0.16, 0.04], [0.04, 0.12]])
WEIGHTS = [0.4, 1.0, 1.6]


def by_blocks(symbol: str, table: np.ndarray) -> Callable[..., dict[str, float]]:
    """The true values under the fit's own naming of two blocks."""

    def truth(fit: models.Fit, network: Network) -> dict[str, float]:
        same = (fit.memberships["block"] == network.vertices.attribute("block")).mean() > 0.5
        named = table if same else table[::-1, ::-1]
        return {f"{symbol}[{r},{s}]": named[r, s] for r, s in [(0, 0), (0, 1), (1, 1)]}

    return truth


def case(law: Model, size: int, truth: object, fitted: type[Model] | None = None, **options: object) -> tuple:
    return law, size, truth if callable(truth) else lambda *_: truth, fitted or type(law), options


RING = [[vertex, (vertex + step) % 60] for vertex in range(60) for step in (1, 2, 3)]
FOUND = {"blocks": 2, "starts": 2, "sweeps": 100}
CASES = {
    "erdos-renyi, 60 vertices": case(models.ErdosRenyi(0.05), 60, {"p": 0.05}),
    "preferential-attachment, 500 vertices": case(models.PreferentialAttachment(3, 1.0), 500, {"delta": 1}),
    "random-walk, 150 vertices": case(models.RandomWalk(0.3, 2.0), 150, {"alpha": 0.3, "length": 2}),
    "graphon u * v, 100 vertices": case(
        models.Graphon("u * v"), 100, {"density": 1 / 4, "two_stars": 5 / 36, "triangles": 1 / 27}, blocks=1
    ),
    "relative, 60 vertices": case(models.Relative(RING, 0.6, 0.1), 60, {"tied": 0.6, "untied": 0.1}),
    "caron-fox, sparse": case(
        models.CaronFox(0.4, 2.0), 40, {"sigma": 0.4, "tau": 2, "alpha": 40}, draws=400
    ),
    "caron-fox, dense": case(
        models.CaronFox(-0.6, 3.0), 150, {"sigma": -0.6, "tau": 3, "alpha": 150}, draws=400
    ),
    "sbm, blocks given": case(models.SBM(TABLE), 160, by_blocks("p", TABLE), blocks="block"),
    "sbm, blocks found": case(models.SBM(TABLE), 160, by_blocks("p", TABLE), **FOUND),
    "bayesian-sbm, blocks found": case(
        models.SBM(TABLE), 160, by_blocks("p", TABLE), models.BayesianSBM, **FOUND
    ),
    "poisson-sbm, blocks found": case(
        models.PoissonSBM(2 * TABLE, WEIGHTS, blocks=[0, 1]), 162, by_blocks("rate", 2 * TABLE), **FOUND
    ),
    "degree-corrected-sbm, blocks given": case(
        models.DegreeCorrectedSBM(2 * TABLE, WEIGHTS, blocks=[0, 1]),
        162,
        by_blocks("rate", 2 * TABLE),
        blocks="block",
    ),
    "degree-corrected-sbm, blocks found": case(
        models.DegreeCorrectedSBM(2 * TABLE, WEIGHTS, blocks=[0, 1]),
        162,
        by_blocks("rate", 2 * TABLE),
        **FOUND,
    ),
    "generalised-sbm, blocks given": case(
        models.GeneralisedSBM([["0.64 * u * v", 0.04], [0.04, 0.12]]),
        160,
        by_blocks("p", TABLE),
        blocks="block",
    ),
}


def main(word: str = "", count: str = "200") -> None:
    runs = int(count)
    print(f"| Model | Coverage in {runs} runs |\n|---|---|")
    for name, (law, size, truth, fitted, options) in CASES.items():
        if word in name:
            covered = defaultdict(list)
            for seed in range(runs):
                network = law.simulate(size, seed=seed)
                fit = fitted.fit(network, seed=runs + seed, **options)
                for parameter, value in truth(fit, network).items():
                    covered[parameter].append(fit.parameters[parameter].covers(value))
            shares = ", ".join(f"{parameter} {np.mean(hits):.1%}" for parameter, hits in covered.items())
            print(f"| {name} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
