import numpy as np
import torch
from scipy import stats

from fmcore.diagnostics.c2st import compute_c2st, compute_knn_c2st


def test_c2st_matches_bayes_accuracy():
    """The optimal classifier between unit normals one sd apart has an accuracy of Φ(1/2)."""
    reference, draws = np.random.default_rng(0).standard_normal((2, 2, 4000, 2))
    draws[1, :, 0] += 1
    np.testing.assert_allclose(
        compute_c2st(reference, draws), [0.5, stats.norm.cdf(0.5)], atol=0.02
    )


def test_knn_c2st_detects_radial_noise_on_circle():
    rng = np.random.default_rng(0)
    angles, noise = rng.uniform(0, 2 * np.pi, (3, 1000)), rng.standard_normal((3, 1000))
    radii = 1 + noise * [[0.01], [0.01], [0.04]]
    samples = torch.tensor(np.stack([radii * np.cos(angles), radii * np.sin(angles)], 2))
    equal_noise_score, larger_noise_score = compute_knn_c2st(samples[[0, 0]], samples[1:])
    assert abs(equal_noise_score - 0.5) < 0.04
    assert larger_noise_score > 0.65
