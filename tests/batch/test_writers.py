import numpy as np
import pandas as pd
import pytest

from tests.batch.helpers import read_output
from tests.data.flagged_table import FLAGGED_TABLE


@pytest.fixture(scope="module", params=[".csv", ".parquet", ".nc"])
def output_frame(request, seir, tmp_path_factory):
    path = tmp_path_factory.mktemp("output") / f"draws{request.param}"
    seir.sample_to(path, FLAGGED_TABLE, 3, seed=0, log_prob=True, chunk=2)
    return read_output(path)


def test_file_preserves_ood_flags(output_frame):
    assert output_frame["borderline"].tolist() == [False] * 3 + [True] * 3


def test_file_preserves_log_prob(seir, output_frame):
    expected = seir.sample(FLAGGED_TABLE, 3, seed=0, log_prob=True).log_prob
    np.testing.assert_allclose(output_frame["log_prob"], expected.ravel(), atol=1e-3)


def test_summary_file_matches_in_memory_summary(seir, table, expected_draws, tmp_path):
    path = tmp_path / "summary.parquet"
    seir.sample_to(path, table, 300, seed=1, summary=True, chunk=1000)
    expected = expected_draws.summary().to_pandas()
    pd.testing.assert_frame_equal(pd.read_parquet(path), expected, atol=1e-4)
