"""Timings, which `pytest bench/timing` runs and records."""
