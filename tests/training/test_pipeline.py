"""Short training runs against closed forms.

Every test that runs `train` to completion is in this file: the runs share their network shapes,
and ONNX graphs are cached per process.
"""

import runpy
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from torch.utils._python_dispatch import TorchDispatchMode

import fmcore
from fmcore import DataError, OptionError, Problem, ProblemError, Simulations
from fmcore.diagnostics.c2st import compute_c2st
from fmcore.training import pipeline, trainer
from fmcore.training.cuda_graph import CudaGraphFunction
from fmcore.training.lr_schedule import compute_learning_rate
from tests.support.linear_problems import (
    NOISE_SD,
    TRAIN_OPTIONS,
    build_gaussian_problem,
    compute_posterior_moments,
)

T, Y = np.array([-0.8, 0.1, 0.9]), np.array([-0.2, 0.6, 1.3])
OBSERVATIONS = {"t": T, "y": Y}
RESCALED_OBSERVATIONS = {"t": 1.7e9 + 60 * T, "y": 5e4 + Y}


def compute_c2st_against_closed_form(draws):
    """Return the C2ST of `draws` [draw, parameter] against the posterior of `OBSERVATIONS`."""
    reference = np.random.default_rng(0).multivariate_normal(*compute_posterior_moments(T, Y), 4000)
    return compute_c2st(reference[None], draws[None], step_count=200)[0]


def sample_draws(posterior, observations=OBSERVATIONS, **options):
    return posterior.sample(observations, 4000, seed=0, **options).values[0]


def record_steps(monkeypatch, interrupt_at_call=None):
    """Return a list of the flow's step numbers. Call `interrupt_at_call` simulates Ctrl-C."""
    steps = []

    def record_step(step, *arguments):
        steps.append(step)
        if len(steps) == interrupt_at_call:
            raise KeyboardInterrupt
        return compute_learning_rate(step, *arguments)

    monkeypatch.setattr(trainer, "compute_learning_rate", record_step)
    return steps


@pytest.fixture(scope="module")
def rescaled_posterior():
    """The Gaussian problem with extreme scales and offsets. A tenth of its simulations fail."""

    def simulate(a, b, t):
        y = 5e4 + (a / 1e-6 + (b - 3e7) / 1e6 * (t - 1.7e9) / 60)
        is_failed = np.sin(1e5 * t[:, :1]) > 0.95
        return np.where(is_failed, np.where(a > 0, np.nan, np.inf), y)

    problem = build_gaussian_problem(
        parameters={"a": stats.norm(0, 1e-6), "b": stats.norm(3e7, 1e6)},
        design={"t": stats.uniform(1.7e9 - 60, 120)},  # timestamps that float32 cannot resolve
        simulate=simulate,
    )
    return fmcore.train(problem, steps=400, **TRAIN_OPTIONS)


def test_scales_offsets_and_failures_preserve_accuracy(rescaled_posterior):
    draws = sample_draws(rescaled_posterior, RESCALED_OBSERVATIONS)
    assert compute_c2st_against_closed_form((draws - [0, 3e7]) / [1e-6, 1e6]) < 0.54


def test_failed_simulations_are_counted(rescaled_posterior):
    record = rescaled_posterior.model.training_record
    assert record.failure_count / record.simulation_count == pytest.approx(0.1, abs=0.02)
    assert "failed and were dropped" in repr(rescaled_posterior)


def test_output_without_its_offset_is_rejected(rescaled_posterior):
    with pytest.raises(DataError, match="far from the simulations; check its units"):
        rescaled_posterior.sample(RESCALED_OBSERVATIONS | {"y": Y})


def test_saved_model_reproduces_draws(rescaled_posterior, tmp_path):
    rescaled_posterior.save(tmp_path / "model.fm")
    np.testing.assert_array_equal(
        sample_draws(fmcore.load(tmp_path / "model.fm"), RESCALED_OBSERVATIONS),
        sample_draws(rescaled_posterior, RESCALED_OBSERVATIONS),
    )


