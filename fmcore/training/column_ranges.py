"""Fitting each column's valid range and offset to a sample of simulations."""

from dataclasses import replace

import numpy as np

from ..core.errors import ProblemError
from ..data.schema import Column, Schema
from ..data.simulations import MAX_MAGNITUDE, SimulationDataset

_TAIL_SIZE = 30
_INTEGER_MARGIN = 10  # a count that is nearly always 0 gives an unreliable tail estimate


def fit_column_ranges(
    schema: Schema, datasets: SimulationDataset, warm_start: Schema | None
) -> Schema:
    """Return `schema` with finite ranges, and with offsets, from noisy `datasets`.

    Weights from a `warm_start` model need its offsets.
    """
    columns = []
    for index, column in enumerate(schema.columns):
        values = datasets.rows[:, index]
        if not len(values := values[~np.isnan(values)]):
            raise ProblemError(f"the column {column.name!r} has no values")
        offset = float(np.median(values)) if abs(values).min() > np.ptp(values) else 0.0
        if not column.is_covariate:
            column = _fit_output_range(column, values)
        elif not column.levels:
            column = _fit_covariate_range(
                column, values[datasets.offsets[:-1]] if column.role == "context" else values
            )
        columns.append(
            replace(column, offset=warm_start.columns[index].offset if warm_start else offset)
        )
    return replace(schema, columns=tuple(columns))


def _fit_output_range(column: Column, values: np.ndarray) -> Column:
    median, margin = float(np.median(values)), _INTEGER_MARGIN * column.is_integer
    return replace(
        column,
        low=max(column.low, median - _extrapolate_tail(median - values) - margin),
        high=min(column.high, median + _extrapolate_tail(values - median) + margin),
    )


def _extrapolate_tail(deviations: np.ndarray) -> float:
    """Return the largest valid deviation: about 10 sd for a Gaussian, more for a heavy tail."""
    if not len(deviations := deviations[deviations > 0]):
        return 0.0
    level = min(0.98, max(1 - 20 / len(deviations), 0.5))
    factor = (deviations.max() / np.quantile(deviations, level)) ** 2.5
    return float(min(deviations.max() * max(factor, 1.5), MAX_MAGNITUDE))


def _fit_covariate_range(column: Column, values: np.ndarray) -> Column:
    """Flag values just past the simulated `values`, and reject those far past an unbounded end.

    Both margins scale with the span of the most extreme values. For a normal distribution and
    20,000 values, the limits are near 4.4 and 6 sd.
    """
    values, tail_size = np.sort(values), min(_TAIL_SIZE, (len(values) - 1) // 2)
    extremes, signs = values[[0, -1]], np.array([-1, 1])
    tail_spans = abs(extremes - values[[tail_size, -1 - tail_size]])
    typical_range = extremes + signs * np.maximum(0.4 * tail_spans, 1e-3 * np.ptp(extremes))
    margins = np.maximum(2 * tail_spans, 0.05 * abs(extremes - np.median(values)))
    low, high = extremes + signs * (margins + _INTEGER_MARGIN * column.is_integer)
    return replace(
        column,
        low=column.low if np.isfinite(column.low) else float(low),
        high=column.high if np.isfinite(column.high) else float(high),
        typical_range=tuple(typical_range.tolist()),
    )
