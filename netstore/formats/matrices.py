"""Adjacency and incidence matrices to a network."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.files import File, blaming
from netstore.formats.graphs import graph_or_log
from netstore.formats.limits import check_declared
from netstore.formats.options import Options
from netstore.networks import Interactions, Network, Vertices, columns


def read_matrix_market(file: File, options: Options) -> Network:
    """Matrix Market, by SciPy. Vertices are named from 1, as the file numbers them."""
    from scipy import io as scipy_io

    data = file.utf8.lstrip()
    data += b"" if data.endswith(b"\n") else b"\n"
    data = b"%" + data if data.startswith(b"%Matrix") else data  # As the Network Repository writes it.
    with blaming(file.name, "Matrix Market", ValueError, OverflowError, RuntimeError, TypeError):
        rows, across, entries, _, _, symmetry = scipy_io.mminfo(io.BytesIO(data))
        check_declared(max(rows, across), file.name)
        if entries > 2 * len(data):
            raise InputError(f"{file.name} declares {entries:,} entries, and is too short to hold them.")
        matrix = scipy_io.mmread(io.BytesIO(data))
    return from_matrix(matrix, file.name, options, first=1, directed=symmetry != "symmetric")


def from_matrix(matrix: Any, name: str, options: Options, first: int, directed: bool) -> Network:
    """An adjacency matrix or, for `--kind hyperedge`, an incidence matrix with a row for each vertex."""
    from scipy import sparse

    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must have two dimensions and real entries.")
    check_declared(max(matrix.shape), name)
    entries = sparse.csr_array(matrix, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    vertices = Vertices.unchecked(pl.Series(np.arange(matrix.shape[0]) + first).cast(pl.String))
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(entries.indptr))
    across, values = entries.indices, entries.data
    if options.kind == "hyperedge":
        order = np.argsort(across, kind="stable")
        sizes = np.unique(across, return_counts=True)[1]
        return Interactions(
            vertices,
            rows[order],
            columns.offsets_of(sizes),
            kind="hyperedge",
            directed=False,
            member_attributes=_weights(values[order]),
        )
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} is {matrix.shape[0]:,} by {matrix.shape[1]:,}, so it is no adjacency matrix. If its "
            "rows are vertices and its columns are interactions, pass --kind hyperedge."
        )
    kept = slice(None) if directed else rows <= across
    edges = Interactions.from_pairs(
        vertices, rows[kept], across[kept], directed=directed, attributes=_weights(values[kept])
    )
    return graph_or_log(edges, name, options if edges.attributes.width else replace(options, columns=None))


def _weights(values: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"weight": values} if (values != 1).any() else None)
