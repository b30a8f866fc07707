"""Graphs whose ties are independent given their vertices (chapters 6 to 8)."""

MODELS: dict[str, str] = {
    "erdos-renyi": "erdos_renyi:ErdosRenyi",
}
