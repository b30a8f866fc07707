"""Checking a document against the HIF schema. A general validator would take far longer than the reading."""

from collections.abc import Callable
from functools import partial
from itertools import chain, repeat
from types import EllipsisType
from typing import Any

from netstore.core.errors import InputError
from netstore.formats import limits

#: The values of each field, over a list of records. None stands where a record lacks the field.
Fields = dict[str, list[Any]]
#: Each key of `attrs` is a field whose name begins so. It may be null, so an ellipsis stands for its absence.
ATTRIBUTE = "attrs."

#: For each list in a document, the fields that its records need and those that they may have.
_PARTS = {
    "nodes": ({"node"}, {"node", "weight", "attrs"}),
    "edges": ({"edge"}, {"edge", "weight", "attrs"}),
    "incidences": ({"edge", "node"}, {"edge", "node", "weight", "attrs", "direction"}),
}
_NETWORK_TYPES = ("undirected", "directed", "asc")
#: The types that are plainly right for each field. An ellipsis stands for a field that is absent.
_USUAL: dict[str, set[type]] = {
    **{name: {str, int} for name in ("edge", "node")},
    "weight": {int, float, EllipsisType},
    "attrs": {dict, EllipsisType},
    "direction": {str, EllipsisType},
}


class Records:
    """One of a document's lists, taken a part at a time and kept by field, with its first `fault`.

    Equal ids share one object through `texts`, so that the fields take far less memory than the records.
    """

    def __init__(self, part: str, texts: dict[str, str]) -> None:
        self._part, self._texts, self._count = part, texts, 0
        self.fields: Fields = {name: [] for name in _PARTS[part][0]}
        self.fault: str | None = None

    def extend(self, records: list[Any]) -> None:
        """Check further records, and add their values to the fields."""
        if self.fault:
            return
        fields, plainly_valid = _fields(records, *_PARTS[self._part], self._texts)
        for number, record in enumerate([] if plainly_valid else records, self._count + 1):
            if fault := _record_fault(record, *_PARTS[self._part]):
                self.fault = f"entry {number:,} of {self._part!r} {fault}"
                return
        fields |= attribute_fields(fields.pop("attrs", []))
        for name in self.fields | fields:
            absent = ... if name.startswith(ATTRIBUTE) else None
            if name not in self.fields:
                self.fields[name] = [absent] * self._count
            self.fields[name] += fields.get(name) or repeat(absent, len(records))
        limits.check_keys(sum(name.startswith(ATTRIBUTE) for name in self.fields))
        self._count += len(records)


def attribute_fields(attrs: list[Any]) -> Fields:
    """A field for each key of some records' `attrs`."""
    attrs = [each or {} for each in attrs]
    keys = dict.fromkeys(chain.from_iterable(attrs))
    limits.check_keys(len(keys))
    return {f"{ATTRIBUTE}{key}": list(map(dict.get, attrs, repeat(key), repeat(...))) for key in keys}


def record_lists() -> dict[str, Callable[[], Records]]:
    """For each of one document's lists, a function that makes its empty `Records`."""
    texts: dict[str, str] = {}
    return {part: partial(Records, part, texts) for part in _PARTS}


def checked_fields(document: Any, name: str) -> list[Fields]:
    """The fields of a valid document's nodes, edges and incidences, each a list or its `Records`."""
    if fault := _document_fault(document):
        raise InputError(f"{name} is not valid HIF: {fault}.")
    found = []
    for part, make in record_lists().items():
        if not isinstance(records := document.get(part, []), Records):
            (records := make()).extend(document.get(part, []))
        if records.fault:
            raise InputError(f"{name} is not valid HIF: {records.fault}.")
        found.append(records.fields)
    return found


def _document_fault(document: Any) -> str | None:
    """How a document's top level breaks the schema, if it does."""
    if not isinstance(document, dict):
        return "it is not a JSON object"
    if unknown := document.keys() - {*_PARTS, "network-type", "metadata"}:
        return f"it has the unknown field {min(unknown)!r}"
    if "incidences" not in document:
        return "it has no 'incidences'"
    if document.get("network-type", "asc") not in _NETWORK_TYPES:
        return f"its 'network-type' is {document['network-type']!r}, not one of {', '.join(_NETWORK_TYPES)}"
    if not isinstance(document.get("metadata", {}), dict):
        return "its 'metadata' is not an object"
    odd = [part for part in _PARTS if not isinstance(document.get(part, []), list | Records)]
    return f"its {odd[0]!r} is not a list" if odd else None


def _fields(
    records: list[Any], needed: set[str], allowed: set[str], texts: dict[str, str]
) -> tuple[Fields, bool]:
    """The fields, and whether all records are valid as far as can be seen without a loop in Python."""
    objects = all(issubclass(type_, dict) for type_ in set(map(type, records)))
    if not objects or not (present := needed.union(*records)) <= allowed:
        return {}, False
    fields, valid = {}, True
    for name in present:
        values: list[Any] = list(map(dict.get, records, repeat(name), repeat(...)))
        types = set(map(type, values))
        valid = (
            valid and types <= _USUAL[name] and (name != "direction" or {*values} <= {"head", "tail", ...})
        )
        if types == {str}:
            values = list(map(texts.setdefault, values, values))
        elif EllipsisType in types:
            values = [None if value is ... else value for value in values]
        fields[name] = values
    return fields, valid


def _record_fault(record: Any, needed: set[str], allowed: set[str]) -> str | None:
    """How one node, edge or incidence breaks the schema, if it does."""
    if not isinstance(record, dict):
        return "is not an object"
    if unknown := record.keys() - allowed:
        return f"has the unknown field {min(unknown)!r}"
    if missing := needed - record.keys():
        return f"has no {min(missing)!r}"
    for name in needed:
        value = record[name]
        if type(value) not in (str, int) and not (type(value) is float and value.is_integer()):
            return f"has the {name} {value!r}, which is neither text nor a whole number"
    if type(record.get("weight", 1)) not in (int, float):
        return f"has the weight {record['weight']!r}, which is not a number"
    if record.get("direction", "head") not in ("head", "tail"):
        return f"has the direction {record['direction']!r}, which is neither head nor tail"
    return None if isinstance(record.get("attrs", {}), dict) else "has 'attrs' that are not an object"
