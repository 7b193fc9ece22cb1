"""The best design, by coordinate exchange (Meyer and Nachtsheim, 1995) on simulated outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..core.arrays import NamedArrays
from ..core.errors import OptionError
from ..core.formatting import format_table
from .context import DesignContext
from .estimators import UtilityEstimator, compute_mean_and_sem
from .results import ExpectedVariance, InformationGain
from .space import DesignSpace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The step size, proposal count and trial count of each sweep.
_SWEEPS = ((0.2, 32, 96), (0.12, 24, 160), (0.06, 16, 320), (0.03, 10, 640))
_INITIAL_POINT_COUNT = 64
_MAX_BLOCK_COUNT = 8  # past this many observations, several change at a time
_FINAL_TRIAL_COUNT = 4000


@dataclass(frozen=True, repr=False)
class DesignResult:
    """The selected design, and its utility on trials that the search did not use."""

    settings: NamedArrays  # a table of covariates, with one row for each observation
    gain: InformationGain
    variance: ExpectedVariance
    context: DesignContext
    space: DesignSpace
    point: np.ndarray
    budget_scale: float

    def __repr__(self) -> str:
        rows = (
            [f"{value:.6g}" for value in row] for row in zip(*self.settings.values(), strict=True)
        )
        sds = zip(self.variance.names, self.variance.variance**0.5, strict=True)
        return "\n".join(
            [
                format_table([list(self.settings), *rows]),
                f"Expected information gain: {self.gain.nats:.2f} +/- {self.gain.error:.2f} nats",
                f"Expected posterior sd: {', '.join(f'{name} {sd:.3g}' for name, sd in sds)}",
                *[str(self.gain.verdict)] * (not self.gain.verdict.passed),
            ]
        )

    def to_arrow(self) -> pa.Table:
        return pa.table(self.settings)

    def plot(self) -> "Figure":
        """Return a figure of one observation's gain, over the one or two design columns."""
        from ..plotting.gain import plot_gain_map
        from .gain_map import compute_gain_map

        return plot_gain_map(
            compute_gain_map(self.context, self.space, self.point, self.budget_scale)
        )


def search_design(
    context: DesignContext,
    space: DesignSpace,
    target_indices: list[int] | None,
    budget_scale: float,
    rng: np.random.Generator,
) -> DesignResult:
    """Maximize the information gain, or minimize the relative variance at `target_indices`."""
    if not (isinstance(budget_scale, int | float) and 0.01 <= budget_scale <= 100):
        raise OptionError(f"effort must be a number from 0.01 to 100, not {budget_scale!r}")
    current_variance = UtilityEstimator(context, _FINAL_TRIAL_COUNT, rng).theta.var(0)

    def select_best(points: Sequence[np.ndarray], trial_count: int) -> np.ndarray:
        points = list(np.unique(points, axis=0))
        if len(points) == 1:
            return points[0]
        estimator = UtilityEstimator(context, max(round(trial_count * budget_scale), 16), rng)
        designs = [space.get_design(point) for point in points]
        if target_indices is None:
            scores = estimator.compute_negative_entropies(designs)
        else:
            ratios = estimator.compute_variances(designs, "fast") / current_variance
            scores = -ratios[..., target_indices].sum(2)
        return points[np.nanargmax(compute_mean_and_sem(scores)[0])]

    point = select_best(
        [space.sample_point(rng) for _ in range(_INITIAL_POINT_COUNT)], _SWEEPS[0][2]
    )
    for step_size, proposal_count, trial_count in _SWEEPS:
        order = rng.permutation(space.observation_count)
        for block in (*np.array_split(order, min(len(order), _MAX_BLOCK_COUNT)), None):
            proposals = [
                space.perturb_point(point, block, step_size, rng) for _ in range(proposal_count)
            ]
            point = select_best([point, *proposals], trial_count)

    point = point[np.lexsort(space.get_design(point).T[::-1])]
    design = space.get_design(point)
    estimator = UtilityEstimator(context, max(round(_FINAL_TRIAL_COUNT * budget_scale), 100), rng)
    return DesignResult(
        {column.name: values for column, values in zip(space.columns, design.T, strict=True)},
        estimator.estimate_gain([design]),
        estimator.estimate_variance([design], target_indices or list(range(len(current_variance)))),
        context,
        space,
        point,
        budget_scale,
    )
