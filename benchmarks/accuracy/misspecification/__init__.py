"""Every interval and test that netstore prints, tried under its own model and outside it.

Run `python -m benchmarks.accuracy.misspecification [AREA...]` with NETSTORE_TEST_DATA set. Each module of
this package but `harness` is an area, and lists its `CASES`.
"""
