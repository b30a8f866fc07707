"""`analyze`: running every method that suits a network."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

import netstore
from netstore.core.errors import FitError, InputError
from netstore.core.progress import progress
from netstore.core.results import Estimate
from netstore.core.seeds import Seed, resolve_seed
from netstore.core.threads import in_threads, raise_if_interrupted
from netstore.inference.answers import Analysis
from netstore.models.contract import Fit, baseline_model, model_class
from netstore.models.registry import EXPLAINER
from netstore.networks import History, Interactions, Network, Provenance
from netstore.networks.conversions import projected_pairs
from netstore.networks.times import Span
from netstore.networks.vertices import MODE
from netstore.scans import Log, Scan, network_or_scan
from netstore.scans.rows import defer_excerpts, excerpts
from netstore.stats.exploring.rhythm import rhythm
from netstore.stats.exploring.views import elapsed_seconds
from netstore.stats.ordering import has_order, representative
from netstore.stats.summary import is_sample
from netstore.stats.ties import loaded_or_totalled

if TYPE_CHECKING:
    from netstore.stats.exploring.assortativity import Mixing
    from netstore.stats.exploring.ranking import Ranking

#: Beyond this many pairs, groups, mixing, anomalies and the slower rankings are left to their own commands.
MAX_PAIRS = 1_000_000
#: A projection takes about 90 bytes a pair, so a larger one is flattened only on request.
MAX_FLATTENED = 20_000_000
#: The drivers are estimated from so many events, spread over the latest rows of the log.
DRIVER_EVENTS, DRIVER_ROWS = 4000, 200_000
#: The timeline of a scan estimates its new ties from a sample of this many.
FOLLOWED_TIES = 2_000_000
#: The most vertex attributes whose mixing is shown, and the most row attributes that are ranked by.
MAX_MIXED, MAX_SUMMED = 6, 2

#: For each part that estimates a quantity without trusting the fit, the fit's topic that it replaces.
_SUPERSEDES = {"forecast": "newcomer", "power_law": "power law", "sparsity": "sparse"}

Step = Callable[[], Any]


def analyze(
    network: Network | Scan | pl.LazyFrame,
    *,
    horizon: int | str | timedelta | None = None,
    checks: bool = False,
    ignore_scheme: bool = False,
    timezone: str | None = None,
    seed: Seed = None,
    name: str | None = None,
) -> Analysis:
    """Answer the usual questions about a network, with every method that suits it.

    They are: what was read, how activity changed, who matters, which groups and attributes matter, what
    drives the interactions, what comes next, and which assumptions hold. Each quantity is given once, and
    nothing is concluded from a model that does not fit.

    Args:
        network: Any network, or a scan. Of a large scan some parts use a sample or the latest rows, and
            `notes` says which.
        horizon: How far to forecast: a number of interactions, or a duration. By default as many again.
        checks: Add the slower checks that a report shows, and seek incidents in a large log too.
        ignore_scheme: Take a sample as though it were a direct draw.
        timezone: The zone whose calendar the timeline follows. The default is UTC.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        name: What the network is stored as, if it is.

    Returns:
        Five plain sentences in `overview`, any rhythm and incident in `highlights`, and each part. One that
        does not apply is None.

    Raises:
        InputError: If the network has no interactions, or `horizon` does not suit it.

    Examples:
        >>> analyze(Interactions.from_lists(["ab", "bc", "ab"]), seed=1).overview[0]
        'The data hold 3 interactions among 3 vertices.'
    """
    data = loaded_or_totalled(network_or_scan(network, "An analysis"))
    if isinstance(data, Scan):
        defer_excerpts(data)
    elif isinstance(data, Interactions) and not data.rows:
        raise InputError("The network has no interactions, so there is nothing to analyse.")
    seed, pairs = resolve_seed(seed), _pairs(data)
    found: dict[str, Any] = {}
    failed: dict[str, str] = {}
    descriptive = _descriptive_steps(data, pairs, timezone, checks, seed)
    direct = _unsampled(data) if ignore_scheme and is_sample(data.provenance) else data
    modelled = _model_steps(direct, pairs, found, horizon, checks, seed)

    def run(steps: dict[str, Step]) -> None:
        for part, step in steps.items():
            raise_if_interrupted()
            try:
                found[part] = step()
            except (InputError, FitError) as error:
                if part == "forecast" and horizon is not None:
                    raise
                failed[part] = str(error)
            advance(1)

    parts = [*descriptive, *modelled]
    with progress("Analysing", len(parts)) as advance:
        run(descriptive)
        if isinstance(data, Interactions) and pairs <= MAX_PAIRS:
            # The comparison takes as long as the rest, and no part of a log's analysis depends on it.
            in_threads(run, [{"comparison": modelled.pop("comparison")}, modelled], 2)
        else:
            run(modelled)
    return Analysis(
        summary=netstore.describe(data, name),
        degrees=netstore.degree_distribution(data),
        **_without_duplicates(found),
        left_out={part: failed[part] for part in parts if part in failed},
        seed=seed,
        network=representative(data),
        notes=(_scan_note(data),) if isinstance(data, Scan) else (),
    )


def _unsampled(network: Network | Scan) -> Network | Scan:
    """The same data with no record of having been sampled."""
    if isinstance(network, Scan):
        return replace(network, origin=Provenance())
    return replace(network, provenance=Provenance())


def _scan_note(scan: Scan) -> str:
    """Which parts rest on excerpts of a log that is not in memory."""
    sample, latest = excerpts(scan)
    drawn = f"{sample.size:,} interactions drawn at random"
    part = f"the latest {latest.rows:,} rows" if representative(scan) is latest else drawn
    rhythm = "" if scan.time_range[0] is None else f" The rhythm is that of {drawn}."
    return (
        "The log was read block by block. The totals, degrees, timeline and Hollywood estimates count every "
        "row. The attributes' ranges, the drivers, the comparison, the tests of order and fit, and any "
        f"drawing use {part}.{rhythm}"
    )


def _pairs(network: Network | Scan) -> float:
    """The number of pairs in the projection, which decides what is quick. A scan is past every limit."""
    if isinstance(network, Scan):
        return math.inf
    return int(projected_pairs(network).sum()) if isinstance(network, Interactions) else network.rows


def _within_limit(network: Any, pairs: float, limit: float, command: str) -> Network:
    """The network, unless it has too many pairs for a part that has a `command` of its own."""
    if pairs == math.inf:
        raise InputError(f"It needs the log in memory. Run `netstore {command}` on part of the log.")
    if pairs > limit:
        raise InputError(
            f"With {pairs:,} pairs it would take a while. Run `netstore {command}` if you want it."
        )
    return network


def _descriptive_steps(
    network: Network | Scan, pairs: float, timezone: str | None, checks: bool, seed: int
) -> dict[str, Step]:
    """The parts that need no model."""
    limited = partial(_within_limit, network, pairs)
    steps: dict[str, Step] = {
        "rankings": lambda: _rankings(network, everything=pairs <= MAX_PAIRS),
        "groups": lambda: netstore.groups(limited(MAX_PAIRS, "groups"), seed=seed),
    }
    if network.time_range[0] is not None:
        steps["timeline"] = lambda: netstore.timeline(network, timezone=timezone, max_ties=FOLLOWED_TIES)
        if elapsed_seconds(*network.time_range) is not None:
            steps["rhythm"] = lambda: rhythm(excerpts(cast(Log, network)).sample, timezone)
        if checks or pairs <= MAX_PAIRS:
            steps["anomalies"] = lambda: netstore.anomalies(
                limited(MAX_FLATTENED, "anomalies"), top=3, timezone=timezone
            )
    if set(network.vertices.attributes.columns) - {MODE}:
        steps["mixing"] = lambda: _mixing(limited(MAX_PAIRS, "mixing"))
    return steps


def _rankings(network: Network | Scan, *, everything: bool) -> dict[str, Ranking]:
    """The busiest vertices, and with `everything` the other rankings that suit the network."""
    wanted: dict[str, dict[str, Any]] = {}
    if everything:
        wanted |= {"pagerank": {"by": "pagerank"}} if network.directed and not network.modes else {}
        if isinstance(network, Interactions):
            wanted |= {"partners": {"by": "partners"}}
            wanted |= {"repeated": {"of": "pairs" if network.kind == "edge" else "interactions"}}
        for values in [each for each in network.attributes if each.dtype.is_numeric()][:MAX_SUMMED]:
            by = f"sum:{values.name}"
            wanted[f"highest {by}"] = {"by": by}
            wanted |= {f"lowest {by}": {"by": by, "lowest": True}} if (values < 0).any() else {}
    found = {"degree": netstore.rank(network)}
    for name, options in wanted.items():
        with suppress(InputError):  # Such as an attribute that is always missing.
            ranking = netstore.rank(network, **options)
            if name != "repeated" or ranking.rows["value"][0] > 1:
                found[name] = ranking
    return found


def _mixing(network: Network) -> dict[str, Mixing]:
    """Mixing by each attribute that is a number or divides the vertices into classes, the strongest first."""
    found: list[Mixing] = []
    for values in network.vertices.attributes:
        usable = values.dtype.is_numeric() or values.drop_nulls().n_unique() <= values.count() / 2
        if usable and values.name != MODE and len(found) < MAX_MIXED:
            with suppress(InputError):  # Such as an attribute that only one mode has.
                found.append(netstore.mixing(network, values.name))
    found.sort(key=lambda mixing: -abs(mixing.assortativity or 0))
    return {mixing.by: mixing for mixing in found if mixing.assortativity is not None}


def _model_steps(
    data: Any, pairs: float, found: dict[str, Any], horizon: Span | None, checks: bool, seed: int
) -> dict[str, Step]:
    """The fits, tests and forecast, in order. A step may use what earlier ones have `found`."""
    relational, limited = data.unit == Interactions.unit, partial(_within_limit, data, pairs)

    def test(hypothesis: str, **options: Any) -> Step:
        return lambda: netstore.test(hypothesis, representative(data), seed=seed, **options)

    def earlier(part: str) -> Any:
        if part not in found:
            raise FitError(f"It needs the {part}.")
        return found[part]

    def fit() -> Fit:
        if relational:
            return netstore.fit(baseline_model(data), data, seed=seed)
        from netstore.inference.graph_comparison import fit_best

        return fit_best(earlier("comparison"), data, seed=seed)

    steps: dict[str, Step] = {"comparison": lambda: netstore.compare(representative(data), seed=seed)}
    slower: dict[str, Step] = {}
    slower["check"] = lambda: netstore.check(earlier("fit"), limited(math.inf, "check"), seed=seed)
    if relational or horizon is not None:
        steps["forecast"] = lambda: netstore.forecast(data, horizon, seed=seed)
    steps["fit"] = fit
    if isinstance(data, History):
        steps |= {"exchangeability": test("exchangeability"), "levy": test("levy")}
    else:
        slower["power_law"] = lambda: netstore.test("power-law", data, seed=seed)
    if relational:
        steps["exchangeability"] = test("exchangeability", replicates=199)
        if has_order(data) and model_class(EXPLAINER).compared_by_default(data):
            steps["drivers"] = lambda: _drivers(representative(data), seed)
        slower["sparsity"] = lambda: earlier("fit").sparsity_test()
        slower["flattening"] = lambda: netstore.flattening(limited(MAX_FLATTENED, "flattening"))
    return steps | slower if checks else steps


def _drivers(log: Interactions, seed: int) -> Fit:
    """A quick fit of the model that explains who interacts next."""
    family, notes = model_class(EXPLAINER), []
    if log.rows > DRIVER_ROWS:
        log = log.take(np.arange(log.rows - DRIVER_ROWS, log.rows)).without_isolates()
        notes.append(f"Only the latest {DRIVER_ROWS:,} rows were used.")
    if not family.quick(log, {}):
        raise InputError(f"The fit takes a while here. Run `netstore fit {family.name}` if you want it.")
    fit = family.fit(log, events=DRIVER_EVENTS, seed=seed)
    return replace(fit, notes=(*fit.notes, *notes))


def _without_duplicates(found: dict[str, Any]) -> dict[str, Any]:
    """Drop what the fit implies where another part estimates it, and the exponent of a rejected power law."""
    if (tail := found.get("power_law")) and tail.exponent.low is None:
        found = found | {"power_law": replace(tail, exponent=Estimate(None))}
    if fit := found.get("fit"):
        topics = [topic for part, topic in _SUPERSEDES.items() if part in found]
        found = found | {"fit": fit.without_topics(topics)}
    return found
