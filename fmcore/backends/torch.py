"""Plain PyTorch: the reference backend."""

import numpy as np
import torch
from torch import Tensor

from fmcore_kernels.layout import Conditioning, SolverParameters

from ..data.ragged import EncoderInput
from ..model.config import SamplerConfig
from ..model.model import Model
from ..nn.ode import solve_ode
from ..nn.precision import set_matmul_precision
from ..nn.registry import build_encoder
from ..nn.velocity import build_conditioning
from .base import SolveRequest, get_bucket_limits


class TorchBackend:
    def __init__(self, model: Model, sampler: SamplerConfig, device: str) -> None:
        self.device, self._bucket_limits = device, get_bucket_limits(is_gpu=device != "cpu")
        with torch.random.fork_rng([]):  # initialization must not advance the caller's generator
            self._encoder = build_encoder(model.encoder_config).to(device, torch.float32)
        encoder_weights, self._velocity_weights = (
            {name: self._copy_to_device(weight) for name, weight in weights.items()}
            for weights in (model.encoder_weights, model.velocity_weights[sampler.network])
        )
        self._encoder.load_state_dict(encoder_weights)
        self.parameters = SolverParameters(
            *map(self._copy_to_device, model.build_solver_parameters(sampler))
        )

    @torch.no_grad()
    def sample(self, request: SolveRequest) -> Tensor:
        try:
            out = torch.empty(request.shape, dtype=torch.float32, device=self.device)
        except RuntimeError as error:
            raise MemoryError from error
        for indices, draw_ranges in request.iterate_buckets(*self._bucket_limits):
            conditioning = self.compute_conditioning(request.observations, indices)
            for draws in draw_ranges:
                self._solve_bucket(request, conditioning, indices, draws, out)
        return out

    @torch.no_grad()
    def compute_conditioning(
        self, observations: EncoderInput, indices: np.ndarray
    ) -> Conditioning[Tensor]:
        with set_matmul_precision(self.device):
            encoding = self._encoder(self._copy_to_device(observations.pad_datasets(indices)))
            return build_conditioning(self._velocity_weights, encoding)

    def _solve_bucket(
        self,
        request: SolveRequest,
        conditioning: Conditioning[Tensor],
        indices: np.ndarray,
        draws: slice,
        out: Tensor,
    ) -> None:
        """Fill `out[indices, draws]`."""
        noise = self._copy_to_device(request.get_noise(indices, draws))
        with set_matmul_precision(self.device):
            out[self._copy_to_device(indices), draws] = solve_ode(
                self.parameters, conditioning, noise
            )

    def _copy_to_device(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)
