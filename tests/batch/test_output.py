import numpy as np
import pytest

from fmcore import DataError, OptionError
from tests.batch.helpers import record_computed_chunks


@pytest.fixture
def invalid_table(table):
    """`table`, with a time outside the trained range in its last dataset."""
    return table | {"t": np.append(table["t"][:-1], 7)}


def test_invalid_dataset_is_rejected_before_sampling(seir, invalid_table, tmp_path, monkeypatch):
    first_ids = record_computed_chunks(monkeypatch)
    with pytest.raises(DataError, match="dataset 39"):
        seir.sample_to(tmp_path / "draws.npy", invalid_table, 300, chunk=300)
    assert not first_ids
    assert not list(tmp_path.iterdir())


def test_skip_bad_omits_invalid_dataset_from_file(seir, invalid_table, tmp_path):
    skipped = seir.sample_to(path := tmp_path / "draws.npy", invalid_table, 5, skip_bad=True)
    assert list(skipped) == [39]
    assert np.load(path).shape == (39, 5, 6)


@pytest.mark.parametrize(("name", "is_summary"), [("draws.npy", False), ("summary.csv", True)])
def test_log_prob_is_rejected_for_unsupported_output(seir, table, tmp_path, name, is_summary):
    with pytest.raises(OptionError, match="no column for `log_prob`"):
        seir.sample_to(tmp_path / name, table, log_prob=True, summary=is_summary)
    assert not list(tmp_path.iterdir())
