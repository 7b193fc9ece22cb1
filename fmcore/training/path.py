"""The probability path, from noise x₀ at t = 0 to the whitened parameters x₁ at t = 1.

x_t = cos(πt/2) x₀ + sin(πt/2) x₁. A standard normal is stationary on this path, so the velocity is
zero wherever the base distribution is already right.
"""

import math

import torch
from torch import Tensor


class CosinePath:
    def __init__(self, t: Tensor) -> None:
        self.noise_scale, self.data_scale = (
            torch.cos(t * (math.pi / 2)),
            torch.sin(t * (math.pi / 2)),
        )

    def interpolate_state(self, x0: Tensor, x1: Tensor) -> Tensor:
        return self.noise_scale * x0 + self.data_scale * x1

    def compute_velocity(self, x: Tensor, x1: Tensor) -> Tensor:
        """Return dx_t/dt at the state `x`, on the path that ends at `x1`."""
        return math.pi / 2 * (x1 - self.data_scale * x) / self.noise_scale
