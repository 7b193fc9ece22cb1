"""Simulations that were run elsewhere, for training without the simulator."""

from collections.abc import Collection

import numpy as np

from ..core.arguments import list_names
from ..core.errors import DataError, ProblemError
from ..data.ragged import compute_offsets
from ..data.schema import Column, Role, Schema
from ..data.simulations import SimulationDataset, find_failed_simulations
from ..io.containers import TableLike
from ..io.simulation_tables import read_observation_table, read_parameter_table
from .bounds import Bounds, parse_bounds, require_within_bounds

_MIN_SIMULATION_COUNT = 50


class Simulations:
    """Parameters drawn from the prior, and the noisy observations that each gave.

    Args:
        parameters: One row per simulation: a table (a path, a data frame or a dict of columns),
            or an array [simulation, parameter], whose columns are then `theta0`, `theta1`, ...
        readings: The observations. A table with one row for each and a `dataset` column, which
            matches that of `parameters` or else its row numbers from 0. Or one row per simulation,
            as a table or an array [simulation, column], whose columns are then `x0`, `x1`, ... Or
            an array [simulation, observation, column] padded with NaN. None learns the prior alone.
        context: The columns that are covariates with one value per dataset.
        design: The columns that are covariates with one value per observation.
        bounds: Parameter name to (low, high); draws stay inside.

    In a dict, a value [simulation, size] for `parameters` is a vector, and a value
    [simulation, observation] for `readings` is a padded column. NaN marks a missing value.
    Simulations with an infinite value, a NaN parameter or no observation are dropped and counted.
    """

    def __init__(
        self,
        parameters: TableLike,
        readings: TableLike = None,
        *,
        context: Collection[str] = (),
        design: Collection[str] = (),
        bounds: Bounds | None = None,
    ) -> None:
        try:
            parameter_names, theta, ids = read_parameter_table(parameters)
            column_names, rows, dataset_indices = read_observation_table(readings, ids)
        except DataError as error:
            raise ProblemError(f"stored simulations: {error}") from error
        roles: dict[str, Role] = dict.fromkeys(column_names, "observed")
        roles |= dict.fromkeys(list_names(context), "context")
        roles |= dict.fromkeys(list_names(design), "design")
        if unknown_names := [name for name in roles if name not in column_names]:
            raise ProblemError(f"{unknown_names} are not among the columns {column_names}")
        is_output = np.array([role == "observed" for role in roles.values()], bool)
        self.datasets = _group_valid_simulations(theta, rows, dataset_indices, is_output)
        self.failure_count = len(theta) - len(self.datasets)
        if self.failure_count > len(theta) / 2:
            raise ProblemError(
                f"{self.failure_count} of {len(theta)} simulations are NaN or infinite"
            )
        if (distinct_count := len(np.unique(self.datasets.theta, axis=0))) < _MIN_SIMULATION_COUNT:
            raise ProblemError(
                f"training needs {_MIN_SIMULATION_COUNT} distinct parameter rows, "
                f"not {distinct_count}"
            )
        self.low, self.high = parse_bounds(parameter_names, bounds or {})
        require_within_bounds(parameter_names, self.datasets.theta, self.low, self.high)
        has_missing = np.isnan(self.datasets.rows).any(0).tolist()
        columns = (
            Column(name, role, is_optional=is_optional)
            for (name, role), is_optional in zip(roles.items(), has_missing, strict=True)
        )
        lengths = self.datasets.lengths
        self.schema = Schema(
            parameter_names, tuple(columns), (int(lengths.min()), int(lengths.max()))
        )


def _group_valid_simulations(
    theta: np.ndarray, rows: np.ndarray, dataset_indices: np.ndarray, is_output: np.ndarray
) -> SimulationDataset:
    """Group `rows` by dataset, without padding rows and without failed simulations."""
    is_present = ~np.isnan(rows[:, is_output]).all(1) | (not len(is_output))
    rows, dataset_indices = rows[is_present], dataset_indices[is_present]
    lengths = np.bincount(dataset_indices, minlength=len(theta))
    is_failed = find_failed_simulations(theta) | (lengths == 0)
    filled_rows = np.where(np.isnan(rows) & is_output, 0, rows)  # an output may be missing
    is_failed[dataset_indices[find_failed_simulations(filled_rows)]] = True
    sorted_rows = rows[dataset_indices.argsort(kind="stable")]
    return SimulationDataset(sorted_rows, compute_offsets(lengths), theta).select_datasets(
        ~is_failed
    )
