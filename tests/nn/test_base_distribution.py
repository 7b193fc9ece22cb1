"""The least-squares solver that exports use, and the Cholesky solver that it replaces."""

import numpy as np
import pytest
import torch

from fmcore.nn.base_distribution import solve_cholesky, solve_gram_schmidt

CONSTRAINTS = np.random.default_rng(0).standard_normal((9, 6), np.float32)
CONSTRAINTS[:2] *= 1000  # makes the system ill-conditioned
A, B = np.float64(CONSTRAINTS[:, :5]), np.float64(CONSTRAINTS[:, 5])


@pytest.fixture(params=[solve_cholesky, solve_gram_schmidt])
def solution(request):
    return [tensor[0].double().numpy() for tensor in request.param(torch.tensor(CONSTRAINTS[None]))]


def test_mean_solves_ill_conditioned_system(solution):
    mean, _ = solution
    assert abs(A @ (mean - np.linalg.lstsq(A, B)[0])).max() < 2e-3


def test_scale_factor_whitens_ill_conditioned_system(solution):
    _, scale_factor = solution
    np.testing.assert_allclose((A @ scale_factor).T @ (A @ scale_factor), np.eye(5), atol=2e-3)
