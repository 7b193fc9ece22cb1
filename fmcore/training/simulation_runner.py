"""Running a problem's simulator for training, locally or on a Dask cluster."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from ..core.cluster import get_worker_thread_count, upload_value
from ..core.errors import ProblemError
from ..data.simulations import SimulationBatch, find_failed_simulations
from ..simulation.likelihood import LogJoint
from ..simulation.problem import Problem

if TYPE_CHECKING:
    from distributed import Client

_STRATUM_COUNT = 16


class SimulationRunner:
    """It drops and counts the simulations that fail."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, client: "Client | None" = None
    ) -> None:
        self.problem, self.rng, self.client = problem, rng, client
        self._remote_problem = None if client is None else upload_value(client, problem)
        self.simulation_count = self.failure_count = 0
        self.elapsed_seconds = 0.0
        self._pending_lengths: list[int] = []

    def get_concurrency(self) -> int:
        return 1 if self.client is None else get_worker_thread_count(self.client)

    def sample_length(self) -> int:
        """Return a dataset length, stratified: uniform up to 16, and log-uniform from there."""
        if not self._pending_lengths:
            min_count, max_count = self.problem.schema.observation_count_range
            cdf = np.cumsum(1 / np.maximum(np.arange(min_count, max_count + 1), 16))
            strata = self.rng.permutation(_STRATUM_COUNT) + self.rng.random(_STRATUM_COUNT)
            self._pending_lengths = (
                min_count + cdf.searchsorted(strata / _STRATUM_COUNT * cdf[-1])
            ).tolist()
        return self._pending_lengths.pop()

    def simulate_batch(self, dataset_count: int, length: int) -> SimulationBatch:
        """Return up to `dataset_count` datasets, before their declared noise."""
        start = time.monotonic()
        if self.client is None:
            batch = _simulate_batch(self.problem, dataset_count, length, self.rng)
        else:
            shards = self._split_indices(dataset_count)
            tasks = (
                (len(shard), length, rng)
                for shard, rng in zip(shards, self.rng.spawn(len(shards)), strict=True)
            )
            results = self._map_remotely(self.client, _simulate_batch, tasks)
            batch = SimulationBatch(*map(np.concatenate, zip(*results, strict=True)))
        is_failed = find_failed_simulations(self.problem.forward_model.add_noise(batch, self.rng))
        self.elapsed_seconds += time.monotonic() - start
        self.simulation_count += dataset_count
        self.failure_count += int(is_failed.sum())
        if (
            self.failure_count > self.simulation_count / 2 + 2 * self.simulation_count**0.5
            and is_failed.any()
        ):
            example = dict(
                zip(self.problem.prior.names, batch.theta[is_failed.argmax()].tolist(), strict=True)
            )
            raise ProblemError(
                f"{self.failure_count} of {self.simulation_count} simulations gave NaN, infinity "
                f"or a value outside the noise model's domain, for example at {example}"
            )
        return SimulationBatch(batch.theta[~is_failed], batch.rows[~is_failed])

    def augment_batch(self, batch: SimulationBatch, rng: np.random.Generator) -> SimulationBatch:
        """Add fresh noise and missing values, so that a reused simulation is a new example."""
        model = self.problem.forward_model
        return SimulationBatch(
            batch.theta, model.mask_random_outputs(model.add_noise(batch, rng), rng)
        )

    def compute_log_joint(self, theta: np.ndarray, rows: np.ndarray) -> LogJoint:
        """`Likelihood.compute_log_joint`, on the cluster if there is one."""
        if self.client is None:
            return _compute_log_joint(self.problem, theta, rows)
        tasks = ((theta[shard], rows[shard]) for shard in self._split_indices(len(theta)))
        values, counts = zip(
            *self._map_remotely(self.client, _compute_log_joint, tasks), strict=True
        )
        return LogJoint(np.concatenate(values), sum(counts))

    def _split_indices(self, simulation_count: int) -> list[np.ndarray]:
        return np.array_split(
            np.arange(simulation_count), min(simulation_count, 2 * self.get_concurrency())
        )

    def _map_remotely[T](
        self, client: "Client", function: Callable[..., T], tasks: Iterable[tuple[object, ...]]
    ) -> list[T]:
        futures = [
            client.submit(function, self._remote_problem, *task, pure=False) for task in tasks
        ]
        with self.problem.forward_model.simulator.timer.measure_call():
            return client.gather(futures)


def _simulate_batch(
    problem: Problem, dataset_count: int, length: int, rng: np.random.Generator
) -> SimulationBatch:
    return problem.forward_model.simulate_batch(dataset_count, length, rng)


def _compute_log_joint(problem: Problem, theta: np.ndarray, rows: np.ndarray) -> LogJoint:
    return problem.likelihood.compute_log_joint(theta, rows)
