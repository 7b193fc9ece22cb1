import numpy as np
import pytest
import torch
from scipy import stats

from fmcore.data.marginals import Z_GRID, linearize_uniform_rows
from fmcore.nn.interfaces import Encoding
from fmcore.training.imputation import BoundImputer

# Only parameter 0 has point masses on its bounds: for z <= LOWER_Z and for z >= UPPER_Z.
LOWER_Z, UPPER_Z = -0.5, 1.0
TABLE = np.stack([Z_GRID.clip(LOWER_Z, UPPER_Z), Z_GRID])
MEAN, SCALE_FACTOR = np.array([0.2, -0.3]), np.array([[0.8, 0.6], [0, 1.2]])
DATASET_COUNT = 20_000


def impute_repeated_point(point):
    """Return the imputed z [dataset, 2] for `DATASET_COUNT` copies of `point`."""
    z, mean, scale_factor = (
        torch.tensor(np.stack([values] * DATASET_COUNT), dtype=torch.float32)
        for values in (point, MEAN, SCALE_FACTOR)
    )
    torch.manual_seed(0)
    imputer = BoundImputer(TABLE, TABLE.T[300:700], torch.device("cpu"))
    return imputer.impute_latents(z, Encoding(None, mean, scale_factor, None)).numpy()


@pytest.mark.parametrize(
    ("point", "columns"), [([0.25, 0.5], [0, 1]), ([-1.0, -3.0], [1]), ([1.5, 3.0], [1])]
)
def test_off_bound_coordinates_are_unchanged(point, columns):
    assert (impute_repeated_point(point) == point)[:, columns].all()


ON_BOUND_CASES = [([-1.0, 0.5], Z_GRID[0], LOWER_Z), ([1.5, -1.0], UPPER_Z, Z_GRID[-1])]


@pytest.mark.parametrize(
    ("point", "low", "high"),
    # In the last two cases, the conditional mean is far outside the interval.
    [*ON_BOUND_CASES, ([-1.0, 12.0], Z_GRID[0], LOWER_Z), ([1.5, -12.0], UPPER_Z, Z_GRID[-1])],
)
def test_on_bound_coordinate_stays_in_its_interval(point, low, high):
    imputed = impute_repeated_point(point)[:, 0]
    assert (imputed != point[0]).mean() > 0.95
    assert low <= imputed.min() and imputed.max() <= high


@pytest.mark.parametrize(("point", "low", "high"), ON_BOUND_CASES)
def test_on_bound_coordinate_matches_truncated_conditional_normal(point, low, high):
    covariance = SCALE_FACTOR @ SCALE_FACTOR.T
    slope = covariance[0, 1] / covariance[1, 1]
    mean = MEAN[0] + slope * (point[1] - MEAN[1])
    sd = np.sqrt(covariance[0, 0] - slope * covariance[0, 1])
    expected = stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)
    imputed = impute_repeated_point(point)[:, 0]
    assert imputed.mean() == pytest.approx(expected.mean(), abs=0.01)
    assert imputed.std() == pytest.approx(expected.std(), rel=0.03)


def test_uniform_prior_needs_no_imputation():
    """Its linearized table has constant ends, but they have no mass."""
    table = linearize_uniform_rows(stats.norm.cdf(Z_GRID)[None].clip(1e-9, 1 - 1e-9))
    theta, z = np.random.default_rng(0).random((1000, 1)), torch.zeros(5, 1)
    assert table[0, 0] == table[0, np.searchsorted(Z_GRID, -3.5)]
    assert BoundImputer(table, theta, torch.device("cpu")).impute_latents(z, None) is z
