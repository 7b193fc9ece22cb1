"""Importance sampling of one dataset's posterior, with the flow as the proposal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..data.marginals import compute_normal_log_prob
from .target import Target
from .weights import compute_ess, estimate_pareto_k

# From noise [1, draw, P] to draws and their log Jacobian determinants.
PushForward = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# A defensive mixture: some noise is scaled up, in case the flow's tails are too light.
_DEFENSIVE_WEIGHT, _DEFENSIVE_SCALE = 0.1, 1.5
_MAX_PARETO_K = 0.7  # past this, weights are unreliable (Vehtari et al., 2024)
_MIN_ESS_FRACTION = 0.01


class WeightedSample(NamedTuple):
    theta: np.ndarray  # [draw, parameter]
    log_target: np.ndarray
    log_weights: np.ndarray

    def are_weights_reliable(self) -> bool:
        is_efficient = compute_ess(self.log_weights) >= _MIN_ESS_FRACTION * len(self.theta)
        return is_efficient and estimate_pareto_k(self.log_weights) <= _MAX_PARETO_K


def sample_importance(
    push_forward: PushForward, target: Target, target_ess: int, rng: np.random.Generator
) -> WeightedSample:
    """Draw until the effective sample size reaches `target_ess`, or the efficiency is too low."""
    parameter_count, batches = len(target.prior.names), []
    batch_size = min(max(int(1.2 * target_ess), 2000), 10_000)
    while True:
        noise = rng.standard_normal((batch_size, parameter_count))
        noise[rng.random(batch_size) < _DEFENSIVE_WEIGHT] *= _DEFENSIVE_SCALE
        theta, log_det = (values[0] for values in push_forward(noise[None]))
        log_target = target.log_prob(theta)
        log_weights = log_target - _compute_noise_log_prob(noise) + log_det
        batches.append((theta, log_target, np.where(np.isnan(log_weights), -np.inf, log_weights)))
        sample = WeightedSample(*map(np.concatenate, zip(*batches, strict=True)))
        ess, draw_count = compute_ess(sample.log_weights), len(sample.theta)
        if ess >= target_ess or ess < _MIN_ESS_FRACTION * draw_count:
            return sample
        batch_size = int(
            min(1.1 * (target_ess / ess - 1) * draw_count + 100, 3 * draw_count, 10**6)
        )


def _compute_noise_log_prob(noise: np.ndarray) -> np.ndarray:
    scaled = compute_normal_log_prob(noise / _DEFENSIVE_SCALE) - noise.shape[1] * np.log(
        _DEFENSIVE_SCALE
    )
    return np.logaddexp(
        np.log(1 - _DEFENSIVE_WEIGHT) + compute_normal_log_prob(noise),
        np.log(_DEFENSIVE_WEIGHT) + scaled,
    )
