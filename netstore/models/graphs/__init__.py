"""What the families of models for graphs and histories share. It holds no model of its own."""
