"""Latent values for parameters that lie exactly on a bound.

A marginal table maps an interval of z to such a value, so any z in the interval gives the same
parameter. Drawing it from the encoder's Gaussian, given the other coordinates, trains that Gaussian
as a censored (Tobit) model by stochastic EM. Independent draws would add noise that widens it.
"""

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtr, ndtri

from ..data.marginals import Z_GRID
from ..nn.interfaces import Encoding

_UPDATE_COUNT, _UPDATE_FRACTION = 16, 0.25  # each update moves a random subset in parallel
_MIN_ATOM_MASS = 2e-4
_MAX_TRUNCATION = 5.0  # in conditional sd; float32 cannot invert the CDF much further out


class BoundImputer:
    def __init__(self, table: np.ndarray, theta: np.ndarray, device: torch.device) -> None:
        """`theta` [dataset, P] is a sample of the prior, which shows the bounds that have mass."""
        # The last z of each row's constant start, and the first z of its constant end.
        lower = Z_GRID[(table == table[:, :1]).sum(1) - 1]
        upper = Z_GRID[-(table == table[:, -1:]).sum(1)]
        is_variable = table[:, 0] < table[:, -1]
        lower = np.where(
            is_variable & ((theta <= table[:, 0]).mean(0) > _MIN_ATOM_MASS), lower, -np.inf
        )
        upper = np.where(
            is_variable & ((theta >= table[:, -1]).mean(0) > _MIN_ATOM_MASS), upper, np.inf
        )
        self._has_atoms = bool(np.isfinite([lower, upper]).any())
        self._lower, self._upper = torch.tensor(np.array([lower, upper], np.float32), device=device)

    @torch.no_grad()
    def impute_latents(self, z: Tensor, encoding: Encoding) -> Tensor:
        """Return `z` [dataset, P] after Gibbs updates of the coordinates that are on a bound."""
        if not self._has_atoms:
            return z
        identity = torch.eye(z.shape[1], device=z.device)
        inverse_factor = torch.linalg.solve_triangular(encoding.scale_factor, identity, upper=True)
        precision = inverse_factor.mT @ inverse_factor
        sd = precision.diagonal(dim1=1, dim2=2).rsqrt()
        is_low, is_high = z <= self._lower, z >= self._upper
        sign, threshold = (
            torch.where(is_low, 1.0, -1.0),
            torch.where(is_low, self._lower, self._upper),
        )
        for _ in range(_UPDATE_COUNT):
            mean = z - sd**2 * (precision @ (z - encoding.mean)[..., None])[..., 0]
            limit = (sign * (threshold - mean) / sd).clamp(min=-_MAX_TRUNCATION)
            distance = limit - ndtri((ndtr(limit) * torch.rand_like(z)).clamp(1e-12, 1 - 1e-7))
            proposal = (threshold - sign * sd * distance.clamp(min=0)).clamp(Z_GRID[0], Z_GRID[-1])
            z = torch.where(
                (is_low | is_high) & (torch.rand_like(z) < _UPDATE_FRACTION), proposal, z
            )
        return z
