import numpy as np
import pytest

import fmcore
from tests.support.linear_problems import build_positive_problem


@pytest.fixture(scope="module")
def is_missing():
    """The mask [dataset, observation, column] of masked SEIR rows, with the columns t, I and R."""
    model, rng = fmcore.problems.seir().forward_model, np.random.default_rng(0)
    return np.isnan(model.mask_random_outputs(model.simulate_batch(2000, 8, rng).rows, rng))


def test_masking_preserves_covariates(is_missing):
    assert not is_missing[..., 0].any()


def test_masking_preserves_one_output_per_observation(is_missing):
    assert not is_missing[..., 1:].all(2).any()


@pytest.mark.parametrize("column_index", [1, 2])
def test_masking_can_remove_entire_column(is_missing, column_index):
    assert is_missing[..., column_index].all(1).any()


def test_schedule_is_sampled_without_replacement():
    _, table = build_positive_problem(design={"t": [4, 1, 2]}, readings=None).simulate(5, seed=0)
    assert table["t"].tolist() == [1, 2, 4] * 5
