import pytest
import torch

from tests.support.synthetic import compute_relative_error


@pytest.fixture
def reduced_precision():
    torch.set_float32_matmul_precision("high")
    with torch.autocast("cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16):
        yield
    torch.set_float32_matmul_precision("highest")


def test_caller_precision_does_not_affect_draws(seir, seir_observations, reduced_precision):
    expected = seir.sample(seir_observations, 500, seed=0, backend="cpu")
    actual = seir.sample(seir_observations, 500, seed=0, backend="torch")
    assert compute_relative_error(actual.values, expected.values) < 1e-3


def test_caller_precision_is_restored(seir, seir_observations, reduced_precision):
    seir.sample(seir_observations, 5, backend="torch")
    assert torch.get_float32_matmul_precision() == "high"
