"""Prefetching for a GPU, with `torch.cuda` and the simulator's clock mocked."""

import threading
from itertools import count, islice
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

import fmcore
from fmcore.training import simulation_runner
from fmcore.training.normalization import BatchNormalizer
from fmcore.training.prefetch import prefetch_batches
from fmcore.training.state import TrainState


@pytest.fixture(
    scope="module",
    params=[(0, 1, 1536), (0.04, 1, 96), (0, 9e9, 96)],
    ids=["unconstrained", "slow_simulator", "low_memory"],
)
def prefetch_run(request, seir):
    seconds_per_batch, allocated_bytes, expected_batch_size = request.param
    cuda, rng = MagicMock(), np.random.default_rng(0)
    cuda.get_device_properties().total_memory = 1e10
    cuda.max_memory_allocated.return_value = allocated_bytes
    clock = SimpleNamespace(monotonic=count(0, seconds_per_batch).__next__)
    runner = simulation_runner.SimulationRunner(fmcore.problems.seir(), rng)
    normalizer = BatchNormalizer(seir.model.schema, seir.model.marginal_table, torch.device("cpu"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(torch, "cuda", cuda)
        monkeypatch.setattr(simulation_runner, "time", clock)
        batches = list(islice(prefetch_batches(runner, normalizer, rng, TrainState("")), 200))
    return SimpleNamespace(batches=batches, expected_batch_size=expected_batch_size)


def test_batch_size_adapts_to_simulator_and_memory(prefetch_run):
    sizes = [len(batch.z) for batch in prefetch_run.batches if batch.observations.shape[1] > 1]
    assert max(sizes) == prefetch_run.expected_batch_size


def test_mean_replay_count_is_bounded(prefetch_run):
    batches = prefetch_run.batches
    assert len({id(batch) for batch in batches}) >= len(batches) / 8


def test_simulator_runs_in_daemon_thread(seir, monkeypatch):
    def raise_daemon_flag(*_):
        raise RuntimeError(f"daemon={threading.current_thread().daemon}")

    monkeypatch.setattr(torch, "cuda", MagicMock())
    rng = np.random.default_rng(0)
    runner = simulation_runner.SimulationRunner(fmcore.problems.seir(), rng)
    monkeypatch.setattr(runner, "simulate_batch", raise_daemon_flag)
    normalizer = BatchNormalizer(seir.model.schema, seir.model.marginal_table, torch.device("cpu"))
    with pytest.raises(RuntimeError, match="daemon=True"):
        next(prefetch_batches(runner, normalizer, rng, TrainState("")))
