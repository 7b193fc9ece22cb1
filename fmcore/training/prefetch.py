"""Supplying batches on the training device, as fast as it consumes them."""

import sys
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from itertools import count
from threading import Thread

import numpy as np
import torch

from .batching import get_batch_size
from .cuda_graph import pad_to_bucket, round_up_to_bucket
from .dataset import TrainingData
from .normalization import BatchNormalizer, TrainingBatch
from .replay_buffer import ReplayBuffer
from .simulation_runner import SimulationRunner
from .state import TrainState
from .watchdog import SimulatorTimeout

_CALIBRATION_BATCH_COUNT = 16  # at the default size, to measure the simulator and the memory
_MAX_BATCH_MULTIPLIER = 16
_MAX_SIMULATION_SECONDS = 0.06  # for one early batch
_MAX_REPLAY_COUNT = 8  # the mean number of uses of a batch
_REPLAY_MEMORY_FRACTION = 0.03


def iterate_training_batches(
    data: TrainingData, normalizer: BatchNormalizer, rng: np.random.Generator, state: TrainState
) -> Generator[TrainingBatch]:
    if normalizer.device.type == "cpu":
        return (normalizer.normalize_batch(batch, rng) for batch in data.batches)
    if data.streaming_runner is None:
        return (normalizer.normalize_batch(pad_to_bucket(batch), rng) for batch in data.batches)
    return prefetch_batches(data.streaming_runner, normalizer, rng, state)


def prefetch_batches(
    runner: SimulationRunner,
    normalizer: BatchNormalizer,
    rng: np.random.Generator,
    state: TrainState,
) -> Generator[TrainingBatch]:
    """Yield large batches from a background thread, and replay while the next is pending."""
    device, thread_rng = normalizer.device, rng.spawn(1)[0]
    host_normalizer = replace(normalizer, device=torch.device("cpu"))
    total_memory = torch.cuda.get_device_properties(device).total_memory

    def simulate_batch(multiplier: int) -> TrainingBatch:
        while True:
            length = runner.sample_length()
            batch_size = round_up_to_bucket(
                multiplier * get_batch_size(length, state.total_step_count)
            )
            if len((batch := runner.simulate_batch(batch_size, length)).theta):
                batch = pad_to_bucket(runner.augment_batch(batch, thread_rng))
                return host_normalizer.normalize_batch(batch, thread_rng)

    replay = ReplayBuffer[TrainingBatch](_REPLAY_MEMORY_FRACTION * total_memory, rng.integers)
    multiplier, initial_seconds = 1, runner.elapsed_seconds
    pending = _run_in_daemon_thread(partial(simulate_batch, multiplier))
    try:
        for batch_count in count(1):
            z, observations, _ = pending.result()
            replay.append(
                batch := TrainingBatch(z.to(device), observations.to(device), None),
                z.nbytes + observations.nbytes,
            )
            # A new shape is captured now, when a simulator that uses the GPU cannot interfere.
            yield batch
            if batch_count == _CALIBRATION_BATCH_COUNT:
                seconds_per_batch = (runner.elapsed_seconds - initial_seconds + 1e-9) / batch_count
                # Batches grow fourfold, and graphs keep their own memory.
                memory_limit = total_memory / (12 * torch.cuda.max_memory_allocated(device))
                time_limit = _MAX_SIMULATION_SECONDS / seconds_per_batch
                multiplier = int(max(min(time_limit, memory_limit, _MAX_BATCH_MULTIPLIER), 1))
            pending = _run_in_daemon_thread(partial(simulate_batch, multiplier))
            for _ in range(min(_MAX_REPLAY_COUNT, batch_count) - 1):
                if pending.done():
                    break
                previous_step = torch.cuda.current_stream().record_event()
                yield replay.sample()
                previous_step.synchronize()  # one step stays queued, so the GPU is never idle
    finally:  # after a timeout, the call in progress may never return
        if not isinstance(sys.exception(), SimulatorTimeout):
            wait([pending])


def _run_in_daemon_thread[T](function: Callable[[], T]) -> Future[T]:
    """Python joins an executor's threads at exit, so a hung simulator would block the exit."""
    future = Future[T]()

    def set_outcome() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=set_outcome, daemon=True).start()
    return future
