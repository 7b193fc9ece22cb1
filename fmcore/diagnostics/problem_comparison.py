"""Comparing the problem that a user passes with the one that a model was trained on."""

import time
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from ..core.errors import ProblemError
from ..data.marginals import Z_GRID, linearize_uniform_rows, map_to_normal
from ..inference.pipeline import InferencePipeline
from ..model.model import Model
from ..model.records import ProblemSignature
from ..simulation.noise import NoiseModel
from ..simulation.prior import Prior
from ..simulation.problem import Problem
from ..simulation.stored import Simulations
from .runner import build_test_set, run_diagnostics

_KNOT_STRIDE = 8
_SAMPLE_SIZE = 10_000
_MAX_UNCOVERED_MASS = 1e-4  # of a prior, on either side of the trained range
# Tolerances for a marginal's CDF, from a quantile function and from a sample.
_EXACT_CDF_TOLERANCE, _SAMPLED_CDF_TOLERANCE = 1e-4, 0.02
_CORRELATION_TOLERANCE = 0.07
_LOG_PRIOR_TOLERANCE, _LOG_LIKELIHOOD_TOLERANCE = 1e-3, 0.1
_CALIBRATION_SIZES, _MAX_SIMULATION_SECONDS = (1, 1, 8, 64, 400, 2000), 0.4


def build_signature(problem: Problem) -> ProblemSignature:
    """Return the signature of `problem` from its probe batch, with no new simulations."""
    rng, prior, forward_model = np.random.default_rng(0), problem.prior, problem.forward_model
    table, (theta, clean_rows) = prior.build_marginal_table(rng), forward_model.probe_batch
    rows = forward_model.add_noise(forward_model.probe_batch, rng)
    outputs, log_likelihood = clean_rows[..., forward_model.covariate_count :], None
    if problem.likelihood.is_available:
        log_likelihood = problem.likelihood.compute_noise_log_prob(theta, rows, outputs).tolist()
    return ProblemSignature(
        table[:, ::_KNOT_STRIDE].tolist(),
        None if prior.is_independent else _compute_correlation(prior, table).round(3).tolist(),
        list(map(_format_noise_model, forward_model.noise_models.values())),
        theta.tolist(),
        rows.tolist(),
        prior.log_prob(theta).tolist() if prior.has_density else None,
        log_likelihood,
    )


def bind_problem(model: Model, problem: Problem) -> Model:
    """Record how `problem` differs in the model's status. Raise if exact mode cannot correct it."""
    if not isinstance(problem, Problem):
        raise ProblemError(f"problem must be a Problem, not {type(problem).__name__}")
    require_compatible(model, problem)
    if (difference := _find_difference(model, problem)) and not problem.has_density:
        raise ProblemError(
            f"{difference}, and with no likelihood the model cannot be corrected for it; "
            "train on this problem"
        )
    status = replace(
        model.status, mismatch=difference or _find_miscalibration(model, problem) or ""
    )
    schema = model.schema
    trained_levels, actual = (
        [column.levels for column in source.schema.columns] for source in (model, problem)
    )
    if (
        not schema.schedule and trained_levels == actual
    ):  # format 2 does not store how the lists pair up
        schema = replace(schema, schedule=problem.schema.schedule)
    return replace(model, schema=schema, status=status)


def require_compatible(model: Model, source: Problem | Simulations) -> None:
    """Raise unless `source` has the model's parameters and columns, and a prior that it covers."""
    trained_names, actual = (
        (schema.parameter_names, schema.column_names) for schema in (model.schema, source.schema)
    )
    if trained_names != actual:
        raise ProblemError(
            f"the model has the parameters and columns {trained_names}, the problem {actual}"
        )
    rng, tolerance = np.random.default_rng(0), 1e-3
    if isinstance(source, Simulations):
        theta = source.datasets.theta
    elif source.prior.is_independent:
        is_central = ndtr(-abs(Z_GRID)) > _MAX_UNCOVERED_MASS
        theta, tolerance = source.prior.build_marginal_table(rng)[:, is_central].T, 0.0
    else:
        theta = source.prior.sample(_SAMPLE_SIZE, rng)
    low, high = limits = model.marginal_table[:, [0, -1]].T
    # A table ends within a few float32 steps of a bound.
    margins = 4 * np.spacing(abs(limits.astype(np.float32)))
    margins = margins + 1e-5 * np.subtract(*np.quantile(theta, [0.75, 0.25], 0))
    is_outside = (theta < low - margins[0]) | (theta > high + margins[1])
    for index in np.flatnonzero(is_outside.mean(0) > tolerance):
        raise ProblemError(
            f"the problem's prior of {model.schema.parameter_names[index]} is wider than the "
            f"model's, which covers [{low[index]:.6g}, {high[index]:.6g}]; train a new model"
        )


def _format_noise_model(noise: NoiseModel | None) -> str:
    """Return the same text for equal noise models, whatever the numeric type of `level`."""
    if noise is None or isinstance(noise.level, str):
        return repr(noise)
    return repr(replace(noise, level=float(noise.level)))


