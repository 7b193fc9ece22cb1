"""Tempered sequential Monte Carlo, for any problem with a likelihood.

Particles follow initial^(1−β) · (prior · likelihood)^β as β increases from 0 to 1 (Del Moral,
Doucet and Jasra, 2006). The initial distribution is the prior, or in exact mode a closer one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from ..core.arguments import validate_integer
from ..core.errors import DataError
from ..simulation.problem import Problem
from .array_arguments import validate_rows
from .mcmc import Ensemble, apply_de_move
from .proposals import Proposal
from .target import Target
from .weights import compute_ess, resample_indices

_TARGET_ESS_FRACTION = 0.6  # after each step in β
_MAX_STAGE_COUNT = 200


@dataclass(frozen=True)
class SMCResult:
    theta: np.ndarray  # [particle, parameter], equally weighted
    log_evidence: float
    simulation_count: int


def smc(
    problem: Problem,
    rows: np.ndarray,
    n: int = 4000,
    seed: int | np.random.Generator | None = None,
    moves: int = 30,
) -> SMCResult:
    """Sample the exact posterior of one dataset's `rows` [observation, column] with `n` particles.

    Each stage makes `moves` Metropolis sweeps; more of them mix better.
    """
    target = Target(problem, validate_rows(rows, problem.schema.column_names))
    particle_count = validate_integer("n", n, 4, 10**9)
    sweep_count = validate_integer("moves", moves, 0, 10**6)
    rng = np.random.default_rng(seed)
    return run_tempering(target, problem.prior, particle_count, sweep_count, rng)


def run_tempering(
    target: Target,
    initial: Proposal,
    particle_count: int,
    sweep_count: int,
    rng: np.random.Generator,
) -> SMCResult:
    theta = initial.sample(particle_count, rng)
    ensemble = Ensemble(theta, target.log_prob(theta), initial.log_prob(theta))
    if (finite_count := np.isfinite(ensemble.log_target).sum()) <= theta.shape[1]:
        raise DataError(
            f"only {finite_count} of {particle_count} initial particles have a nonzero likelihood"
        )
    beta = log_evidence = 0.0
    for _ in range(_MAX_STAGE_COUNT):
        log_ratios = ensemble.log_target - ensemble.log_initial
        step = _find_temperature_step(log_ratios[np.isfinite(log_ratios)], 1 - beta)
        beta = 1.0 if step == 1 - beta else beta + step
        log_evidence += logsumexp(step * log_ratios) - np.log(particle_count)
        ensemble = ensemble.select_particles(
            resample_indices(step * log_ratios, particle_count, rng)
        )
        for _ in range(sweep_count):
            apply_de_move(ensemble, target, rng, initial, beta)
        if beta == 1:
            return SMCResult(ensemble.theta, float(log_evidence), target.simulation_count)
    raise DataError(
        f"tempering reached only beta={beta:.2g} in {_MAX_STAGE_COUNT} stages; "
        "the problem cannot fit these observations"
    )


def _find_temperature_step(log_ratios: np.ndarray, max_step: float) -> float:
    def compute_ess_excess(log_step: float) -> float:
        return compute_ess(np.exp(log_step) * log_ratios) / len(log_ratios) - _TARGET_ESS_FRACTION

    if compute_ess_excess(np.log(max_step)) >= 0:
        return max_step
    return float(np.exp(brentq(compute_ess_excess, -700, np.log(max_step), xtol=1e-2)))
