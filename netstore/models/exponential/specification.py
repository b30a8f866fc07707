"""The parameters that every model with ERGM terms has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from netstore.errors import InputError, choose
from netstore.models.exponential.formula import Term
from netstore.models.exponential.setting import Setting, vertex_table
from netstore.models.exponential.terms import needs_direction
from netstore.models.parameters import REAL
from netstore.networks import columns

#: In the order of the statistics, or by their labels.
Coefficients = Sequence[float] | Mapping[str, float] | np.ndarray | float


def settle_setting(model: Any, terms: Sequence[Term]) -> Setting:
    """Put a new model's `directed`, `vertices` and `covariates` in the form that JSON keeps."""
    directed = needs_direction(terms) if model.directed is None else model.directed
    vertices = vertex_table(model.vertices)
    setting = Setting.described(vertices, directed, model.covariates)
    columns.settle(model, directed=directed, vertices=vertices, covariates=setting.covariates or None)
    return setting


def labelled(coefficients: Coefficients, labels: Sequence[str], model: str) -> dict[str, float]:
    """The coefficients by label, in the order of the statistics."""
    if isinstance(coefficients, Mapping):
        for label in coefficients:
            choose(dict.fromkeys(labels), label, "statistic")
        coefficients = [coefficients[label] for label in labels if label in coefficients]
    REAL.check(coefficients, f"A coefficient of {model}")
    values = np.atleast_1d(np.asarray(coefficients, float))
    if values.shape != (len(labels),):
        raise InputError(
            f"The terms need one coefficient for each of {', '.join(labels)}; that is {len(labels)}, not {values.size}."
        )
    return dict(zip(labels, values.tolist(), strict=True))


def fitted_setting(setting: Setting) -> dict[str, Any]:
    """The parameters that put a fitted model on the observed vertices."""
    return {"directed": setting.directed, "vertices": setting.table, "covariates": setting.covariates}
