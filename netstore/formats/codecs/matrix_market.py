"""Matrix Market, by SciPy. Vertices are named from 1, as the file numbers them."""

import io

from netstore.core.errors import InputError
from netstore.formats.files import File, naming_errors
from netstore.formats.limits import check_declared
from netstore.formats.options import Options
from netstore.formats.tables.matrices import from_matrix
from netstore.networks import Network


def read_matrix_market(file: File, options: Options) -> Network:
    """Read an adjacency or incidence matrix."""
    from scipy import io as scipy_io

    data = file.utf8.lstrip()
    data += b"" if data.endswith(b"\n") else b"\n"
    data = b"%" + data if data.startswith(b"%Matrix") else data  # As the Network Repository writes it.
    with naming_errors(file.name, "Matrix Market", ValueError, OverflowError, RuntimeError, TypeError):
        rows, across, entries, _, _, symmetry = scipy_io.mminfo(io.BytesIO(data))
        check_declared(max(rows, across), file.name)
        if entries > 2 * len(data):
            raise InputError(f"{file.name} declares {entries:,} entries, and is too short to hold them.")
        matrix = scipy_io.mmread(io.BytesIO(data))
    return from_matrix(matrix, file.name, options, first=1, directed=symmetry != "symmetric")
