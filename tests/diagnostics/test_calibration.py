import numpy as np
import pytest

from fmcore.diagnostics import calibration


@pytest.mark.parametrize("observation_count", [1, 3, 12])
def test_seir_intervals_have_nominal_coverage(seir, observation_count):
    truth, table = seir.problem.simulate(4000, observation_count, seed=observation_count)
    draws = seir.sample(table, 99, seed=0).values
    ranks = calibration.compute_ranks(truth, draws, np.random.default_rng(0))
    for level in (0.5, 0.9):
        np.testing.assert_allclose(calibration.is_covered(ranks, level).mean(0), level, atol=0.03)


def test_mutual_information_of_prior_is_zero():
    draws = np.random.default_rng(0).standard_normal((2000, 127, 1))
    assert abs(calibration.estimate_mutual_information(draws)) < 0.003


def test_mutual_information_detects_symmetric_posterior():
    rng = np.random.default_rng(0)
    draws = np.sign(rng.standard_normal((2000, 127, 1))) * abs(rng.standard_normal((2000, 1, 1)))
    assert calibration.estimate_mutual_information(draws) == pytest.approx(np.log(4), abs=0.05)


def test_effective_count_decreases_with_intraclass_correlation():
    rng, groups = np.random.default_rng(0), np.arange(2000).repeat(10)
    group_effects, residuals = rng.standard_normal(2000)[groups], rng.standard_normal(20_000)
    values = np.stack([residuals, group_effects + residuals, group_effects], 1)
    actual = calibration.compute_effective_count(values, groups)
    np.testing.assert_allclose(actual, [20_000, 20_000 / 5.5, 2000], rtol=0.08)
