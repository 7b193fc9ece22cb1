"""The table of Sherki, Oseledets and Muravleva: python -m bench.paper_table [seir] [darcy]

Its error is ‖solution(draw) − solution(truth)‖ / ‖solution(truth)‖ in percent, averaged over
posterior draws, given noise-free observations. The exact posterior's error is the lower bound.
"""

import sys

import numpy as np

import fmcore
from fmcore_kernels.simulators.seir import solve_seir
from tests.support.references import build_table

from .records import record_result

LENGTHS = range(2, 9)
PUBLISHED_ERRORS = {
    "seir": [10.88, 3.31, 2.80, 2.15, 1.97, 1.59, 1.48],
    "darcy": [28.84, 16.23, 17.80, 16.86, 7.21, 7.48, 2.75],
}
FIELD_COUNT = 32


def compute_error(solve, draws, truth):
    expected = solve(truth[None]).ravel()
    residuals = solve(np.float64(draws)).reshape(len(draws), -1) - expected
    return 100 * np.linalg.norm(residuals, axis=1).mean() / np.linalg.norm(expected)


def simulate_noise_free(problem, truth, design):
    return np.hstack([design, problem.forward_model.compute_outputs(truth[None], design)[0]])


def measure_seir_errors(length):
    posterior, truth = fmcore.load("seir-paper"), np.array([0.4, 0.3, 0.3, 0.1, 0.15, 0.6])
    rows = simulate_noise_free(posterior.problem, truth, np.linspace(1, 3, length)[:, None])
    table, steps = (
        build_table(posterior.columns, [rows]),
        posterior.model.samplers["flow"].step_count,
    )
    draws = {
        "flow": posterior.sample(table, 4000, seed=0, steps=steps).values[0],
        "standard": posterior.sample(table, 4000, seed=0, quality="standard").values[0],
        "exact": fmcore.smc(posterior.problem, rows, 2000, seed=0).theta,
    }

    def solve_trajectories(rates):
        return solve_seir(rates, np.tile(np.linspace(0, 4, 50), (len(rates), 1)), 0.0)

    return {
        name: compute_error(solve_trajectories, values, truth) for name, values in draws.items()
    }


def measure_darcy_errors(length):
    """Sensors near the centers of distinct cells of a 3 × 3 grid, averaged over random fields."""
    posterior, rng = fmcore.load("darcy"), np.random.default_rng(length)
    problem = posterior.problem
    truths = problem.prior.sample(FIELD_COUNT, np.random.default_rng(0))
    centers = (np.indices((3, 3)).reshape(2, 9).T + 0.5) / 3

    def build_design(points):
        return np.hstack([np.tile([0.9, 0.1], (len(points), 1)), points])

    def solve_fields(theta):
        return problem.forward_model.compute_outputs(
            theta, build_design(np.indices((17, 17)).reshape(2, -1).T / 16)
        )

    datasets = []
    for truth in truths:
        sensors = rng.permutation(centers)[:length] + rng.uniform(-1, 1, (length, 2)) / 21
        datasets.append(simulate_noise_free(problem, truth, build_design(sensors)))
    table, errors = build_table(posterior.columns, datasets), {}
    for name, options in {
        "flow": {"solver": "midpoint"},
        "standard": {},
        "exact": {"quality": "exact"},
    }.items():
        draws = posterior.sample(table, 200, seed=0, **options).values
        errors[name] = np.mean(
            [compute_error(solve_fields, *pair) for pair in zip(draws, truths, strict=True)]
        )
    return errors


if __name__ == "__main__":
    for name in sys.argv[1:] or PUBLISHED_ERRORS:
        measure_errors = {"seir": measure_seir_errors, "darcy": measure_darcy_errors}[name]
        columns = list(map(measure_errors, LENGTHS))
        rows = {key: [column[key] for column in columns] for key in columns[0]}
        record_result(
            "paper_table", name, {"N": list(LENGTHS), "paper": PUBLISHED_ERRORS[name]} | rows
        )
