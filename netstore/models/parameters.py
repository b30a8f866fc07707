"""Parameters: their declared domains, and reading them from the command line or a scenario."""

import dataclasses
import functools
import math
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from netstore.core.errors import InputError


@dataclass(frozen=True)
class Domain:
    """The interval in which a number, or every entry of an array, must lie."""

    low: float = -math.inf
    high: float = math.inf
    #: Brackets as in mathematics: "[)" includes the lower end only.
    ends: str = "[]"

    def check(self, value: Any, what: str) -> None:
        try:
            values = np.asarray(value, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"{what} is {value!r}; it must be numeric, in {self}.") from None
        above = values >= self.low if self.ends[0] == "[" else values > self.low
        below = values <= self.high if self.ends[1] == "]" else values < self.high
        wrong = ~(above & below & np.isfinite(values))
        if wrong.any():
            raise InputError(f"{what} is {values[wrong].flat[0]:g}; it must lie in {self}.")

    def __str__(self) -> str:
        opening = self.ends[0] if math.isfinite(self.low) else "("
        closing = self.ends[1] if math.isfinite(self.high) else ")"
        return f"{opening}{self.low:g}, {self.high:g}{closing}"


REAL = Domain()
POSITIVE = Domain(0, ends="(]")
NON_NEGATIVE = Domain(0)
PROBABILITY = Domain(0, 1)
BELOW_ONE = Domain(0, 1, "[)")


def parameter(domain: Domain, default: Any = dataclasses.MISSING) -> Any:
    """A dataclass field whose value, unless it is None, is checked against a domain."""
    return dataclasses.field(default=default, metadata={"domain": domain})


def check_domains(owner: Any) -> None:
    """Check every field of a model or scheme that declares a domain."""
    for field in dataclasses.fields(owner):
        value = getattr(owner, field.name)
        if "domain" in field.metadata and value is not None:
            field.metadata["domain"].check(value, f"The {owner.name} parameter {field.name}")


_hints = functools.cache(typing.get_type_hints)


def coerce(cls: type, values: Mapping[str, Any], who: str, *, partial: bool = False) -> dict[str, Any]:
    """Check values against a dataclass's fields and annotations. A list becomes a declared array."""
    fields = {field.name: field for field in dataclasses.fields(cls) if field.init}
    for name in values.keys() - fields.keys():
        raise InputError(f"{who} has no parameter {name!r}. It takes: {', '.join(fields) or 'none'}.")
    missing = [
        name
        for name, field in fields.items()
        if name not in values and field.default is field.default_factory is dataclasses.MISSING
    ]
    if missing and not partial:
        raise InputError(
            f"{who} needs a value for {' and '.join(missing)}: pass `{missing[0]}=VALUE`. "
            f"`netstore models {who}` explains the parameters, with examples."
        )
    hints = _hints(cls)
    return {
        name: _convert(value, hints[name], f"The {who} parameter {name}") for name, value in values.items()
    }


def _convert(value: Any, hint: Any, what: str) -> Any:
    accepted = set(typing.get_args(hint) if typing.get_origin(hint) is type(int | str) else [hint])
    if isinstance(value, list) and np.ndarray in accepted:
        try:
            array = np.asarray(value)
        except ValueError:
            raise InputError(f"{what} must be a list, or a list of lists of one length.") from None
        return array
    if accepted <= {int, float, bool, str, type(None)}:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) is int and int not in accepted and float in accepted:
            return float(value)
        if type(value) is float and float not in accepted and int in accepted and value.is_integer():
            return int(value)
        if type(value) not in accepted:
            words = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
            wanted = " or ".join(word for kind, word in words.items() if kind in accepted)
            raise InputError(f"{what} is {value!r}; it must be {wanted}.")
    return value
