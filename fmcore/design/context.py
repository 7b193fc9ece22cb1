"""The inputs of a design calculation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..core.errors import DataError, OptionError, ProblemError
from ..data.observations import ObservationBatch
from ..data.ragged import RaggedArray
from ..data.schema import Column
from ..inference.pipeline import InferencePipeline
from ..io.containers import TableLike
from ..io.observations import read_observations
from ..simulation.problem import Problem


@dataclass(frozen=True)
class DesignContext:
    """A model, its simulator, and one dataset of existing observations, if any."""

    pipeline: InferencePipeline
    problem: Problem
    existing: ObservationBatch | None

    @classmethod
    def from_arguments(
        cls, pipeline: InferencePipeline, existing_data: TableLike, quality: str | None
    ) -> Self:
        if quality not in (None, "standard"):
            raise OptionError(f"designs are scored at quality 'standard', not {quality!r}")
        if quality is None:
            pipeline.model.status.require_passed("pass quality='standard' to use it anyway")
        if not pipeline.model.schema.covariates:
            raise ProblemError("this model has no design or context column to choose")
        problem = pipeline.require_problem("scoring a design")
        existing = None if existing_data is None else pipeline.load_observations(existing_data)
        if existing and len(existing) > 1:
            raise DataError(f"`given` must hold one dataset, not {len(existing)}")
        return cls(pipeline, problem, existing)

    @property
    def covariates(self) -> tuple[Column, ...]:
        return self.pipeline.model.schema.covariates

    @cached_property
    def existing_rows(self) -> np.ndarray:
        return (
            self.existing.rows if self.existing else np.empty((0, len(self.problem.schema.columns)))
        )

    @cached_property
    def fixed_context(self) -> dict[str, float]:
        """The context values of the existing observations."""
        columns = enumerate(self.covariates if self.existing else ())
        return {
            column.name: self.existing_rows[0, index]
            for index, column in columns
            if column.role == "context"
        }

    def get_added_count_range(self) -> tuple[int, int]:
        """Return the minimum and maximum number of observations that can be added."""
        min_count, max_count = self.pipeline.model.schema.observation_count_range
        if (existing_count := len(self.existing_rows)) >= max_count:
            raise DataError(f"`given` already has the model's maximum of {max_count} observations")
        return max(min_count - existing_count, 1), max_count - existing_count

    def read_designs(self, table: TableLike) -> list[np.ndarray]:
        """Return the covariates [observation, column] of each design that `dataset` separates."""
        columns = tuple(
            column for column in self.covariates if column.name not in self.fixed_context
        )
        if not columns:
            raise ProblemError("`given` fixes the context, and the model has no design column")
        count_range = self.get_added_count_range()
        schema = replace(
            self.pipeline.model.schema, columns=columns, observation_count_range=count_range
        )
        batch = read_observations(table, schema)
        context = np.tile(list(self.fixed_context.values()), (len(batch.rows), 1))
        designs = RaggedArray(np.hstack([context, batch.rows]), batch.offsets)
        return [designs[index] for index in range(len(designs))]
