"""Sampling schemes (chapter 3). Each is written once, against the primitives of a `Population`."""

from netstore.sampling.design import Design
from netstore.sampling.registry import SCHEMES, build_scheme, recorded_scheme, sample, scheme_class
from netstore.sampling.scheme import Scheme

__all__ = ["SCHEMES", "Design", "Scheme", "build_scheme", "recorded_scheme", "sample", "scheme_class"]
