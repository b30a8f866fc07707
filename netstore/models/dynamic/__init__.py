"""Rewiring and graph-valued Levy processes (chapter 11)."""

MODELS: dict[str, str] = {
    "rewiring": "rewiring:Rewiring",
    "markov-graphon": "markov_graphon:MarkovGraphon",
    "rewiring-maps": "maps:RewiringMaps",
    "levy": "levy:Levy",
}
