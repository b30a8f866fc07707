"""Graphs that grow one vertex or one tie at a time (chapter 4)."""
