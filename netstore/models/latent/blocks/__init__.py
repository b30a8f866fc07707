"""Stochastic blockmodels (section 8.2), and the search for blocks that they share."""