POISSON_COUNTS = np.array([0, 12, 400])


@pytest.fixture(scope="module")
def poisson_draws():
    """Draws for a heavy-tailed Poisson count, with a constant column and an unused parameter."""
    problem = Problem(
        parameters={"rate": stats.lognorm(3, scale=100), "unused": stats.beta(2, 5)},
        simulate=lambda rate: (rate, 0 * rate + 7),
        observed={"count": fmcore.Poisson(), "constant": None},
    )
    table = {"dataset": POISSON_COUNTS, "count": POISSON_COUNTS, "constant": 7}
    return fmcore.train(problem, steps=600, **TRAIN_OPTIONS).sample(table, 4000, seed=0)


def test_draws_stay_in_prior_support(poisson_draws):
    assert poisson_draws.values.min() > 0
    assert poisson_draws["unused"].max() < 1


def test_unused_parameter_keeps_prior_mean(poisson_draws):
    np.testing.assert_allclose(poisson_draws["unused"].mean(1), 2 / 7, atol=0.02)


@pytest.mark.parametrize(("index", "count"), list(enumerate(POISSON_COUNTS)))
def test_heavy_tailed_count_matches_quadrature(poisson_draws, index, count):
    log_rates, actual = np.linspace(-12, 8, 100_001), np.log(poisson_draws["rate"][index])
    prior_density = stats.norm(np.log(100), 3).pdf(log_rates)
    weights = prior_density * stats.poisson.pmf(count, np.exp(log_rates))
    mean = np.average(log_rates, weights=weights)
    sd = np.sqrt(np.average((log_rates - mean) ** 2, weights=weights))
    assert abs(actual.mean() - mean) < 0.3 * sd
    assert 0.8 < actual.std() / sd < 1.25


@pytest.fixture(scope="module")
def parquet_posterior(tmp_path_factory):
    """Trained on shuffled, ragged Parquet tables, in which 100 simulations have a NaN parameter."""
    directory = tmp_path_factory.mktemp("simulations")
    paths = directory / "parameters.parquet", directory / "observations.parquet"
    theta, observations = build_gaussian_problem().simulate(20_000, seed=0)
    theta[:100, 0] = np.nan
    parameters = pd.DataFrame(theta, columns=["a", "b"]).rename_axis("dataset").reset_index()
    for table, path in zip((parameters, pd.DataFrame(observations)), paths, strict=True):
        table.sample(frac=1, random_state=0).to_parquet(path, index=False)
    return fmcore.train(Simulations(*paths, design=["t"]), steps=500, **TRAIN_OPTIONS)


def test_stored_simulations_match_closed_form(parquet_posterior):
    assert compute_c2st_against_closed_form(sample_draws(parquet_posterior)) < 0.54


def test_failed_stored_simulations_are_counted(parquet_posterior):
    assert parquet_posterior.model.training_record.failure_count == 100


def test_covariate_outside_stored_range_is_rejected(parquet_posterior):
    with pytest.raises(DataError, match="outside the trained range"):
        parquet_posterior.sample({"t": 1.5, "y": 0})


@pytest.fixture(scope="module")
def small_pool_run():
    """A model trained on 600 simulations of x = theta + noise, and 200 new values of x."""
    rng = np.random.default_rng(0)
    theta = rng.standard_normal((600, 2))
    simulations = Simulations(theta, theta + rng.standard_normal((600, 2)))
    posterior = fmcore.train(simulations, steps=50_000, **TRAIN_OPTIONS)
    return SimpleNamespace(posterior=posterior, x=rng.normal(0, 2**0.5, (200, 2)))


def test_small_pool_stops_early(small_pool_run):
    assert small_pool_run.posterior.model.training_record.step_count < 2000


