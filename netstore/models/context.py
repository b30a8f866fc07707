"""The sampling context of a model: which schemes leave its fit valid (section 5.3)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from netstore.errors import InputError
from netstore.networks import Network

if TYPE_CHECKING:
    from netstore.models.contract import Model


def mismatch(model: type[Model], network: Network) -> str | None:
    """Why this network cannot be taken as a direct draw from the model, or None if it can."""
    for step in network.provenance.steps():
        if step.origin == "sample":
            return f"This is a {step.name} sample, and {model.name} is not known to be coherent with that scheme."
    return None


def require_coherent(model: type[Model], network: Network) -> None:
    """Refuse a sample whose scheme would bias a direct fit."""
    if reason := mismatch(model, network):
        raise InputError(f"{reason} To describe the sample itself, pass --ignore-scheme.")
