"""What the models are, for a user who is choosing one."""

import dataclasses
import inspect
import json
import re
from dataclasses import dataclass

import polars as pl

from netstore.core.options import keyword_options
from netstore.core.results import Result
from netstore.models.contract import model_class
from netstore.models.registry import MODELS


@dataclass(frozen=True)
class Catalogue(Result):
    """A description of one model or of all of them, and a table."""

    about: tuple[str, ...]
    table: pl.DataFrame

    def sentences(self) -> list[str]:
        return list(self.about)

    def to_frame(self) -> pl.DataFrame:
        return self.table


def catalogue() -> Catalogue:
    """Every model, with what it draws and what it can do."""
    rows = [
        {
            "model": name,
            "draws": model.value.__name__,
            "unit": model.unit,
            "fit": "yes" if model.can("fit") else "",
            "stream": "yes" if model.can("arrivals") or model.can("evolve") else "",
        }
        for name, model in zip(MODELS, map(model_class, MODELS), strict=True)
    ]
    return Catalogue(("Every model simulates. `netstore models NAME` explains one.",), pl.DataFrame(rows))


def explain(name: str) -> Catalogue:
    """A model's definition, its parameters and the options of its fit."""
    model = model_class(name)
    about = [re.split(r"\n\n(?:>>>|Examples:)", inspect.cleandoc(model.__doc__ or ""))[0]]
    if model.can("fit") and (options := keyword_options(model.estimate)):
        about.append(f"\nOptions of its fit: {', '.join(f'`{name}=VALUE`' for name in options)}.")
    example = model.example().to_dict()
    rows = [
        {
            "parameter": field.name,
            "needed": "yes" if field.default is field.default_factory is dataclasses.MISSING else "",
            "domain": str(field.metadata.get("domain", "")),
            "example": "" if example[field.name] is None else json.dumps(example[field.name]),
        }
        for field in dataclasses.fields(model)  # type: ignore[arg-type]
        if field.name in example
    ]
    return Catalogue(tuple(about), pl.DataFrame(rows))
