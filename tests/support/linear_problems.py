"""Problems with y = a + b t + noise, and the closed-form posterior of the Gaussian one."""

import numpy as np
from scipy import stats

from fmcore import Problem

TRAIN_OPTIONS = {"seed": 0, "progress": False, "width": 32, "layers": 1}
NOISE_SD = 0.3


def simulate_linear(a, b, t):
    return a + b * t


def build_gaussian_problem(**overrides):
    """Return the problem with standard normal priors."""
    fields = {
        "parameters": {"a": stats.norm(), "b": stats.norm()},
        "design": {"t": stats.uniform(-1, 2)},
        "simulate": simulate_linear,
        "observed": {"y": NOISE_SD},
        "readings": (1, 4),
    }
    return Problem(**fields | overrides)


def build_positive_problem(**overrides):
    """Return the problem with positive priors, and so with positive outputs."""
    fields = {
        "parameters": {"a": stats.uniform(1, 2), "b": stats.lognorm(0.5)},
        "design": {"t": stats.uniform(0, 10)},
        "simulate": simulate_linear,
        "observed": {"y": 0.5},
        "readings": (1, 6),
    }
    return Problem(**fields | overrides)


def build_design_matrix(t):
    return np.stack([np.ones_like(t), t], -1)


def compute_posterior_moments(t, y, noise_sd=NOISE_SD):
    """Return the Gaussian problem's mean and covariance, for `t` and `y` [..., observation]."""
    matrix = build_design_matrix(t)
    covariance = np.linalg.inv(np.eye(2) + matrix.mT @ matrix / noise_sd**2)
    return (covariance @ matrix.mT @ y[..., None])[..., 0] / noise_sd**2, covariance
