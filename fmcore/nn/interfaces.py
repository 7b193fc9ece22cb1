"""The network interfaces that the loss, distillation and the PyTorch backend use."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

from fmcore_kernels.layout import Conditioning

from ..model.config import EncoderConfig


class Encoding(NamedTuple):
    """Each dataset's summary and base distribution: z = mean + scale_factor x, x ~ N(0, I)."""

    summary: Tensor  # [dataset, width]
    mean: Tensor  # [dataset, P]
    scale_factor: Tensor  # [dataset, P, P], upper triangular
    token_features: Tensor | None  # [dataset, P, width]: tokens, summed along their constraints


class Encoder(nn.Module, ABC):
    """The network that runs once per dataset."""

    config: EncoderConfig

    @abstractmethod
    def forward(self, observations: Tensor) -> Encoding:
        """Encode `observations` [dataset, observation, column], where NaN is missing or padding."""

    @abstractmethod
    def fit_normalization(self, batches: list[tuple[Tensor, Tensor]]) -> None:
        """Set the buffers from `batches` of z [dataset, P] and observations, before training."""


class VelocityField(nn.Module, ABC):
    """The network that runs for every draw."""

    @abstractmethod
    def build_conditioning(self, encoding: Encoding) -> Conditioning[Tensor]:
        """Return everything that depends on the dataset alone."""

    @abstractmethod
    def forward(self, x: Tensor, t: Tensor, conditioning: Conditioning[Tensor]) -> Tensor:
        """Return v at states `x` [..., dataset, draw, P]; `t` broadcasts to [dataset, draw, 1]."""
