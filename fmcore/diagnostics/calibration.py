"""Calibration statistics of `draws` [dataset, draw, ...] against their `truth` [dataset, ...]."""

import numpy as np
from scipy.special import xlogy

_BIN_COUNT = 8


def compute_ranks(truth: np.ndarray, draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each truth's normalized rank among its draws, with ties broken at random.

    For the true posterior these are uniform on (0, 1) (Talts et al., 2018).
    """
    truth = truth[:, None].astype(draws.dtype)
    lower_counts, tie_counts = (draws < truth).sum(1), (draws == truth).sum(1)
    return (lower_counts + rng.random(lower_counts.shape) * (tie_counts + 1)) / (draws.shape[1] + 1)


def compute_tarp_ranks(
    truth: np.ndarray, draws: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the ranks [dataset] of the distance from a random point (Lemos et al., 2023)."""
    scale = np.subtract(*np.quantile(truth, [0.9, 0.1], 0))
    scale, references = np.where(scale > 0, scale, 1), rng.permuted(truth, axis=0)[:, None]
    truth_distances, draw_distances = (
        np.square((x - references) / scale).sum(2)
        for x in (truth.astype(np.float32)[:, None], draws)
    )
    return compute_ranks(truth_distances[:, 0], draw_distances, rng)


def is_covered(ranks: np.ndarray, level: float) -> np.ndarray:
    """Return whether the central interval of probability `level` contains each truth."""
    return abs(ranks - 0.5) < level / 2


def compute_ks_statistic(ranks: np.ndarray) -> np.ndarray:
    """Return the Kolmogorov-Smirnov distance of `ranks` from the uniform distribution."""
    expected = (np.arange(len(ranks)) + 0.5) / len(ranks)
    return abs(np.sort(ranks, 0).T - expected).max(-1)


def compute_ks_threshold(sample_size: np.ndarray | int) -> np.ndarray:
    """Return the KS statistic that uniform ranks exceed with a probability under 0.001."""
    return 2 / np.sqrt(sample_size)


def compute_effective_count(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the effective sample size of `values` [dataset, ...], by Kish's design effect.

    Rows with the same index in `groups` may be correlated.
    """
    residuals = values - values.mean(0)
    sums = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.add.at(sums, groups, residuals)
    design_effect = np.square(sums).sum(0) / np.square(residuals).sum(0).clip(1e-300)
    return np.maximum(len(values) / np.maximum(design_effect, 1), len(sums))


def estimate_mutual_information(draws: np.ndarray) -> np.ndarray:
    """Return the mutual information [parameter] of draw and dataset, in nats; 0 for the prior."""
    edges = np.quantile(draws.reshape(-1, draws.shape[2]), np.arange(1, _BIN_COUNT) / _BIN_COUNT, 0)
    cdf = np.stack([(draws < edge).mean(1) for edge in edges])
    conditional = np.diff(cdf, axis=0, prepend=0, append=1)
    marginal = conditional.mean(1)
    bias = ((marginal > 0).sum(0) - 1) / (2 * draws.shape[1])
    return xlogy(conditional, conditional).sum(0).mean(0) - xlogy(marginal, marginal).sum(0) - bias
