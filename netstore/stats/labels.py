"""An attribute of the interactions, read as a label with a few values."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.networks import Interactions


def label_column(network: Interactions, name: str | None) -> pl.Series:
    """Return the attribute of this name, or the only one, as text. A missing value becomes empty text."""
    columns = network.attributes.columns
    if not columns:
        raise InputError(
            "The interactions have no attributes, so there is no label. Read a file with such a column."
        )
    if name is None and len(columns) > 1:
        raise InputError(f"Name the label with `label=NAME`: {', '.join(map(repr, columns))}.")
    column = choose(network.attributes.to_dict(), str(name or columns[0]), "attribute")
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        column = pl.Series(column.name, [None if value is None else str(value) for value in column.to_list()])
    return column.cast(pl.String).fill_null("")


def label_numbers(labels: pl.Series, known: Sequence[str]) -> np.ndarray:
    """Return each label's position among the known ones, or -1."""
    return labels.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
