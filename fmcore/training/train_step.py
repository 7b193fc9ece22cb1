"""One gradient step of the flow."""

import numpy as np
import torch
from torch import Tensor

from ..nn.precision import set_matmul_precision
from .cuda_graph import CudaGraphFunction, Outputs
from .importance_targets import ImportanceTargets
from .imputation import BoundImputer
from .loss import FlowMatchingLoss, WeightedDraws, compute_tail_weights
from .muon import DEFAULT_WEIGHT_DECAY, Muon

_MIN_DRAWS_FOR_TAIL_WEIGHTS = 384  # in a batch; with fewer, the weights add too much variance


def build_train_step(
    loss: FlowMatchingLoss,
    optimizer: Muon,
    *,
    is_compiled: bool = False,
    uses_tail_weights: bool = False,
    importance_targets: ImportanceTargets | None = None,
    imputer: BoundImputer | None = None,
) -> CudaGraphFunction:
    """The step takes a `TrainingBatch`, its `sample_loss_noise`, a learning rate and a decay."""
    run_encoder, compute_loss = (
        torch.compile(module, dynamic=True) if is_compiled else module
        for module in (loss.encoder, loss)
    )

    def run_step(
        z: Tensor,
        observations: Tensor,
        rows: np.ndarray,
        noise: Tensor,
        strata_offsets: Tensor,
        learning_rate: float,
        weight_decay: float = DEFAULT_WEIGHT_DECAY,
    ) -> Outputs:
        with set_matmul_precision(z.device):
            encoding = run_encoder(observations)
            z = imputer.impute_latents(z, encoding) if imputer else z
            if importance_targets:
                draws = importance_targets.sample_within_budget(z, rows, encoding)
            else:
                draws = WeightedDraws.from_single_draw(z)
            is_weighted = (
                uses_tail_weights and draws.log_weights.numel() >= _MIN_DRAWS_FOR_TAIL_WEIGHTS
            )
            weights = compute_tail_weights(encoding) if is_weighted else None
            value = compute_loss(encoding, draws, noise, strata_offsets, dataset_weights=weights)
        # TF32 would widen a narrow posterior, but is negligible beside a gradient's own noise.
        with set_matmul_precision(z.device, "tf32"):
            optimizer.step(
                torch.autograd.grad(value, optimizer.parameters), learning_rate, weight_decay
            )
        return ()

    return CudaGraphFunction(run_step, optimizer.parameters[0].device)
