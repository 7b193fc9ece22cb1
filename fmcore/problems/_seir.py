"""An epidemic whose infection and death rates change around t = 2.1."""

import numpy as np
from scipy import stats

from fmcore_kernels.simulators.seir import solve_seir

from ..simulation.problem import Problem

_RATE_NAMES = ("beta1", "alpha", "gamma_r", "gamma_d1", "beta2", "gamma_d2")


def simulate_outbreak(
    rates: np.ndarray, t: np.ndarray, is_published_form: bool = False
) -> np.ndarray:
    """Return (S, E, I, R) as [batch, observation, 4], for `rates` [batch, 6] and times `t`.

    The rates switch by w(t) = (1 + tanh(7 (t − 2.1))) / 2. The paper omits the 1, which
    makes β negative early on when β₂ > 3 β₁.
    """
    rates = np.atleast_2d(rates)
    return solve_seir(
        rates, np.broadcast_to(t, (len(rates), np.shape(t)[-1])), 0.0 if is_published_form else 0.5
    )


def seir() -> Problem:
    """Rates that blend from their first value to their second; noise sd 2 on I and 1 on R."""
    return _build_problem({"I": 2.0, "R": 1.0}, is_published_form=False)


def seir_paper() -> Problem:
    """The equations as published, with noise sd 0.09."""
    return _build_problem({"I": 0.09, "R": 0.09}, is_published_form=True)


def _build_problem(noise: dict[str, float], is_published_form: bool) -> Problem:
    def simulate(t: np.ndarray, **rates: np.ndarray) -> np.ndarray:
        return simulate_outbreak(
            np.hstack([rates[name] for name in _RATE_NAMES]), t, is_published_form
        )[..., 2:]

    return Problem(
        parameters={name: stats.uniform() for name in _RATE_NAMES},
        design={"t": stats.uniform(1, 2)},
        simulate=simulate,
        observed=noise,
        missing=("I", "R"),
        readings=(1, 16),
    )
