from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fmcore.nn.interfaces import Encoding
from fmcore.training.importance_targets import ImportanceTargets
from tests.support.linear_problems import build_gaussian_problem, compute_posterior_moments


@pytest.fixture(scope="module")
def weighted_draws():
    """Residuals from the posterior mean, for a biased Gaussian proposal with the wrong scale."""
    problem, rng = build_gaussian_problem(readings=3), np.random.default_rng(0)
    batch = problem.forward_model.simulate_batch(40_000, 3, rng)
    rows = problem.forward_model.add_noise(batch, rng)
    mean, covariance = compute_posterior_moments(rows[..., 0], rows[..., 1])
    mean = torch.tensor(mean).float()
    encoding = Encoding(None, mean + 0.3, 0.25 * torch.eye(2).expand(len(rows), 2, 2), None)
    table, generator = problem.prior.build_marginal_table(rng), torch.Generator().manual_seed(0)
    targets = ImportanceTargets(problem, table, batch.theta, generator)
    z, log_weights = targets.sample_draws(torch.tensor(batch.theta).float(), rows, encoding, 16)
    return SimpleNamespace(
        residuals=z - mean[:, None],
        weights=log_weights.exp()[..., None],
        posterior_variance=covariance.diagonal(0, 1, 2).mean(0),
    )


def test_weighted_mean_is_unbiased(weighted_draws):
    errors = (weighted_draws.weights * weighted_draws.residuals).sum(1)
    np.testing.assert_allclose(errors.mean(0), 0, atol=0.005)


def test_weighted_variance_is_unbiased(weighted_draws):
    variances = (weighted_draws.weights * weighted_draws.residuals**2).sum(1)
    np.testing.assert_allclose(variances.mean(0), weighted_draws.posterior_variance, rtol=0.03)


def test_weighted_mean_has_lower_variance_than_single_draw(weighted_draws):
    errors = (weighted_draws.weights * weighted_draws.residuals).sum(1)
    assert errors[:, 0].var() < 0.7 * weighted_draws.posterior_variance[0]
