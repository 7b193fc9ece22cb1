import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fmcore.data.simulations import SimulationBatch
from fmcore.training.cuda_graph import CudaGraphFunction, pad_to_bucket, round_up_to_bucket

given_batch_shapes = given(dataset_count=st.integers(1, 500), length=st.integers(1, 70))


def build_indexed_batch(dataset_count, length):
    """Return a batch in which every value of a dataset equals that dataset's index."""
    theta = np.arange(dataset_count, dtype=float)[:, None]
    return SimulationBatch(theta, theta[:, None] + np.zeros((dataset_count, length, 2)))


@given_batch_shapes
def test_padding_preserves_datasets(dataset_count, length):
    padded = pad_to_bucket(build_indexed_batch(dataset_count, length))
    assert set(padded.theta[:, 0]) == set(range(dataset_count))
    assert (padded.rows[:, :length] == padded.theta[:, None]).all()
    assert np.isnan(padded.rows[:, length:]).all()


@given_batch_shapes
def test_padding_overhead_is_bounded(dataset_count, length):
    padded = pad_to_bucket(build_indexed_batch(dataset_count, length))
    assert dataset_count <= len(padded.theta) < 1.5 * dataset_count
    assert length <= padded.rows.shape[1] < 1.25 * length


def test_bucket_count_is_small():
    assert len({round_up_to_bucket(length, 3) for length in range(1, 1001)}) == 36


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_graph_function_executes_once_per_call():
    total = torch.zeros((), device="cuda")

    def accumulate_sum(x, weight, optional_argument):
        total.add_(weight * x.sum())
        return x * weight, optional_argument

    function, calls = CudaGraphFunction(accumulate_sum, total.device), [*enumerate([3, 5, 3, 3, 5])]
    results = [
        function(torch.ones(size, device="cuda"), float(weight), None) for weight, size in calls
    ]
    assert total.item() == sum(weight * size for weight, size in calls)
    assert len(function.graphs) == 2
    expected = [([weight] * size, None) for weight, size in calls]
    assert [(product.tolist(), optional) for product, optional in results] == expected
