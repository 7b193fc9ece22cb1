import numpy as np
from hypothesis import given, seed
from hypothesis import strategies as st

from fmcore.data.ragged import RaggedArray, compute_offsets

LENGTHS = st.lists(st.integers(0, 5), min_size=1, max_size=12)


def build_datasets(lengths):
    """Return a `RaggedArray` of distinct rows, and the same datasets as a list of arrays."""
    rows = np.arange(2.0 * sum(lengths)).reshape(-1, 2)
    ragged = RaggedArray(rows, compute_offsets(np.array(lengths)))
    return ragged, np.split(rows, np.cumsum(lengths)[:-1])


def assert_datasets_equal(actual, expected):
    assert [actual[i].tolist() for i in range(len(actual))] == [rows.tolist() for rows in expected]
    assert (actual.offsets[0], actual.offsets[-1]) == (0, len(actual.rows))


@seed(0)
@given(LENGTHS, st.data())
def test_contiguous_slice_matches_list_indexing(lengths, data):
    ragged, datasets = build_datasets(lengths)
    start = data.draw(st.integers(0, len(lengths)))
    selection = slice(start, data.draw(st.integers(start, len(lengths) + 3)))
    assert_datasets_equal(ragged.select_datasets(selection), datasets[selection])


@seed(0)
@given(LENGTHS, st.data())
def test_open_negative_or_strided_slice_matches_list_indexing(lengths, data):
    ragged, datasets = build_datasets(lengths)
    selection = data.draw(st.slices(len(lengths)))
    assert_datasets_equal(ragged.select_datasets(selection), datasets[selection])


@seed(0)
@given(LENGTHS, st.data())
def test_mask_matches_list_indexing(lengths, data):
    ragged, datasets = build_datasets(lengths)
    mask = data.draw(st.lists(st.booleans(), min_size=len(lengths), max_size=len(lengths)))
    expected = [rows for rows, is_selected in zip(datasets, mask, strict=True) if is_selected]
    assert_datasets_equal(ragged.select_datasets(np.array(mask)), expected)


@seed(0)
@given(LENGTHS, st.data())
def test_indices_match_list_indexing(lengths, data):
    ragged, datasets = build_datasets(lengths)
    indices = data.draw(st.lists(st.integers(-len(lengths), len(lengths) - 1), max_size=20))
    expected = [datasets[index] for index in indices]
    assert_datasets_equal(ragged.select_datasets(np.array(indices, np.int64)), expected)
