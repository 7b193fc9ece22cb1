"""Datasets on which exact mode fails, in results and in files."""

import numpy as np
import pytest

import fmcore
from fmcore import BudgetError, DataError
from fmcore.inference import exact
from tests.batch.helpers import read_output

FAILING_OUTPUT = 0.5
TABLE = {"dataset": list("abc"), "e": 0.2, "d": [0.2, FAILING_OUTPUT, 0.8]}
OPTIONS = {"n": 5, "seed": 0, "quality": "exact"}


@pytest.fixture
def posterior(monkeypatch):
    """A posterior whose exact mode fails on each dataset with `d` equal to `FAILING_OUTPUT`."""
    original_sample = exact.sample_corrected_posterior

    def sample_or_fail(push_forward, target, *arguments):
        if target._rows[0, 1] == FAILING_OUTPUT:
            raise BudgetError("injected")
        return original_sample(push_forward, target, *arguments)

    monkeypatch.setattr(exact, "sample_corrected_posterior", sample_or_fail)
    return fmcore.load("nonlinear")


def test_skip_bad_omits_only_failed_dataset(posterior):
    draws = posterior.sample(TABLE, skip_bad=True, **OPTIONS)
    assert draws.datasets == ["a", "c"]
    assert "injected" in draws.skipped["b"]
    np.testing.assert_allclose(draws["m"].mean(1), [0.2, 0.78], atol=0.02)


def test_failure_raises_without_skip_bad(posterior):
    with pytest.raises(BudgetError, match=r"dataset 'b'.*skip_bad"):
        posterior.sample(TABLE, **OPTIONS)


def test_failure_of_every_dataset_raises(posterior, tmp_path):
    table = TABLE | {"d": FAILING_OUTPUT}
    with pytest.raises(DataError, match="every dataset was skipped"):
        posterior.sample_to(tmp_path / "draws.csv", table, skip_bad=True, **OPTIONS)


@pytest.mark.parametrize("chunk_size", [5, 100])
@pytest.mark.parametrize("suffix", [".npy", ".nc", ".csv"])
def test_file_omits_failed_dataset(posterior, tmp_path, suffix, chunk_size):
    path = tmp_path / f"draws{suffix}"
    skipped = posterior.sample_to(path, TABLE, skip_bad=True, chunk=chunk_size, **OPTIONS)
    assert list(skipped) == ["b"]
    actual = np.load(path) if suffix == ".npy" else read_output(path)["m"]
    expected = posterior.sample(TABLE, skip_bad=True, **OPTIONS).values
    np.testing.assert_allclose(np.ravel(actual), expected.ravel(), rtol=1e-6)
