"""Whether a model survives a sampling scheme (chapter 5)."""

from netstore.inference.coherence.verdict import Coherence, coherence

__all__ = ["Coherence", "coherence"]
