"""Graphs whose ties are independent given their vertices (chapters 6 to 8)."""
