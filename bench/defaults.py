"""Train with the default options, and score the result: python -m bench.defaults [NAME ...]"""

import sys
from functools import partial

import numpy as np
from scipy import stats

import fmcore
from examples import deblur, influenza
from fmcore.diagnostics.c2st import compute_c2st

from .file_cache import get_cache_path
from .problems import PIXEL_COVARIANCE, PROBLEMS
from .records import get_training_metrics, record_result
from .references import sample_with_smc, simulate_dataset


def train_and_cache(name, problem, **budget):
    posterior = fmcore.train(problem, seed=0, **budget)
    posterior.save(get_cache_path(f"{name}.fm"))
    return posterior


def score_against_smc(name):
    problem, rng = PROBLEMS[name], np.random.default_rng(1)
    lengths = np.linspace(*problem.schema.observation_count_range, 8).round().astype(int)
    datasets = [simulate_dataset(problem, length, rng) for length in lengths]
    table, reference = sample_with_smc(name, problem, datasets, sweep_count=15)
    posterior = train_and_cache(name, problem)
    scores = compute_c2st(
        reference, posterior.sample(table, 4000, seed=0, quality="standard").values
    )
    return {"mean C2ST": scores.mean(), "C2ST": scores, "lengths": lengths} | get_training_metrics(
        posterior
    )


def score_deblurring():
    """64 pixels with a Gaussian prior, whose posterior has a closed form."""
    problem, K = PROBLEMS["deblurring"], deblur.K
    posterior, table = train_and_cache("deblurring", problem), problem.simulate(8, seed=1)[1]
    covariance = np.linalg.inv(np.linalg.inv(PIXEL_COVARIANCE) + K.T @ K / 0.01)
    y, sd = np.stack([table[name] for name in posterior.columns], 1), np.sqrt(np.diag(covariance))
    draws = posterior.sample(table, 10_000, seed=0, quality="standard").values
    errors, ratios = (draws.mean(1) - y @ K @ covariance / 0.01) / sd, draws.std(1) / sd
    return {
        "rms error of means, in sd": np.sqrt(np.square(errors).mean()),
        "sd over exact": [ratios.min(), ratios.max()],
    } | get_training_metrics(posterior)


def score_influenza():
    """Against emcee, on an independent likelihood from SciPy's distributions."""
    import emcee

    def compute_log_posterior(log_theta):
        beta, gamma, k = np.exp(log_theta).T[..., None]
        infected = influenza.simulate_sir(beta, gamma, np.tile(influenza.DAYS, (len(log_theta), 1)))
        log_prior = stats.norm(np.log([1.5, 0.5, 10]), [0.5, 0.5, 1]).logpdf(log_theta).sum(1)
        return log_prior + stats.nbinom.logpmf(influenza.IN_BED, k, k / (k + infected)).sum(1)

    initial = np.log([1.7, 0.5, 10]) + 0.05 * np.random.default_rng(0).standard_normal((400, 3))
    sampler = emcee.EnsembleSampler(400, 3, compute_log_posterior, vectorize=True)
    sampler.run_mcmc(emcee.State(initial, random_state=np.random.RandomState(0).get_state()), 1300)
    reference = np.exp(sampler.get_chain(discard=300, thin=100, flat=True))
    posterior = train_and_cache("influenza", influenza.problem, minutes=3)
    table = {"day": influenza.DAYS, "in_bed": influenza.IN_BED}
    draws = posterior.sample(table, 4000, seed=0, quality="standard").values
    return {"mean C2ST": compute_c2st(reference[None], draws)[0]} | get_training_metrics(posterior)


if __name__ == "__main__":
    benchmarks = {name: partial(score_against_smc, name) for name in PROBLEMS}
    benchmarks |= {"deblurring": score_deblurring, "influenza": score_influenza}
    for name in sys.argv[1:] or benchmarks:
        record_result("defaults", name, benchmarks[name]())
