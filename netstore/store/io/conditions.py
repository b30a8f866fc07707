"""Translating simple SQL conditions to Cypher, so that rows which cannot meet them stay on the server.

A translation keeps at least the rows that Polars would, and Polars then has the last word. The user's values
become parameters, and a column's name is only ever looked up.
"""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from netstore.store.properties import Property

#: For each column that a condition may name: its type, and the Cypher for its value.
Columns = Mapping[str, tuple[pl.DataType, str]]

_VALUE = r"'(?:[^']|'')*'|-?[0-9]{1,15}(?:\.[0-9]+)?(?![\w.])|(?:true|false)\b"
_TOKEN = re.compile(
    rf"""\s*(?:
        (?P<joint>[()]|and\b|or\b)
      | (?P<column>[^\W\d]\w*|"[^"]+")\s*(?:
            (?P<operator><=|>=|<>|!=|==?|<|>)\s*(?P<value>{_VALUE})
          | \bin\s*\((?P<values>\s*(?:{_VALUE})\s*(?:,\s*(?:{_VALUE})\s*)*)\)
          | \bbetween\s+(?P<low>{_VALUE})\s+and\s+(?P<high>{_VALUE})
    ))\s*""",
    re.IGNORECASE | re.VERBOSE,
)


def columns_of(variable: str, properties: list[Property]) -> dict[str, tuple[pl.DataType, str]]:
    """The columns that some properties of a Cypher variable hold."""
    return {prop.column: (prop.codec.dtype, f"{variable}.{prop.quoted}") for prop in properties}


def translate(condition: str, columns: Columns, parameters: dict[str, Any]) -> str | None:
    """Cypher for comparisons of a column with constants, joined by AND and OR, or None for anything else.

    The constants are added to `parameters`. The condition must be valid SQL.
    """
    parts, position = [], 0
    while position < len(condition):
        if not (token := _TOKEN.match(condition, position)):
            return None
        if not (part := token["joint"] or _comparison(token, columns, parameters)):
            return None
        parts.append(part)
        position = token.end()
    return f"({' '.join(parts)})"


def _comparison(token: re.Match[str], columns: Columns, parameters: dict[str, Any]) -> str | None:
    """Cypher for one comparison, IN or BETWEEN, or None if Neo4j and Polars might disagree about it."""
    if (name := token["column"].strip('"')) not in columns:
        return None
    dtype, column = columns[name]
    texts = re.findall(_VALUE, token["values"] or "", re.IGNORECASE) or token.group("value", "low", "high")
    values = [_constant(text, dtype) for text in texts if text is not None]
    operator = {"==": "=", "!=": "<>"}.get(token["operator"], token["operator"])
    # Neo4j and Polars put some text in different orders.
    if None in values or (dtype == pl.String and not token["values"] and operator not in ("=", "<>")):
        return None
    key = f"value{len(parameters)}"
    parameters[key] = values
    if token["low"]:
        test = f"${key}[0] <= {column} <= ${key}[1]"
    else:
        test = f"{column} {operator} ${key}[0]" if operator else f"{column} IN ${key}"
    # To Polars, NaN is the largest number.
    return f"({test} OR isNaN({column}))" if dtype == pl.Float64 else test


def _constant(text: str, dtype: pl.DataType) -> Any:
    """A constant's value, or None unless both systems compare it with this type in the same way."""
    if text.startswith("'"):
        return text[1:-1].replace("''", "'") if dtype == pl.String else None
    if text.isalpha():
        return text.lower() == "true" if dtype == pl.Boolean else None
    if (dtype.is_signed_integer() and dtype != pl.Int128) or dtype == pl.Float64:
        return float(text) if "." in text else int(text)
    return None
