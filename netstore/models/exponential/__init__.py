"""Exponential families of graphs and of their transitions (chapter 2, and eq. 11.3)."""
