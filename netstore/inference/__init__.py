"""Forecasts, comparison, tests, design-based estimates and studies."""
