"""Reference solutions from methods that are independent of fmcore."""

from pathlib import Path

import numpy as np
from scipy import stats
from scipy.integrate import solve_ivp

import fmcore

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


def build_table(column_names, datasets):
    """Return a list of [observation, column] arrays as a table for `sample`."""
    ids = np.repeat(np.arange(len(datasets)), [len(rows) for rows in datasets])
    return {"dataset": ids} | dict(zip(column_names, np.vstack(datasets).T, strict=True))


def compute_nonlinear_output(m, e):
    return e**2 * m**3 + m * np.exp(-abs(0.2 - e))


def build_nonlinear_problem(**overrides):
    fields = {
        "parameters": {"m": stats.uniform()},
        "design": {"e": stats.uniform()},
        "simulate": compute_nonlinear_output,
        "observed": {"d": 0.01},
        "readings": (1, 8),
    }
    return fmcore.Problem(**fields | overrides)


def build_nonlinear_references(truths, seed, draw_count=4000):
    """Return a table with a dataset for each true m, and exact draws by quadrature."""
    rng, datasets, draws = np.random.default_rng(seed), [], []
    grid = np.linspace(0, 1, 200_001)
    for m in truths:
        e = rng.random(rng.integers(1, 9))
        d = compute_nonlinear_output(m, e) + rng.normal(0, 0.01, len(e))
        misfit = np.square((compute_nonlinear_output(grid[:, None], e) - d) / 0.01).sum(1) / 2
        cdf = np.exp(misfit.min() - misfit).cumsum()
        datasets.append(np.stack([e, d], 1))
        draws.append(np.interp(rng.random(draw_count), cdf / cdf[-1], grid))
    return build_table(("e", "d"), datasets), np.array(draws)[..., None]


def solve_seir_with_scipy(rates, times, **options):
    """Return (S, E, I, R) as [time, 4]."""
    beta1, alpha, gamma_r, gamma_d1, beta2, gamma_d2 = rates

    def compute_derivative(time, y):
        w = (1 + np.tanh(7 * (time - 2.1))) / 2
        infections = (beta1 + w * (beta2 - beta1)) * y[0] * y[2]
        removals = (gamma_r + gamma_d1 + w * (gamma_d2 - gamma_d1)) * y[2]
        return -infections, infections - alpha * y[1], alpha * y[1] - removals, removals

    return solve_ivp(compute_derivative, (0, times[-1]), [99, 1, 0, 0], t_eval=times, **options).y.T
