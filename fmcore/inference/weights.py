"""Diagnostics and resampling for unnormalized log importance weights."""

import numpy as np
from scipy.special import logsumexp, softmax


def compute_ess(log_weights: np.ndarray) -> float:
    """Return the effective sample size; 0 if every weight is zero."""
    return (
        float(1 / np.square(softmax(log_weights)).sum()) if np.isfinite(log_weights).any() else 0.0
    )


def resample_indices(
    log_weights: np.ndarray, draw_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return `draw_count` indices by systematic resampling, in random order."""
    cdf = softmax(log_weights).cumsum()
    return rng.permutation(
        np.searchsorted(cdf, (np.arange(draw_count) + rng.random()) / draw_count * cdf[-1])
    )


def estimate_pareto_k(log_weights: np.ndarray) -> float:
    """Return the shape k of the weights' upper tail, by Zhang and Stephens's (2009) estimator.

    The weights' variance is finite for k < 1/2, and their mean for k < 1.
    """
    tail_length = int(min(len(log_weights) / 5, 3 * np.sqrt(len(log_weights))))
    tail = np.exp(np.sort(log_weights)[-tail_length - 1 :] - log_weights.max())
    excess = tail[1:] - tail[0]
    if not (quartile := excess[tail_length // 4]) > 1e-100:  # all equal, or nearly all zero
        return -np.inf if tail[0] > 0.5 else np.inf
    grid_size = 30 + int(np.sqrt(tail_length))
    b = 1 / excess[-1] + (1 - np.sqrt(grid_size / np.arange(0.5, grid_size))) / (3 * quartile)
    k = np.log1p(-b[:, None] * excess).mean(1)
    log_likelihood = tail_length * (np.log(-b / k) - k - 1)
    return float(
        np.log1p(-(b @ np.exp(log_likelihood - logsumexp(log_likelihood))) * excess).mean()
    )
