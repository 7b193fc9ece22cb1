import numpy as np
import pytest
from scipy import stats

from tests.support.linear_problems import build_positive_problem


def test_log_prob_with_inferred_noise_and_missing_value():
    problem = build_positive_problem(
        simulate=lambda a, t: (a * t, a + t), observed={"u": "b", "v": 2.0}, missing=["u"]
    )
    rows = np.array([[3, 4.0, 5], [1, np.nan, 2]])
    expected = stats.norm(4.5, 0.7).logpdf(4) + stats.norm([4.5, 2.5], 2).logpdf([5, 2]).sum()
    assert problem.likelihood.log_prob(np.array([[1.5, 0.7]]), rows) == pytest.approx(expected)


def test_deterministic_simulator_has_likelihood():
    assert build_positive_problem().likelihood.is_available


@pytest.mark.parametrize(
    "overrides",
    [
        {"observed": {"y": None}},
        {"simulate": lambda a, t, rng: a + rng.normal(size=t.shape)},
        {"simulate": lambda a, t: a + np.random.default_rng().normal(size=t.shape)},
    ],
)
def test_stochastic_simulator_has_no_likelihood(overrides):
    assert not build_positive_problem(**overrides).likelihood.is_available


@pytest.mark.parametrize(
    "is_in_support",
    [[[True, False, True], [False, False, True]], [[False] * 3] * 2],
    ids=["some_inside", "none_inside"],
)
def test_log_joint_simulates_only_inside_prior_support(is_in_support):
    simulated_points = []

    def simulate(a, b, t):
        simulated_points.extend(np.hstack([a, b]).tolist())
        return a + b * t

    likelihood, is_in_support = (
        build_positive_problem(simulate=simulate).likelihood,
        np.array(is_in_support),
    )
    assert likelihood.is_available  # this runs the probe simulations
    simulated_points.clear()
    # The support is 1 <= a <= 3 and b > 0.
    outside_points = [[0.5, 1], [3.5, 1], [2, -1]]
    theta = np.where(
        is_in_support[..., None], np.linspace(1.1, 2.9, 12).reshape(2, 3, 2), outside_points
    )
    rows = np.array([[[1.0, 3.0]], [[2.0, 7.0]]])
    log_joint = likelihood.compute_log_joint(theta, rows)
    assert simulated_points == theta[is_in_support].tolist()
    assert log_joint.simulation_count == is_in_support.sum()
    a, b, t, y = theta[..., 0], theta[..., 1], rows[..., 0], rows[..., 1]
    log_prior = stats.uniform(1, 2).logpdf(a) + stats.lognorm(0.5).logpdf(b)
    np.testing.assert_allclose(log_joint.values, log_prior + stats.norm(a + b * t, 0.5).logpdf(y))
