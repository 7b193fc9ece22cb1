"""The data of a training run, split into training and validation sets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import TYPE_CHECKING

import numpy as np

from ..core.errors import ProblemError
from ..data import marginals
from ..data.schema import Schema
from ..data.simulations import SimulationBatch, SimulationDataset
from ..diagnostics.runner import DensityTest
from ..model.model import Model
from ..simulation.problem import Problem
from ..simulation.stored import Simulations
from .batching import iterate_epoch, stream_batches
from .checkpoint import Checkpoint
from .column_ranges import fit_column_ranges
from .simulation_pool import PILOT_SIZE, count_density_simulations, simulate_pool
from .simulation_runner import SimulationRunner

if TYPE_CHECKING:
    from distributed import Client

_MAX_VALIDATION_SIZE = 5000


@dataclass(frozen=True)
class TrainingData:
    schema: Schema
    marginal_table: np.ndarray
    pilot_batches: list[SimulationBatch]  # for the normalization
    validation_batches: list[SimulationBatch]  # never trained on
    batches: Iterator[SimulationBatch]  # infinite
    has_fixed_pool: bool  # whether `batches` repeat, so that training must stop before it overfits
    streaming_runner: SimulationRunner | None  # set if only the time limits the simulations
    get_simulation_counts: Callable[[], tuple[int, int]]  # so far, and how many failed
    density_test: DensityTest | None

    def build_test_set(self) -> SimulationDataset:
        """Return simulations that were not trained on. A stream never trains on its pilot."""
        return SimulationDataset.from_batches(
            self.validation_batches if self.has_fixed_pool else self.pilot_batches
        )


def prepare_training_data(
    source: Problem | Simulations,
    checkpoint: Checkpoint,
    client: "Client | None",
    report_progress: Callable[[], None],
    warm_start: Model | None,
) -> TrainingData:
    state, budget = checkpoint.state, checkpoint.budget
    # After a resume or a warm start, `split_rng` has the same seed and `batch_rng` a new one.
    split_rng = np.random.default_rng(
        [warm_start.training_record.seed if warm_start else state.seed, 1]
    )
    batch_rng = np.random.default_rng(
        [state.seed, 2, len(checkpoint.arrays), state.simulation_count, state.total_step_count]
    )
    if isinstance(source, Simulations):
        pool, has_fixed_pool, runner = source.datasets, True, None
        table = np.stack([*map(marginals.fit_quantile_row, pool.theta.T, source.low, source.high)])
    else:
        table, runner = (
            source.prior.build_marginal_table(split_rng),
            SimulationRunner(source, batch_rng, client),
        )
        pool, has_fixed_pool = (
            simulate_pool(runner, checkpoint, report_progress),
            bool(state.has_fixed_pool),
        )
    table = warm_start.marginal_table if warm_start else marginals.linearize_uniform_rows(table)
    _require_float32_resolution(source.schema.parameter_names, table, pool.theta)

    def iterate_batches(
        datasets: SimulationDataset, rng: np.random.Generator
    ) -> Iterator[SimulationBatch]:
        for batch in iterate_epoch(datasets, rng):
            yield runner.augment_batch(batch, rng) if runner else batch

    def get_simulation_counts() -> tuple[int, int]:
        if isinstance(source, Simulations):
            return len(pool) + source.failure_count, source.failure_count
        return (runner.simulation_count, runner.failure_count) if runner else (0, 0)

    is_validation, is_pilot = _split_pool(pool, has_fixed_pool, split_rng)
    all_batches = list(iterate_batches(pool, split_rng))
    validation_batches = list(iterate_batches(pool.select_datasets(is_validation), split_rng))
    has_time_budget = budget.minutes is not None
    if runner and not has_fixed_pool:
        batches, pilot_batches = stream_batches(runner, has_time_budget, state), all_batches
    else:
        training_set = pool.select_datasets(~is_validation)
        batches = chain.from_iterable(iterate_batches(training_set, batch_rng) for _ in count())
        pilot_batches = list(iterate_batches(pool.select_datasets(is_pilot), split_rng))
    density_test = (
        DensityTest(runner.compute_log_joint) if runner and runner.problem.has_density else None
    )
    if runner and density_test and has_fixed_pool:
        reserved_count = count_density_simulations(budget.simulations or runner.simulation_count)
        density_test = DensityTest(runner.compute_log_joint, reserved_count)
        reserved_seconds = reserved_count * runner.elapsed_seconds / runner.simulation_count
        budget.set_elapsed_seconds(budget.elapsed_seconds + reserved_seconds)
    return TrainingData(
        fit_column_ranges(
            source.schema,
            SimulationDataset.from_batches(all_batches),
            warm_start.schema if warm_start else None,
        ),
        table,
        pilot_batches,
        validation_batches,
        batches,
        has_fixed_pool,
        runner if has_time_budget and not has_fixed_pool else None,
        get_simulation_counts,
        density_test,
    )


def _split_pool(
    pool: SimulationDataset, has_fixed_pool: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks for the validation set, and for the part of the rest that is the pilot."""
    # Simulations that share their parameters share a rank, and so stay on one side of the split.
    ranks = rng.permutation(len(pool))[pool.find_first_occurrences()]
    sorted_ranks = np.append(np.sort(ranks), len(pool))
    validation_size = len(pool) // 10 if has_fixed_pool else len(pool)
    if len(np.unique(ranks)) == len(pool):
        validation_size = min(validation_size, _MAX_VALIDATION_SIZE)
    is_validation = ranks < max(sorted_ranks[validation_size], sorted_ranks[0] + 1)
    return is_validation, ~is_validation & (ranks < 10 * PILOT_SIZE)


def _require_float32_resolution(
    names: tuple[str, ...], table: np.ndarray, theta: np.ndarray
) -> None:
    for name, row, values in zip(names, table, theta.T, strict=True):
        median = np.float32(row[len(row) // 2])
        if np.ptp(values) > 0 and row[-1] - row[0] < 100 * np.spacing(abs(median)):
            raise ProblemError(
                f"{name} varies too little around {median:.9g} for float32 draws to resolve; "
                "infer its difference from that value instead"
            )
