"""The information gain of one observation at each point of a grid."""

import numpy as np

from ..core.errors import OptionError
from ..plotting.gain import GainMap
from .context import DesignContext
from .estimators import UtilityEstimator, compute_mean_and_sem
from .space import DesignSpace

_GRID_SIZES = {1: 41, 2: 11}  # along each axis, by the number of design columns
_MAX_LIST_SIZE = 150
_TRIAL_COUNT = 300


def has_gain_map(space: DesignSpace) -> bool:
    return len(space.design_indices) in _GRID_SIZES


def compute_gain_map(
    context: DesignContext, space: DesignSpace, point: np.ndarray, budget_scale: float
) -> GainMap:
    """`point` is the selected design, which also fixes the context."""
    indices, selected_design = space.design_indices, space.get_design(point)
    if not has_gain_map(space):
        raise OptionError(f"a gain plot needs one or two design columns, not {len(indices)}")
    grid = space.get_design(_build_grid(space, point[0], _GRID_SIZES[len(indices)]))
    required = selected_design[: context.get_added_count_range()[0] - 1]  # a model may need several
    designs = [np.vstack([required, row]) for row in grid]
    trial_count = max(round(_TRIAL_COUNT * budget_scale), 30)
    estimator = UtilityEstimator(context, trial_count, np.random.default_rng(0))
    relative_gains = compute_mean_and_sem(estimator.compute_negative_entropies(designs))[0]
    # The unknown constant comes from the more accurate estimator, at the maximum.
    estimator = UtilityEstimator(context, 5 * trial_count, np.random.default_rng(1))
    max_gain = estimator.estimate_gain([designs[np.nanargmax(relative_gains)]]).nats
    return GainMap(
        names=[space.columns[index].name for index in indices],
        positions=grid[:, indices].T,
        nats=relative_gains - np.nanmax(relative_gains) + max_gain,
        selected=selected_design[:, indices].T,
        existing=context.existing_rows[:, indices].T,
        is_discrete=any(axis.is_candidate_set for axis in space.axes),
        is_incremental=bool(len(required) or context.existing),
    )


def _build_grid(space: DesignSpace, origin: np.ndarray, grid_size: int) -> np.ndarray:
    """Return points [point, axis] over every axis but the context's, which stay at `origin`."""
    axis_indices = []
    for axis, index in zip(space.axes, origin, strict=True):
        values = axis.options[:, 0]
        if axis.is_context:
            indices = np.array([index])
        elif axis.is_candidate_set:
            indices = np.linspace(0, len(values) - 1, _MAX_LIST_SIZE).round().astype(int)
        else:
            indices = values.searchsorted(np.linspace(values[0], values[-1], grid_size))
        axis_indices.append(np.unique(indices))
    return np.stack(np.meshgrid(*axis_indices), -1).reshape(-1, len(axis_indices))
