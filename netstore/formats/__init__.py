"""Files and other libraries' objects, to and from the three values."""

from netstore.lazy import exports

_EXPORTS = {
    name: f"netstore.formats.{module}"
    for module, names in {
        "reading": ("read",),
        "writing": ("check_destination", "write"),
        "appending": ("Appender",),
        "objects": ("to_igraph", "to_networkx", "to_pandas", "to_polars", "to_scipy", "to_xgi"),
    }.items()
    for name in names
}

__all__ = list(_EXPORTS)
__getattr__ = exports(__name__, _EXPORTS)
