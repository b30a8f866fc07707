"""Speed and memory. Each module has a `rows()` that yields `harness.Row`."""
