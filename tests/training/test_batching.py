import numpy as np
import pytest

from fmcore import Simulations
from fmcore.training.batching import iterate_epoch


@pytest.fixture(scope="module")
def theta():
    return np.random.default_rng(0).standard_normal((10**6, 2))


@pytest.fixture(scope="module")
def batches(theta):
    return list(iterate_epoch(Simulations(theta, theta).datasets, np.random.default_rng(0)))


def test_large_pool_yields_small_batches(batches):
    assert max(len(batch.theta) for batch in batches) <= 512


def test_epoch_yields_each_dataset_once(theta, batches):
    actual = np.concatenate([batch.theta[:, 0] for batch in batches])
    np.testing.assert_array_equal(np.sort(actual), np.sort(theta[:, 0]))
