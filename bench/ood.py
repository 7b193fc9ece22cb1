"""The pretrained models' OOD detection and coverage: python -m bench.ood [NAME ...]"""

import sys

import numpy as np
import pandas as pd

import fmcore
from fmcore.diagnostics.calibration import compute_ranks, is_covered

from .records import record_result

SWAPPED_COLUMNS = {"seir": ("I", "R"), "darcy": ("x", "y"), "nonlinear": ("e", "d")}
DATASET_COUNTS = {"seir": 10**7, "darcy": 2 * 10**5, "nonlinear": 10**7}
BATCH_SIZE, CORRUPTED_COUNT = 200_000, 10_000


def count_detections(posterior, table):
    """Return how many datasets are rejected, and how many are flagged."""
    valid_dataset = pd.DataFrame(posterior.problem.simulate(1, seed=0)[1]).assign(dataset=-1)
    batch = posterior.pipeline.load_observations(
        pd.concat([pd.DataFrame(table), valid_dataset]), skip_invalid=True
    )
    return np.array([len(batch.skipped), batch.ood_flags.sum()])


def measure_detection(name):
    posterior, (left, right) = fmcore.load(name), SWAPPED_COLUMNS[name]
    simulate, outputs = (
        posterior.problem.simulate,
        list(posterior.problem.forward_model.noise_models),
    )
    seeds = range(1000, 1000 + DATASET_COUNTS[name] // BATCH_SIZE)
    counts = sum(count_detections(posterior, simulate(BATCH_SIZE, seed=seed)[1]) for seed in seeds)
    table = pd.DataFrame(simulate(CORRUPTED_COUNT, seed=1)[1])
    output, is_first_row = outputs[-1], ~table["dataset"].duplicated()
    corrupted_tables = {
        "scaled": table.assign(**{column: 1000 * table[column] for column in outputs}),
        "sentinel": table.assign(**{output: table[output].mask(is_first_row, -999)}),
        "swapped": table.rename(columns={left: right, right: left}),
        "shuffled": table.assign(**{output: np.roll(table[output], 100)[::-1]}),
    }
    rates = {
        kind: count_detections(posterior, frame) / CORRUPTED_COUNT
        for kind, frame in corrupted_tables.items()
    }
    return {"datasets": DATASET_COUNTS[name], "rejected, flagged": counts} | rates


def measure_coverage(length):
    posterior = fmcore.load("seir")
    truth, table = posterior.problem.simulate(20_000, length, seed=100 + length)
    ranks = compute_ranks(
        truth, posterior.sample(table, 95, seed=0).values, np.random.default_rng(0)
    )
    return {f"{level:.0%}": is_covered(ranks, level).mean(0) for level in (0.5, 0.9)}


if __name__ == "__main__":
    for length in (1, 3, 12):
        record_result("ood", f"seir coverage at {length}", measure_coverage(length))
    for name in sys.argv[1:] or SWAPPED_COLUMNS:
        record_result("ood", f"{name} detection", measure_detection(name))
