"""Every test of an assumption, by its name on the command line."""

import inspect
from pkgutil import resolve_name
from typing import Any

from netstore.core.errors import choose
from netstore.core.options import check_options
from netstore.core.results import TestResult
from netstore.networks import Graph, History, Interactions, Network, require

#: For each hypothesis, the function that tests it on each value.
HYPOTHESES: dict[str, dict[type, str]] = {
    "exchangeability": {
        Interactions: "inference.hypotheses.exchangeability:order_test",
        Graph: "inference.hypotheses.vertices:exchangeability_test",
        History: "inference.hypotheses.increments:exchangeability_test",
    },
    "label": {Interactions: "inference.hypotheses.labels:label_test"},
    "levy": {History: "inference.hypotheses.increments:levy_test"},
    "power-law": dict.fromkeys((Interactions, Graph), "inference.hypotheses.tails:power_law_test"),
    "sparsity": {
        Interactions: "inference.hypotheses.tails:sparsity_test",
        Graph: "inference.hypotheses.vertices:sparsity_test",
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
