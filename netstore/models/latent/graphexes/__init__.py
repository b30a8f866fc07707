"""Graphex processes, whose size is a length of time (section 7.3)."""
