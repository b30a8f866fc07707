"""Estimates of a population's statistics, from a sample and the record of how it was drawn."""

from netstore.inference.estimates.population import estimate
from netstore.inference.estimates.result import Estimates, PopulationEstimate

__all__ = ["Estimates", "PopulationEstimate", "estimate"]
