"""Benchmarks, and the long checks that do not belong in CI."""
