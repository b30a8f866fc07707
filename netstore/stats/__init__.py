"""Statistics of a network as it is, with no model."""
