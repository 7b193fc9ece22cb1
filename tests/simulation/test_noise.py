import numpy as np
import pytest
from scipy import stats

import fmcore

OUTPUT = np.float64(7)
pytestmark = pytest.mark.parametrize(
    ("noise_model", "reference"),
    [
        (fmcore.Gaussian(0.5), stats.norm(7, 0.5)),
        (fmcore.LogNormal(0.5), stats.lognorm(0.5, scale=7)),
        (fmcore.Poisson(0.5), stats.poisson(3.5)),
        (fmcore.NegativeBinomial(3), stats.nbinom(3, 0.3)),
    ],
)


def sample_observations(noise_model, count):
    return noise_model.sample(np.full(count, OUTPUT), noise_model.level, np.random.default_rng(0))


def test_sample_moments_match_scipy(noise_model, reference):
    sample = sample_observations(noise_model, 100_000)
    expected = [reference.mean(), reference.std()]
    np.testing.assert_allclose([sample.mean(), sample.std()], expected, rtol=0.02)


def test_log_prob_matches_scipy(noise_model, reference):
    sample = sample_observations(noise_model, 50)
    expected = reference.logpmf(sample) if noise_model.is_integer else reference.logpdf(sample)
    np.testing.assert_allclose(noise_model.log_prob(sample, OUTPUT, noise_model.level), expected)
