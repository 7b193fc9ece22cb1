"""The pretrained models against exact posteriors."""

import numpy as np
import pandas as pd
import pytest

import fmcore
from fmcore.diagnostics.c2st import compute_c2st
from tests.support.references import build_nonlinear_references


@pytest.mark.parametrize(("quality", "max_c2st"), [("standard", 0.54), ("fast", 0.65)])
def test_seir_matches_reference_draws(seir, data_directory, quality, max_c2st):
    reference = np.load(data_directory / "seir.npz")["draws"]
    draws = seir.sample(data_directory / "seir.csv", 4000, seed=0, quality=quality)
    assert compute_c2st(reference, draws.values).mean() <= max_c2st


@pytest.mark.parametrize("missing_column", ["I", "R"])
def test_seir_with_missing_column_matches_smc(seir, data_directory, missing_column):
    table = pd.read_csv(data_directory / "seir.csv").query("dataset % 4 == 3")
    table = table.assign(**{missing_column: np.nan})
    datasets = [rows[["t", "I", "R"]].to_numpy() for _, rows in table.groupby("dataset")]
    reference = np.stack([fmcore.smc(seir.problem, rows, seed=0).theta for rows in datasets])
    assert compute_c2st(reference, seir.sample(table, 4000, seed=0).values).mean() <= 0.56


@pytest.mark.parametrize("truths", [(0.2, 0.4, 0.6, 0.8), (0.002, 0.01, 0.02), (0.98, 0.99, 0.999)])
def test_nonlinear_matches_quadrature(truths):
    table, reference = build_nonlinear_references(truths, seed=1)
    draws = fmcore.load("nonlinear").sample(table, reference.shape[1], seed=0)
    assert compute_c2st(reference, draws.values).mean() <= 0.53


@pytest.fixture(scope="module")
def darcy_reference(data_directory):
    return np.load(data_directory / "darcy.npz")["draws"]


@pytest.fixture(scope="module")
def darcy_draws(darcy, data_directory):
    return darcy.sample(data_directory / "darcy.csv", 4000, seed=0).values


def test_darcy_matches_reference_means(darcy_draws, darcy_reference):
    errors = (darcy_draws.mean(1) - darcy_reference.mean(1)) / darcy_reference.std(1)
    assert np.sqrt(np.square(errors).mean()) < 0.2


def test_darcy_matches_reference_standard_deviations(darcy_draws, darcy_reference):
    assert abs(np.log(darcy_draws.std(1) / darcy_reference.std(1))).mean() < 0.1
