from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fmcore.data.marginals import Z_GRID, fit_quantile_row, linearize_uniform_rows, map_to_normal
from fmcore.simulation.prior import Prior

parametrize_distributions = pytest.mark.parametrize(
    "distribution",
    [
        stats.uniform(0.1, 0.2),
        stats.loguniform(1e-6, 1e6),
        stats.cauchy(5, 3),
        stats.beta(0.5, 2),
        stats.gamma(0.3),
        stats.truncnorm(-1, 3, 1e3),
        stats.Normal(mu=-4, sigma=1e-2),
        stats.truncate(stats.Normal(), lb=0),
        stats.exp(stats.Normal(mu=1, sigma=0.5)),
        abs(stats.Normal()),
    ],
)
LOWER_BOUNDS, ATOM_MASSES = (-np.inf, 0), (0, 0.4)
Z_SAMPLE = np.random.default_rng(0).uniform(-3, 3, 1000)


def build_marginal_table(distribution):
    return Prior({"a": distribution}, {}).build_marginal_table(np.random.default_rng(0))


@parametrize_distributions
def test_table_is_strictly_inside_support(distribution):
    table, (low, high) = build_marginal_table(distribution), distribution.support()
    assert low < float(np.float32(table.min()))
    assert float(np.float32(table.max())) < high


@parametrize_distributions
def test_table_matches_prior_quantiles(distribution):
    theta = np.interp(Z_SAMPLE, Z_GRID, build_marginal_table(distribution)[0])
    np.testing.assert_allclose(distribution.cdf(theta), stats.norm.cdf(Z_SAMPLE), atol=2e-4)


@parametrize_distributions
def test_map_to_normal_inverts_table(distribution):
    table = build_marginal_table(distribution)
    theta = np.interp(Z_SAMPLE, Z_GRID, table[0])
    actual = map_to_normal(table, theta[:, None], np.random.default_rng(0))[:, 0]
    np.testing.assert_allclose(actual, Z_SAMPLE, atol=0.02)


def fit_random_sample(seed, size, low, atom_mass):
    """Return a log-normal sample with `atom_mass` at 0, `low`, its fitted row and its z."""
    rng = np.random.default_rng(seed)
    sample = rng.lognormal(0, 2, size) * (rng.random(size) > atom_mass)
    row = fit_quantile_row(sample, low, np.inf)
    return sample, low, row, map_to_normal(row[None], sample[:, None], rng)[:, 0]


def build_fit_strategy():
    return st.builds(
        fit_random_sample,
        st.integers(0, 999),
        st.integers(50, 5000),
        st.sampled_from(LOWER_BOUNDS),
        st.sampled_from(ATOM_MASSES),
    )


def assert_standardized(z):
    assert abs(z.mean()) < 0.3
    assert 0.7 < z.std() < 1.4


@given(build_fit_strategy())
def test_fitted_row_is_monotone_and_bounded(fit):
    _, low, row, _ = fit
    assert (np.diff(row) >= 0).all()
    assert np.isfinite(row).all()
    assert row[0] >= low


@given(build_fit_strategy())
def test_fitted_row_round_trips_sample(fit):
    sample, _, row, z = fit
    np.testing.assert_allclose(np.interp(z, Z_GRID, row), sample, rtol=1e-4, atol=1e-5)


@given(build_fit_strategy())
def test_fitted_row_standardizes_sample(fit):
    assert_standardized(fit[-1])


def test_fitted_row_standardizes_small_sample():
    for size, low, atom_mass in product(range(50, 100), LOWER_BOUNDS, ATOM_MASSES):
        assert_standardized(fit_random_sample(size, size, low, atom_mass)[-1])


def test_point_mass_on_bound_round_trips_exactly():
    rng = np.random.default_rng(0)
    sample = rng.normal(0.3, 0.6, 20_000).clip(0, 1)
    row = fit_quantile_row(sample, 0, 1)
    z = map_to_normal(row[None], sample[:, None], rng)[:, 0]
    is_on_bound = np.isin(sample, [0, 1])
    restored = np.interp(z, Z_GRID, row).astype(np.float32)
    np.testing.assert_array_equal(restored[is_on_bound], sample[is_on_bound])


@pytest.mark.parametrize(
    ("distribution", "transform"),
    [(stats.uniform(2, 3), np.asarray), (stats.loguniform(1, 100), np.log)],
)
def test_uniform_row_is_linearized(distribution, transform):
    (row,) = linearize_uniform_rows(build_marginal_table(distribution))
    increments = np.diff(transform(row)[abs(Z_GRID) < 1])
    assert increments.min() > 0.8 * increments.max()


def test_linearized_row_preserves_bounds():
    (row,) = linearize_uniform_rows(build_marginal_table(stats.uniform(2, 3)))
    np.testing.assert_allclose(row[[0, -1]], [2, 5], rtol=1e-6)


def test_nonuniform_row_is_not_linearized():
    table = build_marginal_table(stats.beta(3, 3))
    np.testing.assert_array_equal(linearize_uniform_rows(table), table)
