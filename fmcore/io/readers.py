"""Columns from a path, by its file format."""

import sys
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.errors import DataError
from . import workbook
from .containers import Columns, convert_column, list_columns
from .headers import ColumnQuery
from .input_files import PARQUET_SUFFIXES, list_input_files
from .paths import PathLike

_ARROW_SUFFIXES = (".feather", ".arrow", ".ipc")
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def read_file(source: PathLike, query: ColumnQuery) -> tuple[Columns, str]:
    """Return the columns at `source`, and the delimiter if it is a text file."""
    root, paths = list_input_files(source)
    try:
        if root is not None:
            return _read_parquet_parts(root, paths, query), ""
        (path,), suffix = paths, paths[0].suffix.lower()
        if suffix in workbook.SUFFIXES:
            return workbook.read_workbook(path, query), ""
        if suffix in PARQUET_SUFFIXES + _ARROW_SUFFIXES:
            return list_columns(_read_arrow_table(path), query), ""
        if suffix == ".npz":
            with path.open("rb") as file:
                return list_columns(np.lib.npyio.NpzFile(file, allow_pickle=False), query), ""
        from .text import decode_text, parse_text

        content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        if suffix in _CODECS:
            content = pa.input_stream(pa.py_buffer(content), _CODECS[suffix]).read()
        return parse_text(decode_text(content), query)
    except (pa.ArrowException, OSError, ValueError, zipfile.BadZipFile) as error:
        raise DataError(f"cannot read {source}: {error}") from error


def _read_arrow_table(path: Path) -> pa.Table:
    if path.suffix.lower() in _ARROW_SUFFIXES:
        with pa.OSFile(str(path)) as file:
            table = pa.ipc.open_file(file).read_all()
    else:
        from pyarrow.parquet import ParquetFile

        table = ParquetFile(path).read()
    # pandas stores a RangeIndex as metadata, and one with a name is a column of the user's.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] and index["name"] not in table.column_names:
            values = np.arange(index["start"], index["stop"], index["step"])
            if len(values) == len(table):
                table = table.append_column(str(index["name"]), pa.array(values))
    return table


def _read_parquet_parts(root: Path, paths: list[Path], query: ColumnQuery) -> Columns:
    """Concatenate `paths`. Each `key=value` directory adds a column, and so does the file name."""
    from urllib.parse import unquote

    tables: list[pa.Table] = []
    for path in paths:
        if path.suffix.lower() not in PARQUET_SUFFIXES:
            raise DataError(f"{path} is not a Parquet file; only those can be read together")
        table, relative_path = _read_arrow_table(path), path.relative_to(root)
        columns = {name: convert_column(name, v) for name, v in list_columns(table, query)}
        pairs = (unquote(part).partition("=") for part in relative_path.parts[:-1])
        labels = {key: value for key, separator, value in pairs if separator}
        for name, label in (
            labels | {"file": relative_path.as_posix()} if query.required else labels
        ).items():
            is_null = label == "__HIVE_DEFAULT_PARTITION__"
            columns.setdefault(
                name, pa.repeat(pa.scalar(None if is_null else label, pa.string()), len(table))
            )
        tables.append(pa.table(columns))
        if difference := set(tables[0].column_names) ^ set(columns):
            raise DataError(f"{paths[0]} and {path} differ in the columns {sorted(difference)}")
    return list_columns(pa.concat_tables(tables, promote_options="permissive"), query)
