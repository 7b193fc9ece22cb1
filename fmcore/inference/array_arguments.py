"""Validation of the arrays that users pass beside their observations."""

import numpy as np

from ..core.arrays import ArrayApiArray, copy_to_host
from ..core.errors import OptionError
from ..io.containers import TableLike

_MAX_NOISE = 100.0


def validate_noise(
    noise: ArrayApiArray, dataset_count: int, draw_count: int | None, parameter_count: int
) -> np.ndarray:
    """Return `noise` as float32 [dataset, draw, parameter]. A `draw_count` of None allows any."""
    noise = _convert_to_array("noise", noise, np.float32)
    if noise.ndim != 3 or noise.shape != (
        dataset_count,
        draw_count or max(noise.shape[1], 1),
        parameter_count,
    ):
        expected = f"[{dataset_count}, {draw_count or 'draws'}, {parameter_count}]"
        raise OptionError(f"noise must have the shape {expected}, not {list(noise.shape)}")
    if not (max_magnitude := max(noise.max(), -noise.min())) <= _MAX_NOISE:
        raise OptionError(f"noise must be standard normal, but its magnitude is {max_magnitude}")
    return noise


def validate_points(points: TableLike, dataset_count: int, names: tuple[str, ...]) -> np.ndarray:
    """Return parameter values as [dataset, point, parameter], from an array or columns by name."""
    if hasattr(points, "keys"):
        if missing_names := [name for name in names if name not in points]:
            raise OptionError(f"`parameters` lacks {', '.join(missing_names)}")
        columns = (_convert_to_array(name, points[name], float) for name in names)
        points = np.stack(np.broadcast_arrays(*columns), -1)
    points = _convert_to_array("parameters", points, float)
    if points.ndim <= 1 and len(names) == 1:
        points = points.reshape(-1, 1)
    if np.isnan(points).any():
        raise OptionError("`parameters` contains NaN")
    shape = (1,) * (3 - points.ndim) + points.shape
    if (
        len(shape) > 3
        or not points.size
        or shape[2] != len(names)
        or shape[0] not in (1, dataset_count)
    ):
        raise OptionError(
            f"parameters must have the shape [{dataset_count}, points, {len(names)}] or "
            f"[points, {len(names)}], not {list(points.shape)}"
        )
    return np.broadcast_to(points, (dataset_count, *shape[1:]))


def validate_rows(rows: ArrayApiArray, column_names: tuple[str, ...]) -> np.ndarray:
    """Return one dataset as an array [observation, column]."""
    if hasattr(rows, "keys"):  # a data frame, whose columns may be in another order
        if missing_names := [name for name in column_names if name not in rows]:
            raise OptionError(f"rows lacks the columns {missing_names}")
        rows = np.column_stack([rows[name] for name in column_names])
    array = _convert_to_array("rows", rows, float)
    if array.shape[1:] != (len(column_names),):
        raise OptionError(
            f"rows must be [observation, column] with the columns {', '.join(column_names)}, "
            f"not {list(array.shape)}"
        )
    return array


def _convert_to_array(name: str, values: ArrayApiArray, dtype: type) -> np.ndarray:
    try:
        return np.array(copy_to_host(values), dtype, order="C")
    except (TypeError, ValueError) as error:
        raise OptionError(f"{name} must be an array of numbers: {error}") from error
