"""The likelihood of a problem whose simulator is deterministic and whose noise is declared."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.errors import ProblemError
from .forward_model import ForwardModel


class LogJoint(NamedTuple):
    values: np.ndarray
    simulation_count: int


@dataclass
class Likelihood:
    forward_model: ForwardModel

    @cached_property
    def is_available(self) -> bool:
        """Whether every output has a noise model, and the probe simulations are reproducible."""
        model = self.forward_model
        if not all(model.noise_models.values()) or "rng" in model.simulator.argument_names:
            return False
        return self._is_reproducible(*model.probe_batch)

    def require_independent_runs(self) -> None:
        """Raise if a deterministic simulator's output for one run depends on the other runs."""
        theta, rows = self.forward_model.probe_batch
        results = (self._is_reproducible(theta[i : i + 1], rows[i : i + 1]) for i in (0, 1))
        if self.is_available and not all(results):
            raise ProblemError(
                "the simulator's result for one run depends on the other runs in its batch; "
                "reduce over axis 1 only, or pass vectorized=False"
            )

    def compute_log_joint(
        self, theta: np.ndarray, rows: np.ndarray, log_prior: np.ndarray | None = None
    ) -> LogJoint:
        """Return log prior + log likelihood [dataset, point] of `theta` [dataset, point, P].

        `rows` is [dataset, observation, column]. `log_prior` replaces the prior's density. The
        simulator runs only where that is finite.
        """
        total = self.forward_model.prior.log_prob(theta) if log_prior is None else log_prior.copy()
        is_inside = np.isfinite(total)
        if simulation_count := np.count_nonzero(is_inside):
            rows = self.forward_model.sort_rows(rows)
            rows = rows if len(rows) == 1 else rows.repeat(is_inside.sum(1), 0)
            total[is_inside] += self._simulate_log_prob(theta[is_inside], rows)
        return LogJoint(total, int(simulation_count))

    def log_prob(self, theta: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return log p(rows | theta) for `theta` [point, P] and `rows` [observation, column]."""
        return self._simulate_log_prob(theta, self.forward_model.sort_rows(rows[None]))

    def compute_noise_log_prob(
        self, theta: np.ndarray, rows: np.ndarray, outputs: np.ndarray
    ) -> np.ndarray:
        """Return the log likelihood [batch] of `rows`, given the simulator's `outputs` for them.

        A missing value contributes nothing, and a failed simulation gives -inf.
        """
        model, total = self.forward_model, np.zeros(())
        with np.errstate(all="ignore"):
            for index, noise_model, level in model.iterate_noise_models(theta, rows):
                observation, output = rows[..., index], outputs[..., index - model.covariate_count]
                terms = noise_model.log_prob(observation, output, level)
                if (is_missing := np.isnan(observation)).any():
                    terms = np.where(is_missing, 0 * output, terms)  # a failed run stays NaN
                total = total + terms.sum(-1)
        return np.where(np.isnan(total), -np.inf, total)

    def _simulate_log_prob(self, theta: np.ndarray, sorted_rows: np.ndarray) -> np.ndarray:
        if not self.is_available:
            raise ProblemError("this problem has no likelihood: its simulator draws its own noise")
        covariates = sorted_rows[..., : self.forward_model.covariate_count]
        outputs = self.forward_model.compute_outputs(theta, covariates)
        return self.compute_noise_log_prob(theta, sorted_rows, outputs)

    def _is_reproducible(self, theta: np.ndarray, rows: np.ndarray) -> bool:
        covariates, expected = np.split(rows, [self.forward_model.covariate_count], -1)
        # Loose enough for an adaptive solver that shares its steps across the batch.
        tolerance = 0.02 * np.nan_to_num(abs(expected)).max() if len(theta) == 1 else 0
        actual = self.forward_model.compute_outputs(theta, covariates)
        return np.allclose(expected, actual, 1e-6, tolerance, equal_nan=True)
