"""Selected designs, scored without the model: python -m bench.design [NAME ...]"""

import sys
import time

import numpy as np
import torch
from scipy.spatial import KDTree
from scipy.special import digamma, gammaln

import fmcore
from fmcore_kernels.cpu.threads import get_thread_count
from tests.support.references import build_table

from .records import record_result

UNIFORM_DESIGNS = {
    "seir": np.linspace(1, 3, 4)[:, None],
    "darcy": np.array([[0.5, 0.5, x, y] for x in (1 / 3, 2 / 3) for y in (0.25, 0.75)]),
}
RANDOM_DESIGN_COUNT, OUTER_COUNT = 60, 4000


def get_noise_sds(problem):
    return [noise_model.level for noise_model in problem.forward_model.noise_models.values()]


def simulate_outputs(problem, design, simulation_count, seed):
    """Return parameters, their noise-free outputs [count, value] in noise sd, and noise."""
    theta = problem.prior.sample(simulation_count, np.random.default_rng(seed))
    outputs = (
        problem.forward_model.compute_outputs(theta, design) / get_noise_sds(problem)
    ).reshape(simulation_count, -1)
    return theta, outputs, np.random.default_rng(2).standard_normal(outputs.shape)


def estimate_nested_gain(problem, design, inner_count):
    """Nested Monte Carlo, an upper bound, in its fastest form: outer draws share the inner ones."""
    _, outputs, noise = simulate_outputs(problem, design, OUTER_COUNT, 0)
    mean, block_sums = outputs.mean(0), []
    y = torch.tensor(outputs + noise - mean)
    for block in torch.tensor(simulate_outputs(problem, design, inner_count, 1)[1] - mean).split(
        250
    ):
        logits = torch.addmm(-block.square().sum(1) / 2, y, block.T)
        maximum = logits.amax(1, keepdim=True)
        block_sums.append(
            maximum[:, 0] + (logits - maximum).float().clamp(min=-50).exp().sum(1).log()
        )
    log_evidence = (
        torch.stack(block_sums).logsumexp(0) - y.square().sum(1) / 2 - np.log(inner_count)
    )
    return (-np.square(noise).sum(1) / 2 - log_evidence.numpy()).mean()


def estimate_knn_gain(problem, design, simulation_count=12_000):
    """The observations' entropy (Kozachenko and Leonenko, 1987), minus that of the noise."""
    _, outputs, noise = simulate_outputs(problem, design, simulation_count, 0)
    y, dimension = outputs + noise, outputs.shape[1]
    factor = np.linalg.cholesky(np.cov(y.T))
    whitened = np.linalg.solve(factor, y.T).T
    radii = KDTree(whitened).query(whitened, [3])[0]
    log_volume = (
        dimension / 2 * np.log(np.pi)
        - gammaln(dimension / 2 + 1)
        + dimension * np.log(radii).mean()
    )
    entropy = digamma(simulation_count) - digamma(2) + log_volume + np.log(factor.diagonal()).sum()
    return entropy - dimension / 2 * np.log(2 * np.pi * np.e)


def time_call(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def score_search(name):
    posterior = fmcore.load(name)
    posterior.design(1, effort=0.01)
    result, seconds = time_call(posterior.design, 4, seed=0)
    problem, selected = posterior.problem, np.stack(list(result.settings.values()), 1)

    def score_design(design):
        # For Darcy's 11 nats, nested Monte Carlo needs millions of solves for each design.
        return (
            estimate_knn_gain(problem, design)
            if name == "darcy"
            else estimate_nested_gain(problem, design, 20_000)
        )

    random_designs = problem.forward_model.covariates.sample(
        RANDOM_DESIGN_COUNT, 4, np.random.default_rng(0)
    )
    return {
        "search seconds": seconds,
        "threads": get_thread_count(),
        "design": selected,
        "reported": [result.gain.nats, result.gain.error],
        "selected": score_design(selected),
        "uniform": score_design(UNIFORM_DESIGNS[name]),
        "best random": max(map(score_design, random_designs)),
    } | compare_estimators(posterior, selected)


def compare_estimators(posterior, design):
    """Both estimators average the same outcomes, so their errors differ by their biases alone."""
    problem = posterior.problem
    theta, outputs, noise = simulate_outputs(problem, design, OUTER_COUNT, 0)
    observations = (outputs + noise).reshape(OUTER_COUNT, len(design), -1) * get_noise_sds(problem)
    table = build_table(posterior.columns, [np.hstack([design, rows]) for rows in observations])
    flow_gain = (
        posterior.log_prob(table, theta[:, None])[:, 0] - problem.prior.log_prob(theta)
    ).mean()
    _, flow_seconds = time_call(
        posterior.information_gain, dict(zip(posterior.columns, design.T, strict=False))
    )
    is_darcy = observations.shape[2] == 1
    reference = (
        estimate_knn_gain(problem, design, 200_000)
        if is_darcy
        else estimate_nested_gain(problem, design, 10**6)
    )
    for inner_count in 4000 * 2 ** np.arange(7):
        nested_gain, nested_seconds = time_call(
            estimate_nested_gain, problem, design, int(inner_count)
        )
        if abs(nested_gain - reference) <= abs(flow_gain - reference):
            break
    return {
        "reference": reference,
        "fmcore": {"bias": flow_gain - reference, "seconds": flow_seconds},
        "nested": {
            "bias": nested_gain - reference,
            "seconds": nested_seconds,
            "inner": inner_count,
        },
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or UNIFORM_DESIGNS:
        record_result("design", name, score_search(name))
