"""`load(path, problem)` with a problem other than the trained one."""

import numpy as np
import pytest
from scipy import stats

import fmcore
from fmcore import ModelError, ProblemError
from tests.support.references import build_nonlinear_problem

OBSERVATION = {"e": 0.2, "d": 0.5}  # d = 0.04 m³ + m + noise
MISMATCHES = [
    ({"parameters": {"m": stats.uniform(0.5, 0.2)}}, "the prior of m differs"),
    ({"parameters": {"m": stats.beta(20, 60)}}, "the prior of m differs"),
    ({"observed": {"d": 0.012}}, r"the noise of d is Gaussian\(level=0.012\)"),
    ({"observed": {"d": fmcore.LogNormal(0.01)}}, "the noise of d is LogNormal"),
    ({"simulate": lambda m, e: 1.02 * m * np.exp(-abs(0.2 - e))}, "the simulator's output"),
]


@pytest.mark.parametrize("overrides", [overrides for overrides, _ in MISMATCHES])
def test_default_draws_follow_mismatched_problem(overrides):
    problem, grid = build_nonlinear_problem(**overrides), np.linspace(0, 1, 100_001)[1:-1, None]
    draws = fmcore.load("nonlinear", problem).sample(OBSERVATION, 4000, seed=0)
    log_likelihood = problem.likelihood.log_prob(grid, np.array([[0.2, 0.5]]))
    log_joint = problem.prior.log_prob(grid) + log_likelihood
    cdf = np.exp(log_joint - log_joint.max()).cumsum()
    result = stats.kstest(draws["m"][0], lambda m: np.interp(m, grid[:, 0], cdf / cdf[-1]))
    assert result.statistic < 0.03


@pytest.mark.parametrize(("overrides", "message"), MISMATCHES)
def test_log_prob_reports_mismatch(overrides, message):
    posterior = fmcore.load("nonlinear", build_nonlinear_problem(**overrides))
    with pytest.raises(ModelError, match=message):
        posterior.log_prob(OBSERVATION, [0.5])


@pytest.mark.parametrize("name", ["nonlinear", "seir", "darcy", "seir-paper"])
def test_pretrained_model_matches_its_problem(name):
    posterior = fmcore.load(name, fmcore.problems.BUILT_IN[name]())
    assert posterior.model.signature is not None
    assert not posterior.verdict.mismatch


def test_different_design_distribution_is_accepted():
    assert fmcore.load(
        "nonlinear", build_nonlinear_problem(design={"e": stats.beta(2, 2)})
    ).verdict.passed


def test_different_schema_is_rejected():
    with pytest.raises(ProblemError, match="parameters and columns"):
        fmcore.load("seir", fmcore.problems.nonlinear())


def test_mismatch_without_likelihood_is_rejected():
    problem = build_nonlinear_problem(
        simulate=lambda m, rng: rng.normal(m, 0.1), observed={"d": None}
    )
    with pytest.raises(ProblemError, match=r"the noise of d is None.*no likelihood"):
        fmcore.load("nonlinear", problem)


@pytest.mark.parametrize("prior", [stats.uniform(0, 1.02), stats.uniform(-0.002, 1)])
def test_slightly_wider_prior_is_rejected(prior):
    with pytest.raises(ProblemError, match="prior of m is wider"):
        fmcore.load("nonlinear", build_nonlinear_problem(parameters={"m": prior}))


def test_mismatch_does_not_change_saved_status(tmp_path):
    posterior = fmcore.load("nonlinear", build_nonlinear_problem(observed={"d": 0.05}))
    assert not posterior.check(datasets=200, exact=0).verdict.passed
    posterior.save(tmp_path / "copy.fm")
    assert fmcore.load(tmp_path / "copy.fm").verdict == fmcore.load("nonlinear").verdict


@pytest.mark.parametrize("noise", [np.float64(0.01), fmcore.Gaussian(np.float64(0.01))])
def test_equal_noise_of_another_numeric_type_matches(noise):
    posterior = fmcore.load("nonlinear", build_nonlinear_problem(observed={"d": noise}))
    assert posterior.verdict.passed


def test_changed_column_role_is_a_mismatch():
    problem = build_nonlinear_problem(design={}, context={"e": stats.uniform()})
    assert "e is context, and was trained as design" in str(
        fmcore.load("nonlinear", problem).verdict
    )
