"""emcee, on fmcore's compiled likelihood."""

import time

import numpy as np

from fmcore.inference.target import Target


def sample_with_emcee(problem, rows):
    """Return draws, and the effective draws per second after burn-in.

    It runs for 50 autocorrelation times, as emcee's manual advises. A shorter chain
    underestimates them.
    """
    import emcee

    rng, parameter_count = np.random.default_rng(0), len(problem.prior.names)
    walker_count = max(4 * parameter_count, 48)
    sampler = emcee.EnsembleSampler(
        walker_count, parameter_count, Target(problem, rows).log_prob, vectorize=True
    )
    state = emcee.State(
        problem.prior.sample(walker_count, rng), random_state=np.random.RandomState(0).get_state()
    )
    state, seconds = sampler.run_mcmc(state, 1000), 0
    sampler.reset()
    while True:
        start = time.perf_counter()
        state = sampler.run_mcmc(state, max(2000, sampler.iteration // 4))
        seconds += time.perf_counter() - start
        if sampler.iteration >= 50 * (tau := sampler.get_autocorr_time(tol=0).max()):
            draws = rng.permutation(sampler.get_chain(flat=True))[:4000]
            return draws, sampler.iteration * walker_count / tau / seconds
