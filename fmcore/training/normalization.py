"""Converting simulations in the user's units to the networks' inputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..data.marginals import map_to_normal
from ..data.schema import Schema
from ..data.simulations import SimulationBatch


class TrainingBatch(NamedTuple):
    z: Tensor  # [dataset, parameter]
    observations: Tensor  # [dataset, observation, column]
    rows: np.ndarray | None  # the observations in the user's units, when training on a CPU


@dataclass(frozen=True)
class BatchNormalizer:
    schema: Schema
    marginal_table: np.ndarray
    device: torch.device

    def normalize_batch(
        self, batch: SimulationBatch, rng: np.random.Generator | None = None
    ) -> TrainingBatch:
        """Without `rng`, the result is deterministic."""
        z = map_to_normal(self.marginal_table, batch.theta, rng or np.random.default_rng(0))
        return TrainingBatch(
            torch.from_numpy(z).float().to(self.device),
            torch.from_numpy(self.schema.subtract_offsets(batch.rows)).to(self.device),
            batch.rows if self.device.type == "cpu" else None,
        )
