"""Newly simulated datasets, with their exact posteriors."""

import numpy as np

import fmcore
from tests.support.references import build_table

from .file_cache import get_cache_path


def simulate_dataset(problem, length, rng, is_accepted=lambda rows: True):
    while True:
        rows = problem.forward_model.add_noise(
            problem.forward_model.simulate_batch(1, length, rng), rng
        )[0]
        if np.isfinite(rows).all() and is_accepted(rows):
            return rows


def sample_with_smc(cache_name, problem, datasets, sweep_count=30):
    """Return the table, and 4,000 exact draws for each dataset, which are cached."""
    if not (path := get_cache_path(f"{cache_name}.npy")).exists():
        results = (
            fmcore.smc(problem, rows, 4000, seed, sweep_count) for seed, rows in enumerate(datasets)
        )
        np.save(path, [result.theta for result in results])
    return build_table(problem.schema.column_names, datasets), np.load(path)


def sample_with_exact_mode(name, datasets):
    """Return the table and 2,000 exact-mode draws a dataset, where SMC would take minutes."""
    posterior = fmcore.load(name)
    table = build_table(posterior.columns, datasets)
    return table, posterior.sample(table, 2000, seed=1, quality="exact").values


def build_seir_references():
    """One dataset of each length, then eight large outbreaks with 9 to 16 observations."""
    problem, rng = fmcore.problems.seir(), np.random.default_rng(2027)
    datasets = [simulate_dataset(problem, length, rng) for length in range(1, 17)]
    datasets += [
        simulate_dataset(problem, length, rng, lambda rows: rows[:, 2].max() > 40)
        for length in range(9, 17)
    ]
    return sample_with_smc("seir", problem, datasets)


def build_darcy_references():
    """One dataset of each length."""
    problem, rng = fmcore.problems.darcy(), np.random.default_rng(2027)
    return sample_with_exact_mode(
        "darcy", [simulate_dataset(problem, length, rng) for length in range(1, 17)]
    )
