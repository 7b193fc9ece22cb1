"""Matching design values to a fixed schedule, in NumPy or torch, with memory linear in both."""

import numpy as np

from ..core.arrays import ArrayApiArray, get_namespace

FLOAT32_EPSILON = 2.0**-23


def match_levels(levels: np.ndarray, values: ArrayApiArray) -> tuple[ArrayApiArray, ArrayApiArray]:
    """Return the index of the nearest of the sorted `levels`, and whether each value differs."""
    tolerance = min(FLOAT32_EPSILON * abs(levels).max(), np.diff(levels).min(initial=np.inf) / 4)
    indices = _search_sorted((levels[1:] + levels[:-1]) / 2, values)
    nearest_levels = get_namespace(values).asarray(levels, dtype=values.dtype)[indices]
    return indices, abs(values - nearest_levels) > tolerance


def match_schedule(
    schedule: np.ndarray, columns: list[ArrayApiArray]
) -> tuple[ArrayApiArray, ArrayApiArray]:
    """Identify each row of `columns` within `schedule` [row, column].

    Return a key that is equal for equal scheduled rows, and the row's count in the schedule.
    """
    xp = get_namespace(columns[0])
    scheduled_keys = np.zeros(len(schedule), np.int64)
    keys, is_absent = (xp.zeros_like(columns[0], dtype=dtype) for dtype in (xp.int64, xp.bool))
    for scheduled_values, values in zip(schedule.T, columns, strict=True):
        levels, scheduled_indices = np.unique(scheduled_values, return_inverse=True)
        indices, is_different = match_levels(levels, values)
        unique_keys, scheduled_keys, replicate_counts = np.unique(
            scheduled_keys * len(levels) + scheduled_indices,
            return_inverse=True,
            return_counts=True,
        )
        combined_keys = keys * len(levels) + indices
        keys = _search_sorted(unique_keys[:-1], combined_keys)
        is_absent = is_absent | is_different | (xp.asarray(unique_keys)[keys] != combined_keys)
    return keys, xp.where(is_absent, 0, xp.asarray(replicate_counts)[keys])


def _search_sorted(edges: np.ndarray, values: ArrayApiArray) -> ArrayApiArray:
    """`np.searchsorted`. ONNX has no such operator, so torch gets an unrolled binary search."""
    if (xp := get_namespace(values)) is np:
        return edges.searchsorted(values)
    below_counts = xp.zeros_like(values, dtype=xp.int64)
    table = xp.asarray(edges, dtype=values.dtype)
    for step in (1 << bit for bit in reversed(range(len(edges).bit_length()))):
        is_below = table[(below_counts + step - 1).clamp(max=len(edges) - 1)] < values
        below_counts = below_counts + step * is_below.long()
    return below_counts.clamp(max=len(edges))
