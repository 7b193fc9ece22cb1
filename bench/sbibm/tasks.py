"""The eight tasks, from their definitions in the paper's appendix T.

Every simulator draws its own noise. A declared noise model would be redrawn at each step of
training, which is more than the benchmark's budget allows.
"""

import numba
import numpy as np
from scipy import stats
from scipy.special import expit

import fmcore

from . import wheel


def build_gaussian_linear():
    return _build_problem(stats.norm(np.zeros(10), 0.1**0.5), _add_gaussian_noise, 10)


def build_gaussian_linear_uniform():
    return _build_problem(_build_box_prior(1, 10), _add_gaussian_noise, 10)


def build_gaussian_mixture():
    def simulate(theta, rng):
        return rng.normal(theta, rng.choice([1, 0.1], (len(theta), 1, 1)))

    return _build_problem(_build_box_prior(10, 2), simulate, 2)


def build_two_moons():
    def simulate(theta, rng):
        a, b = np.moveaxis(theta, 2, 0) / 2**0.5
        angle, radius = rng.uniform(-np.pi / 2, np.pi / 2, a.shape), rng.normal(0.1, 0.01, a.shape)
        return 0.25 + radius * np.cos(angle) - abs(a + b), radius * np.sin(angle) + b - a

    return _build_problem(_build_box_prior(1, 2), simulate, 2)


def build_slcp():
    """Its four points are independent, so they are four observations."""

    def simulate(theta, rng):
        mean, sd, rho = theta[..., :2], theta[..., 2:4] ** 2, np.tanh(theta[..., 4])
        e = rng.standard_normal((len(theta), 4, 2))
        e[..., 1] = rho * e[..., 0] + np.sqrt(1 - rho**2) * e[..., 1]
        return rng.normal(mean + sd * e, 1e-3)

    return _build_problem(_build_box_prior(3, 5), simulate, 2, readings=4)


def build_bernoulli_glm():
    design_matrix = wheel.read_tensor("bernoulli_glm", "design_matrix.pt")  # [time, parameter]
    factor = np.eye(9) - 2 * np.eye(9, k=-1) + np.eye(9, k=-2) + np.diag(np.sqrt(np.arange(9) / 9))
    precision = np.diag(np.full(10, 0.5))
    precision[1:, 1:] = factor.T @ factor

    def simulate(theta, rng):
        return rng.binomial(1, expit(theta @ design_matrix.T)) @ design_matrix

    return _build_problem(stats.multivariate_normal(cov=np.linalg.inv(precision)), simulate, 10)


def build_sir():
    def simulate(theta, rng):
        contact, recovery = theta[:, 0].T
        rates = np.stack([0 * contact, contact, recovery, contact], 1)
        infected = _solve_lotka_volterra(rates, np.array([1 - 1e-6, 1e-6]), 17.0)[:, None, 1]
        return rng.binomial(1000, infected.clip(0, 1))

    return _build_problem(stats.lognorm([0.5, 0.2], scale=[0.4, 0.125]), simulate, 10)


def build_lotka_volterra():
    def simulate(theta, rng):
        counts = _solve_lotka_volterra(theta[:, 0], np.array([30.0, 1.0]), 2.1).reshape(-1, 1, 20)
        return rng.lognormal(np.log(counts.clip(1e-10, 1e4)), 0.1)

    return _build_problem(stats.lognorm(0.5, scale=np.exp([-0.125, -3] * 2)), simulate, 20)


TASKS = {
    task.__name__.removeprefix("build_"): task
    for task in (
        build_two_moons,
        build_slcp,
        build_gaussian_mixture,
        build_gaussian_linear,
        build_gaussian_linear_uniform,
        build_bernoulli_glm,
        build_sir,
        build_lotka_volterra,
    )
}


def _build_problem(prior, simulate, output_count, readings=1):
    observed = {f"x{i}": None for i in range(output_count)}
    return fmcore.Problem(
        parameters={"theta": prior}, simulate=simulate, observed=observed, readings=readings
    )


def _build_box_prior(half_width, size):
    return stats.uniform(np.full(size, -half_width), 2 * half_width)


def _add_gaussian_noise(theta, rng):
    return rng.normal(theta, 0.1**0.5)


@numba.njit(cache=True)
def _solve_lotka_volterra(rates, initial_state, interval):
    """x′ = ax − bxy and y′ = dxy − cy at ten times `interval` apart, as [run, species, time].

    With a = 0 and b = d this is SIR. It is solved for the logarithms by Runge–Kutta.
    """
    out, h = np.empty((len(rates), 2, 10)), interval / 64
    for run, (a, b, c, d) in enumerate(rates):
        x, y = np.log(initial_state)
        for time in range(10):
            out[run, :, time] = np.exp(x), np.exp(y)
            for _ in range(64):
                dx = dy = sum_x = sum_y = 0.0
                for node, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
                    dx, dy = a - b * np.exp(y + node * h * dy), d * np.exp(x + node * h * dx) - c
                    sum_x, sum_y = sum_x + weight * dx, sum_y + weight * dy
                x, y = x + h / 6 * sum_x, y + h / 6 * sum_y
    return out