def test_small_pool_does_not_overfit(small_pool_run):
    x = small_pool_run.x
    table = {"dataset": range(200), "x0": x[:, 0], "x1": x[:, 1]}
    summary = small_pool_run.posterior.sample(table, 2000, seed=0).summary()
    assert np.sqrt(np.square(summary["mean"] - x / 2).mean()) < 0.15
    np.testing.assert_allclose(summary["sd"].mean(0), 0.5**0.5, rtol=0.15)


@pytest.fixture(scope="module")
def unconditional_run():
    """A model trained on parameters alone, and 4,000 held-out points of their distribution."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(24_000)
    theta = np.stack([x, x**2 + 0.3 * rng.standard_normal(len(x))], 1)
    posterior = fmcore.train(Simulations(theta[4000:]), steps=500, **TRAIN_OPTIONS)
    return SimpleNamespace(posterior=posterior, reference=theta[None, :4000])


def test_unconditional_model_matches_training_distribution(unconditional_run):
    draws = unconditional_run.posterior.sample(n=4000, seed=0)
    assert compute_c2st(unconditional_run.reference, draws.values)[0] < 0.55


def test_unconditional_model_rejects_observations(unconditional_run):
    with pytest.raises(DataError, match="takes no observations"):
        unconditional_run.posterior.sample({"y": [1]})


@pytest.fixture(scope="module")
def stochastic_run():
    """A run on a simulator that adds its own noise, with simulations=20_000."""
    batch_sizes = []

    def simulate(a, b, t, rng):
        batch_sizes.append(len(a))
        return rng.normal(a + b * t, NOISE_SD)

    problem = build_gaussian_problem(simulate=simulate, observed={"y": None})
    posterior = fmcore.train(problem, simulations=20_000, steps=500, **TRAIN_OPTIONS)
    return SimpleNamespace(posterior=posterior, simulation_count=sum(batch_sizes))


def test_simulation_budget_limits_simulator_runs(stochastic_run):
    assert 20_000 <= stochastic_run.simulation_count <= 20_010  # the probe simulations are extra


def test_stochastic_simulator_matches_closed_form(stochastic_run):
    assert compute_c2st_against_closed_form(sample_draws(stochastic_run.posterior)) < 0.54


@pytest.fixture(scope="module")
def oscillating_run():
    """A run with simulations=3000, too few to learn the simulator's oscillation."""
    batch_sizes = []

    def simulate(a, b, t):
        batch_sizes.append(len(a))
        return a + np.sin(60 * b * t)

    problem = build_gaussian_problem(simulate=simulate, observed={"y": 0.02}, readings=4)
    status = fmcore.train(problem, simulations=3000, steps=200, **TRAIN_OPTIONS).verdict
    return SimpleNamespace(status=status, simulation_count=sum(batch_sizes))


def test_density_test_runs_with_simulation_budget(oscillating_run):
    expected = "its draws do not fit the observations as the true parameters do"
    assert oscillating_run.status.failures == (expected,)


def test_simulation_budget_includes_density_test(oscillating_run):
    assert 2990 <= oscillating_run.simulation_count <= 3012  # the probe simulations are extra


@pytest.fixture(scope="module")
def interrupted_run(tmp_path_factory):
    """The options and the steps of a run that KeyboardInterrupt ended in step 250 of 300."""
    checkpoint_path = tmp_path_factory.mktemp("interrupted") / "run.checkpoint"
    options = TRAIN_OPTIONS | {"steps": 300, "checkpoint": checkpoint_path}
    with pytest.MonkeyPatch.context() as monkeypatch:
        steps = record_steps(monkeypatch, interrupt_at_call=250)
        with pytest.raises(KeyboardInterrupt):
            fmcore.train(build_gaussian_problem(), **options)
    return SimpleNamespace(options=options, steps=steps)


def test_checkpoint_of_different_problem_is_rejected(interrupted_run):
    with pytest.raises(OptionError, match="another problem"):
        fmcore.train(build_gaussian_problem(observed={"y": 0.4}), **interrupted_run.options)


