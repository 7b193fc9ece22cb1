"""Provide Triton and numba kernels that take and return arrays."""
