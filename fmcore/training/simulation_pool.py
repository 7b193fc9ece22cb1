"""The first simulations of a run, and how a finite budget of them is divided."""

from collections.abc import Callable

from ..core.arrays import NamedArrays
from ..core.errors import ProblemError
from ..core.mappings import add_prefix, strip_prefix
from ..data.simulations import SimulationDataset
from ..diagnostics.runner import MAX_DENSITY_SIMULATIONS
from .checkpoint import Checkpoint, decode_simulations, encode_simulations
from .simulation_runner import SimulationRunner

PILOT_SIZE = 20_000  # simulations that fix the normalization, and later test a streamed model
_MIN_POOL_SIZE, _MAX_POOL_SIZE = 30, 400_000
_MAX_POOL_FRACTION = 0.4  # of the minutes, for a slow simulator


def simulate_pool(
    runner: SimulationRunner, checkpoint: Checkpoint, report_progress: Callable[[], None]
) -> SimulationDataset:
    """Return the pool, and set `has_fixed_pool` in the state: whether the budget allows no more."""
    budget, state = checkpoint.budget, checkpoint.state
    dataset_chunks = (
        [decode_simulations(saved_arrays)]
        if (saved_arrays := strip_prefix("pool", checkpoint.arrays))
        else []
    )
    runner.simulation_count, runner.failure_count = state.simulation_count, state.failure_count

    def simulate_until(target_count: int) -> None:
        while (simulation_count := runner.simulation_count) < target_count:
            if simulation_count >= 64 and budget.elapsed_fraction >= _MAX_POOL_FRACTION:
                return
            # Small batches first, so that a slow simulator stops in time and lengths vary.
            concurrency = runner.get_concurrency()
            batch_size = min(
                max(simulation_count // 32, 2 * concurrency),
                256 * concurrency,
                target_count - simulation_count,
            )
            dataset_chunks.append(
                SimulationDataset.from_batch(
                    runner.simulate_batch(batch_size, runner.sample_length())
                )
            )
            save_if_due()
            report_progress()

    def get_arrays() -> NamedArrays:
        state.simulation_count, state.failure_count = runner.simulation_count, runner.failure_count
        return (
            add_prefix("pool", encode_simulations(SimulationDataset.concatenate(dataset_chunks)))
            if dataset_chunks
            else {}
        )

    if state.has_fixed_pool is None:
        with checkpoint.save_periodically(get_arrays) as save_if_due:
            if budget.simulations:
                reserved_count = (
                    count_density_simulations(budget.simulations)
                    if runner.problem.has_density
                    else 0
                )
                simulate_until(budget.simulations - reserved_count)
                state.has_fixed_pool = True
            else:
                simulate_until(PILOT_SIZE)
                is_slow = budget.minutes is not None and runner.elapsed_seconds > max(
                    3, 1.8 * budget.minutes
                )
                if is_slow := is_slow or runner.simulation_count < PILOT_SIZE:
                    simulate_until(_MAX_POOL_SIZE)
                state.has_fixed_pool = is_slow
    pool = SimulationDataset.concatenate(dataset_chunks)
    if len(pool) < _MIN_POOL_SIZE:
        raise ProblemError(
            f"only {len(pool)} simulations succeeded in the budget; {_MIN_POOL_SIZE} are needed"
        )
    return pool


def count_density_simulations(simulation_count: int) -> int:
    """Return the part of a finite budget that the density test gets: about a tenth."""
    return min(
        max(simulation_count // 10, min(simulation_count // 4, 100)), MAX_DENSITY_SIMULATIONS
    )
