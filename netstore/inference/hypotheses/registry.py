"""Every test of an assumption, by its name on the command line."""

from pkgutil import resolve_name
from typing import Any

from netstore.core.errors import choose
from netstore.core.options import check_options, keyword_options
from netstore.core.results import TestResult
from netstore.core.seeds import Seed
from netstore.models.contract import baseline_model
from netstore.networks import Graph, History, Interactions, Network, require
from netstore.scans import Scan

#: For each hypothesis, the function that tests it on each type of network, as "module:function".
HYPOTHESES: dict[str, dict[type, str]] = {
    "exchangeability": {
        Interactions: "exchangeability:order_test",
        Graph: "vertices:exchangeability_test",
        History: "increments:exchangeability_test",
    },
    "label": {Interactions: "labels:label_test"},
    "levy": {History: "increments:levy_test"},
    "power-law": dict.fromkeys((Interactions, Graph, Scan), "power_law:power_law_test"),
    "sparsity": {Interactions: "registry:sparsity_test", Graph: "vertices:sparsity_test"},
}


def sparsity_test(network: Interactions) -> TestResult:
    """Test that interactions are dense, against sparse, under their baseline model if that fits."""
    return baseline_model(network).fit(network).sparsity_test()


def test(hypothesis: str, network: Network | Scan, *, seed: Seed = None, **options: Any) -> TestResult:
    """Test an assumption about a network.

    Args:
        hypothesis: "exchangeability" for any network; "power-law" or "sparsity" for interactions and graphs;
            "label" for interactions; "levy" for histories.
        network: The data. The power-law test needs only the degrees, so it also takes a scan.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        **options: Those of the test, such as `replicates`, `label`, `blocks` or `tail_from`.

    Returns:
        The p-value and the conclusion in words. The p-value is None where the data cannot decide.

    Raises:
        InputError: If the hypothesis is unknown or is not about this type of network.

    Examples:
        >>> log = Interactions.from_lists(["ab"] * 30 + ["cd"] * 30, ordered=True)
        >>> test("exchangeability", log, seed=1).p_value
        0.001
    """
    tests = choose(HYPOTHESES, hypothesis, "hypothesis")
    who = f"The {hypothesis} test"
    require(network, tuple(tests), who)
    function = resolve_name(f"{__package__}.{tests[type(network)]}")
    if "seed" in keyword_options(function):
        options["seed"] = seed
    check_options(function, options, who)
    return function(network, **options)


test.__test__ = False  # type: ignore[attr-defined]  # Not for pytest to collect from users' modules.
