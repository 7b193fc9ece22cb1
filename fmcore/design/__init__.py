"""Experiment design: which observations to make next."""
