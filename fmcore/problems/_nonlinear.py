"""One parameter, with a posterior that quadrature gives exactly."""

import numpy as np
from scipy import stats

from ..simulation.problem import Problem


def nonlinear(noise: float = 0.01) -> Problem:
    """d = e² m³ + m exp(−|0.2 − e|) + noise, with m and e uniform on [0, 1]."""
    return Problem(
        parameters={"m": stats.uniform()},
        design={"e": stats.uniform()},
        simulate=lambda m, e: e**2 * m**3 + m * np.exp(-abs(0.2 - e)),
        observed={"d": noise},
        readings=(1, 8),
    )
