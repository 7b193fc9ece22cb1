import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fmcore
from fmcore.diagnostics.c2st import compute_c2st
from tests.support.linear_problems import (
    build_design_matrix,
    build_gaussian_problem,
    compute_posterior_moments,
)

T, Y, NOISE_SD = np.array([0.9, 0.1, 0.5]), np.array([1.5, 0.4, 0.9]), 0.05
REFERENCE_IDS = [2, 9]


@pytest.fixture(scope="module")
def gaussian_result():
    problem = build_gaussian_problem(
        design={"t": stats.uniform()}, observed={"y": NOISE_SD}, readings=3
    )
    return fmcore.smc(problem, np.stack([T, Y], 1), seed=0)


def test_moments_match_closed_form(gaussian_result):
    mean, covariance = compute_posterior_moments(T, Y, NOISE_SD)
    np.testing.assert_allclose(gaussian_result.theta.mean(0), mean, atol=0.005)
    np.testing.assert_allclose(np.cov(gaussian_result.theta.T), covariance, rtol=0.1)


def test_log_evidence_matches_closed_form(gaussian_result):
    matrix = build_design_matrix(T)
    expected = stats.multivariate_normal(cov=matrix @ matrix.T + NOISE_SD**2 * np.eye(3)).logpdf(Y)
    assert gaussian_result.log_evidence == pytest.approx(expected, abs=0.15)


@pytest.fixture(scope="module")
def seir_results(data_directory):
    table = pd.read_csv(data_directory / "seir.csv")
    datasets = (table.loc[table["dataset"] == index, ["t", "I", "R"]] for index in REFERENCE_IDS)
    return [fmcore.smc(fmcore.problems.seir(), rows.to_numpy(), seed=0) for rows in datasets]


def test_particles_match_seir_references(seir_results, data_directory):
    reference = np.load(data_directory / "seir.npz")["draws"][REFERENCE_IDS]
    particles = np.stack([result.theta for result in seir_results])
    assert compute_c2st(reference, particles).max() < 0.53


def test_log_evidence_matches_seir_references(seir_results, data_directory):
    expected = np.load(data_directory / "seir.npz")["log_evidence"][REFERENCE_IDS].mean(1)
    np.testing.assert_allclose([result.log_evidence for result in seir_results], expected, atol=0.3)


@pytest.mark.parametrize("rows", [np.stack([T, Y]), np.c_[T, T, Y], T])
def test_rows_of_wrong_shape_are_rejected(rows):
    with pytest.raises(fmcore.OptionError, match="with the columns t, y"):
        fmcore.smc(build_gaussian_problem(), rows)


@pytest.mark.parametrize("rows", [np.c_[T, Y].tolist(), pd.DataFrame({"y": Y, "t": T})])
def test_lists_and_frames_match_arrays(rows):
    problem = build_gaussian_problem()
    actual, expected = (fmcore.smc(problem, x, 100, 0, 2).theta for x in (rows, np.c_[T, Y]))
    np.testing.assert_array_equal(actual, expected)