def test_interrupted_run_resumes(interrupted_run, monkeypatch, tmp_path):
    checkpoint_path = shutil.copy(interrupted_run.options["checkpoint"], tmp_path)
    options = interrupted_run.options | {"checkpoint": checkpoint_path}
    steps = record_steps(monkeypatch)
    posterior = fmcore.train(build_gaussian_problem(), **options)
    assert interrupted_run.steps == list(range(1, 251))
    assert steps == list(range(250, 301))
    assert compute_c2st_against_closed_form(sample_draws(posterior)) < 0.54


def test_released_checkpoint_resumes(data_directory, monkeypatch, tmp_path):
    generate_script = runpy.run_path(str(data_directory / "released" / "generate.py"))
    checkpoint_path = shutil.copy(data_directory / "released" / "line.fm.checkpoint", tmp_path)
    options = generate_script["CHECKPOINT_OPTIONS"] | {"checkpoint": checkpoint_path}
    steps = record_steps(monkeypatch)
    posterior = fmcore.train(generate_script["build_problem"](), **options)
    assert steps == list(range(251, 301))
    assert posterior.model.training_record.simulation_count == 3000
    assert compute_c2st_against_closed_form(sample_draws(posterior)) < 0.56


@pytest.fixture(scope="module")
def undertrained_posterior():
    return fmcore.train(build_gaussian_problem(), steps=6, **TRAIN_OPTIONS)


@pytest.fixture(scope="module")
def fine_tuned_posterior(undertrained_posterior):
    problem = build_gaussian_problem()
    return fmcore.train(problem, steps=700, start=undertrained_posterior, **TRAIN_OPTIONS)


def test_undertrained_model_fails_diagnostics(undertrained_posterior):
    assert not undertrained_posterior.verdict.passed


def test_undertrained_model_defaults_to_exact_quality(undertrained_posterior):
    draws = undertrained_posterior.sample(OBSERVATIONS, 4000, seed=0)
    assert draws.ess[0] >= 4000
    assert compute_c2st_against_closed_form(draws.values[0]) < 0.52


def test_seed_reproduces_weights(undertrained_posterior):
    actual = fmcore.train(build_gaussian_problem(), steps=6, **TRAIN_OPTIONS).model
    for field in (
        "marginal_table",
        "encoder_weights",
        "velocity_weights",
        "ood_weights",
        "onnx_graphs",
    ):
        expected = getattr(undertrained_posterior.model, field)
        assert len(expected) > 0
        np.testing.assert_equal(getattr(actual, field), expected)


def test_fine_tuned_model_passes_diagnostics(fine_tuned_posterior):
    assert fine_tuned_posterior.verdict.passed


def test_warm_start_accumulates_step_count(fine_tuned_posterior):
    assert fine_tuned_posterior.model.training_record.step_count == 706


def test_warm_start_rejects_wider_prior(undertrained_posterior):
    problem = build_gaussian_problem(parameters={"a": stats.norm(0, 9), "b": stats.norm()})
    with pytest.raises(ProblemError, match="wider than the model's"):
        fmcore.train(problem, start=undertrained_posterior)


def test_log_prob_matches_closed_form(fine_tuned_posterior):
    reference = stats.multivariate_normal(*compute_posterior_moments(T, Y))
    points = reference.rvs(2000, random_state=0)
    errors = reference.logpdf(points) - fine_tuned_posterior.log_prob(OBSERVATIONS, points)[0]
    assert abs(errors.mean()) < 0.02
    assert errors.std() < 0.15


def compute_exact_gain(t):
    _, covariance = compute_posterior_moments(t, np.zeros(len(t)))
    return -np.linalg.slogdet(covariance).logabsdet / 2


@pytest.fixture(scope="module")
def selected_design(fine_tuned_posterior):
    return fine_tuned_posterior.design(4, effort=0.5, seed=0)


