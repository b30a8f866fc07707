"""Rewiring and graph-valued Levy processes (chapter 11)."""

MODELS: dict[str, str] = {}
