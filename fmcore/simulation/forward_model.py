"""Sampling a problem's joint distribution: parameters, covariates, outputs and noise.

`rows` is always [dataset, observation, column], with the covariates before the outputs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import NamedArrays
from ..core.errors import ProblemError
from ..data.ragged import compute_offsets
from ..data.schema import Schema
from ..data.simulations import SimulationBatch, SimulationDataset, find_failed_simulations
from .covariates import CovariateSampler
from .noise import Level, NoiseModel
from .prior import Prior
from .simulator import Simulator

_COMPLETE_FRACTION = 0.7  # of training datasets have no missing value


@dataclass
class ForwardModel:
    prior: Prior
    covariates: CovariateSampler
    simulator: Simulator
    noise_models: dict[str, NoiseModel | None]  # by output; None where the simulator adds noise
    schema: Schema

    @property
    def covariate_count(self) -> int:
        return len(self.covariates.columns)

    def compute_outputs(
        self, theta: np.ndarray, covariates: np.ndarray, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """Return the outputs [batch, observation, output] before the declared noise.

        `theta` is [batch, parameter], and `covariates` [batch, observation, column] may omit its
        batch axis.
        """
        covariates = np.broadcast_to(covariates, (len(theta), *covariates.shape[-2:]))
        shape = len(theta), covariates.shape[1]
        return self.simulator(
            self._build_arguments(theta, covariates), shape, np.random.default_rng(rng)
        )

    def simulate_batch(
        self, dataset_count: int, observation_count: int, rng: np.random.Generator
    ) -> SimulationBatch:
        """Return datasets from the prior, before the declared noise."""
        theta = self.prior.sample(dataset_count, rng)
        covariates = self.sort_rows(self.covariates.sample(dataset_count, observation_count, rng))
        outputs = self.compute_outputs(theta, covariates, rng)
        return SimulationBatch(theta, np.concatenate([covariates, outputs], -1))

    def simulate_datasets(
        self, dataset_count: int, observation_count: int | None, seed: int | None
    ) -> SimulationDataset:
        """Return noisy datasets, without the failed ones. None gives all valid lengths."""
        rng = np.random.default_rng(seed)
        min_count, max_count = (
            self.schema.observation_count_range
            if observation_count is None
            else [observation_count] * 2
        )
        lengths = rng.integers(min_count, max_count + 1, dataset_count)
        theta, is_failed = (
            np.empty((dataset_count, len(self.prior.names))),
            np.empty(dataset_count, bool),
        )
        rows = np.empty((lengths.sum(), len(self.schema.columns)))
        for length in np.unique(lengths):
            mask = lengths == length
            batch = self.simulate_batch(int(mask.sum()), int(length), rng)
            noisy_rows = self.add_noise(batch, rng)
            theta[mask], is_failed[mask] = batch.theta, find_failed_simulations(noisy_rows)
            rows[mask.repeat(lengths)] = noisy_rows.reshape(-1, noisy_rows.shape[2])
        return SimulationDataset(rows, compute_offsets(lengths), theta).select_datasets(~is_failed)

    def simulate_design(
        self, theta: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return noisy rows per `theta`, in the order of `covariates` [observation, column]."""
        order = self._get_design_order(covariates[None])[0, :, 0]
        outputs = self.compute_outputs(theta, covariates[order], rng)[:, order.argsort()]
        covariates = np.broadcast_to(covariates, (len(theta), *covariates.shape))
        return self.add_noise(
            SimulationBatch(theta, np.concatenate([covariates, outputs], -1)), rng
        )

    def add_noise(self, batch: SimulationBatch, rng: np.random.Generator) -> np.ndarray:
        """Return `batch.rows` with the declared noise."""
        noisy_rows = batch.rows.copy()
        with np.errstate(all="ignore"):
            for index, noise_model, level in self.iterate_noise_models(*batch):
                noisy_rows[..., index] = noise_model.sample(batch.rows[..., index], level, rng)
        return noisy_rows

    def mask_random_outputs(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return `rows` with optional values set to NaN, from one value up to a whole column."""
        is_optional = [column.is_optional for column in self.schema.columns]
        if not any(is_optional):
            return rows
        rates = rng.uniform(-0.4, 1.2, (len(rows), 1, rows.shape[2]))
        rates *= rng.random((len(rows), 1, 1)) > _COMPLETE_FRACTION
        margins = np.where(is_optional, rng.random(rows.shape) - rates, 1)
        # Each observation keeps at least one output.
        thresholds = np.minimum(margins[..., self.covariate_count :].max(-1, keepdims=True), 0)
        return np.where(margins < thresholds, np.nan, rows)

    @cached_property
    def probe_batch(self) -> SimulationBatch:
        """A few seeded simulations, which validate and identify the problem."""
        min_count, max_count = self.schema.observation_count_range
        length = min(max(min_count, 5), max_count)
        # The axes differ in length, so that a transposed result is detected.
        dataset_count = next(
            candidate_size
            for candidate_size in (3, 4, 6)
            if candidate_size not in (length, len(self.noise_models))
        )
        return self.simulate_batch(dataset_count, length, np.random.default_rng(0))

    def iterate_noise_models(
        self, theta: np.ndarray, rows: np.ndarray
    ) -> Iterator[tuple[int, NoiseModel, Level]]:
        """Yield the column index, the noise model and its level, for each output that has one."""
        for index, noise_model in enumerate(self.noise_models.values(), self.covariate_count):
            if noise_model is None:
                continue
            if not isinstance(name := noise_model.level, str):
                yield index, noise_model, name
                continue
            level = self._build_arguments(theta, rows)[name]
            if level.min(initial=0) < 0:
                raise ProblemError(
                    f"the noise level {name!r} takes the negative value {level.min():g}"
                )
            yield index, noise_model, level

    def sort_rows(self, rows: np.ndarray) -> np.ndarray:
        """Sort each dataset by the first design column, as ODE solvers expect of their times."""
        return np.take_along_axis(rows, self._get_design_order(rows), 1)

    def _get_design_order(self, rows: np.ndarray) -> np.ndarray:
        first_design = np.flatnonzero(self.schema.get_role_mask("design"))[:1]
        return rows[..., first_design].sum(2, keepdims=True).argsort(1, "stable")

    def _build_arguments(self, theta: np.ndarray, rows: np.ndarray) -> NamedArrays:
        arguments = self.prior.split_by_name(theta)
        for index, column in enumerate(self.covariates.columns):
            arguments[column.name] = rows[:, : 1 if column.role == "context" else None, index]
        return arguments
