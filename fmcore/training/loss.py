"""The conditional flow matching loss (Lipman et al., 2023), in the base distribution's frame."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..nn.interfaces import Encoder, Encoding, VelocityField
from .path import CosinePath

# Antithetic pairs (t, ±x₀) for each encoder pass; the signs cancel most of x₀'s noise near t = 1.
_PAIR_COUNT = 3
_MAX_WHITENED = 15.0  # targets past this are outliers of early training
_MAX_TAIL_WEIGHT = 15.0


class WeightedDraws(NamedTuple):
    """Posterior draws for each dataset."""

    z: Tensor  # [dataset, draw, P]
    log_weights: Tensor  # [dataset, draw], normalized

    @classmethod
    def from_single_draw(cls, z: Tensor) -> "WeightedDraws":
        return cls(z[:, None], z.new_zeros(len(z), 1))


class FlowMatchingLoss(nn.Module):
    def __init__(self, encoder: Encoder, velocity: VelocityField) -> None:
        super().__init__()
        self.encoder, self.velocity = encoder, velocity

    def forward(
        self,
        encoding: Encoding,
        draws: WeightedDraws,
        noise: Tensor,
        strata_offsets: Tensor,
        flow_weight: float = 1.0,
        dataset_weights: Tensor | None = None,
    ) -> Tensor:
        """Return the base distribution's negative log likelihood plus the weighted flow loss.

        `noise` and `strata_offsets` come from `sample_loss_noise`.
        """
        whitened, weights = whiten_draws(encoding, draws.z), draws.log_weights.exp()
        log_det = encoding.scale_factor.diagonal(dim1=1, dim2=2).log().sum(1)
        base_loss = (weights * whitened.square().sum(2)).sum(1) / 2 + log_det

        endpoints = whitened.detach().clamp(-_MAX_WHITENED, _MAX_WHITENED)
        strata = torch.arange(_PAIR_COUNT, device=noise.device)[:, None] + strata_offsets
        time_quantiles, draw_quantiles = strata % _PAIR_COUNT / _PAIR_COUNT
        indices = (weights.cumsum(1)[:, None, :-1] < draw_quantiles).sum(2, keepdim=True)
        t = 0.999 * time_quantiles**0.7  # denser near 1, where narrow ridges form
        path = CosinePath(t)
        x = path.interpolate_state(
            torch.stack([noise, -noise]), endpoints.take_along_dim(indices, 1)
        )
        # Any of the draws could have led to x, so the target is their mean (Xu et al., 2023).
        distances = (
            (x[..., None, :] - path.data_scale[..., None] * endpoints[:, None]).square().sum(-1)
        )
        responsibilities = (
            draws.log_weights[:, None] - distances / (2 * path.noise_scale**2)
        ).softmax(-1)
        target_velocity = path.compute_velocity(x, responsibilities @ endpoints)

        v = self.velocity(x, t, self.velocity.build_conditioning(encoding))
        # The squared error minus that of v = 0; otherwise too wide a Gaussian would score well.
        losses = base_loss + flow_weight * (v * (v - 2 * target_velocity)).sum(-1).mean((0, 2))
        if dataset_weights is None:
            return losses.mean()
        return (dataset_weights * losses).sum() / dataset_weights.sum()


def compute_tail_weights(encoding: Encoding) -> Tensor:
    """Return weights [dataset] that favor the prior's tails, where datasets are rare.

    They depend on the observations alone, so they change no posterior.
    """
    distance = encoding.mean.detach().square().mean(1)
    scale = min(max(encoding.mean.shape[1] / 6, 1), 2.5)  # that mean varies less as P grows
    return (scale * (distance - distance.mean())).exp().clamp(max=_MAX_TAIL_WEIGHT)


def whiten_draws(encoding: Encoding, z: Tensor) -> Tensor:
    """Return `z` [dataset, draw, P] in the frame of the base distribution."""
    residuals = (z - encoding.mean[:, None]).mT
    return torch.linalg.solve_triangular(encoding.scale_factor, residuals, upper=True).mT


def sample_loss_noise(z: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Return the loss's `noise` and `strata_offsets` for a batch `z` [dataset, P]."""
    noise = torch.randn(len(z), _PAIR_COUNT, z.shape[-1], generator=generator, device=z.device)
    return noise, _PAIR_COUNT * torch.rand(2, len(z), 1, 1, generator=generator, device=z.device)
