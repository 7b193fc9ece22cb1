"""Validated observations, grouped into datasets."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from ..core.errors import DataError
from .ragged import EncoderInput, RaggedArray
from .schema import Schema

type SkippedDatasets = dict[Hashable, str]  # a dataset's id to the reason for skipping it


@dataclass(frozen=True)
class ObservationBatch(RaggedArray):
    """`rows` is in the user's units, as float64."""

    encoder_rows: np.ndarray
    ids: pa.Array
    ood_flags: np.ndarray  # [dataset]
    skipped: SkippedDatasets = field(default_factory=dict)

    ROW_FIELDS = ("rows", "encoder_rows")
    DATASET_FIELDS = ("ids", "ood_flags")

    @classmethod
    def from_rows(
        cls, schema: Schema, rows: np.ndarray, offsets: np.ndarray, ids: pa.Array | None = None
    ) -> Self:
        """`ids` defaults to the dataset indices."""
        ids = pa.array(np.arange(len(offsets) - 1)) if ids is None else ids
        return cls(rows, offsets, schema.subtract_offsets(rows), ids, np.zeros(len(ids), bool))

    @property
    def encoder_input(self) -> EncoderInput:
        return EncoderInput(self.encoder_rows, self.offsets)

    def get_id(self, index: int) -> Hashable:
        return self.ids[index].as_py()

    def drop_datasets(self, reasons: Mapping[int, str]) -> Self:
        """Move the datasets at the indices in `reasons` to `skipped`."""
        if not reasons:
            return self
        skipped = {self.get_id(index): reason for index, reason in sorted(reasons.items())}
        kept_datasets = self.select_datasets(~np.isin(np.arange(len(self)), list(reasons)))
        return replace(kept_datasets, skipped=self.skipped | skipped)

    def get_skip_reasons_by_index(self, skipped: SkippedDatasets) -> dict[int, str]:
        """Return the reasons in `skipped` by dataset index instead of by id."""
        ids = self.ids.to_pylist() if skipped else []
        return {index: skipped[id_] for index, id_ in enumerate(ids) if id_ in skipped}


def require_any_dataset(dataset_count: int, skipped: SkippedDatasets) -> None:
    if not dataset_count:
        raise DataError(f"every dataset was skipped; {next(iter(skipped.values()))}")
