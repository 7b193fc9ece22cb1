"""More posterior draws for each training dataset, where the likelihood is known.

A simulation pairs its observations with one draw from their posterior: the true parameters. That
draw and some from the encoder's Gaussian, all weighted by posterior over Gaussian, give unbiased
expectations however poor the Gaussian is (conditional importance sampling; Andrieu, Doucet and
Holenstein, 2010). So one pass of the encoder gives a gradient with the variance of several.
"""

import time
from collections import deque
from statistics import median

import numpy as np
import torch
from torch import Tensor

from ..data.marginals import map_from_normal
from ..nn.interfaces import Encoding
from ..simulation.problem import Problem
from .loss import WeightedDraws, whiten_draws

_TIME_FRACTION = 0.3  # of the time that the rest of a step takes
_MIN_DRAW_COUNT, _MAX_DRAW_COUNT = 8, 48
_MIN_TIMING_COUNT, _MAX_TIMING_COUNT = 8, 50  # steps that measure the cost


class ImportanceTargets:
    """`prior_z` is a sample of the prior that the simulator has run on."""

    def __init__(
        self,
        problem: Problem,
        marginal_table: np.ndarray,
        prior_z: np.ndarray,
        generator: torch.Generator,
    ) -> None:
        self._problem, self._table, self._generator = problem, marginal_table, generator
        # The simulator never runs where the prior's density is lower than anywhere it has run.
        log_prior = self._compute_log_prior(prior_z)[1]
        self._min_log_prior = log_prior[np.isfinite(log_prior)].min()
        self._draw_count_estimates: deque[float] = deque(maxlen=_MAX_TIMING_COUNT)
        self._last_end_time = time.monotonic()

    def sample_within_budget(
        self, z: Tensor, rows: np.ndarray, encoding: Encoding
    ) -> WeightedDraws:
        """Add as many draws to `z` as their fraction of the time allows."""
        start, draw_count = time.monotonic(), 2 * _MIN_DRAW_COUNT
        if len(self._draw_count_estimates) >= _MIN_TIMING_COUNT:
            draw_count = min(int(median(self._draw_count_estimates)), _MAX_DRAW_COUNT)
        if draw_count < _MIN_DRAW_COUNT:  # too few to justify their cost
            return WeightedDraws.from_single_draw(z)
        draws = self.sample_draws(z, rows, encoding, draw_count)
        step_seconds, self._last_end_time = start - self._last_end_time, time.monotonic()
        self._draw_count_estimates.append(
            _TIME_FRACTION * step_seconds * draw_count / (self._last_end_time - start + 1e-6)
        )
        return draws

    @torch.no_grad()
    def sample_draws(
        self, z: Tensor, rows: np.ndarray, encoding: Encoding, draw_count: int
    ) -> WeightedDraws:
        """Return `z` [dataset, P], followed by `draw_count` draws from the base distribution."""
        x = torch.randn(len(z), draw_count, z.shape[1], generator=self._generator, device=z.device)
        draws = torch.cat([z[:, None], encoding.mean[:, None] + x @ encoding.scale_factor.mT], 1)
        theta, log_prior = self._compute_log_prior(draws.cpu().numpy())
        log_prior = np.where(log_prior >= self._min_log_prior, log_prior, -np.inf)
        log_weights = self._problem.likelihood.compute_log_joint(theta, rows, log_prior).values
        log_weights += whiten_draws(encoding, draws).square().sum(-1).cpu().numpy() / 2
        is_invalid = ~np.isfinite(log_weights[:, 0])
        log_weights[is_invalid, 0], log_weights[is_invalid, 1:] = 0, -np.inf
        return WeightedDraws(draws, torch.from_numpy(log_weights).log_softmax(1).to(draws))

    def _compute_log_prior(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return theta, and the prior's log density of `z`."""
        theta, log_det = map_from_normal(self._table, z)
        return theta, self._problem.prior.log_prob(theta) + log_det
