import numpy as np
import pandas as pd
import pytest

from fmcore import ProblemError, Simulations


@pytest.mark.parametrize("layout", ["arrays", "dicts", "long_table"])
def test_input_layouts_give_identical_datasets(layout):
    rng = np.random.default_rng(0)
    theta, padded = rng.random((60, 2)), rng.random((60, 3, 2))
    padded[::2, 2] = np.nan
    long_table = pd.DataFrame(padded.reshape(-1, 2), columns=["x0", "x1"])
    long_table["dataset"] = np.arange(60).repeat(3)
    arguments = {
        "arrays": (theta, padded),
        "dicts": ({"theta": theta}, {"x0": padded[..., 0], "x1": padded[..., 1]}),
        "long_table": (theta.tolist(), long_table.dropna()),
    }
    simulations = Simulations(*arguments[layout])
    assert simulations.schema.parameter_names == ("theta0", "theta1")
    assert simulations.schema.observation_count_range == (2, 3)
    np.testing.assert_array_equal(simulations.datasets.pad_datasets(np.arange(60)), padded)


@pytest.mark.parametrize(
    ("parameters", "observations", "message"),
    [
        (np.ones((60, 2)), np.ones((59, 2)), "has 60 simulations, but `readings` has 59"),
        (np.ones((10, 2)), np.ones((10, 2)), "needs 50 distinct parameter rows, not 1$"),
        (np.arange(1000) % 10, np.ones(1000), "needs 50 distinct parameter rows, not 10$"),
        (np.ones((60, 2)), np.full((60, 2), np.inf), "60 of 60 simulations"),
        (np.ones((60, 2)), {"dataset": [61], "y": [1]}, "'61' has observations but no parameters"),
        ({"a": ["1", "x"]}, None, "row 2: a = 'x' is not a number"),
    ],
)
def test_invalid_simulations_raise_problem_error(parameters, observations, message):
    with pytest.raises(ProblemError, match=message):
        Simulations(parameters, observations)


def test_design_accepts_single_name():
    simulations = Simulations(np.arange(60), {"day": np.arange(60), "y": np.ones(60)}, design="day")
    assert [column.role for column in simulations.schema.columns] == ["design", "observed"]
