"""What a scheme does to estimates: many samples of one known population."""

from netstore.inference.study.plan import study
from netstore.inference.study.summary import Study

__all__ = ["Study", "study"]
