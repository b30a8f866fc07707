"""Figures for a population, from a sample and the record of how it was drawn."""

from netstore.inference.estimates.findings import Estimates, PopulationFigure
from netstore.inference.estimates.population import estimate

__all__ = ["Estimates", "PopulationFigure", "estimate"]
