"""Exact mode, against quadrature and reference posteriors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fmcore
from fmcore import BudgetError, OptionError, ProblemError
from fmcore.diagnostics.c2st import compute_c2st
from tests.support.references import build_nonlinear_problem

REFERENCE_IDS = [2, 10, 12, 15]


@pytest.fixture(scope="module")
def seir_draws(seir, data_directory):
    table = pd.read_csv(data_directory / "seir.csv")
    return seir.sample(table[table["dataset"].isin(REFERENCE_IDS)], 4000, seed=0, quality="exact")


def test_draws_match_seir_references(seir_draws, data_directory):
    reference = np.load(data_directory / "seir.npz")["draws"][REFERENCE_IDS]
    assert compute_c2st(reference, seir_draws.values).mean() <= 0.52


def test_log_evidence_matches_seir_references(seir_draws, data_directory):
    expected = np.load(data_directory / "seir.npz")["log_evidence"][REFERENCE_IDS].mean(1)
    np.testing.assert_allclose(seir_draws.log_evidence, expected, atol=0.3)
    assert (seir_draws.log_evidence_error < 0.1).all()


def test_ess_reaches_draw_count(seir_draws):
    assert (seir_draws.ess >= 4000).all()


def test_draws_are_distinct(seir_draws):
    assert [len(np.unique(values, axis=0)) for values in seir_draws.values] == [4000] * 4


@pytest.mark.parametrize("noise_sd", [1e-2, 1e-4, 1e-5, 0.1])
def test_mismatched_proposal_is_corrected(noise_sd):
    """The model was trained with a noise sd of 0.01."""
    problem, grid = fmcore.problems.nonlinear(noise_sd), np.linspace(0, 1, 1_000_001)
    posterior = fmcore.load("nonlinear", problem)
    draws = posterior.sample({"e": 0.3, "d": 0.47}, 2000, seed=0, quality="exact")
    likelihood = np.exp(problem.likelihood.log_prob(grid[:, None], np.array([[0.3, 0.47]])))
    cdf = likelihood.cumsum() / likelihood.sum()
    result = stats.kstest(draws.values.ravel(), lambda m: np.interp(m, grid + 5e-7, cdf))
    assert result.statistic < 0.05
    assert draws.log_evidence[0] == pytest.approx(np.log(likelihood.mean()), abs=0.15)


def test_failed_simulations_have_zero_weight():
    problem = build_nonlinear_problem(simulate=lambda m, e: np.where(m > 0.5, np.nan, m + 0 * e))
    posterior = fmcore.load("nonlinear", problem)
    draws = posterior.sample({"e": 0.2, "d": 0.5}, 2000, seed=0, quality="exact")
    assert stats.kstest((0.5 - draws.values.ravel()) / 0.01, "halfnorm").statistic < 0.05
    assert draws.log_evidence[0] == pytest.approx(np.log(0.5), abs=0.1)


def test_exhausted_budget_raises_budget_error(seir, seir_observations):
    with pytest.raises(BudgetError, match=r"dataset 'a'.*exceed budget=100;"):
        seir.sample(seir_observations, quality="exact", budget=100)


def test_missing_problem_raises_problem_error(seir, seir_observations):
    with pytest.raises(ProblemError, match="pass the Problem to `load`"):
        fmcore.Posterior(seir.model).sample(seir_observations, quality="exact")


def test_onnx_backend_raises_option_error(seir, seir_observations):
    with pytest.raises(OptionError, match="cpu backend"):
        seir.sample(seir_observations, quality="exact", backend="onnx")


@pytest.fixture(scope="module")
def curved_manifold_run():
    """Two observations give a manifold on which 2,000 random-walk sweeps do not mix."""
    posterior, rows = fmcore.load("seir-paper"), np.array([[1.2, 2.1, 0.4], [2, 11, 2.2]])
    draws = posterior.sample(dict(zip(posterior.columns, rows.T, strict=True)), 1000, seed=0)
    return SimpleNamespace(draws=draws, reference=fmcore.smc(posterior.problem, rows, 2000, seed=0))


def test_draws_match_smc_on_curved_manifold(curved_manifold_run):
    reference = curved_manifold_run.reference.theta[None]
    assert compute_c2st(reference, curved_manifold_run.draws.values)[0] < 0.55


def test_log_evidence_matches_smc_on_curved_manifold(curved_manifold_run):
    expected = curved_manifold_run.reference.log_evidence
    assert curved_manifold_run.draws.log_evidence[0] == pytest.approx(expected, abs=0.5)
