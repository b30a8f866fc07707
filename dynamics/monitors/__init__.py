"""SimPy processes that read a network as it runs."""
