"""The calling conventions and return types of a user's simulator."""

import numba
import numpy as np
import pytest
from scipy import stats

from tests.support.linear_problems import build_positive_problem, simulate_linear


def simulate_single_run(a, b, t):
    assert np.ndim(a) == 0
    assert (np.diff(t) >= 0).all()
    return [a + b * time for time in t]


def simulate_in_place(a, b, t):
    t *= b
    return t + a


@pytest.mark.parametrize(
    "overrides",
    [
        {"simulate": numba.njit(simulate_linear)},
        {"simulate": numba.vectorize(simulate_linear)},
        {"simulate": simulate_single_run, "vectorized": False},
        {"simulate": simulate_in_place},
        {"simulate": lambda **keywords: {"y": simulate_linear(**keywords), "unused": 0}},
        {"simulate": lambda t, scale=1, *, b, a: simulate_linear(a, b, t) * scale},
    ],
    ids=["njit", "ufunc", "unvectorized", "in_place", "keywords", "default_argument"],
)
def test_calling_conventions_give_identical_data(overrides):
    _, expected = build_positive_problem().simulate(20, seed=0)
    _, actual = build_positive_problem(**overrides).simulate(20, seed=0)
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name])


@pytest.mark.parametrize(
    "simulate",
    [
        lambda m, c, t: (m[..., 0] * t, m[..., 1] + c),
        lambda m, c, t: {"v": m[..., 1] + c, "u": m[..., 0] * t},
        lambda m, c, t: np.stack(np.broadcast_arrays(m[..., 0] * t, m[..., 1] + c), -1),
    ],
    ids=["tuple", "dict", "array"],
)
def test_multiple_outputs_with_vector_parameter_and_context(simulate):
    problem = build_positive_problem(
        parameters={"m": stats.multivariate_normal([0, 5], [[1, 0.9], [0.9, 1]])},
        context={"c": stats.randint(0, 3)},
        simulate=simulate,
        observed={"u": None, "v": None},
    )
    theta, table = problem.simulate(30, seed=0)
    m = theta[table["dataset"]]
    assert problem.schema.parameter_names == ("m0", "m1")
    np.testing.assert_allclose(table["u"], m[:, 0] * table["t"])
    np.testing.assert_allclose(table["v"], m[:, 1] + table["c"])
