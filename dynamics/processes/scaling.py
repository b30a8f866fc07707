"""Changes by a multiple of what a process started with, as in `form = { times = 0, pairs = "between" }`.

A coefficient on a logarithmic scale is shifted instead, as in `"same(class)" = { plus = 0.69 }`. A what-if
that starts from a fit then need not spell out the fitted values.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.models.parameters import NON_NEGATIVE

_KEYS = ("times", "pairs", "blocks")


def is_scaling(value: Any) -> bool:
    """Whether a change gives this value as a multiple or a shift."""
    return isinstance(value, Mapping) and not value.keys().isdisjoint((*_KEYS, "plus"))


def scaled(
    name: str, scaling: Mapping[str, Any], first: Any, now: Any = None, labels: Sequence[Any] = ()
) -> Any:
    """A multiple of a parameter's `first` value. Pairs of blocks not chosen stay as they are `now`."""
    if scaling.keys() == {"plus"} and all(type(each) in (int, float) for each in (first, scaling["plus"])):
        return first + scaling["plus"]
    if "times" not in scaling or scaling.keys() - _KEYS:
        raise InputError(
            f"{name} is {dict(scaling)}; give `times`, and perhaps `pairs` and `blocks`; or a number as "
            "`plus`."
        )
    factor = scaling["times"]
    if not isinstance(factor, int | float):
        raise InputError(f"`times` for {name} is {factor!r}; it must be a number from 0.")
    NON_NEGATIVE.check(factor, f"`times` for {name}")
    if np.asarray(first).dtype.kind not in "iuf":
        raise InputError(f"{name} started with no number to multiply, so give its new value.")
    multiple = factor * np.asarray(first)
    if len(scaling) == 1:
        return multiple.tolist()
    if len(labels) < 2:
        raise InputError(f"{name} has no blocks to choose among, so give `times` alone.")
    return np.where(_chosen(scaling, labels), multiple, now).tolist()


def _chosen(scaling: Mapping[str, Any], labels: Sequence[Any]) -> np.ndarray:
    """The pairs of blocks that are of the kind `pairs`, and have an end in one of `blocks`."""
    same = np.eye(len(labels), dtype=bool)
    kinds = {"all": np.ones_like(same), "within": same, "between": ~same}
    rows = {str(label): row for row, label in enumerate(labels)}
    blocks = scaling.get("blocks", labels)
    named = np.zeros(len(labels), bool)
    for block in blocks if isinstance(blocks, list | tuple) else [blocks]:
        named[choose(rows, str(block), "block")] = True
    return choose(kinds, str(scaling.get("pairs", "all")), "kind of pairs") & (named[:, None] | named)
