"""The bounds that a user declares for parameters."""

from collections.abc import Mapping

import numpy as np

from ..core.errors import ProblemError

Bounds = Mapping[str, tuple[float | None, float | None]]


def parse_bounds(names: tuple[str, ...], bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
    """Return lower and upper bounds for `names`. A vector's name covers its components."""
    low, high = np.full(len(names), -np.inf), np.full(len(names), np.inf)
    for key, (key_low, key_high) in bounds.items():
        mask = [name == key for name in names]
        if not any(mask):
            mask = [name.startswith(key) and name[len(key) :].isdigit() for name in names]
        if not any(mask):
            raise ProblemError(f"`bounds` has {key!r}, but the parameters are {', '.join(names)}")
        low[mask] = -np.inf if key_low is None else key_low
        high[mask] = np.inf if key_high is None else key_high
    return low, high


def require_within_bounds(
    names: tuple[str, ...], theta: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    if (is_outside := (theta < low) | (theta > high)).any():
        row, index = np.argwhere(is_outside)[0]
        raise ProblemError(
            f"{names[index]} takes the value {theta[row, index]:g}, "
            f"outside its bounds [{low[index]:g}, {high[index]:g}]"
        )
