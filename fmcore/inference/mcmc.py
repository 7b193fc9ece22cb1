"""Ensemble Metropolis moves. Each half of the particles shapes the other half's proposals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .proposals import GaussianMixtureProposal, Proposal
from .target import Target

_MAX_FIT_SIZE = 2000  # particles that the mixture proposal is fitted to


@dataclass(frozen=True)
class Ensemble:
    """Equally weighted particles. Moves update the arrays in place."""

    theta: np.ndarray  # [particle, parameter]
    log_target: np.ndarray  # [particle]
    log_initial: np.ndarray  # [particle]: of the distribution that tempering starts from

    @classmethod
    def from_target(cls, theta: np.ndarray, log_target: np.ndarray) -> Self:
        """Return an ensemble for moves at β = 1, which ignore `log_initial`."""
        return cls(theta, log_target, np.zeros(len(theta)))

    def select_particles(self, indices: np.ndarray) -> Self:
        return type(self)(self.theta[indices], self.log_target[indices], self.log_initial[indices])

    def accept_proposals(
        self, indices: np.ndarray, proposed: Self, log_ratio: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Replace each particle at `indices` by its proposal, with probability exp(`log_ratio`)."""
        is_accepted = log_ratio > np.log(rng.random(len(indices)))
        for name, values in vars(proposed).items():
            getattr(self, name)[indices[is_accepted]] = values[is_accepted]


def apply_de_move(
    ensemble: Ensemble,
    target: Target,
    rng: np.random.Generator,
    initial: Proposal | None = None,
    beta: float = 1.0,
) -> None:
    """One sweep of differential evolution (ter Braak, 2006) on initial^(1−β) · target^β.

    Steps follow differences between particles, and so run along ridges and between modes.
    """
    particle_count, parameter_count = ensemble.theta.shape
    for active, complement in _split_ensemble(particle_count):
        start, end = (ensemble.theta[rng.choice(complement, len(active))] for _ in range(2))
        # Scales vary around the Gaussian optimum, mostly below it for boundaries and curvature.
        scales = (
            2.38 / np.sqrt(2 * parameter_count) * np.exp(rng.uniform(-1.6, 0.4, (len(active), 1)))
        )
        scales[rng.random(len(active)) < 0.05] = 1
        theta = ensemble.theta[active] + scales * (start - end)
        log_initial = initial.log_prob(theta) if initial else np.zeros(len(active))
        proposed = Ensemble(theta, target.log_prob(theta), log_initial)
        with np.errstate(invalid="ignore"):
            log_ratio = (1 - beta) * (log_initial - ensemble.log_initial[active])
            log_ratio += beta * (proposed.log_target - ensemble.log_target[active])
        ensemble.accept_proposals(active, proposed, log_ratio, rng)


def apply_independence_move(ensemble: Ensemble, target: Target, rng: np.random.Generator) -> None:
    """One sweep at β = 1 from a Gaussian mixture, since no random walk crosses a curved ridge."""
    for active, complement in _split_ensemble(len(ensemble.theta)):
        proposal = GaussianMixtureProposal(ensemble.theta[complement[:_MAX_FIT_SIZE]], rng)
        theta = proposal.sample(len(active), rng)
        proposed = Ensemble.from_target(theta, target.log_prob(theta))
        log_ratio = proposed.log_target - ensemble.log_target[active]
        log_ratio += proposal.log_prob(ensemble.theta[active]) - proposal.log_prob(theta)
        ensemble.accept_proposals(active, proposed, log_ratio, rng)


def _split_ensemble(particle_count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    lower, upper = np.split(np.arange(particle_count), [particle_count // 2])
    return [(lower, upper), (upper, lower)]
