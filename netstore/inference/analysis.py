"""The main job: describe a network, fit it, check it, compare models and forecast."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import polars as pl

import netstore
from netstore.core.errors import FitError, InputError
from netstore.core.progress import progress
from netstore.core.results import EVIDENCE, Estimate, Result, TestResult, estimates_frame
from netstore.core.seeds import resolve_seed
from netstore.models.contract import Fit
from netstore.networks import History, Interactions, Network, Provenance, require_network
from netstore.networks.conversions import projected_pairs
from netstore.stats.degrees import DegreeDistribution, degree_distribution
from netstore.stats.summary import Summary, describe

if TYPE_CHECKING:
    from netstore.inference.checks.bands import FitCheck
    from netstore.inference.fitting.flattening import Flattening
    from netstore.inference.forecasting.result import Forecast
    from netstore.inference.selection.ranking import Comparison

#: A projection takes about 90 bytes a pair, so a larger one is made only on request.
MAX_FLATTENED = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Analysis(Result):
    """Everything that `analyze` found. A part that does not apply is None, and `left_out` says why."""

    summary: Summary
    degrees: DegreeDistribution
    fit: Fit | None = None
    exchangeability: TestResult | None = None
    levy: TestResult | None = None
    comparison: Comparison | None = None
    forecast: Forecast | None = None
    check: FitCheck | None = None
    power_law: TestResult | None = None
    sparsity: TestResult | None = None
    flattening: Flattening | None = None
    left_out: dict[str, str]
    seed: int
    network: Network = field(repr=False, metadata=EVIDENCE)

    def findings(self) -> dict[str, list[Result]]:
        """The parts that were found, under their headings."""
        parts: dict[str, list[Result | None]] = {
            "The data": [self.summary, self.degrees],
            "The fit": [self.fit, self.check],
            "Assumptions": [self.exchangeability, self.levy, self.power_law, self.sparsity],
            "Best model": [self.comparison],
            "What comes next": [self.forecast],
            "Flattening": [self.flattening],
        }
        return {heading: list(filter(None, found)) for heading, found in parts.items() if any(found)}

    def omissions(self) -> list[str]:
        """What was left out, and why."""
        return [f"There is no {part.replace('_', ' ')}. {why}" for part, why in self.left_out.items()]

    def sentences(self) -> list[str]:
        said = {
            heading: [sentence for part in parts for sentence in part.sentences()]
            for heading, parts in self.findings().items()
        }
        said["Left out"] = self.omissions()
        paragraphs = [["", f"{heading}:", *lines] for heading, lines in said.items() if lines]
        return [line for paragraph in paragraphs for line in paragraph][1:]

    def to_frame(self) -> pl.DataFrame:
        figures: dict[str, Estimate] = dict(self.fit.parameters) if self.fit else {}
        if ahead := self.forecast:
            span = f"next {ahead.horizon:,} ({ahead.level:.0%})"
            figures |= {
                f"new vertices, {span}": ahead.new_vertices,
                f"new {ahead.ties_name}, {span}": ahead.new_ties,
            }
        return estimates_frame(figures, "figure")


def analyze(
    network: Network,
    *,
    horizon: int | str | timedelta | None = None,
    checks: bool = False,
    ignore_scheme: bool = False,
    seed: int | None = None,
    name: str | None = None,
) -> Analysis:
    """Run the methods that suit the network.

    Interactions get the Hollywood fit, the test of their order, a comparison of models and a forecast, by
    default for as many interactions again. A graph or history gets a comparison and the best model's fit.
    `checks` adds the slower checks that a report shows. `ignore_scheme` takes a sample as a direct draw.
    `name` is what the network is stored as.
    """
    if isinstance(require_network(network, "An analysis"), Interactions) and not network.rows:
        raise InputError("The network has no interactions, so there is nothing to analyse.")
    seed = resolve_seed(seed)
    found: dict[str, Any] = {}
    left_out = {}
    direct = replace(network, provenance=Provenance()) if ignore_scheme else network
    steps = _steps(direct, found, horizon, checks, seed)
    with progress("Analysing", len(steps)) as advance:
        for part, step in steps.items():
            try:
                found[part] = step()
            except (InputError, FitError) as error:
                if part == "forecast" and horizon is not None:
                    raise
                left_out[part] = str(error)
            advance(1)
    summary, degrees = describe(network, name), degree_distribution(network)
    return Analysis(summary=summary, degrees=degrees, **found, left_out=left_out, seed=seed, network=network)


def _steps(
    network: Network, found: dict[str, Any], horizon: int | str | timedelta | None, checks: bool, seed: int
) -> dict[str, Callable[[], Any]]:
    """Each part of the analysis, in order. A step may use what earlier ones have `found`."""

    def test(hypothesis: str, **options: Any) -> Callable[[], TestResult]:
        return lambda: netstore.test(hypothesis, network, seed=seed, **options)

    def earlier(part: str) -> Any:
        if part not in found:
            raise FitError(f"It needs the {part}.")
        return found[part]

    def fit() -> Fit:
        if isinstance(network, Interactions):
            return netstore.fit("hollywood", network, seed=seed)
        from netstore.inference.graph_comparison import fit_best

        return fit_best(earlier("comparison"), network, seed=seed)

    steps: dict[str, Callable[[], Result]] = {
        "comparison": lambda: netstore.compare(network, seed=seed),
        "fit": fit,
    }
    slower: dict[str, Callable[[], Result]] = {
        "check": lambda: netstore.check(earlier("fit"), network, seed=seed)
    }
    if isinstance(network, Interactions) or horizon is not None:
        steps["forecast"] = lambda: netstore.forecast(network, horizon, seed=seed)
    if isinstance(network, History):
        steps |= {"exchangeability": test("exchangeability"), "levy": test("levy")}
    else:
        slower["power_law"] = test("power-law")
    if isinstance(network, Interactions):
        steps["exchangeability"] = test("exchangeability", replicates=199)
        slower |= {"sparsity": test("sparsity"), "flattening": lambda: _flattening(network)}
    return steps | slower if checks else steps


def _flattening(network: Interactions) -> Flattening:
    if (pairs := int(projected_pairs(network).sum())) > MAX_FLATTENED:
        raise InputError(f"The projection has {pairs:,} pairs. Run `netstore flattening` if you want it.")
    return netstore.flattening(network)
