"""A function's keyword-only parameters are its options. These helpers list them and check users' values."""

import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

from netstore.core.errors import InputError


def keyword_options(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return a function's keyword-only parameters by name."""
    return {p.name: p for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY}


def check_options(function: Callable[..., Any], options: Mapping[str, Any], who: str) -> None:
    """Refuse options that the function does not take, and ask for those that it needs."""
    known = keyword_options(function)
    if not any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values()):
        for name in options.keys() - known.keys():
            raise InputError(f"{who} has no option {name!r}. It takes: {', '.join(known) or 'none'}.")
    for name, parameter in known.items():
        if parameter.default is parameter.empty and name not in options:
            raise InputError(f"{who} needs the option {name!r}.")


def whole_number(value: Any, name: str, low: int, high: float = math.inf, *, optional: bool = False) -> None:
    """Refuse the argument `name` unless it is a whole number in a range, or is `optional` and None."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (low <= value <= high if whole else optional and value is None):
        upper = "" if high == math.inf else f" to {high:,}"
        raise InputError(f"`{name}` is {value!r}; give a whole number from {low:,}{upper}.")
