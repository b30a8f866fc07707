"""Coverage, bias and error at full size. Run one with `python -m benchmarks.accuracy.NAME`."""
