import pytest

from fmcore import DataError

DARCY_OBSERVATIONS = {"e1": 0, "e2": 1, "x": [0, 1], "y": 0.5, "u": [0.9, -0.9]}


def test_constant_context_is_accepted(darcy):
    assert darcy.sample(DARCY_OBSERVATIONS, 3).values.shape == (1, 3, 16)


def test_varying_context_is_rejected(darcy):
    with pytest.raises(DataError, match=r"row 2: e1 = 0\.25 differs from the dataset's first row"):
        darcy.sample(DARCY_OBSERVATIONS | {"e1": [0.0, 0.25]})
