"""The sampling context of a model: which schemes leave its fit valid (section 5.3).

A sample's provenance names the context that its scheme belongs to, if any, and a model declares the contexts
in which it is coherent. `netstore coherence` holds those declarations against the models.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

from netstore.core.errors import InputError
from netstore.networks import Network, Provenance

#: Interactions drawn uniformly without replacement.
INTERACTIONS = "interactions"
#: Edge selection (eq. 9.16).
FIRST_INTERACTIONS = "first interactions"
#: All that lies within vertices chosen without a look at the network (eq. 3.17).
VERTICES = "vertices"
#: Vertex selection (eq. 3.6).
FIRST_VERTICES = "first vertices"
#: All that happened in one stretch of time.
WINDOW = "window"
#: p-sampling and t-selection, which drop the vertices that they isolate (section 7.3.7).
THINNING = "thinning"
#: A sample that holds its whole parent, which suits every model.
CENSUS = "census"

_USUAL = {
    "interaction": (INTERACTIONS, FIRST_INTERACTIONS, WINDOW),
    "vertex": (VERTICES, FIRST_VERTICES, WINDOW),
    "time": (THINNING, WINDOW),
}


class HasContexts(Protocol):
    """The part of a model that says how its data may have been sampled."""

    name: ClassVar[str]
    unit: ClassVar[str]

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]: ...


def usual_contexts(unit: str) -> frozenset[str]:
    """The contexts of an exchangeable, projective model with this unit."""
    return frozenset(_USUAL[unit])


def biasing_step(model: type[HasContexts], network: Network, options: Mapping[str, Any]) -> Provenance | None:
    """The earliest sampling step in the network's provenance under which the model is not coherent."""
    samples = [step for step in network.provenance.steps() if step.origin == "sample"]
    suited = model.contexts(options) | {CENSUS} if samples else frozenset()
    return next((step for step in reversed(samples) if step.details.get("context") not in suited), None)


def mismatch(
    model: type[HasContexts], network: Network, options: Mapping[str, Any] | None = None
) -> str | None:
    """Why this network cannot be taken as a direct draw from the model, or None if it can."""
    step = biasing_step(model, network, options or {})
    if step is None:
        return None
    scheme = step.name + (" with replacement" if step.details.get("settings", {}).get("replace") else "")
    unit = step.details.get("unit", model.unit)
    reason = (
        f"the {model.name} model is not coherent with that scheme"
        if unit == model.unit
        else f"that scheme's unit is the {unit} while the {model.name} model's is the {model.unit}"
    )
    return f"This network was sampled by {scheme}, and {reason}: taken as a direct draw, it would mislead."


def require_coherent(
    model: type[HasContexts], network: Network, options: Mapping[str, Any] | None = None
) -> None:
    """Refuse a sample whose scheme would bias a direct fit."""
    if reason := mismatch(model, network, options):
        raise InputError(
            f"{reason} `netstore.estimate` allows for the scheme, and so does `netstore.fit` where it can. "
            "To take the sample as it is, pass `ignore_scheme=True`."
        )
