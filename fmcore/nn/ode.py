"""Integrating the flow's ODE, and mapping its end points to parameter values."""

from collections.abc import Callable

import torch
from torch import Tensor

from fmcore_kernels.layout import KNOT_COUNT, KNOTS_PER_UNIT, Conditioning, SolverParameters

from ..model.time_grid import TimeGrid
from .loops import run_loop
from .velocity import compute_velocity


def integrate_ode(
    velocity: Callable[[Tensor, Tensor], Tensor], grid: TimeGrid[Tensor], noise: Tensor
) -> Tensor:
    """Return the final state. `velocity(x, time)` gets one row of `grid.time`."""

    def evaluate_stage(index: Tensor, x: Tensor, stage_state: Tensor) -> tuple[Tensor, Tensor]:
        time, step_size, commit_mask = (values.index_select(0, index) for values in grid)
        stage_state = x + step_size * velocity(stage_state, time)
        return torch.where(commit_mask > 0, stage_state, x), stage_state

    return run_loop(grid.step_size.shape[0], evaluate_stage, (noise, noise))[0]


def transport_noise(
    parameters: SolverParameters[Tensor], conditioning: Conditioning[Tensor], noise: Tensor
) -> Tensor:
    """Return the end points [dataset, draw, P] in the frame of the base distribution."""

    def evaluate_velocity(x: Tensor, time_embedding: Tensor) -> Tensor:
        return compute_velocity(
            parameters.up_proj, parameters.down_proj, conditioning, x, time_embedding
        )

    grid = TimeGrid(parameters.time_embedding, parameters.step_size, parameters.commit_mask)
    return integrate_ode(evaluate_velocity, grid, noise)


def solve_ode(
    parameters: SolverParameters[Tensor], conditioning: Conditioning[Tensor], noise: Tensor
) -> Tensor:
    """Return draws [dataset, draw, P] in parameter units."""
    x, center = transport_noise(parameters, conditioning, noise), KNOT_COUNT // 2
    z = conditioning.mean[:, None] + x @ conditioning.scale_factor.mT
    position = (z * KNOTS_PER_UNIT).clamp(-center, center)
    lower = position.floor().clamp(max=center - 1)
    row_offsets = torch.arange(x.shape[-1], device=x.device) * KNOT_COUNT
    knots = (lower.long() + center).clamp(0, KNOT_COUNT - 2) + row_offsets
    table = parameters.marginal_table.flatten()
    return table[knots] + (position - lower) * (table[knots + 1] - table[knots])