def _find_difference(model: Model, problem: Problem) -> str | None:
    """Return how `problem` differs from the trained one, as far as the model records it."""
    prior, forward_model, signature = problem.prior, problem.forward_model, model.signature
    table = prior.build_marginal_table(np.random.default_rng(0))
    if names := _find_changed_marginals(model, prior, table):
        return f"the prior of {', '.join(names[:6])} differs from the trained one"
    if _has_changed_correlation(model, prior, table):
        return "the prior's dependence between parameters differs from the trained one"
    if signature is None:
        return None
    for column, trained_column in zip(problem.schema.columns, model.schema.columns, strict=True):
        if column.role != trained_column.role:
            return f"{column.name} is {column.role}, and was trained as {trained_column.role}"
    for (name, noise), trained_noise in zip(
        forward_model.noise_models.items(), signature.noise, strict=True
    ):
        if (description := _format_noise_model(noise)) != trained_noise:
            return (
                f"the noise of {name} is {description}, "
                f"and the model was trained with {trained_noise}"
            )
    theta, rows = np.array(signature.theta), np.array(signature.rows)
    is_comparable = signature.log_prior is not None and prior.has_density
    if is_comparable and not np.allclose(
        prior.log_prob(theta), np.array(signature.log_prior), 0, _LOG_PRIOR_TOLERANCE
    ):
        return "the prior's density differs from the trained one"
    if signature.log_likelihood is not None:
        outputs = forward_model.compute_outputs(theta, rows[..., : forward_model.covariate_count])
        actual = problem.likelihood.compute_noise_log_prob(theta, rows, outputs)
        if not np.allclose(actual, signature.log_likelihood, 0, _LOG_LIKELIHOOD_TOLERANCE):
            return "the simulator's output differs from the trained one's"
    return None


def _find_miscalibration(model: Model, problem: Problem) -> str | None:
    """Test a model that has no signature on simulations of `problem`, if those are fast enough."""
    if model.signature is not None or not model.status.passed:
        return None
    for index, dataset_count in enumerate(_CALIBRATION_SIZES[:-1]):
        start = time.monotonic()
        problem.simulate(dataset_count, seed=0)
        # The first call can include compilation.
        if index and time.monotonic() - start > _MAX_SIMULATION_SECONDS:
            break
    else:
        dataset_count = _CALIBRATION_SIZES[-1]
    if dataset_count < _CALIBRATION_SIZES[-2]:
        return None
    try:
        test_set = build_test_set(problem, model.schema, dataset_count, seed=0)
    except ProblemError:  # too few of its datasets are ones that the model takes
        return None
    for result in run_diagnostics(
        InferencePipeline(model, None), test_set, seed=0
    ).calibration_results:
        if result.failure:
            return (
                f"its noise or simulator appears to differ from the trained one: {result.failure}"
            )
    return None


def _find_changed_marginals(model: Model, prior: Prior, table: np.ndarray) -> list[str]:
    is_exact = [block.is_independent for block in prior.blocks for _ in block.names]
    tolerances = np.where(is_exact, _EXACT_CDF_TOLERANCE, _SAMPLED_CDF_TOLERANCE)
    if model.signature is None:  # the model's table may be linearized, or fitted to a sample
        trained_table, candidates = (
            model.marginal_table[:, ::_KNOT_STRIDE],
            [table, linearize_uniform_rows(table)],
        )
        tolerances += 0.005 + 2 * model.training_record.simulation_count**-0.5
    else:
        trained_table, candidates = np.array(model.signature.quantiles), [table]
    z, names = Z_GRID[::_KNOT_STRIDE], []
    for index, (name, row) in enumerate(zip(prior.names, trained_table, strict=True)):
        errors = []
        for values in (candidate[index, ::_KNOT_STRIDE] for candidate in candidates):
            error = abs(ndtr(np.interp(values, row, z)) - ndtr(z))
            errors.append(np.where(values == row, 0, error).max())
        if (
            min(errors) > tolerances[index]
            or row[0] < prior.low[index]
            or row[-1] > prior.high[index]
        ):
            names.append(name)
    return names


def _has_changed_correlation(model: Model, prior: Prior, table: np.ndarray) -> bool:
    tolerance = _CORRELATION_TOLERANCE
    if model.signature is not None:
        trained_correlation = np.array(model.signature.correlation or np.eye(len(table)))
    elif model.encoder_config.is_set_valued:  # such an encoder starts from the prior's covariance
        factor = model.encoder_weights["precision_factor"].astype(float)
        covariance = np.linalg.inv(factor.T @ factor)
        trained_correlation = covariance / np.sqrt(
            np.outer(covariance.diagonal(), covariance.diagonal())
        )
        tolerance += 4 * model.training_record.simulation_count**-0.5
    else:
        return False
    return bool(abs(_compute_correlation(prior, table) - trained_correlation).max() > tolerance)


def _compute_correlation(prior: Prior, table: np.ndarray) -> np.ndarray:
    if prior.is_independent:
        return np.eye(len(table))
    rng = np.random.default_rng(0)
    return np.atleast_2d(np.corrcoef(map_to_normal(table, prior.sample(_SAMPLE_SIZE, rng), rng).T))
