"""Columns from in-memory containers: dicts, data frames, Arrow tables and xarray Datasets."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..core.arrays import copy_to_host, is_tensor
from ..core.errors import DataError
from .headers import ColumnQuery

# These are duck-typed, since each comes from a library that may not be installed.
type TableLike = Any  # a path, a dict of columns, a data frame or an xarray Dataset
type ColumnLike = Any  # a scalar, a sequence, an array or a tensor
type Columns = list[tuple[str, ColumnLike]]  # (header, values); headers can repeat


def list_columns(data: TableLike, query: ColumnQuery) -> Columns:
    if hasattr(data, "data_vars"):
        return _flatten_xarray(data, query)
    if hasattr(data, "reset_index"):
        return _list_pandas_columns(data, query)
    if hasattr(data, "items"):
        return [(str(header), values) for header, values in data.items()]
    if hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
        return list(zip(table.column_names, table.columns, strict=True))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    raise DataError(
        f"data must be a path, a data frame or a dict of columns, not {type(data).__name__}"
    )


def convert_column(header: str, values: ColumnLike) -> pa.Array | pa.Scalar:
    """Return `values` as one Arrow array with a plain type, or as a scalar."""
    if is_tensor(values):
        values = copy_to_host(values)
    if not isinstance(values, pa.ChunkedArray | pa.Array):
        if not isinstance(values, list | tuple) and np.ndim(values) == 0:
            return convert_column(header, [np.asarray(values).item()])[0]
        if getattr(values, "ndim", 1) != 1:
            raise DataError(
                f"the column {header!r} has the shape {list(values.shape)}; give one value per "
                "observation, and separate datasets by a `dataset` column"
            )
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # numbers mixed with text, or other objects
            values = _convert_to_text(values)
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = convert_column(header, values.dictionary).take(values.indices)
    if isinstance(values.type, pa.BaseExtensionType):  # a UUID, or a pandas Period or Interval
        is_pandas = values.type.extension_name.startswith("pandas.")
        values = _convert_to_text(values.to_pandas() if is_pandas else values.to_pylist())
    if values.type in (pa.string_view(), pa.large_string(), pa.binary()):
        try:
            values = values.cast(pa.string())
        except pa.ArrowInvalid as error:
            raise DataError(f"cannot read the column {header!r} as text: {error}") from error
    return values


def _convert_to_text(values: ColumnLike) -> pa.Array:
    # Each library's missing value, as `str` spells it.
    null_spellings = {"NoneType": "None", "NaTType": "NaT", "NAType": "<NA>", "float": "nan"}
    texts = ((str(value), null_spellings.get(type(value).__name__)) for value in values)
    return pa.array([None if text == null else text for text, null in texts], pa.string())


def _list_pandas_columns(frame: TableLike, query: ColumnQuery) -> Columns:
    """Return the index's levels and the columns. Unnamed levels can hold ids or row labels."""
    index, columns = frame.index, [(str(header), values) for header, values in frame.items()]
    has_labels = query.required and frame.ndim == 2 and index.dtype.kind == "O"
    levels = [
        (str(name or f"index level {level}"), index.get_level_values(level))
        for level, name in enumerate(index.names)
        if (name not in list(frame.keys()) if name else has_labels)
    ]
    return levels + columns


def _flatten_xarray(dataset: TableLike, query: ColumnQuery) -> Columns:
    """Return one row for each cell of the queried variables. Other variables add no dimension."""
    keys = list(dict.fromkeys([*dataset.variables, *dataset.dims]))
    headers = list(map(str, keys))
    indices = query.find_all_indices(query.headers, headers) if query.required else range(len(keys))
    sizes = {name: size for index in indices for name, size in dataset[keys[index]].sizes.items()}
    # The id varies slowest, so that datasets keep the order of their coordinate.
    sizes = dict(sorted(sizes.items(), key=lambda item: item[0] != query.id_header))
    return [
        (header, dataset[key].variable.set_dims(sizes).values.ravel())
        for header, key in zip(headers, keys, strict=True)
        if set(dataset[key].dims) <= set(sizes)
    ]
