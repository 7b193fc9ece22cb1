"""The unnormalized posterior of one dataset, with a budget of simulations."""

import numpy as np

from ..core.errors import BudgetError
from ..simulation.problem import Problem


class Target:
    def __init__(
        self, problem: Problem, rows: np.ndarray, max_simulation_count: float = np.inf
    ) -> None:
        self.prior, self._likelihood, self._rows = problem.prior, problem.likelihood, rows
        self.simulation_count, self._max_simulation_count = 0, max_simulation_count

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """Return log prior + log likelihood [point] of `theta` [point, parameter]."""
        if self.simulation_count + len(theta) > self._max_simulation_count:
            raise BudgetError(
                f"the simulation count would exceed budget={self._max_simulation_count:,}"
            )
        log_joint = self._likelihood.compute_log_joint(theta[None], self._rows[None])
        self.simulation_count += log_joint.simulation_count
        return log_joint.values[0]
