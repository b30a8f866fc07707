"""Edge-exchangeable and related laws for interactions (chapters 9 and 10)."""

MODELS: dict[str, str] = {
    "hollywood": "hollywood:Hollywood",
    "propensity": "propensity:Propensity",
    "components": "components:Components",
    "stick-breaking": "stick_breaking:StickBreaking",
    "markov": "markov:Markov",
    "relative-propensity": "relative:RelativePropensity",
}
