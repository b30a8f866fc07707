"""Fits that respect the sampling scheme."""

from typing import Any

from netstore.models import model_class
from netstore.models.contract import Fit, Model
from netstore.networks import Network


def fit(model: str | type[Model], network: Network, *, ignore_scheme: bool = False, **options: Any) -> Fit:
    """Estimate a model's parameters for the population that a network came from."""
    law = model_class(model) if isinstance(model, str) else model
    return law.fit(network, ignore_scheme=ignore_scheme, **options)
