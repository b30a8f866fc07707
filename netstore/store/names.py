"""What networks and vertices may be called in the store."""

import polars as pl

from netstore.core.errors import InputError

MAX_NETWORK_NAME = 100

#: Neo4j indexes keys of up to about 8,000 bytes, and a vertex's key also holds its network's name.
MAX_VERTEX_NAME_BYTES = 4000


def check_name(name: str) -> None:
    """Refuse a name that cannot be stored, or that a command would take for a file."""
    fits = isinstance(name, str) and name.isprintable() and name.strip() and len(name) <= MAX_NETWORK_NAME
    if not fits or name == "-" or any(mark in name for mark in "./\\"):
        raise InputError(
            f"{name!r:.120} cannot name a stored network. Use 1 to {MAX_NETWORK_NAME} printable characters "
            "with no dot or slash, since those mark a file."
        )


def check_vertex_names(names: pl.Series) -> None:
    """Refuse a name that is too long for Neo4j's index."""
    long = names.filter(names.str.len_bytes() > MAX_VERTEX_NAME_BYTES)
    if len(long):
        raise InputError(
            f"The name of the vertex that begins {long[0][:40]!r} takes {len(long[0].encode()):,} bytes. "
            f"The store's limit is {MAX_VERTEX_NAME_BYTES:,}; keep long text in an attribute."
        )
