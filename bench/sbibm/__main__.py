"""Train every task by the same call, and score `standard` with both published classifiers.

python -m bench.sbibm [TASK ...]
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier

import fmcore
from tests.support.references import build_table

from ..file_cache import get_cache_path
from ..records import get_training_metrics, record_result
from . import wheel
from .tasks import TASKS

OBSERVATION_NUMBERS = range(1, 11)


def build_classifiers(parameter_count):
    """sbibm's MLP, and sbi's random forest."""
    mlp = MLPClassifier((10 * parameter_count,) * 2, max_iter=10_000, random_state=1)
    return {"MLP": mlp, "forest": RandomForestClassifier(random_state=1)}


def score_draws(classifier, reference, draws):
    """Return the accuracy on the first of the five published folds; all five take hours."""
    x = np.float32((np.vstack([reference, draws]) - reference.mean(0)) / reference.std(0, ddof=1))
    y = np.repeat([0, 1], [len(reference), len(draws)])
    train, test = next(KFold(5, shuffle=True, random_state=1).split(x))
    return classifier.fit(x[train], y[train]).score(x[test], y[test])


def score_task(name):
    if not (path := get_cache_path(f"sbibm-{name}.fm")).exists():
        fmcore.train(TASKS[name](), minutes=5, simulations=100_000, seed=0).save(path)
    posterior, metrics = fmcore.load(path), {}
    datasets = [
        wheel.read_observation(name, number).reshape(-1, len(posterior.columns))
        for number in OBSERVATION_NUMBERS
    ]
    draws = posterior.sample(
        build_table(posterior.columns, datasets), 10_000, seed=0, quality="standard"
    ).values
    references = [wheel.read_reference(name, number) for number in OBSERVATION_NUMBERS]
    for label, classifier in build_classifiers(draws.shape[2]).items():
        scores = [score_draws(classifier, *pair) for pair in zip(references, draws, strict=True)]
        metrics |= {label: np.mean(scores), f"{label}, each": scores}
    return metrics | get_training_metrics(posterior)


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        record_result("sbibm", name, score_task(name))
