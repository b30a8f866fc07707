"""Every test of an assumption, by its name on the command line."""

import inspect
from pkgutil import resolve_name
from typing import Any

from netstore.errors import choose
from netstore.models.contract import check_options
from netstore.networks import Graph, History, Interactions, Network, require
from netstore.results import TestResult

#: For each hypothesis, the function that tests it on each value.
HYPOTHESES: dict[str, dict[type, str]] = {
    "exchangeability": {
        Interactions: "inference.exchangeability:order_test",
        Graph: "inference.vertex_hypotheses:exchangeability_test",
        History: "inference.increments:exchangeability_test",
    },
    "label": {Interactions: "inference.labels:label_test"},
    "levy": {History: "inference.increments:levy_test"},
    "power-law": dict.fromkeys((Interactions, Graph), "inference.tails:power_law_test"),
    "sparsity": {
        Interactions: "inference.tails:sparsity_test",
        Graph: "inference.vertex_hypotheses:sparsity_test",
    },
}


def test(hypothesis: str, network: Network, *, seed: int | None = None, **options: Any) -> TestResult:
    """Test one of the `HYPOTHESES`. Where the data cannot speak to it, the p-value is None."""
    tests = choose(HYPOTHESES, hypothesis, "hypothesis")
    who = f"The {hypothesis} test"
    require(network, tuple(tests), who)
    function = resolve_name(f"netstore.{tests[type(network)]}")
    if "seed" in inspect.signature(function).parameters:
        options["seed"] = seed
    check_options(function, options, who)
    return function(network, **options)


test.__test__ = False  # type: ignore[attr-defined]  # Not for pytest to collect from users' modules.
