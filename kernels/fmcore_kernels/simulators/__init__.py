"""Solve the forward models of the built-in problems, with numba."""
