"""The OOD detector: a set classifier that separates simulations from corrupted ones."""

from collections.abc import Mapping

import torch
from torch import Tensor


def compute_log_odds(weights: Mapping[str, Tensor], observations: Tensor) -> Tensor:
    """Return [dataset, corruption type], for `observations` padded with rows of NaN."""
    input_proj, pooled_proj, scaling = (
        weights["input_proj"],
        weights["pooled_proj"],
        weights["input_scaling"],
    )
    is_missing = observations.isnan()
    mask = (~is_missing.all(2, keepdim=True)).float()
    observation_counts = mask.sum(1).clamp(min=1)
    scaled = torch.where(is_missing, 0, (observations - scaling[0]) / scaling[1]).asinh()
    h = torch.cat([scaled, is_missing.float()], -1) @ input_proj[:-1] + input_proj[-1]
    h = ((h.relu() @ weights["hidden_proj"]).relu() * mask).sum(1) / observation_counts
    h = torch.cat([h, 1 / observation_counts], -1) @ pooled_proj[:-1] + pooled_proj[-1]
    return h.relu() @ weights["output_proj"] * observation_counts  # log odds add over observations
