"""Information gain and expected variance, against quadrature."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import fmcore
from fmcore import DataError
from tests.support.references import build_nonlinear_problem, compute_nonlinear_output

DESIGNS = [[0.0], [0.5], [1.0], [0.2, 0.9], [1.0, 1.0]]
DESIGN_TABLE = {"dataset": [0, 1, 2, 3, 3, 4, 4], "e": np.concatenate(DESIGNS)}


class Utilities(NamedTuple):
    gain: float
    variance: float


def integrate_utilities(design, compute_log_prior=np.zeros_like):
    """Return the `nonlinear` problem's utilities, from outcomes at equispaced quantiles of m."""
    rng, m, e = np.random.default_rng(0), np.linspace(0, 1, 2001), np.array(design)
    log_prior = compute_log_prior(m) - logsumexp(compute_log_prior(m))
    truth = np.interp(np.arange(0.5, 2000) / 2000, np.exp(log_prior).cumsum(), m + 0.00025)
    outcomes = compute_nonlinear_output(truth[:, None], e) + rng.normal(0, 0.01, (2000, len(e)))
    residuals = (outcomes[:, None] - compute_nonlinear_output(m[:, None], e)) / 0.01
    log_posterior = log_prior - np.square(residuals).sum(2) / 2
    log_posterior -= logsumexp(log_posterior, 1, keepdims=True)
    posterior = np.exp(log_posterior)
    return Utilities(
        gain=(posterior * (log_posterior - log_prior)).sum(1).mean(),
        variance=(posterior @ m**2 - (posterior @ m) ** 2).mean(),
    )


@pytest.fixture(scope="module")
def nonlinear():
    return fmcore.load("nonlinear")


@pytest.fixture(scope="module")
def references():
    return [integrate_utilities(design) for design in DESIGNS]


def test_gain_matches_quadrature(nonlinear, references):
    gain = nonlinear.information_gain(DESIGN_TABLE, seed=0)
    np.testing.assert_allclose(gain.nats, [reference.gain for reference in references], atol=0.07)
    assert (gain.error < 0.02).all()


def test_variance_matches_quadrature(nonlinear, references):
    actual = nonlinear.expected_variance(DESIGN_TABLE, seed=0).variance[:, 0]
    expected = [reference.variance for reference in references]
    np.testing.assert_allclose(np.sqrt(actual), np.sqrt(expected), rtol=0.1)


def test_gain_is_independent_of_other_designs(nonlinear):
    batched = nonlinear.information_gain({"dataset": ["a", "b"], "e": [0.1, 0.7]}, n=200, seed=0)
    single = nonlinear.information_gain({"e": 0.7}, n=200, seed=0)
    assert single.nats == pytest.approx(batched.nats[1], abs=1e-4)


def test_standard_error_matches_sd_across_seeds(nonlinear):
    gains = [nonlinear.information_gain({"e": 0.7}, n=200, seed=seed) for seed in range(20)]
    mean_error = np.mean([gain.error for gain in gains])
    assert np.std([gain.nats for gain in gains]) == pytest.approx(mean_error, rel=0.4)


def test_conditional_gain_matches_quadrature(nonlinear):
    expected = integrate_utilities(
        [1.0], lambda m: stats.norm.logpdf(0.6, compute_nonlinear_output(m, 0.2), 0.01)
    )
    gain = nonlinear.information_gain({"e": 1.0}, {"e": 0.2, "d": 0.6}, seed=0)
    assert gain.nats == pytest.approx(expected.gain, abs=0.07)


def test_gain_requires_no_likelihood_or_prior_density(nonlinear, references):
    class UniformSampler:
        def rvs(self, size, random_state):
            return random_state.random(size)

    problem = build_nonlinear_problem(
        parameters={"m": UniformSampler()},
        bounds={"m": (0, 1)},
        simulate=lambda m, e, rng: rng.normal(compute_nonlinear_output(m, e), 0.01),
        observed={"d": None},
    )
    # `load` rejects this problem, since it declares a different noise model and has no likelihood.
    gain = fmcore.Posterior(nonlinear.model, problem).information_gain({"e": DESIGNS[3]}, seed=0)
    assert gain.nats == pytest.approx(references[3].gain, abs=0.07)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"t": 5}, "t = 5 is outside the trained range"),
        ({"time": 2}, "'t' is missing"),
        ({"t": [2] * 17}, "takes 1 to 16"),
    ],
)
def test_invalid_design_raises_data_error(seir, design, message):
    with pytest.raises(DataError, match=message):
        seir.information_gain(design)
