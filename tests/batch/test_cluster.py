"""Sampling jobs and the simulation runner on a local Dask cluster."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fmcore
from fmcore.training.simulation_runner import SimulationRunner
from tests.batch.helpers import concatenate_chunks
from tests.support.synthetic import compute_relative_error


@pytest.fixture
def client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_killed_worker_does_not_change_draws(seir, table, expected_draws, client):
    stream = seir.stream(table, 300, seed=1, chunk=600, client=client)
    first_chunks = [next(stream) for _ in range(3)]
    worker_pid = next(iter(client.run(os.getpid).values()))
    os.kill(worker_pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    actual = concatenate_chunks([*first_chunks, *stream], expected_draws.values.shape)
    assert compute_relative_error(actual, expected_draws.values) < 1e-3


def test_sample_command_runs_on_scheduler(table, expected_draws, client, tmp_path):
    pd.DataFrame(table).to_csv(tmp_path / "observations.csv", index=False)
    arguments = "sample seir observations.csv -n 300 --seed 1 --chunk 3000 -o draws.npy --scheduler"
    command = [sys.executable, "-m", "fmcore", *arguments.split(), client.scheduler.address]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert compute_relative_error(np.load(tmp_path / "draws.npy"), expected_draws.values) < 1e-3
    assert count_executed_tasks(client) >= 4


def test_simulation_runner_simulates_on_workers(client):
    problem = fmcore.Problem(
        parameters={"a": stats.Normal(mu=3, sigma=0.5)},
        simulate=lambda a: (time.sleep(0.2) or 2 * a, 0 * a + os.getpid()),
        observed={"y": 1.0, "pid": None},
    )
    theta, rows = SimulationRunner(problem, np.random.default_rng(0), client).simulate_batch(50, 1)
    assert set(rows[:, 0, 1]) <= set(client.run(os.getpid).values()) - {os.getpid()}
    assert len(np.unique(theta)) == 50
    np.testing.assert_array_equal(rows[:, 0, 0], 2 * theta[:, 0])
    assert theta.mean() == pytest.approx(3, abs=0.3)


def test_simulation_runner_uses_workers_added_later(client):
    runner = SimulationRunner(fmcore.problems.nonlinear(), np.random.default_rng(0), client)
    client.cluster.scale(3)
    client.wait_for_workers(3)
    runner.simulate_batch(60, 1)
    assert count_executed_tasks(client) == 1 + 2 * 3  # 1 upload task, and 2 tasks for each worker
