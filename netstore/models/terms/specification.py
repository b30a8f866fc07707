"""The base of models that hold their own vertex table, and of those with terms and coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.models.contract import Model
from netstore.models.graphs.tables import check_direction
from netstore.models.parameters import REAL
from netstore.models.terms.formula import Term
from netstore.models.terms.setting import Setting, vertex_table
from netstore.models.terms.statistics import attributes, needs_direction, parse, statistics
from netstore.networks import Graph, columns

#: In the order of the statistics, or by their labels.
Coefficients = Sequence[float] | Mapping[str, float] | np.ndarray | float


class OnVertices(Model):
    """A model with the parameters `directed` and `vertices`."""

    _setting: Setting
    _attributes: set[str]

    def _normalise_setting(self, terms: Sequence[Term] = ()) -> None:
        """Put those parameters, and any `covariates`, in the form that JSON keeps."""
        vertices = vertex_table(self.parameters["vertices"])
        setting = _setting_of(self.parameters | {"vertices": vertices}, terms)
        columns.set_fields(self, directed=setting.directed, vertices=vertices)
        columns.set_fields(self, _setting=setting, _attributes=set(attributes(terms)))
        if setting.covariates:
            columns.set_fields(self, covariates=setting.covariates)

    def _check_graph(self, graph: Graph) -> None:
        """Refuse a graph of the other directedness, or one whose attributes are not the model's."""
        check_direction(self._setting.directed, graph, self.name)
        table, theirs = self._setting.table, graph.vertices.attributes
        for name in self._attributes.intersection(theirs.columns):
            ours = table.attribute(name).gather(self._setting.places(graph.vertices) % len(table))
            if not ours.equals(theirs[name].cast(ours.dtype, strict=False)):
                raise InputError(
                    f"The graph's attribute {name!r} is not that of this {self.name} model's vertices. "
                    "Move the model to the graph with model.changed(vertices=graph.vertices)."
                )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(self.name)


class WithTerms(OnVertices):
    """A model that also has the parameters `terms` and `coefficients`, and perhaps `covariates`."""

    _point: np.ndarray

    @classmethod
    def _labels(cls, terms: str, setting: Setting) -> list[str]:
        return [statistic.label for statistic in statistics(parse(terms), setting)]

    @classmethod
    def example_values(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Values for what the given `terms` need and `given` leaves out. Negative ones do not degenerate."""
        if given.get("terms") is None:
            return {}
        terms, values = parse(given["terms"]), dict[str, Any]()
        if "vertices" not in given and (names := list(attributes(terms))):
            values["vertices"] = {name: [1, 1, 2, 2, 3] for name in names}
        if "coefficients" not in given:
            setting = _setting_of({**given, "vertices": vertex_table(given.get("vertices")), **values}, terms)
            values["coefficients"] = dict.fromkeys(cls._labels(given["terms"], setting), -0.5)
        return values

    def _normalise_coefficients(self, labels: Sequence[str]) -> None:
        """Put the coefficients under their labels, and in `_point` in the order of the statistics."""
        given = self.parameters["coefficients"]
        if isinstance(given, Mapping):
            for label in given:
                choose(dict.fromkeys(labels), label, "statistic")
            given = [given[label] for label in labels if label in given]
        if isinstance(given, str):
            raise InputError(f"The coefficients are {given!r}; give a list of numbers, such as [-3, 0.5].")
        REAL.check(given, f"A coefficient of {self.name}")
        point = np.array(given, float, ndmin=1)
        if point.shape != (len(labels),):
            raise InputError(
                f"The terms need one coefficient for each of {', '.join(labels)}; that is {len(labels)}, "
                f"not {point.size}."
            )
        columns.set_fields(self, coefficients=dict(zip(labels, point.tolist(), strict=True)), _point=point)


def _setting_of(given: Mapping[str, Any], terms: Sequence[Term]) -> Setting:
    """The setting of some parameters. Terms decide `directed` if it is not given."""
    directed = needs_direction(terms) if given.get("directed") is None else given["directed"]
    setting = Setting.described(given.get("vertices"), directed, given.get("covariates"))
    return replace(setting, sender=given.get("sender"))


def fitted_setting(setting: Setting) -> dict[str, Any]:
    """The parameters that put a fitted model on the observed vertices."""
    return {"directed": setting.directed, "vertices": setting.table, "covariates": setting.covariates or None}
