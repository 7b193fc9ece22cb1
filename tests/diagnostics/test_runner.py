"""`Posterior.check` on pretrained and miscalibrated models, and the effects of its status."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import fmcore
from fmcore import ModelError
from fmcore.data.status import DiagnosticStatus
from tests.support.references import build_nonlinear_problem


def scale_base_std(model, factor):
    """Return `model` with the sd of its base distribution multiplied by `factor`."""
    weights = {name: array.copy() for name, array in model.encoder_weights.items()}
    for name in ("constraint_head.weight", "constraint_head.bias"):
        weights[name][:-1] /= factor
    P = model.parameter_count
    diagonal_indices = P + np.flatnonzero(np.eye(P)[np.triu_indices(P)])
    weights["gaussian_head.bias"][diagonal_indices] -= np.log(factor)
    return replace(model, encoder_weights=weights)


def build_prior_only_model(model, prior):
    """Return `model` with weights that sample `prior` for any observations."""
    encoder_weights = {
        name: 0 * array if name.startswith(("gaussian_head", "constraint_head")) else array
        for name, array in model.encoder_weights.items()
    }
    encoder_weights["precision_factor"] = np.eye(model.parameter_count, dtype=np.float32)
    zero_velocity = {name: 0 * array for name, array in model.velocity_weights["standard"].items()}
    return replace(
        model,
        encoder_weights=encoder_weights,
        velocity_weights=model.velocity_weights | {"standard": zero_velocity},
        marginal_table=prior.build_marginal_table(np.random.default_rng(0)),
    )


@pytest.mark.parametrize("name", ["seir", "darcy", "nonlinear"])
def test_pretrained_model_passes(name):
    posterior = fmcore.load(name)
    assert posterior.verdict.passed
    report = posterior.check(datasets=1000, exact=1, seed=1)
    assert report.verdict == DiagnosticStatus(1000, 7, exact_count=1)
    assert len(report.c2st) == 1


@pytest.fixture(scope="module")
def find_failures(seir):
    """A function that checks a SEIR model on the "simulator" or on "stored" simulations."""
    theta, table = seir.problem.simulate(2000, seed=0)
    stored = fmcore.Simulations(dict(zip(seir.names, theta.T, strict=True)), table, design=["t"])

    def check_model(model, source):
        problem, simulations = (None, stored) if source == "stored" else (seir.problem, None)
        return fmcore.Posterior(model, problem).check(simulations, exact=0).verdict.failures

    return check_model


@pytest.mark.parametrize("source", ["simulator", "stored"])
def test_calibrated_model_passes(seir, find_failures, source):
    assert find_failures(seir.model, source) == ()


@pytest.mark.parametrize("source", ["simulator", "stored"])
def test_underdispersed_model_fails(seir, find_failures, source):
    assert "too narrow" in " ".join(find_failures(scale_base_std(seir.model, 0.7), source))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("simulator", "its draws do not fit the observations as the true parameters do"),
        ("stored", "it returns the prior for any observations"),  # there is no likelihood
    ],
)
def test_prior_only_model_fails(seir, find_failures, source, expected):
    model = build_prior_only_model(seir.model, seir.problem.prior)
    assert find_failures(model, source) == (expected,)


def test_exact_mode_errors_fail_check(monkeypatch):
    def raise_error(*_):
        raise fmcore.BudgetError("injected")

    monkeypatch.setattr("fmcore.inference.exact.sample_corrected_posterior", raise_error)
    report = fmcore.load("nonlinear").check(datasets=200, exact=3)
    assert "exact mode failed on 3" in repr(report)
    assert not report.verdict.passed


@pytest.fixture(scope="module")
def failed_posterior(seir):
    posterior = fmcore.Posterior(scale_base_std(seir.model, 0.7), seir.problem)
    posterior.check(datasets=1000, exact=0)
    return posterior


@pytest.fixture(scope="module")
def reloaded_posterior(failed_posterior, tmp_path_factory):
    """`failed_posterior` from a model file, and so without its problem."""
    path = tmp_path_factory.mktemp("failed") / "model.fm"
    failed_posterior.save(path)
    return fmcore.load(path)


def test_failed_model_defaults_to_exact_quality(failed_posterior, seir_observations):
    assert (failed_posterior.sample(seir_observations, 500, seed=0).ess >= 500).all()


def test_failed_model_streams_exact_quality(failed_posterior, seir_observations):
    assert next(failed_posterior.stream(seir_observations, 500, seed=0)).ess is not None


def test_failed_model_rejects_design_scoring(failed_posterior):
    with pytest.raises(ModelError, match="FAILED its check"):
        failed_posterior.information_gain({"t": 2})


def test_model_file_preserves_failure(reloaded_posterior):
    assert "FAILED" in repr(reloaded_posterior)


METHOD_CALLS = {
    "sample": lambda posterior, table, _: posterior.sample(table),
    "sample_log_prob": lambda posterior, table, _: posterior.sample(table, log_prob=True),
    "sample_to": lambda posterior, table, path: posterior.sample_to(path / "draws.csv", table),
    "log_prob": lambda posterior, table, _: posterior.log_prob(table, np.full(6, 0.5)),
    "plot": lambda posterior, table, _: posterior.plot(table),
    "export_onnx": lambda posterior, _, path: posterior.export_onnx(path / "model.onnx"),
}


@pytest.mark.parametrize("method", METHOD_CALLS)
def test_failed_model_without_problem_raises_model_error(
    reloaded_posterior, seir_observations, tmp_path, method
):
    with pytest.raises(ModelError, match="FAILED its check"):
        METHOD_CALLS[method](reloaded_posterior, seir_observations, tmp_path)


def test_standard_draws_of_failed_model_report_failure(reloaded_posterior, seir_observations):
    draws = reloaded_posterior.sample(seir_observations, quality="standard")
    assert not draws.verdict.passed
    assert "FAILED" in repr(draws)
    assert "FAILED" in repr(draws.summary())


FAILED_STATUS = DiagnosticStatus(500, 6, ("it is biased in m",))


@pytest.fixture
def posterior_with_failed_status():
    """A calibrated model, with the status of a failed check on 500 datasets."""
    model = replace(fmcore.load("nonlinear").model, status=FAILED_STATUS)
    return fmcore.Posterior(model, fmcore.problems.nonlinear())


def test_check_on_fewer_datasets_preserves_failure(posterior_with_failed_status):
    assert posterior_with_failed_status.check(datasets=200, exact=0).verdict.passed
    assert posterior_with_failed_status.verdict == FAILED_STATUS


def test_check_on_same_dataset_count_clears_failure(posterior_with_failed_status):
    posterior_with_failed_status.check(datasets=500, exact=0)
    assert posterior_with_failed_status.verdict.passed


@pytest.mark.parametrize(
    "weaker_status",
    [
        DiagnosticStatus(100, 7, exact_count=8),
        DiagnosticStatus(2000, 6),
        DiagnosticStatus(2000, 7, exact_count=1),
        DiagnosticStatus(5000, 5),
    ],
)
def test_weaker_result_never_clears_failure(weaker_status):
    failed = DiagnosticStatus(2000, 7, ("it is biased in m",), exact_count=8)
    merged_failed_status = failed.merge_result(
        replace(weaker_status, failures=("it is too narrow",))
    )
    assert not failed.merge_result(weaker_status).passed
    assert not merged_failed_status.merge_result(weaker_status).passed


def test_check_omits_designs_outside_the_trained_range():
    posterior = fmcore.load("nonlinear", build_nonlinear_problem(design={"e": stats.uniform(0, 4)}))
    verdict = posterior.check(datasets=4000, exact=0).verdict
    assert verdict.passed
    assert verdict.dataset_count == pytest.approx(4000 / 8 / 3, rel=0.25)  # Σ 4⁻ⁿ is about 1/3
