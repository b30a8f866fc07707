"""Exponential families of graphs and of their transitions (chapter 2, and eq. 11.3)."""

MODELS: dict[str, str] = {
    "dyad-independence": "dyad_independence:DyadIndependence",
    "p1": "p1:P1",
    "ergm": "ergm:ERGM",
    "tergm": "tergm:TERGM",
}
