"""Edge-exchangeable and related models for interactions (chapters 9 and 10)."""

MODELS: dict[str, str] = {
    "hollywood": "hollywood:Hollywood",
    "two-mode-hollywood": "two_mode:TwoModeHollywood",
    "propensity": "propensity:Propensity",
    "relative-propensity": "relative:RelativePropensity",
    "components": "components:Components",
    "markov-components": "components:MarkovComponents",
    "stick-breaking": "stick_breaking:StickBreaking",
    "smoothed-components": "sequential.smoothed:SmoothedComponents",
    "markov": "sequential.markov:Markov",
    "variable-order-markov": "sequential.variable_order:VariableOrderMarkov",
    "smoothed-propensity": "sequential.smoothed:SmoothedPropensity",
    "smoothed-relative-propensity": "sequential.smoothed:SmoothedRelativePropensity",
}
