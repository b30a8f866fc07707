"""Statistics for networks made of interactions, kept whole in Neo4j."""

from netstore.lazy import exports

_EXPORTS = {
    name: f"netstore.{module}"
    for module, names in {
        "errors": ("FitError", "InputError", "NetstoreError", "StoreError"),
        "networks": ("Graph", "History", "Interactions", "Vertices"),
        "networks.conversions": ("as_edges", "bin_waves", "project", "threshold"),
        "formats": ("read", "write"),
        "store": ("Store",),
        "stats.summary": ("describe",),
    }.items()
    for name in names
}

__all__ = list(_EXPORTS)
__getattr__ = exports(__name__, _EXPORTS)
