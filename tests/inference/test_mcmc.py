import numpy as np
import pytest
from scipy import stats

import fmcore
from fmcore.inference.mcmc import Ensemble, apply_independence_move
from fmcore.inference.target import Target

NOISE_SD = 0.01


@pytest.fixture(scope="module")
def particles():
    """Exact draws from a posterior along b = a², before and after 30 independence moves."""
    problem = fmcore.Problem(
        parameters={"a": stats.norm(), "b": stats.uniform(-1, 30)},
        simulate=lambda a, b: b - a**2,
        observed={"y": NOISE_SD},
    )
    rng, target = np.random.default_rng(0), Target(problem, np.zeros((1, 1)))
    a, noise = rng.standard_normal((2, 4000))
    initial_theta = np.stack([a, a**2 + NOISE_SD * noise], 1)
    ensemble = Ensemble.from_target(initial_theta.copy(), target.log_prob(initial_theta))
    for _ in range(30):
        apply_independence_move(ensemble, target, rng)
    return initial_theta, ensemble.theta


def test_independence_move_replaces_most_particles(particles):
    initial_theta, final_theta = particles
    assert np.mean(final_theta[:, 0] != initial_theta[:, 0]) > 0.7


def test_independence_move_preserves_curved_posterior(particles):
    _, final_theta = particles
    a, b = final_theta.T
    assert stats.kstest(a, "norm").pvalue > 0.01
    assert stats.kstest((b - a**2) / NOISE_SD, "norm").pvalue > 0.01
