"""Utilities that know nothing of inference."""
