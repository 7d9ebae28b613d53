"""Measurements of this package, each run as `python -m benchmarks.NAME`."""
