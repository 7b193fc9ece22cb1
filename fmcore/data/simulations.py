"""Simulated datasets, with the parameters that generated them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .ragged import RaggedArray, compute_offsets

MAX_MAGNITUDE = 1e30


def find_failed_simulations(values: np.ndarray) -> np.ndarray:
    """Return a mask over axis 0: whether any value is NaN, infinite or past `MAX_MAGNITUDE`."""
    return ~(abs(values) < MAX_MAGNITUDE).all(tuple(range(1, values.ndim)))


class SimulationBatch(NamedTuple):
    theta: np.ndarray  # [dataset, parameter]
    rows: np.ndarray  # [dataset, observation, column], NaN for missing values and padding


@dataclass(frozen=True)
class SimulationDataset(RaggedArray):
    theta: np.ndarray  # [dataset, parameter]

    DATASET_FIELDS = ("theta",)

    @classmethod
    def from_batch(cls, batch: SimulationBatch) -> Self:
        is_present = ~np.isnan(batch.rows).all(2) | (batch.rows.shape[2] == 0)
        return cls(batch.rows[is_present], compute_offsets(is_present.sum(1)), batch.theta)

    @classmethod
    def from_batches(cls, batches: Iterable[SimulationBatch]) -> Self:
        return cls.concatenate(list(map(cls.from_batch, batches)))

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        rows, lengths, theta = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("rows", "lengths", "theta")
        )
        return cls(rows, compute_offsets(lengths), theta)

    def subsample(self, max_count: int, seed: int) -> Self:
        """Return up to `max_count` random datasets, in their original order."""
        return self.select_datasets(np.random.default_rng(seed).permutation(len(self)) < max_count)

    def find_first_occurrences(self) -> np.ndarray:
        """Return, for each dataset, the index of the first one with the same parameters."""
        _, indices, inverse = np.unique(self.theta, return_index=True, return_inverse=True, axis=0)
        return indices[inverse]
