"""Row validation rules, shared by the library (NumPy) and the ONNX export (torch)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from ..core.arrays import ArrayApiArray, get_namespace
from .schedule import FLOAT32_EPSILON, match_levels, match_schedule
from .schema import Column, Schema


class Violation(NamedTuple):
    mask: ArrayApiArray  # over rows, including unused ones, which the caller ignores
    column_indices: tuple[int, ...]
    reason: str  # completes a sentence whose subject is the offending values


class RowGrouping(Protocol):
    """Reductions over each dataset's used rows. Arguments and results have an entry per row."""

    def get_dataset_value(self, values: ArrayApiArray) -> ArrayApiArray:
        """Return one of the dataset's `values`, the same for all its rows."""

    def count_repeats(self, keys: ArrayApiArray) -> ArrayApiArray:
        """Return a count that, over a dataset's n rows with equal `keys`, reaches at most n - 1."""


@dataclass(frozen=True)
class TableGrouping:
    """Rows [row] in any order, each with the index of its dataset."""

    dataset_indices: np.ndarray
    is_used: np.ndarray

    def get_dataset_value(self, values: np.ndarray) -> np.ndarray:
        first_values = np.empty(self.dataset_indices.max() + 1)
        first_values[self.dataset_indices[self.is_used][::-1]] = values[self.is_used][::-1]
        return first_values[self.dataset_indices]

    def count_repeats(self, keys: np.ndarray) -> np.ndarray:
        keys = np.where(self.is_used, self.dataset_indices * (keys.max() + 1) + keys, -1)
        order, repeat_counts = keys.argsort(kind="stable"), np.empty(len(keys), np.int64)
        repeat_counts[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
        return repeat_counts


@dataclass(frozen=True)
class PaddedGrouping:
    """Tensors [dataset, observation]."""

    is_used: ArrayApiArray

    def get_dataset_value(self, values: ArrayApiArray) -> ArrayApiArray:
        return values.where(self.is_used, -np.inf).amax(1, keepdim=True)

    def count_repeats(self, keys: ArrayApiArray) -> ArrayApiArray:
        return ((keys[:, None] == keys[..., None]) & self.is_used[:, None]).sum(2) - 1


def find_used_rows(schema: Schema, is_blank: ArrayApiArray) -> ArrayApiArray:
    """Return which rows count as observations, given `is_blank` [..., column].

    A blank row does not, and nor does one that lacks all its outputs where all are optional.
    """
    outputs = [index for index, column in enumerate(schema.columns) if not column.is_covariate]
    if outputs and all(schema.columns[index].is_optional for index in outputs):
        is_blank = is_blank[..., outputs]
    return (~is_blank).any(-1)


def find_invalid_counts(schema: Schema, observation_counts: ArrayApiArray) -> ArrayApiArray:
    min_count, max_count = schema.observation_count_range
    return (observation_counts < min_count) | (observation_counts > max_count)


def find_violations(
    schema: Schema, rows: ArrayApiArray, grouping: RowGrouping
) -> Iterator[Violation]:
    """Yield the result of every rule for `rows` [..., column]."""
    xp = get_namespace(rows)
    for index, column in enumerate(schema.columns):
        values = rows[..., index]
        yield Violation(abs(values) == np.inf, (index,), "is not finite")
        if not column.is_optional:
            yield Violation(xp.isnan(values), (index,), "is missing")
        for mask, reason in find_invalid_values(column, values):
            yield Violation(mask, (index,), reason)
        if column.role == "context":
            is_different = values != grouping.get_dataset_value(values)
            yield Violation(is_different, (index,), "differs from the dataset's first row")
    if schema.schedule:
        indices = tuple(index for index, column in enumerate(schema.columns) if column.levels)
        keys, replicate_counts = match_schedule(
            schema.schedule_rows, [rows[..., i] for i in indices]
        )
        yield Violation(replicate_counts == 0, indices, "is not a row of the schedule")
        is_excess = grouping.count_repeats(keys) >= replicate_counts
        yield Violation(is_excess, indices, "appears more often than in the schedule")


def find_invalid_values(
    column: Column, values: ArrayApiArray
) -> Iterator[tuple[ArrayApiArray, str]]:
    """Yield each mask of the `values` that `column` rejects, with its reason. NaN passes."""
    low, high, reason = _get_range_rule(column)
    yield (values < low) | (values > high), reason
    if column.is_integer:
        yield abs(values - values.round()) > 0, "is not an integer"
    if column.levels:
        level_list = ", ".join(f"{level:g}" for level in column.levels[:20])
        yield (
            match_levels(np.array(column.levels), values)[1],
            f"is not in the schedule ({level_list})",
        )


@lru_cache(1024)
def _get_range_rule(column: Column) -> tuple[float, float, str]:
    # A bound is still valid after conversion to float32.
    low, high = (
        bound + sign * min(FLOAT32_EPSILON * abs(bound), 1e-4 * (column.high - column.low))
        for sign, bound in ((-1, column.low), (1, column.high))
    )
    if column.is_covariate:
        return low, high, f"is outside the trained range {column.format_range()}"
    return (
        low,
        high,
        f"is outside {column.format_range()}, far from the simulations; check its units",
    )
