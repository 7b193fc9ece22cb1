"""The pretrained models against exact posteriors: python -m bench.accuracy [NAME ...]"""

import sys
from functools import partial

import numpy as np

import fmcore
from fmcore.diagnostics.c2st import compute_c2st
from tests.support.references import DATA_DIRECTORY, build_nonlinear_references

from .records import record_result
from .references import build_darcy_references, build_seir_references


def load_stored_references(name):
    return DATA_DIRECTORY / f"{name}.csv", np.load(DATA_DIRECTORY / f"{name}.npz")["draws"]


TEST_SETS = {
    "seir": partial(load_stored_references, "seir"),
    "seir fresh": build_seir_references,
    "seir-paper": partial(load_stored_references, "seir-paper"),
    "darcy": partial(load_stored_references, "darcy"),
    "darcy fresh": build_darcy_references,
    "nonlinear": partial(build_nonlinear_references, np.linspace(0.05, 0.95, 12), seed=2),
    "nonlinear ends": partial(
        build_nonlinear_references, [0, 0.003, 0.015, 0.985, 0.997, 1], seed=3
    ),
}


def measure_accuracy(name):
    (table, reference), posterior, metrics = TEST_SETS[name](), fmcore.load(name.split()[0]), {}
    # The fresh Darcy references come from exact mode itself.
    for quality in ("standard", "fast") if name == "darcy fresh" else ("standard", "fast", "exact"):
        draws = posterior.sample(table, reference.shape[1], seed=0, quality=quality)
        scores = compute_c2st(reference, draws.values)
        metrics[quality] = {"mean C2ST": scores.mean(), "C2ST": scores}
    if (path := DATA_DIRECTORY / f"{name}.npz").exists():
        errors = draws.log_evidence - np.load(path)["log_evidence"].mean(1)
        metrics["largest error of log evidence"] = abs(errors).max()
    return metrics | {"training minutes": posterior.model.training_record.minutes}


if __name__ == "__main__":
    for name in sys.argv[1:] or TEST_SETS:
        record_result("accuracy", name, measure_accuracy(name))
