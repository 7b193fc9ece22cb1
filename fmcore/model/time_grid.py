"""The ODE solver's time steps, from noise at t = 0 to the posterior at t = 1."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import ArrayApiArray, get_namespace
from .config import TIME_FEATURE_COUNT, Solver


class TimeGrid[T](NamedTuple):
    """One entry for each evaluation; `fmcore_kernels.layout` defines how they are applied."""

    time: T
    step_size: T
    commit_mask: T


def build_time_grid(
    step_count: int, solver: Solver = "midpoint", is_reversed: bool = False
) -> TimeGrid[np.ndarray]:
    """Return steps that shorten towards t = 1, where fine structure forms."""
    nodes = 1 - np.linspace(1, 0, step_count + 1)[:: -1 if is_reversed else 1] ** 1.5
    t, h, ones = nodes[:-1], np.diff(nodes), np.ones(step_count)
    stages = (
        [(t, h / 2, 0 * ones), (t + h / 2, h, ones)] if solver == "midpoint" else [(t, h, ones)]
    )
    return TimeGrid(*np.array(stages, np.float32).transpose(1, 2, 0).reshape(3, -1).copy())


def embed_time(time_proj: ArrayApiArray, t: ArrayApiArray) -> ArrayApiArray:
    """Return the time-dependent term of the modulation, [..., K], for `t` [..., 1]."""
    xp = get_namespace(t)
    frequencies = xp.arange(TIME_FEATURE_COUNT + 1, dtype=t.dtype, device=t.device)
    return (xp.cos(t * frequencies * (np.pi / 2)) / (frequencies + 1) ** 0.5) @ time_proj
