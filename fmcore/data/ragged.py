"""Datasets of different lengths in one array."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class RaggedArray:
    """Dataset i is `rows[offsets[i] : offsets[i + 1]]`, with NaN where a value is missing."""

    rows: np.ndarray  # [row, column]
    offsets: np.ndarray

    # The fields with one entry for each row, and for each dataset. Subclasses extend them.
    ROW_FIELDS: ClassVar[tuple[str, ...]] = ("rows",)
    DATASET_FIELDS: ClassVar[tuple[str, ...]] = ()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.rows[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def select_datasets(self, selection: slice | np.ndarray) -> Self:
        """Return the datasets that a slice, a mask or an array of indices selects."""
        row_selection: slice | np.ndarray
        indices = range(len(self))[selection] if isinstance(selection, slice) else None
        if indices and indices.step == 1:  # contiguous, so the rows need no copy
            offsets = self.offsets[indices.start : indices.stop + 1]
            row_selection, offsets = slice(offsets[0], offsets[-1]), offsets - offsets[0]
        else:
            selection = np.arange(len(self))[selection]
            offsets = compute_offsets(lengths := self.lengths[selection])
            shifts = (self.offsets[selection] - offsets[:-1]).repeat(lengths)
            row_selection = np.arange(offsets[-1]) + shifts
        fields = {name: getattr(self, name)[row_selection] for name in self.ROW_FIELDS}
        for name in self.DATASET_FIELDS:
            values = getattr(self, name)  # an Arrow array has `take`, and no fancy indexing
            fields[name] = (
                values[selection] if _is_indexable(values, selection) else values.take(selection)
            )
        return replace(self, offsets=offsets, **fields)

    def pad_datasets(self, indices: np.ndarray) -> np.ndarray:
        """Return [dataset, observation, column], with rows of NaN after the shorter datasets."""
        starts, stops = self.offsets[indices, None], self.offsets[indices + 1, None]
        row_indices = starts + np.arange((stops - starts).max())
        padded = self.rows.take(row_indices, 0, mode="clip")
        padded[row_indices >= stops] = np.nan
        return padded

    def bucket_by_length(
        self, get_capacity: Callable[[int], int], tie_breakers: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Return the dataset indices in buckets that need little padding.

        `get_capacity(length)` is the most datasets of that length in one bucket.
        """
        lengths = self.lengths
        order = (
            lengths.argsort(kind="stable")
            if tie_breakers is None
            else np.lexsort((tie_breakers, lengths))
        )
        buckets, remaining_count = [], len(order)
        while remaining_count > 0:
            capacity = max(get_capacity(int(lengths[order[remaining_count - 1]])), 1)
            bucket_size = remaining_count // -(
                -remaining_count // capacity
            )  # equal sizes, with no small remainder
            buckets.append(order[remaining_count - bucket_size : remaining_count])
            remaining_count -= bucket_size
        return buckets


class EncoderInput(RaggedArray):
    """Rows as `Schema.subtract_offsets` returns them, which the networks take."""


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def _is_indexable(values: object, selection: slice | np.ndarray) -> bool:
    return isinstance(values, np.ndarray) or isinstance(selection, slice)
