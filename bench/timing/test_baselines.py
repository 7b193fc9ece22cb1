"""Speed beside accuracy, each sampler through its public call, on datasets of four observations."""

from functools import cache, partial

import numpy as np
import pytest

import fmcore
from fmcore.diagnostics.c2st import compute_c2st
from tests.support.references import build_table

from .. import references
from ..baselines.emcee_sampler import sample_with_emcee
from ..baselines.registry import BASELINES, DATASET_LENGTH, load_baseline
from ..file_cache import get_cache_path
from ..records import record_result
from ..tables import QUALITIES

SHORT_TRAINING_METHODS = tuple(f"{quality}, short training" for quality in QUALITIES)


@cache
def build_test_set(name):
    problem, rng = fmcore.problems.BUILT_IN[name](), np.random.default_rng(4)
    rows = np.stack([references.simulate_dataset(problem, DATASET_LENGTH, rng) for _ in range(12)])
    if name == "darcy":
        return problem, rows, references.sample_with_exact_mode(name, rows)[1]
    return problem, rows, references.sample_with_smc(f"{name}-four", problem, rows)[1]


def load_short_training_model(name):
    problem, path = fmcore.problems.BUILT_IN[name](), get_cache_path(f"{name}-short-training.fm")
    if not path.exists():
        fmcore.train(problem, minutes=2, seed=0).save(path)
    return fmcore.load(path, problem)


def load_method(name, method):
    """Return a function from rows and a draw count to a sampling call, and the training minutes."""
    if method in BASELINES:
        baseline = load_baseline(name, method)
        return partial(partial, baseline.sample), baseline.minutes
    posterior = (
        load_short_training_model(name) if method in SHORT_TRAINING_METHODS else fmcore.load(name)
    )

    def prepare_call(rows, draw_count):
        table = build_table(posterior.columns, rows)
        return lambda: posterior.sample(table, draw_count, quality=method.split(",")[0]).values

    return prepare_call, posterior.model.training_record.minutes


@pytest.mark.parametrize("method", [*QUALITIES, *SHORT_TRAINING_METHODS, *BASELINES])
@pytest.mark.parametrize("name", ["seir", "darcy"])
def test_one_dataset(record_timing, name, method):
    (problem, rows, reference), (prepare_call, minutes) = (
        build_test_set(name),
        load_method(name, method),
    )
    is_slow = "FMPE" in method or "paper" in method
    draws = np.concatenate(
        [prepare_call(dataset[None], 2000 if is_slow else 4000)() for dataset in rows]
    )
    metrics = {"C2ST": compute_c2st(reference, draws).mean(), "training minutes": minutes}
    round_count = 1 if is_slow else 20
    record_timing(
        prepare_call(rows[:1], 10**4),
        lambda seconds: {"draws/s": 1e4 / seconds} | metrics,
        round_count,
        not is_slow,
    )
    # A sampler that ignores its input is no closer to the posterior means than the prior mean is.
    expected, prior_mean = (
        reference.mean(1),
        problem.prior.sample(10**4, np.random.default_rng(0)).mean(0),
    )
    assert (
        np.square(draws.mean(1) - expected).mean() < 0.8 * np.square(prior_mean - expected).mean()
    )


@pytest.mark.parametrize("method", [*QUALITIES, "sbi NSF", "sbi MDN"])
def test_many_datasets(record_timing, method):
    model, rng = fmcore.problems.seir().forward_model, np.random.default_rng(0)
    rows = model.add_noise(batch := model.simulate_batch(10**5, DATASET_LENGTH, rng), rng)
    prepare_call = load_method("seir", method)[0]
    prepare_call(rows[:10], 10)()
    draws = record_timing(
        prepare_call(rows, 10), lambda seconds: {"draws/s": 1e6 / seconds}, 1, has_warmup=False
    )
    assert np.corrcoef(draws[..., 1].mean(1), batch.theta[:, 1])[0, 1] > 0.7


@pytest.mark.parametrize("method", ["standard", "exact", "emcee"])
@pytest.mark.parametrize("name", ["seir", "darcy"])
def test_effective_draws(record_timing, request, name, method):
    """The time for 1,000 effective draws."""
    (problem, rows, reference), posterior = build_test_set(name), fmcore.load(name)
    if method == "emcee":
        draws, rate = sample_with_emcee(problem, rows[0])
        record_result(
            "baselines", request.node.name.removeprefix("test_"), {"seconds": 1000 / rate}
        )
    else:
        table = build_table(posterior.columns, rows[:1])
        draws = record_timing(
            lambda: posterior.sample(table, 1000, quality=method).values[0], lambda _: {}
        )
    assert compute_c2st(reference[:1], draws[None]) < 0.75
