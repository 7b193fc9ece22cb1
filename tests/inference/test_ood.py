"""Datasets whose observations are individually plausible, but jointly out of distribution."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fmcore
from fmcore import DataError
from tests.data.flagged_table import FLAGGED_TABLE

REJECTION_MESSAGE = "its observations are jointly far from the simulations"
# R decreases in the second dataset, which the SEIR equations do not allow.


@pytest.fixture(scope="module")
def darcy_table(darcy):
    """Sixteen observations of one permeability field."""
    x, y = np.random.default_rng(0).random((2, 16))
    covariates = np.stack([np.full(16, 0.9), np.full(16, 0.1), x, y], 1)
    rng = np.random.default_rng(1)
    rows = darcy.problem.forward_model.simulate_design(
        rng.standard_normal((1, 16)), covariates, rng
    )
    return pd.DataFrame(rows[0], columns=darcy.columns)


@pytest.fixture(scope="module")
def swapped_table(darcy_table):
    return darcy_table.rename(columns={"x": "y", "y": "x"})


@pytest.mark.parametrize(
    ("name", "dataset_count"), [("seir", 100_000), ("nonlinear", 100_000), ("darcy", 8000)]
)
def test_in_distribution_datasets_are_accepted(name, dataset_count):
    posterior = fmcore.load(name)
    batch = posterior.pipeline.load_observations(
        posterior.problem.simulate(dataset_count, seed=7)[1]
    )
    assert len(batch) == dataset_count
    assert batch.ood_flags.mean() <= 0.005


def rescale_outputs(table, posterior):
    table[list(posterior.problem.forward_model.noise_models)] *= 1000


def insert_sentinels(table, posterior):
    table.loc[~table["dataset"].duplicated(), posterior.columns[-1]] = -999


@pytest.mark.parametrize("name", ["seir", "darcy", "nonlinear"])
@pytest.mark.parametrize("corrupt_table", [rescale_outputs, insert_sentinels])
def test_corrupted_outputs_are_rejected(name, corrupt_table):
    posterior = fmcore.load(name)
    table = pd.DataFrame(posterior.problem.simulate(1000, seed=0)[1])
    valid_dataset = table[:1].assign(dataset=-1)  # `sample` raises if it skips every dataset
    corrupt_table(table, posterior)
    draws = posterior.sample(pd.concat([table, valid_dataset]), 1, skip_bad=True)
    assert len(draws.skipped) >= 990


def test_unswapped_columns_are_not_flagged(darcy, darcy_table):
    assert not darcy.sample(darcy_table, 1).borderline.any()


def test_sample_rejects_swapped_columns(darcy, swapped_table):
    with pytest.raises(DataError, match=REJECTION_MESSAGE):
        darcy.sample(swapped_table)


def test_log_prob_rejects_swapped_columns(darcy, swapped_table):
    with pytest.raises(DataError, match=REJECTION_MESSAGE):
        darcy.log_prob(swapped_table, np.zeros(16))


def test_skip_bad_omits_only_rejected_dataset(darcy, darcy_table, swapped_table):
    valid_table = darcy_table.assign(dataset="valid")
    table = pd.concat([swapped_table.assign(dataset="swapped"), valid_table])
    draws = darcy.sample(table, 5, seed=0, skip_bad=True)
    assert list(draws.skipped) == ["swapped"]
    assert draws.datasets == ["valid"]
    np.testing.assert_array_equal(draws.values, darcy.sample(valid_table, 5, seed=0).values)


def test_different_generating_process_is_rejected():
    e = np.linspace(0, 1, 8)
    with pytest.raises(DataError, match=REJECTION_MESSAGE):
        fmcore.load("nonlinear").sample({"e": e, "d": 0.7 + 0.6 * np.sin(9 * e)})


def test_draws_report_ood_flags(seir):
    draws = seir.sample(FLAGGED_TABLE, 10)
    assert draws.borderline.tolist() == [False, True]
    assert "Borderline" in repr(draws)


def test_summary_reports_ood_flags(seir):
    summary = seir.sample(FLAGGED_TABLE, 10).summary()
    assert summary["borderline"][:, 0].tolist() == [False, True]
    assert "Borderline" in repr(summary)


def test_stream_reports_ood_flags(seir):
    chunks = seir.stream(FLAGGED_TABLE, 10, chunk=10)
    assert [chunk.borderline.item() for chunk in chunks] == [False, True]


def test_parquet_metadata_reports_ood_flags_and_status(seir, tmp_path):
    seir.sample_to(tmp_path / "draws.parquet", FLAGGED_TABLE, 10)
    metadata = pq.read_schema(tmp_path / "draws.parquet").metadata
    assert json.loads(metadata[b"borderline"]) == ["atypical"]
    assert b"passed" in metadata[b"verdict"]
