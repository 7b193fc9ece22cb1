import pytest
import torch

from tests.batch.helpers import concatenate_chunks
from tests.data.flagged_table import FLAGGED_TABLE
from tests.support.synthetic import compute_relative_error


@pytest.fixture(scope="module", params=[130, 1000, 10**6])
def chunk_size(request):
    return request.param


@pytest.fixture(scope="module")
def chunks(seir, table, chunk_size):
    return list(seir.stream(table, 300, seed=1, chunk=chunk_size))


def test_largest_chunk_fills_chunk_size(chunks, chunk_size):
    sizes = [chunk.values[..., 0].size for chunk in chunks]
    assert min(chunk_size, sum(sizes)) / 2 < max(sizes) <= chunk_size


def test_chunk_size_does_not_change_draws(chunks, expected_draws):
    actual = concatenate_chunks(chunks, expected_draws.values.shape)
    assert compute_relative_error(actual, expected_draws.values) < 1e-3


def test_on_device_stream_yields_tensors(seir):
    options = {"seed": 0, "backend": "torch", "on_device": True}
    chunks = seir.stream(FLAGGED_TABLE, 4, chunk=4, **options)
    expected = seir.sample(FLAGGED_TABLE, 4, **options).values
    torch.testing.assert_close(torch.cat([chunk.values for chunk in chunks]), expected)


def test_first_chunk_lists_skipped_datasets(seir):
    invalid_table = FLAGGED_TABLE | {"t": [1.2, 2, 2.8, 1.2, 2, 9]}
    chunks = seir.stream(invalid_table, 4, chunk=2, skip_bad=True)
    assert [list(chunk.skipped) for chunk in chunks] == [["atypical"], []]
