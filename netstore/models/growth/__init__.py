"""Graphs that grow one vertex at a time (chapter 4)."""

MODELS: dict[str, str] = {}
