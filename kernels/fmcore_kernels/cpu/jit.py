"""Compile CPU kernels with numba."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# "nnan" and "ninf" are omitted because a diverging simulation must return NaN.
_JIT_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}
# numba invalidates a cached kernel when its own file changes, but not when a callee's file does.
_SOURCE_PATHS = sorted(Path(__file__).parents[1].rglob("*.py"))
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCE_PATHS))).hexdigest()[:12]


def compile_kernel[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Compile `function` on its first call, and cache it on disk by CPU name and features."""
    function.__qualname__ += f"_{_SOURCE_DIGEST}"  # numba names the cache file after __qualname__
    try:
        return numba.njit(cache=True, **_JIT_OPTIONS)(function)
    except RuntimeError:  # neither the package directory nor the home directory is writable
        return numba.njit(**_JIT_OPTIONS)(function)


def compile_inline[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Inline `function` into each calling kernel, so that the caller's loop can be vectorized."""
    return numba.njit(forceinline=True, **_JIT_OPTIONS)(function)
