"""Pre-norm transformer layers."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fmcore_kernels.layout import HEAD_DIM


def apply_layer_norm(h: Tensor) -> Tensor:
    return F.layer_norm(h, h.shape[-1:])


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up_proj, self.down_proj = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, h: Tensor) -> Tensor:
        return h + self.down_proj(F.silu(self.up_proj(apply_layer_norm(h))))


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv_proj, self.out_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, h: Tensor, attention_bias: Tensor) -> Tensor:
        heads = self.qkv_proj(apply_layer_norm(h)).unflatten(-1, (3, -1, HEAD_DIM))
        q, k, v = heads.permute(2, 0, 3, 1, 4).contiguous()
        weights = torch.add(attention_bias, q @ k.mT, alpha=HEAD_DIM**-0.5).softmax(-1)
        return h + self.out_proj((weights @ v).transpose(1, 2).flatten(2))
