"""One Triton launch computes the draws of a bucket of encoded datasets."""

import numpy as np
from torch import Tensor

from fmcore_kernels.gpu.launch import launch_solver, prepare_parameters
from fmcore_kernels.layout import Conditioning

from ..data.ragged import EncoderInput
from ..model.config import SamplerConfig
from ..model.model import Model
from .base import SolveRequest
from .cpu import CpuBackend
from .torch import TorchBackend

_MAX_HOST_COST = 5e7  # multiply-adds that numba does in the time of PyTorch's 200 kernel launches


class TritonBackend(TorchBackend):
    def __init__(self, model: Model, sampler: SamplerConfig, device: str) -> None:
        super().__init__(model, sampler, device)
        # A draw needs memory only for its result; a dataset needs a copy of the time embedding.
        max_tokens = min(1 << 17, (1 << 28) // self.parameters.time_embedding.numel())
        self._bucket_limits = 1 << 27, max_tokens
        self.parameters = prepare_parameters(self.parameters)
        self._host_backend = CpuBackend(model, sampler)

    def compute_conditioning(
        self, observations: EncoderInput, indices: np.ndarray
    ) -> Conditioning[Tensor]:
        if (
            observations.lengths[indices].sum() * self._host_backend.observation_cost
            > _MAX_HOST_COST
        ):
            return super().compute_conditioning(observations, indices)
        bucket = observations.select_datasets(indices)
        conditioning = self._host_backend.compute_conditioning(bucket, slice(0, len(indices)))
        return Conditioning(*map(self._copy_to_device, conditioning))

    def _solve_bucket(
        self,
        request: SolveRequest,
        conditioning: Conditioning[Tensor],
        indices: np.ndarray,
        draws: slice,
        out: Tensor,
    ) -> None:
        noise_source = (
            request.keys[indices].view(np.int64)
            if request.noise is None
            else request.noise[indices, draws]
        )
        launch_solver(
            self.parameters,
            conditioning,
            self._copy_to_device(noise_source),
            request.draw_offset + draws.start,
            out[:, draws],
            self._copy_to_device(indices),
        )
