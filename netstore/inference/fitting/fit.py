"""Fits that respect the sampling scheme."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from netstore.core.errors import InputError
from netstore.core.options import check_options
from netstore.models.context import biasing_step, mismatch
from netstore.models.contract import Fit, Model, model_class
from netstore.networks import Network, Provenance, require_network

#: The models that can be fitted through a scheme, by simulating it.
CORRECTIONS = {"hollywood": "netstore.inference.fitting.sampled:corrected_fit"}

#: A correction simulates the population a few hundred times, so a larger one is refused.
MAX_TOTAL_DEGREE = 20_000_000


def fit(model: str | type[Model], network: Network, *, ignore_scheme: bool = False, **options: Any) -> Fit:
    """Estimate a model's parameters for the population that a network came from.

    A network that is no sample, or whose scheme the model is coherent with, is fitted directly. Otherwise
    the fit is corrected for the recorded scheme by simulation, or refused with the mismatch named.
    `ignore_scheme` describes the sample itself instead.
    """
    require_network(network, "A fit")
    law = model_class(model) if isinstance(model, str) else model
    fits = law.can("fit") and isinstance(network, (law.value, *law.also_fits))
    first = biasing_step(law, network, options) if fits and not ignore_scheme else None
    if first is None:
        return law.fit(network, ignore_scheme=True, **options)
    steps = list(network.provenance.steps())
    steps = steps[steps.index(first) :: -1]
    if obstacle := _obstacle(law, steps):
        raise InputError(
            f"{mismatch(law, network, options)} It cannot be corrected by simulation, because {obstacle}. "
            "To describe the sample itself, pass --ignore-scheme."
        )
    from netstore.sampling import Design

    correct = resolve_name(CORRECTIONS[law.name])
    check_options(correct, options, f"Fitting {law.name} to a {first.name} sample")
    return correct(network, [Design.of(step) for step in steps], **options)


def _obstacle(law: type[Model], steps: list[Provenance]) -> str | None:
    """Why these steps cannot be repeated on simulated populations, or None if they can."""
    if law.name not in CORRECTIONS:
        return f"only {' and '.join(CORRECTIONS)} has such a correction"
    if steps[0].details.get("parent", {}).get("total_degree", 0) > MAX_TOTAL_DEGREE:
        return (
            f"the population's total degree is past the limit of {MAX_TOTAL_DEGREE:,} (sample by edges first)"
        )
    for step in steps:
        if step.origin != "sample":
            return f"it was converted ({step.name}) after it was sampled"
        if step.name == "traceroute":
            return "its paths are not the population's own interactions"
        if step.name.endswith("selection"):
            return "a simulation has no counterpart of the order or labels that were selected by"
        if step.details.get("settings", {}).keys() & {"names", "start", "end"}:
            return "a simulation has no counterpart of the vertices or times that were named"
    return None
