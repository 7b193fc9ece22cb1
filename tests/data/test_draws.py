import numpy as np
import pytest

from tests.data.flagged_table import FLAGGED_TABLE

DRAW_COUNT = 50


@pytest.fixture(scope="module")
def draws(seir):
    return seir.sample(FLAGGED_TABLE, DRAW_COUNT, seed=0)


@pytest.fixture(scope="module")
def draws_with_log_prob(seir):
    return seir.sample(FLAGGED_TABLE, 2, seed=0, log_prob=True)


def test_frame_has_label_parameter_and_flag_columns(draws):
    assert list(draws.to_pandas()) == ["dataset", "draw", *draws.names, "borderline"]


def test_frame_rows_are_grouped_by_dataset(draws):
    np.testing.assert_array_equal(draws["alpha"][1], draws.to_pandas()["alpha"][DRAW_COUNT:])


def test_summary_matches_pandas_statistics(draws):
    groups = draws.to_pandas().groupby("dataset", sort=False)[list(draws.names)]
    statistics = {"mean": groups.mean(), "sd": groups.std(), "q95": groups.quantile(0.95)}
    for name, expected in statistics.items():
        np.testing.assert_allclose(draws.summary()[name], expected, rtol=1e-5)


def test_frame_preserves_ood_flags(draws_with_log_prob):
    assert draws_with_log_prob.to_pandas()["borderline"].tolist() == [False, False, True, True]


def test_xarray_preserves_ood_flags(draws_with_log_prob):
    flags = draws_with_log_prob.to_xarray()["borderline"]
    assert flags.sel(dataset=["typical", "atypical"]).values.tolist() == [False, True]


def test_xarray_preserves_log_prob(draws_with_log_prob):
    actual = draws_with_log_prob.to_xarray()["log_prob"][0].T
    np.testing.assert_array_equal(actual, draws_with_log_prob.log_prob)


def test_html_repr_escapes_ids(seir):
    draws = seir.sample({"dataset": "<b>$\\bad$", "t": 2, "I": 5, "R": 3}, 10)
    assert "&lt;b&gt;" in draws._repr_html_()
    assert "<b>" not in draws._repr_html_()
