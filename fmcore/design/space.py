"""The designs that a search may choose from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import OptionError
from ..data.schema import Column
from ..data.validation import find_invalid_values
from ..io.containers import TableLike
from ..io.observations import read_independent_rows
from .context import DesignContext

type Bound = float | Sequence[float] | Sequence[str]  # a value, or (low, high)
_SAMPLE_SIZE = 4000  # values from a covariate's own distribution


@dataclass(frozen=True)
class Axis:
    """One discrete choice."""

    column_indices: list[int]
    options: np.ndarray  # [option, column]
    is_context: bool = False  # if so, all observations share the choice
    is_candidate_set: bool = (
        False  # if so, each option can be chosen once; otherwise they are sorted
    )


class DesignSpace:
    """A point in it is an array [observation, axis] of indices into each axis's options."""

    def __init__(
        self,
        context: DesignContext,
        observation_count: int,
        bounds: Mapping[str, Bound],
        candidates: TableLike,
    ) -> None:
        self.observation_count, self.columns = observation_count, context.covariates
        self.design_indices = [
            index for index, column in enumerate(self.columns) if column.role == "design"
        ]
        names = [column.name for column in self.columns]
        if unknown_names := [name for name in bounds if name not in names]:
            raise OptionError(
                f"`within` has {unknown_names}, but the covariates are {', '.join(names)}"
            )
        bounds = {**bounds, **context.fixed_context}
        ranges = [_parse_bound(column, bounds.get(column.name)) for column in self.columns]
        candidate_columns, options = self._list_candidates(context, candidates)
        low, high = np.reshape([ranges[index] for index in candidate_columns], (-1, 2)).T
        options = options[((options >= low) & (options <= high)).all(1)]
        if candidate_columns and len(options) < observation_count:
            raise OptionError(
                f"cannot choose {observation_count} observations from {len(options)} candidates"
            )
        self.axes = (
            [Axis(candidate_columns, options, is_candidate_set=True)] if candidate_columns else []
        )
        sampler = context.problem.forward_model.covariates
        sample = sampler.sample(_SAMPLE_SIZE, 1, np.random.default_rng(0))[:, 0]
        for index, declared_column in enumerate(sampler.columns):
            if index not in candidate_columns:
                values = _discretize_range(
                    declared_column,
                    sample[:, index],
                    *ranges[index],
                    declared_column.name in bounds,
                )
                self.axes.append(Axis([index], values[:, None], declared_column.role == "context"))

    def get_design(self, point: np.ndarray) -> np.ndarray:
        """Return the covariates [observation, column] at `point`."""
        design = np.empty((len(point), len(self.columns)))
        for axis, indices in zip(self.axes, point.T, strict=True):
            design[:, axis.column_indices] = axis.options[indices]
        return design

    def sample_point(self, rng: np.random.Generator) -> np.ndarray:
        choices = (
            rng.choice(
                len(axis.options),
                1 if axis.is_context else self.observation_count,
                not axis.is_candidate_set,
            )
            for axis in self.axes
        )
        return np.stack(
            [np.broadcast_to(indices, self.observation_count) for indices in choices], 1
        )

    def perturb_point(
        self, point: np.ndarray, rows: np.ndarray | None, step_size: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Return `point` with its `rows` changed, or for None its context, locally or globally."""
        point, is_global = point.copy(), rng.random() < 0.4
        selection, row_count = (slice(None), 1) if rows is None else (rows, len(rows))
        for axis, indices in zip(self.axes, point.T, strict=True):
            if axis.is_context != (rows is None):
                continue
            option_count = len(axis.options)
            if axis.is_candidate_set:
                available_options = np.append(
                    np.setdiff1d(np.arange(option_count), indices), indices[selection]
                )
                indices[selection] = rng.choice(available_options, row_count, replace=False)
                continue
            # Both proposals can exceed the range, so that its ends, often optimal, are reached.
            local_indices = indices[selection] + (
                step_size * option_count + 0.5
            ) * rng.standard_normal(row_count)
            uniform = option_count * rng.uniform(-0.1, 1.1, row_count)
            indices[selection] = np.clip(
                (uniform if is_global else local_indices).round(), 0, option_count - 1
            )
        return point

    def _list_candidates(
        self, context: DesignContext, candidates: TableLike
    ) -> tuple[list[int], np.ndarray]:
        """Return the columns that come from a list, and its rows: the user's, or the schedule's."""
        scheduled_columns = [index for index, column in enumerate(self.columns) if column.levels]
        if candidates is None:
            candidate_columns, options = (
                scheduled_columns,
                context.problem.forward_model.covariates.schedule,
            )
        elif candidate_columns := self.design_indices:
            options = read_independent_rows(
                candidates, [self.columns[index] for index in candidate_columns]
            )
        else:
            raise OptionError("`candidates` needs a design column, and this model has none")
        for row in (
            context.existing_rows[:, candidate_columns] if scheduled_columns else ()
        ):  # each is used once
            options = np.delete(options, np.flatnonzero((options == row).all(1))[:1], 0)
        return candidate_columns, options


def _parse_bound(column: Column, bound: Bound | None) -> tuple[float, float]:
    if bound is None:
        return column.low, column.high
    try:
        low, high = values = np.broadcast_to(np.asarray(bound, float), 2)
    except (TypeError, ValueError) as error:
        raise OptionError(f"{column.name} takes a value or (low, high), not {bound!r}") from error
    if not low <= high:
        raise OptionError(f"the range of {column.name} needs low <= high, not {bound!r}")
    column = column if low == high else replace(column, is_integer=False, levels=())
    for mask, reason in find_invalid_values(column, values):
        if mask.any():
            raise OptionError(f"{column.name} = {values[mask][0]:g} {reason}")
    return low, high


def _discretize_range(
    declared_column: Column, sample: np.ndarray, low: float, high: float, is_explicit: bool
) -> np.ndarray:
    """Return values from `low` to `high`, with the density of the training `sample`."""
    if not is_explicit:  # training covers an unbounded tail too sparsely
        lower_quantile, upper_quantile = np.quantile(sample, [0.005, 0.995], method="nearest")
        low = low if np.isfinite(declared_column.low) else lower_quantile
        high = high if np.isfinite(declared_column.high) else upper_quantile
    values = np.append(sample, np.linspace(low, high, 200))
    values = values.round() if declared_column.is_integer else values
    values = np.unique(values[(values >= low) & (values <= high)])
    if not len(values):
        raise OptionError(f"{declared_column.name} has no integer from {low:g} to {high:g}")
    return values
