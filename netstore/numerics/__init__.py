"""Numerical methods that know nothing of networks: optimisers, intervals and Monte Carlo tests."""
