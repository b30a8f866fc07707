"""Fitting a model to a network, allowing for how the network was sampled."""
