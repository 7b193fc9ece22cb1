"""Each backend against the PyTorch reference."""

import numpy as np
import pandas as pd
import pytest

from tests.support.platform import AVAILABLE_BACKENDS
from tests.support.synthetic import compute_relative_error

BACKENDS = [name for name in AVAILABLE_BACKENDS if name != "torch"]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "options", [{}, {"quality": "fast"}, {"steps": 3}, {"steps": 2, "solver": "euler"}]
)
def test_same_noise_gives_reference_draws(seir, seir_observations, backend, options):
    seir_observations["R"][3] = None
    noise = np.random.default_rng(0).standard_normal((2, 100, 6))
    reference = seir.sample(seir_observations, noise=noise, backend="torch", **options)
    draws = seir.sample(seir_observations, noise=noise, backend=backend, **options)
    assert draws.backend == backend
    assert (draws.values.dtype, draws.values.shape) == (np.float32, (2, 100, 6))
    tolerance = 0.01 if backend == "triton" else 1e-3
    assert compute_relative_error(draws.values, reference.values) < tolerance


@pytest.mark.parametrize("backend", BACKENDS)
def test_same_seed_gives_reference_draws(darcy, data_directory, backend):
    table = pd.read_csv(data_directory / "darcy.csv").query("dataset in (0, 5)")
    reference = darcy.sample(table, 60, seed=5, backend="torch")
    draws = darcy.sample(table, 60, seed=5, backend=backend)
    assert compute_relative_error(draws.values, reference.values) < 0.01
