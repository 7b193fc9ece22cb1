"""Distributions that are fitted to particles, to propose new ones."""

from typing import Protocol

import numpy as np
from scipy import stats
from scipy.special import logsumexp

_COMPONENT_COUNT = 32
_PRIOR_WEIGHT = 0.1


class Proposal(Protocol):
    def sample(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return [count, parameter]."""

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """Return the log density [point] of `theta` [point, parameter]."""


class StudentTProposal:
    """A Student-t fit to `theta`, mixed with the `prior` in case `theta` misses a mode."""

    def __init__(self, theta: np.ndarray, prior: Proposal) -> None:
        self._prior, self._mean, self._sd = prior, theta.mean(0), theta.std(0)
        correlation = np.atleast_2d(np.corrcoef(theta.T)) + 1e-12 * np.eye(theta.shape[1])
        self._student_t = stats.multivariate_t(np.zeros(len(correlation)), correlation, df=6)

    def sample(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        student_t_draws = self._mean + self._sd * self._student_t.rvs(
            draw_count, random_state=rng
        ).reshape(draw_count, -1)
        is_prior = rng.random((draw_count, 1)) < _PRIOR_WEIGHT
        return np.where(is_prior, self._prior.sample(draw_count, rng), student_t_draws)

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        student_t_log_prob = (
            self._student_t.logpdf((theta - self._mean) / self._sd) - np.log(self._sd).sum()
        )
        return np.logaddexp(
            np.log(1 - _PRIOR_WEIGHT) + student_t_log_prob,
            np.log(_PRIOR_WEIGHT) + self._prior.log_prob(theta),
        )


class GaussianMixtureProposal:
    """Each component is fitted to the neighbors of one point. The density is unnormalized."""

    def __init__(self, theta: np.ndarray, rng: np.random.Generator) -> None:
        self._mean, self._sd, parameter_count = theta.mean(0), theta.std(0), theta.shape[1]
        x = (theta - self._mean) / self._sd
        centers = x[rng.integers(len(x), size=_COMPONENT_COUNT)]
        order = (np.square(x).sum(1) - 2 * centers @ x.T).argsort(1)
        neighbors = x[order[:, : max(len(x) // 16, 8 * parameter_count)]]
        self._component_means = neighbors.mean(1)
        neighbors -= self._component_means[:, None]
        covariances = neighbors.mT @ neighbors / neighbors.shape[1] + 1e-12 * np.eye(
            parameter_count
        )
        self._factors = np.linalg.cholesky(covariances)

    def sample(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        x, components = (
            rng.standard_normal((draw_count, len(self._sd))),
            rng.integers(_COMPONENT_COUNT, size=draw_count),
        )
        for index, (mean, factor) in enumerate(
            zip(self._component_means, self._factors, strict=True)
        ):
            x[components == index] = mean + x[components == index] @ factor.T
        return self._mean + self._sd * x

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        x = (theta - self._mean) / self._sd
        terms = [
            np.log(inverse.diagonal()).sum() - np.square(inverse @ (x - mean).T).sum(0) / 2
            for mean, inverse in zip(
                self._component_means, np.linalg.inv(self._factors), strict=True
            )
        ]
        return logsumexp(terms, 0)
