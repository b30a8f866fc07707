"""Goodness of fit by simulation."""
