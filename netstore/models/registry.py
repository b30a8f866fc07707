"""Every model by its name on the command line. Each family lists its own in a table."""

from __future__ import annotations

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from netstore.core.errors import choose
from netstore.models import dynamic, exponential, growth, latent, relational

if TYPE_CHECKING:
    from netstore.models.contract import Model

#: Name to "module:Class". A model's module is imported only when it is used.
MODELS: dict[str, str] = {
    name: f"{family.__name__}.{where}"
    for family in (relational, exponential, growth, latent, dynamic)
    for name, where in family.MODELS.items()
}


def model_class(name: str) -> type[Model]:
    """The model of this name."""
    return resolve_name(choose(MODELS, name, "model"))


def build(record: Mapping[str, Any]) -> Model:
    """A law from a table that holds its name under `model`, and its parameters."""
    parameters = dict(record)
    return model_class(str(parameters.pop("model"))).from_parameters(parameters)
