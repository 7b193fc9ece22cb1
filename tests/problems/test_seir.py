"""The SEIR simulator, against other solvers."""

import numpy as np
import pandas as pd
import pytest

from fmcore.problems import seir
from fmcore.problems._seir import simulate_outbreak
from tests.support.references import solve_seir_with_scipy


@pytest.mark.parametrize("name", ["seir", "seir-paper"])
def test_solution_matches_stored_reference(data_directory, name):
    table = pd.read_csv(data_directory / "seir-forward.csv").groupby("problem").get_group(name)
    rates, times = table[list(seir().prior.names)].to_numpy(), table[["t"]].to_numpy()
    actual = simulate_outbreak(rates, times, is_published_form=name == "seir-paper")[:, 0]
    np.testing.assert_allclose(actual, table[["S", "E", "I", "R"]], atol=2e-3)


def test_solution_matches_scipy_between_steps_and_across_tiles():
    rng = np.random.default_rng(0)
    rates, times = rng.random((2100, 6)), np.sort(rng.uniform(0, 4, (2100, 5)))
    actual = simulate_outbreak(rates, times)
    for index in (0, 31, 32, 2047, 2048, 2099):
        expected = solve_seir_with_scipy(
            rates[index], times[index], method="DOP853", rtol=1e-10, atol=1e-10
        )
        np.testing.assert_allclose(actual[index], expected, atol=2e-3)


@pytest.mark.parametrize("time", [-0.1, np.nan, np.inf, 1e9])
def test_invalid_time_raises_value_error(time):
    with pytest.raises(ValueError, match="times must"):
        simulate_outbreak(np.full((1, 6), 0.5), [time])
