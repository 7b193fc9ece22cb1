"""The flow's density, from the kernel's Jacobian determinant to `Posterior.log_prob`."""

import numpy as np
import pytest
import torch

import fmcore
from fmcore.nn.ode import transport_noise
from fmcore_kernels.cpu.density import transport_points
from tests.support.synthetic import build_random_network, convert_to_tensors

GRID = np.linspace(-0.1, 1.1, 24_001)
TABLE = {"dataset": [0, 0, 1, 2], "e": [0.3, 0.8, 0.2, 0.9], "d": [0.47, 0.35, 0.005, 1.3]}


@pytest.mark.parametrize("point_count", [1, 7, 47])  # small counts pack tangents into unused lanes
def test_kernel_determinant_matches_autograd(point_count):
    parameters, conditioning = build_random_network(5, 32, 64, 2, step_count=6)
    noise = np.random.default_rng(0).standard_normal((1, point_count, 5), np.float32)
    log_abs_det_jacobian = np.empty((1, point_count))
    transport_points(parameters, conditioning, noise.copy(), log_abs_det_jacobian)
    tensors = convert_to_tensors(parameters), convert_to_tensors(conditioning)

    def transport_point(x):
        return transport_noise(*tensors, x[None, None])[0, 0]

    jacobians = torch.vmap(torch.func.jacrev(transport_point))(torch.tensor(noise[0]))
    np.testing.assert_allclose(log_abs_det_jacobian[0], jacobians.slogdet().logabsdet, atol=1e-4)


@pytest.fixture(scope="module")
def densities():
    """The `nonlinear` model's density [dataset, point] for `TABLE` on `GRID`."""
    return np.exp(fmcore.load("nonlinear").log_prob(TABLE, GRID))


def test_density_integrates_to_one(densities):
    np.testing.assert_allclose(np.trapezoid(densities, GRID), 1, atol=0.01)


def test_density_is_zero_outside_prior_support(densities):
    assert not densities[:, (GRID < 0) | (GRID > 1)].any()


def test_density_matches_quadrature(densities):
    rows = np.array([TABLE["e"], TABLE["d"]]).T[:2]
    likelihood = np.exp(fmcore.problems.nonlinear().likelihood.log_prob(GRID[:, None], rows))
    expected = likelihood / np.trapezoid(likelihood, GRID)
    assert np.trapezoid(abs(densities[0] - expected), GRID) < 0.06


def test_log_prob_option_preserves_draws(seir, seir_observations):
    actual = seir.sample(seir_observations, 200, seed=0, steps=32, log_prob=True)
    expected = seir.sample(seir_observations, 200, seed=0, steps=32)
    np.testing.assert_allclose(actual.values, expected.values, atol=1e-4)


def test_sampled_log_prob_matches_evaluated_log_prob(seir, seir_observations):
    draws = seir.sample(seir_observations, 200, seed=0, steps=32, log_prob=True)
    expected = seir.log_prob(seir_observations, draws.values, steps=32)
    assert np.median(abs(draws.log_prob - expected)) < 0.05
