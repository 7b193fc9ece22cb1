"""Training batches, from a stream of new simulations or from a finite pool."""

import time
from collections.abc import Iterator

import numpy as np

from ..data.simulations import SimulationBatch, SimulationDataset
from .replay_buffer import ReplayBuffer
from .simulation_runner import SimulationRunner
from .state import TrainState

_REPLAY_CAPACITY, _MIN_REPLAY_SIZE = 400, 17  # batches
_MAX_SIMULATION_FRACTION = 0.25  # of a run with a time budget


def get_batch_size(length: int, step: int = 10_000) -> int:
    """Batches start small, for many steps, and grow as gradient noise starts to dominate.

    Long datasets come in smaller batches, or they would take all of the training time.
    """
    growth = min(max(step / 2000, 1) ** 0.5, 4)
    return int(96 * growth * (min(1, 16 / length) ** 0.8 + (length == 1)))


def stream_batches(
    runner: SimulationRunner, has_time_budget: bool, state: TrainState
) -> Iterator[SimulationBatch]:
    """Yield batches forever. With a time budget, replay bounds the simulator's part of it."""
    replay = ReplayBuffer[SimulationBatch](_REPLAY_CAPACITY, runner.rng.integers)
    start, initial_seconds = time.monotonic(), runner.elapsed_seconds
    while True:
        limit = _MAX_SIMULATION_FRACTION * (time.monotonic() - start)
        if (
            has_time_budget
            and runner.elapsed_seconds - initial_seconds > limit
            and len(replay) >= _MIN_REPLAY_SIZE
        ):
            batch = replay.sample()
        else:
            length = runner.sample_length()
            batch = runner.simulate_batch(get_batch_size(length, state.total_step_count), length)
            replay.append(batch)
        if len(batch.theta):
            yield runner.augment_batch(batch, runner.rng)


def iterate_epoch(
    datasets: SimulationDataset, rng: np.random.Generator
) -> Iterator[SimulationBatch]:
    """Yield every dataset once, in batches of similar length."""
    # A dataset's cost grows as the square of the parameter count, and steps must stay frequent.
    scale = min((24 / datasets.theta.shape[1]) ** 1.5, 1)
    buckets = datasets.bucket_by_length(
        lambda length: int(scale * get_batch_size(length)), rng.random(len(datasets))
    )
    for indices in (buckets[index] for index in rng.permutation(len(buckets))):
        yield SimulationBatch(datasets.theta[indices], datasets.pad_datasets(indices))
