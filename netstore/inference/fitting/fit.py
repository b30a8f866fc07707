"""Fits that respect the sampling scheme."""

from __future__ import annotations

from typing import Any

from netstore.core.errors import InputError
from netstore.core.options import check_options
from netstore.models.context import biasing_step, mismatch
from netstore.models.contract import Fit, Model, model_class
from netstore.networks import Interactions, Provenance, require_network
from netstore.scans import Scan

#: A correction simulates the population a few hundred times, so a larger one is refused.
MAX_TOTAL_DEGREE = 20_000_000


def fit(model: str | type[Model], network: Any, *, ignore_scheme: bool = False, **options: Any) -> Fit:
    """Estimate a model's parameters for the population that a network came from, and check the model.

    A network that is not a sample, or whose scheme the model is coherent with, is fitted directly. Otherwise
    the fit is corrected for the recorded scheme by simulation, where the model allows that.

    Args:
        model: A model's name or class.
        network: The data. A scan is loaded, except for the Hollywood model, which needs only its degrees and
            checks its repetition on the latest rows.
        ignore_scheme: Describe the sample itself, as though it were a direct draw.
        **options: Those of this model's fit, such as `level`. `netstore models NAME` lists them.

    Returns:
        The estimates. If `adequate` is False they only describe the data, and nothing is concluded from them.

    Raises:
        InputError: If the model cannot be fitted to this network, or the scheme cannot be corrected for.
        FitError: If the estimator fails.

    Examples:
        >>> from netstore.models import Hollywood
        >>> fit("hollywood", Hollywood(alpha=0.6, theta=50).simulate(5000, seed=1)).adequate
        True
    """
    family = model_class(model)
    if not isinstance(network := family.in_usable_form(network), Scan):
        require_network(network, "A fit")
    fits = family.can("fit") and isinstance(network, (Scan, family.value, *family.also_fits))
    family = family.for_network(network) if fits else family
    first = biasing_step(family, network, options) if fits and not ignore_scheme else None
    if first is None:
        return family.fit(network, ignore_scheme=True, **options)
    steps = list(network.provenance.steps())
    steps = steps[steps.index(first) :: -1]
    if obstacle := _obstacle(family, steps):
        raise InputError(
            f"{mismatch(family, network, options)} It cannot be corrected by simulation, because {obstacle}. "
            "To describe the sample itself, pass `ignore_scheme=True`."
        )
    from netstore.inference.fitting.sampled import corrected_fit
    from netstore.sampling import Design

    check_options(corrected_fit, options, f"Fitting {family.name} to a {first.name} sample")
    network = network.load() if isinstance(network, Scan) else network
    assert isinstance(network, Interactions)
    return corrected_fit(family, network, [Design.of(step) for step in steps], **options)


def _obstacle(family: type[Model], steps: list[Provenance]) -> str | None:
    """Why these steps cannot be repeated on simulated populations, or None if they can."""
    if not family.can("correct"):
        return f"the {family.name} model has no such correction"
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
