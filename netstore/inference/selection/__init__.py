"""Comparing models on held-out data."""
