"""Reading stored simulations from tables and arrays."""

import os
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrays import NamedArrays, copy_to_host
from ..core.errors import DataError
from .containers import ColumnLike, TableLike
from .parsing import parse_numbers
from .table import read_table


def read_parameter_table(data: TableLike) -> tuple[tuple[str, ...], np.ndarray, pa.Array]:
    """Return the parameter names, theta [simulation, parameter], and each simulation's id."""
    if _is_array(data):
        data = _split_vector("theta", _convert_to_floats(data))
    elif isinstance(data, Mapping):
        parts = (
            _split_vector(name, _convert_to_floats(values))
            if _count_axes(values) > 1
            else {name: values}
            for name, values in data.items()
        )
        data = {name: column for part in parts for name, column in part.items()}
    names, theta, ids = _read_numeric_table(data)
    if ids is None:
        ids = pa.array(np.arange(len(theta))).cast(pa.string())
    if len(ids.unique()) < len(ids):
        raise DataError("`parameters` has more than one row for a dataset")
    return names, theta, ids


def read_observation_table(
    data: TableLike, ids: pa.Array
) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """Return the column names, the rows, and each row's index in `ids`."""
    simulation_count, length = len(ids), 1
    if data is None:
        return (), np.zeros((simulation_count, 0)), np.arange(simulation_count)
    if _is_array(data):
        values = _convert_to_floats(data)
        length = values.shape[1] if values.ndim == 3 else 1
        data = _split_vector("x", values.reshape(len(values) * length, -1))
    elif isinstance(data, Mapping) and any(_count_axes(values) == 2 for values in data.values()):
        arrays = [_convert_to_floats(values).reshape(len(values), -1) for values in data.values()]
        length = max(array.shape[1] for array in arrays)
        columns = (array.repeat(length if array.shape[1] == 1 else 1) for array in arrays)
        data = dict(zip(data, columns, strict=True))
    names, rows, row_ids = _read_numeric_table(data)
    if row_ids is None:
        if len(rows) != simulation_count * length:
            raise DataError(
                f"`parameters` has {simulation_count} simulations, but `readings` has "
                f"{len(rows) // length}; several rows for a simulation need a `dataset` column"
            )
        return names, rows, np.arange(simulation_count).repeat(length)
    indices = pc.index_in(row_ids, ids)
    if indices.null_count:
        unknown_id = row_ids.filter(indices.is_null())[0].as_py()
        raise DataError(f"dataset {unknown_id!r} has observations but no parameters")
    return names, rows, indices.to_numpy()


def _read_numeric_table(data: TableLike) -> tuple[tuple[str, ...], np.ndarray, pa.Array | None]:
    table = read_table(data, None)
    names = tuple(name for name in table.columns if name != "dataset")
    values, is_unparsable = parse_numbers(table, names)
    for row, index in np.argwhere(is_unparsable):
        cell = table.columns[names[index]][row].as_py()
        raise DataError(f"row {row + 1}: {names[index]} = {cell!r} is not a number")
    ids = table.columns.get("dataset")
    return names, values, None if ids is None else ids.cast(pa.string())


def _is_array(data: TableLike) -> bool:
    is_table = hasattr(data, "items") or hasattr(data, "__arrow_c_stream__")
    return not (is_table or isinstance(data, str | os.PathLike))


def _count_axes(values: ColumnLike) -> int:
    """`np.ndim`, without converting a list of text to an array as wide as its longest item."""
    if isinstance(values, list | tuple):
        return 1 + (_count_axes(values[0]) if values else 0)
    return np.ndim(values)


def _convert_to_floats(values: ColumnLike) -> np.ndarray:
    try:
        return np.atleast_1d(np.asarray(copy_to_host(values), float))
    except (TypeError, ValueError) as error:
        raise DataError(f"expected an array of numbers: {error}") from error


def _split_vector(name: str, values: np.ndarray) -> NamedArrays:
    return {f"{name}{i}": column for i, column in enumerate(values.reshape(len(values), -1).T)}
