"""A model's schema: its parameters, its columns and their ranges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ..core.errors import ProblemError

Role = Literal["context", "design", "observed"]
MAX_PARAMETER_COUNT = 128
MAX_OBSERVATION_COUNT = 1000


@dataclass(frozen=True)
class Column:
    """One input column. Values outside [low, high] are rejected."""

    name: str
    role: Role
    low: float = -np.inf
    high: float = np.inf
    is_optional: bool = False
    is_integer: bool = False
    levels: tuple[float, ...] = ()  # the only values allowed, for a fixed schedule
    offset: float = 0.0  # subtracted in float64, so that time stamps survive float32
    typical_range: tuple[float, float] = (-np.inf, np.inf)  # a value outside it is flagged

    @property
    def is_covariate(self) -> bool:
        return self.role != "observed"

    def build_grid(self, values: np.ndarray, point_count: int) -> np.ndarray:
        """Return valid values that span the column's range, or `values` if that is far wider."""
        if self.levels:
            return np.array(self.levels)
        low, high = self.low, self.high
        if not np.isfinite(high - low) or 0 < 20 * np.ptp(values) < high - low:
            low, high = values.min(), values.max()
        grid = np.linspace(low, high, point_count)
        return np.unique(grid.round()) if self.is_integer else grid

    def format_range(self) -> str:
        digit_count = 9 if self.is_covariate or self.offset else 3
        return f"[{self.low:.{digit_count}g}, {self.high:.{digit_count}g}]"


@dataclass(frozen=True)
class Schema:
    parameter_names: tuple[str, ...]
    columns: tuple[Column, ...]
    observation_count_range: tuple[int, int]  # of one dataset, inclusive
    # The rows of a fixed schedule, over the columns that have `levels`; empty if it is unknown.
    schedule: tuple[tuple[float, ...], ...] = ()

    def __post_init__(self) -> None:
        names, count_range = (
            [*self.parameter_names, *self.column_names],
            self.observation_count_range,
        )
        for name in names:
            if not isinstance(name, str) or not name.strip():
                raise ProblemError(f"a parameter or column name must be text, not {name!r}")
            if name in ("dataset", "draw"):
                raise ProblemError(f"the name {name!r} is reserved for a column of the draws table")
            if names.count(name) > 1:
                raise ProblemError(f"the name {name!r} is used twice")
        if (item_count := len(self.parameter_names)) > MAX_PARAMETER_COUNT:
            raise ProblemError(
                f"there are {item_count} parameters; the limit is {MAX_PARAMETER_COUNT}"
            )
        is_pair = len(count_range) == 2 and all(
            isinstance(item_count, int) for item_count in count_range
        )
        if not (is_pair and 1 <= count_range[0] <= count_range[1] <= MAX_OBSERVATION_COUNT):
            raise ProblemError(
                f"readings must be (min, max) between 1 and {MAX_OBSERVATION_COUNT}, "
                f"not {count_range}"
            )

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def covariates(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.is_covariate)

    @cached_property
    def column_offsets(self) -> np.ndarray:
        return np.array([column.offset for column in self.columns], float)

    @cached_property
    def typical_ranges(self) -> np.ndarray:
        """[2, column]."""
        return np.reshape([column.typical_range for column in self.columns], (-1, 2)).T

    @cached_property
    def schedule_rows(self) -> np.ndarray:
        return np.array(self.schedule)

    @property
    def is_set_valued(self) -> bool:
        """Whether a dataset can have more than one observation."""
        return self.observation_count_range[1] > 1

    def get_role_mask(self, role: Role) -> np.ndarray:
        return self._role_masks[role]

    @cached_property
    def _role_masks(self) -> dict[str, np.ndarray]:
        roles = np.array([column.role for column in self.columns], str)
        return {role: roles == role for role in get_args(Role)}

    def format_observation_count_range(self) -> str:
        min_count, max_count = self.observation_count_range
        return f"{min_count} to {max_count}" if min_count < max_count else f"exactly {max_count}"

    def subtract_offsets(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` [..., column] as the encoder's input. With no column, it is one zero."""
        if not self.columns:
            return np.zeros((*rows.shape[:-1], 1), np.float32)
        return (rows - self.column_offsets).astype(np.float32, order="C")
