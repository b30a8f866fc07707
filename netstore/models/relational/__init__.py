"""Edge-exchangeable and related models for interactions (chapters 9 and 10)."""
