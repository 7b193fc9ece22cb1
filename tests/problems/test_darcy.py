"""The Darcy simulator, against another solver and a closed form."""

import numpy as np
import pandas as pd
import pytest

from fmcore import ProblemError, problems
from fmcore.problems._darcy import PermeabilityField
from fmcore_kernels.simulators.darcy import QUADRATURE_NODES, solve_darcy


@pytest.fixture(scope="module")
def reference(data_directory):
    """A table whose first 16 columns are the parameters."""
    return pd.read_csv(data_directory / "darcy-forward.csv")


def test_permeability_matches_stored_reference(reference):
    basis = PermeabilityField().compute_basis(reference["x"].to_numpy(), reference["y"].to_numpy())
    actual = (basis * reference.iloc[:, :16].to_numpy()).sum(1)
    np.testing.assert_allclose(actual, reference["log_kappa"], atol=1e-4)


def test_pressure_matches_stored_reference(reference):
    theta, covariates = reference.iloc[:, :16], reference[["e1", "e2", "x", "y"]]
    forward_model = problems.darcy().forward_model
    outputs = forward_model.compute_outputs(theta.to_numpy(), covariates.to_numpy()[:, None])
    np.testing.assert_allclose(outputs[:, 0, 0], reference["u"], atol=1e-3)


def test_pressure_is_linear_for_constant_permeability_and_boundary_values():
    x = np.linspace(0, 1, 7)
    covariates = np.stack([0 * x, 0 * x, x, x[::-1]], 1)
    forward_model = problems.darcy(width=1e9, length=0.5, modes=5).forward_model
    outputs = forward_model.compute_outputs(np.zeros((1, 5)), covariates)
    np.testing.assert_allclose(outputs[0, :, 0], 1 - 2 * x, atol=1e-8)


def test_unresolved_length_raises_problem_error():
    with pytest.raises(ProblemError, match="resolves"):
        problems.darcy(length=0.001)


def test_solver_rejects_inconsistent_shapes():
    count = len(QUADRATURE_NODES)
    kappa, boundary_values = np.ones((1, count, count)), np.ones((1, 2, count))
    with pytest.raises(ValueError, match="must have shapes"):
        solve_darcy(kappa, boundary_values, np.zeros((2, 3)), np.zeros((2, 3)))
