"""Rewiring and graph-valued Levy processes (chapter 11)."""
