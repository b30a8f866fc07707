"""A law from the parameters that the user gave, with the model's example supplying the rest."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from netstore.errors import InputError
from netstore.models import model_class
from netstore.models.contract import Model
from netstore.results import plain


@dataclass(frozen=True)
class ChosenLaw:
    """A law, and the names of the parameters that came from its model's example."""

    law: Model
    from_example: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = {name: value for name, value in plain(self.law.parameters).items() if value is not None}
        listed = ", ".join(
            f"{name}={textwrap.shorten(json.dumps(value), 60, placeholder=' ...')}"
            for name, value in values.items()
        )
        supplied = f"; its example supplied {', '.join(self.from_example)}" if self.from_example else ""
        return f"{self.law.name} ({listed}{supplied})"


def with_example(model: Model | str, parameters: Mapping[str, Any]) -> ChosenLaw:
    """The named model with these parameters. The example is used only if they do not make a law alone."""
    if isinstance(model, Model):
        return ChosenLaw(model.changed(**parameters) if parameters else model)
    family = model_class(model)
    if parameters:
        with suppress(InputError):
            return ChosenLaw(family.from_parameters(parameters))
    law = family.example().changed(**parameters)
    return ChosenLaw(
        law, tuple(k for k, value in law.parameters.items() if k not in parameters and value is not None)
    )
