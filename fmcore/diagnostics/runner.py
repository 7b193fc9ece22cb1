"""Running a model's `standard` sampler on a test set, to build a diagnostic report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.errors import BudgetError, DataError, ProblemError
from ..data.observations import ObservationBatch
from ..data.schema import Schema
from ..data.simulations import SimulationDataset
from ..data.validation import TableGrouping, find_invalid_counts, find_violations
from ..inference.pipeline import InferencePipeline
from ..simulation.likelihood import LogJoint
from ..simulation.problem import Problem
from ..simulation.stored import Simulations
from . import calibration
from .criteria import DiagnosticReport

_DRAW_COUNT, _EXACT_DRAW_COUNT = 127, 1500
_MIN_TEST_SIZE = 30
_MIN_DENSITY_POINTS, _MAX_DENSITY_POINTS = 4, 16  # for each dataset: its truth, and draws
MAX_DENSITY_SIMULATIONS = 600 * _MAX_DENSITY_POINTS


@dataclass(frozen=True)
class DensityTest:
    """Ranks the true parameters by the true posterior's density (Modrák et al., 2023).

    It detects draws that ignore the observations, or that miss a ridge.
    """

    compute_log_joint: Callable[[np.ndarray, np.ndarray], LogJoint]
    max_simulation_count: int = MAX_DENSITY_SIMULATIONS

    @classmethod
    def from_problem(cls, problem: Problem | None) -> Self | None:
        return (
            cls(problem.likelihood.compute_log_joint) if problem and problem.has_density else None
        )

    def compute_ranks(
        self, test_set: SimulationDataset, draws: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        point_count = self.max_simulation_count // min(len(test_set), 150)
        point_count = min(max(point_count, _MIN_DENSITY_POINTS), _MAX_DENSITY_POINTS)
        selected_indices = rng.permutation(len(test_set))[
            : self.max_simulation_count // point_count
        ]
        ranks = []
        for length in np.unique(lengths := test_set.lengths[selected_indices]):
            indices = selected_indices[lengths == length]
            theta = np.concatenate(
                [test_set.theta[indices, None], draws[indices, : point_count - 1]], 1
            )
            log_joint = self.compute_log_joint(theta, test_set.pad_datasets(indices)).values
            ranks.append(calibration.compute_ranks(log_joint[:, 0], log_joint[:, 1:], rng))
        return np.concatenate(ranks)


def build_test_set(
    source: Problem | Simulations, schema: Schema, dataset_count: int, seed: int
) -> SimulationDataset:
    """Return up to `dataset_count` datasets with lengths and covariates that `schema` takes."""
    if isinstance(source, Simulations):
        test_set = source.datasets.subsample(dataset_count, seed)
    else:
        test_set = source.forward_model.simulate_datasets(dataset_count, None, seed)
    is_valid = ~find_invalid_counts(schema, test_set.lengths)
    dataset_indices = np.arange(len(test_set)).repeat(test_set.lengths)
    grouping = TableGrouping(dataset_indices, np.ones(len(dataset_indices), bool))
    for violation in find_violations(schema, test_set.rows, grouping) if len(test_set) else ():
        if all(schema.columns[index].is_covariate for index in violation.column_indices):
            is_valid[dataset_indices[violation.mask]] = False
    test_set = test_set.select_datasets(is_valid)
    if len(test_set) < _MIN_TEST_SIZE:
        raise ProblemError(
            f"only {len(test_set)} simulations succeeded with "
            f"{schema.format_observation_count_range()} observations, and covariates that the "
            "model was trained on"
        )
    return test_set


def run_diagnostics(
    pipeline: InferencePipeline,
    test_set: SimulationDataset,
    seed: int,
    density_test: DensityTest | None = None,
    exact_count: int = 0,
) -> DiagnosticReport:
    """With a `density_test`, also compare `exact_count` datasets with their exact posteriors."""
    schema, truth, rng = pipeline.model.schema, test_set.theta, np.random.default_rng(seed)
    batch = ObservationBatch.from_rows(schema, test_set.rows, test_set.offsets)

    def sample_draws(datasets: ObservationBatch, draw_count: int, quality: str) -> np.ndarray:
        options = pipeline.parse_options(draw_count, seed=seed, backend="cpu", quality=quality)
        return pipeline.sample(options, datasets).values

    draws = sample_draws(batch, _DRAW_COUNT, "standard")
    report = DiagnosticReport(
        schema.parameter_names,
        truth,
        np.quantile(draws, [0.05, 0.5, 0.95], 1),
        calibration.compute_ranks(truth, draws, rng),
        calibration.compute_tarp_ranks(truth, draws, rng),
        calibration.estimate_mutual_information(draws) if schema.columns else None,
        density_test.compute_ranks(test_set, draws, rng) if density_test else None,
    )
    pairs = []
    for index in range(min(exact_count, len(batch)) if density_test else 0):
        dataset = batch.select_datasets(slice(index, index + 1))
        try:
            pairs.append(
                [
                    sample_draws(dataset, _EXACT_DRAW_COUNT, quality)[0]
                    for quality in ("exact", "standard")
                ]
            )
        except (BudgetError, DataError):
            report = replace(report, exact_failure_count=report.exact_failure_count + 1)
    if not pairs:
        return report
    from .c2st import compute_c2st

    scores = compute_c2st(*np.array(pairs).swapaxes(0, 1))
    return replace(report, c2st=scores, worst_pair=np.array(pairs[scores.argmax()]))
