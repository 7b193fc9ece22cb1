"""The residual MLP velocity field. `fmcore_kernels.layout` has its equations."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn

from fmcore_kernels.layout import Conditioning, get_modulation_sizes

from ..model.config import TIME_FEATURE_COUNT, EncoderConfig, VelocityConfig
from ..model.time_grid import embed_time
from .interfaces import Encoding, VelocityField

_MAX_PARAMETERS_WITHOUT_ATTENTION = 8  # up to here the summary suffices, and attention adds noise
# Checkpoints store the optimizer's state by position, so this order is part of their format.
_PARAMETER_ORDER = (
    "value_proj",
    "key_proj",
    "down_proj",
    "input_proj",
    "output_proj",
    "modulation_proj",
    "time_proj",
    "up_proj",
)


class ResidualMLPVelocity(VelocityField):
    """Its initial velocity is nearly zero."""

    modulation_proj: Tensor  # [encoder width + P, K]
    time_proj: Tensor  # [time feature, K]
    up_proj: Tensor  # [block, H, W]
    down_proj: Tensor  # [block, W, H]

    def __init__(self, config: VelocityConfig, encoder: EncoderConfig) -> None:
        super().__init__()
        self.config, self.encoder_config = config, encoder
        P, width, hidden_size, block_count = (
            encoder.parameter_count,
            config.width,
            config.hidden_size,
            config.block_count,
        )
        self._modulation_sizes = sizes = get_modulation_sizes(P, width, hidden_size, block_count)
        is_scale = torch.tensor([1.0, 0.0, *[1.0, 0.0, 1.0] * block_count, 0.0])
        time_proj = init_weight(TIME_FEATURE_COUNT + 1, sum(sizes), gain=0.5, input_axis=0)
        modulation_proj = init_weight(encoder.width + P, sum(sizes), gain=0.3, input_axis=0)
        time_proj[:, -P:] = modulation_proj[:, -P:] = 0
        time_proj[0] = is_scale.repeat_interleave(torch.tensor(sizes))
        weights = {
            "modulation_proj": modulation_proj,
            "time_proj": time_proj,
            "input_proj": init_weight(2, width, P, gain=0.7),
            "output_proj": init_weight(2, P, width, gain=0.01),
            "up_proj": init_weight(block_count, hidden_size, width),
            "down_proj": init_weight(block_count, width, hidden_size),
        }
        if encoder.is_set_valued and P > _MAX_PARAMETERS_WITHOUT_ATTENTION:
            weights["key_proj"] = init_weight(width, encoder.width, gain=0.3)
            weights["value_proj"] = init_weight(encoder.width, width, gain=0.01, input_axis=0)
        for name in sorted(weights, key=_PARAMETER_ORDER.index):
            self.register_parameter(name, nn.Parameter(weights[name]))

    def build_conditioning(self, encoding: Encoding) -> Conditioning[Tensor]:
        return build_conditioning(dict(self.named_parameters()), encoding)

    def forward(self, x: Tensor, t: Tensor, conditioning: Conditioning[Tensor]) -> Tensor:
        return compute_velocity(
            self.up_proj, self.down_proj, conditioning, x, embed_time(self.time_proj, t)
        )

    @torch.no_grad()
    def prune_units(self, hidden_size: int, encoding: Encoding) -> "ResidualMLPVelocity":
        """Return a copy whose blocks keep the `hidden_size` most salient units for `encoding`."""
        up_proj, down_proj, sizes = self.up_proj, self.down_proj, self._modulation_sizes
        time_embedding = embed_time(self.time_proj, up_proj.new_tensor([0.4]))
        modulation = (self.build_conditioning(encoding).modulation.mean(0) + time_embedding).split(
            sizes
        )
        indices = list(torch.arange(sum(sizes), device=up_proj.device).split(sizes))
        kept_units = []
        for block in range(self.config.block_count):
            segment = 2 + 3 * block
            scale, shift, gate = modulation[segment : segment + 3]
            activation = (up_proj[block].norm(dim=1) * scale.abs() + shift).relu()
            saliency = activation * (down_proj[block] * gate[:, None]).norm(dim=0)
            kept_units.append(units := saliency.topk(hidden_size).indices)
            indices[segment], indices[segment + 1] = (
                indices[segment][units],
                indices[segment + 1][units],
            )
        units, columns = torch.stack(kept_units), torch.cat(indices)
        weights = {
            "modulation_proj": self.modulation_proj[:, columns],
            "time_proj": self.time_proj[:, columns],
            "up_proj": up_proj.take_along_dim(units[:, :, None], 1),
            "down_proj": down_proj.take_along_dim(units[:, None], 2),
        }
        pruned = ResidualMLPVelocity(
            replace(self.config, hidden_size=hidden_size), self.encoder_config
        )
        pruned.to(up_proj.device).load_state_dict(self.state_dict() | weights)
        return pruned


def init_weight(*shape: int, gain: float = 1.0, input_axis: int = -1) -> Tensor:
    """Return normal weights with the variance of `nn.Linear`'s, times `gain` squared."""
    return torch.randn(shape) * gain * (3 * shape[input_axis]) ** -0.5


def build_conditioning(weights: Mapping[str, Tensor], encoding: Encoding) -> Conditioning[Tensor]:
    """Fold everything that depends on the dataset into a modulation and two matrices.

    The network gets the state in two frames, x and scale_factor·x, since the prior's boundaries and
    the simulator's ridges are fixed in the second. It also attends linearly to the observations.
    """
    summary, mean, scale_factor, token_features = encoding
    factor = scale_factor.detach()  # the Gaussian is trained by its own likelihood alone
    input_proj = weights["input_proj"][0] + weights["input_proj"][1] @ factor
    output_proj = weights["output_proj"][0] + factor.mT @ weights["output_proj"][1]
    if token_features is not None and "key_proj" in weights:
        input_proj = input_proj + (token_features @ weights["key_proj"].T).mT
        output_proj = output_proj + token_features @ weights["value_proj"]
    modulation = torch.cat([summary, mean.detach()], -1) @ weights["modulation_proj"]
    return Conditioning(modulation, input_proj, output_proj, mean, scale_factor)


def compute_velocity(
    up_proj: Tensor,
    down_proj: Tensor,
    conditioning: Conditioning[Tensor],
    x: Tensor,
    time_embedding: Tensor,
) -> Tensor:
    """Return v at `x` [..., dataset, draw, P]. `time_embedding` is [..., K], and broadcasts."""
    block_count, hidden_size, width = up_proj.shape
    sizes = get_modulation_sizes(x.shape[-1], width, hidden_size, block_count)
    modulation = iter((conditioning.modulation[:, None] + time_embedding).split(sizes, -1))
    h = x @ conditioning.input_proj.mT * next(modulation) + next(modulation)
    for block in range(block_count):
        hidden = torch.relu(h @ up_proj[block].T * next(modulation) + next(modulation))
        h = h + hidden @ down_proj[block].T * next(modulation)
    return h @ conditioning.output_proj.mT + next(modulation)
