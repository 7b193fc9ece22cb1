"""Exact mode: importance sampling from the flow, with SMC as the fallback.

Where the weights are unreliable, tempering starts from a heavy-tailed fit to the flow's draws.
Either way, Metropolis moves then replace the duplicates that resampling made.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from ..core.errors import BudgetError
from .importance import PushForward, sample_importance
from .mcmc import Ensemble, apply_de_move, apply_independence_move
from .proposals import StudentTProposal
from .smc import run_tempering
from .target import Target
from .weights import compute_ess, resample_indices

_MIN_PARTICLE_COUNT = 500  # fewer give poor moves and a poor estimate of the weights' tail
_SMC_RUN_COUNT = 4
_MAX_AUTOCORRELATION = 0.2
_MAX_SWEEP_COUNT = 2000


class ExactResult(NamedTuple):
    theta: np.ndarray  # [draw, parameter]: distinct and equally weighted
    ess: float
    log_evidence: float
    log_evidence_error: float


def sample_corrected_posterior(
    push_forward: PushForward, target: Target, draw_count: int, rng: np.random.Generator
) -> ExactResult:
    """`target` raises `BudgetError` once it has used its budget of simulations."""
    particle_count = max(draw_count, _MIN_PARTICLE_COUNT)
    theta, log_target, log_weights = sample = sample_importance(
        push_forward, target, particle_count, rng
    )
    if sample.are_weights_reliable() and (ess := compute_ess(log_weights)) >= particle_count:
        indices = resample_indices(log_weights, particle_count, rng)
        ensemble = Ensemble.from_target(theta[indices], log_target[indices])
        log_evidence = logsumexp(log_weights) - np.log(len(log_weights))
        error = np.sqrt(max(1 / ess - 1 / len(log_weights), 0))
    else:
        initial, run_size = (
            StudentTProposal(theta, target.prior),
            max(particle_count // 2, _MIN_PARTICLE_COUNT),
        )
        runs = [run_tempering(target, initial, run_size, 10, rng) for _ in range(_SMC_RUN_COUNT)]
        log_evidences = np.array([run.log_evidence for run in runs])
        log_evidence, error = logsumexp(log_evidences) - np.log(len(runs)), stats.sem(log_evidences)
        # Runs are weighted by their evidence: one that missed a mode has less.
        indices = resample_indices(log_evidences.repeat(run_size), particle_count, rng)
        theta = np.vstack([run.theta for run in runs])[indices]
        ensemble, ess = Ensemble.from_target(theta, target.log_prob(theta)), particle_count
        _decorrelate_particles(ensemble, target, rng)
    _deduplicate_particles(ensemble, target, rng)
    return ExactResult(ensemble.theta[:draw_count], float(ess), float(log_evidence), float(error))


def _decorrelate_particles(ensemble: Ensemble, target: Target, rng: np.random.Generator) -> None:
    initial_scores = stats.zscore(ensemble.theta)
    for _ in range(_MAX_SWEEP_COUNT):
        apply_de_move(ensemble, target, rng)
        apply_independence_move(ensemble, target, rng)
        autocorrelation = (initial_scores * stats.zscore(ensemble.theta)).mean(0).max()
        if autocorrelation <= _MAX_AUTOCORRELATION:
            return
    raise BudgetError(
        f"the particles' autocorrelation is {autocorrelation:.2f}, over {_MAX_AUTOCORRELATION}, "
        f"after {_MAX_SWEEP_COUNT:,} Metropolis sweeps"
    )


def _deduplicate_particles(ensemble: Ensemble, target: Target, rng: np.random.Generator) -> None:
    theta = ensemble.theta
    projection = rng.standard_normal(theta.shape[1]) / theta.std(0)
    for _ in range(_MAX_SWEEP_COUNT):
        apply_de_move(ensemble, target, rng)
        if not (duplicate_count := len(theta) - len(np.unique((theta * projection).sum(1)))):
            return
    raise BudgetError(
        f"{duplicate_count} of {len(theta)} particles are still duplicates after "
        f"{_MAX_SWEEP_COUNT:,} Metropolis sweeps"
    )
