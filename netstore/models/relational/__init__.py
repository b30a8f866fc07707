"""Edge-exchangeable and related laws for interactions (chapters 9 and 10)."""

MODELS: dict[str, str] = {"hollywood": "hollywood:Hollywood"}
