"""Writing a table as CSV that is safe to open in a spreadsheet."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc


def write_csv(file: BinaryIO, table: pa.Table, include_header: bool = True) -> None:
    from pyarrow import csv

    columns = [
        _escape_formulas(column) if pa.types.is_string(column.type) else column
        for column in table.columns
    ]
    table = pa.table(columns, _escape_formulas(pa.array(table.column_names)).to_pylist())
    csv.write_csv(table, file, csv.WriteOptions(include_header=include_header))


def _escape_formulas(text: pa.Array) -> pa.Array:
    """A leading apostrophe stops a spreadsheet from evaluating text as a formula."""
    return pc.replace_substring_regex(text, r"^([=+\-@\t\r])", r"'\1")
