"""A model from the parameters that the user gave, with the model's example supplying the rest."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from netstore.core.errors import InputError
from netstore.core.results import plain
from netstore.models.contract import Model, model_class


@dataclass(frozen=True)
class ChosenModel:
    """A model, and the names of the parameters that came from its family's example."""

    model: Model
    from_example: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = {name: value for name, value in plain(self.model.parameters).items() if value is not None}
        pairs = ", ".join(
            f"{name}={textwrap.shorten(json.dumps(value), 60, placeholder=' ...')}"
            for name, value in values.items()
        )
        supplied = f"; its example supplied {', '.join(self.from_example)}" if self.from_example else ""
        return f"{self.model.name} ({pairs}{supplied})"


def with_example(
    model: Model | str, parameters: Mapping[str, Any], schemes: Collection[str] = ()
) -> ChosenModel:
    """The named model with these parameters. The example is used only if they do not make a model alone.

    A model whose kind of interaction is left open draws the kind that one of the `schemes` is named for.
    """
    if isinstance(model, Model):
        return ChosenModel(model.changed(**parameters) if parameters else model)
    family = model_class(model)
    example = family.example()
    kinds = [kind for kind in ("path", "hyperedge") if f"{kind}s" in schemes and "kind" in example.parameters]
    values = {"kind": kinds[0], **parameters} if kinds else parameters
    if filled := family.example_values(parameters):
        return ChosenModel(family.from_parameters({**filled, **parameters}), tuple(filled))
    if parameters:
        with suppress(InputError):
            return ChosenModel(family.from_parameters(values))
    supplied = (
        name for name, value in example.parameters.items() if name not in values and value is not None
    )
    with suppress(InputError):
        return ChosenModel(example.changed(**values), tuple(supplied))
    # The example's values do not suit these, so the refusal is of what the user gave or left out.
    return ChosenModel(family.from_parameters(values))