def test_selected_design_is_near_optimal(selected_design):
    optimal_gain = compute_exact_gain(np.array([-1.0, -1, 1, 1]))
    assert compute_exact_gain(selected_design.settings["t"]) >= 0.98 * optimal_gain


def test_selected_design_gain_matches_closed_form(selected_design):
    expected = compute_exact_gain(selected_design.settings["t"])
    assert selected_design.gain.nats == pytest.approx(expected, abs=0.12)


def test_captured_functions_never_synchronize_with_host(monkeypatch):
    """A CUDA graph cannot capture an operator that copies to or from the host."""
    operators_by_function = {}

    class OperatorRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, _, arguments=(), keywords=None):
            self.operator_names.add(operator.overloadpacket.__name__)
            return operator(*arguments, **keywords or {})

    def record_operators(self, *arguments):
        arguments = [
            torch.tensor(value) if isinstance(value, float) else value for value in arguments
        ]
        self.function(*arguments)  # on a GPU, an eager call precedes the capture
        with OperatorRecorder() as recorder:
            name = self.function.__qualname__
            recorder.operator_names = operators_by_function.setdefault(name, set())
            return self.function(*arguments)

    monkeypatch.setattr(CudaGraphFunction, "__call__", record_operators)
    fmcore.train(build_gaussian_problem(), steps=6, device="cpu", **TRAIN_OPTIONS)
    host_operators = {"_local_scalar_dense", "lift_fresh", "nonzero", "_linalg_check_errors"}
    assert len(operators_by_function) == 3
    for operator_names in operators_by_function.values():
        assert "bmm" in operator_names
        assert not operator_names & host_operators


def test_scalar_problem_matches_closed_form_on_onnx():
    problem = Problem(parameters={"a": stats.norm()}, simulate=lambda a: a, observed={"y": 0.5})
    draws = sample_draws(
        fmcore.train(problem, steps=150, **TRAIN_OPTIONS), {"y": 1}, backend="onnx"
    )
    assert stats.kstest(draws[:, 0], stats.norm(0.8, 0.2**0.5).cdf).statistic < 0.06


@pytest.mark.parametrize(
    ("stage_names", "is_required"),
    [
        (["export_stored_graphs", "Distiller"], False),
        (["run_diagnostics"], True),
        (["train_ood_detector"], True),
    ],
)
def test_stage_error_preserves_trained_flow(monkeypatch, tmp_path, stage_names, is_required):
    def raise_error(*_):
        raise RuntimeError("injected")

    for name in stage_names:
        monkeypatch.setattr(pipeline, name, raise_error)
    with pytest.warns(UserWarning, match="raised RuntimeError: injected"):
        fmcore.train(build_gaussian_problem(), steps=200, **TRAIN_OPTIONS).save(
            tmp_path / "model.fm"
        )
    posterior = fmcore.load(tmp_path / "model.fm")
    assert posterior.verdict.passed != is_required
    assert ("injected" in str(posterior.verdict)) == is_required
    assert compute_c2st_against_closed_form(sample_draws(posterior, steps=8)) < 0.56


@pytest.fixture(scope="module")
def unbounded_design_posterior():
    problem = build_gaussian_problem(design={"t": stats.norm()})
    return fmcore.train(problem, steps=6, **TRAIN_OPTIONS)


@pytest.mark.parametrize(("t", "expected"), [(3.5, False), (5.5, True), (-5.5, True)])
def test_covariate_outside_simulated_range_is_flagged(unbounded_design_posterior, t, expected):
    draws = unbounded_design_posterior.sample({"t": t, "y": 0}, 1, quality="standard")
    assert draws.borderline.item() == expected


def test_covariate_far_outside_simulated_range_is_rejected(unbounded_design_posterior):
    with pytest.raises(DataError, match="t = 9 is outside the trained range"):
        unbounded_design_posterior.sample({"t": 9, "y": 0}, quality="standard")
