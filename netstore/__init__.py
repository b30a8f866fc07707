"""Statistics for networks made of interactions, kept whole in Neo4j."""

from netstore.lazy import exports

_EXPORTS = {
    name: f"netstore.{module}"
    for module, names in {
        "errors": ("FitError", "InputError", "NetstoreError", "StoreError"),
        "networks": ("Graph", "History", "Interactions", "Vertices"),
        "networks.conversions": ("as_edges", "bin_waves", "project", "threshold"),
        "formats": (
            "read",
            "write",
            "to_igraph",
            "to_networkx",
            "to_pandas",
            "to_polars",
            "to_scipy",
            "to_xgi",
        ),
        "store": ("Store",),
        "stats.summary": ("describe",),
        "stats.degrees": ("degree_distribution",),
        "sampling": ("sample",),
        "inference.analysis": ("analyze",),
        "inference.checks": ("check",),
        "inference.coherence": ("coherence",),
        "inference.comparison": ("compare",),
        "inference.estimates": ("estimate",),
        "inference.fitting": ("fit",),
        "inference.flattening": ("flattening",),
        "inference.forecast": ("forecast",),
        "inference.hypotheses": ("test",),
        "inference.predict": ("predict",),
        "inference.study": ("study",),
        "report.plots": ("plot",),
        "report.page": ("write_report",),
    }.items()
    for name in names
}

__all__ = list(_EXPORTS)
__getattr__ = exports(__name__, _EXPORTS)
