"""Parsing a table's cells as numbers, missing values and identifiers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import DataError
from .table import MISSING_TOKENS, Table

MAX_ID_LENGTH = 1000  # characters
DITTO_MARKS = ('"', "''", "〃", "”", "“", "„", "″", '-"-', "ditto")
_NUMBER_PATTERN = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"
_DEFAULT_IDS = pa.array([0])  # where there is no `dataset` column


def parse_numbers(table: Table, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return values [row, column], NaN where missing, and a mask of the cells that are invalid."""
    values = np.empty((len(names), len(table))).T
    is_invalid = np.zeros(values.shape, bool, order="F")
    needs_parsing = []
    for index, name in enumerate(names):
        column = table.columns[name]
        if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
            raise DataError(f"the column {name!r} holds {column.type}, not numbers")
        try:
            # Arrow converts every cell before it raises, so a sample goes first.
            for part in (column[:100], column) if column.type == pa.string() else (column,):
                numbers = part if part.type == pa.float64() else part.cast(pa.float64(), safe=False)
        except pa.ArrowNotImplementedError as error:
            raise DataError(f"the column {name!r} holds {column.type}, not numbers") from error
        except pa.ArrowInvalid:
            needs_parsing.append(index)
        else:
            values[:, index] = numbers.to_numpy(zero_copy_only=False)
    if not needs_parsing and table.delimiter in ("", ",", " "):
        return values, is_invalid
    texts = {
        index: pc.utf8_trim_whitespace(table.columns[name])
        for index, name in enumerate(names)
        if table.columns[name].type == pa.string()
    }
    decimal_mark = _find_decimal_mark(list(texts.values()), table.delimiter)
    for index in texts if decimal_mark == "," else needs_parsing:
        values[:, index], is_invalid[:, index] = _parse_text(texts[index], decimal_mark)
    return values, is_invalid


def _get_grouped_pattern(separator: str) -> str:
    return rf"^[+\-−]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+"


def _find_decimal_mark(columns: list[pa.Array], delimiter: str) -> str:
    """Return "." or ",". Raise where the only marks could as well group thousands."""
    cells = pa.chunked_array(columns, pa.string())

    def find_marked_cells(mark: str) -> tuple[pa.ChunkedArray, bool]:
        """Return the cells whose last mark is `mark`, and whether it may group thousands in all."""
        candidates = cells.filter(pc.match_substring(cells, mark))
        for sample in (candidates[:100], candidates):
            marked_cells = sample.filter(pc.match_substring_regex(sample, rf"\d[{mark}]\d[^.,]*$"))
            is_grouped = pc.match_substring_regex(marked_cells, _get_grouped_pattern(mark) + "$")
            if len(marked_cells) and not pc.all(is_grouped).as_py():
                return marked_cells, False
        return marked_cells, True

    (points, may_points_group), (commas, may_commas_group) = (
        find_marked_cells("."),
        find_marked_cells(","),
    )
    if len(points) and len(commas):  # cells with the other mark are then reported one by one
        return "," if may_points_group and not may_commas_group else "."
    if len(commas):
        marked_cells, is_ambiguous = commas, may_commas_group and delimiter != ";"
    else:
        marked_cells = points
        is_ambiguous = bool(len(points)) and may_points_group
        is_ambiguous = is_ambiguous and _may_use_decimal_commas(columns, delimiter)
    if is_ambiguous:
        raise DataError(
            f"the {'comma' if len(commas) else 'point'} in {marked_cells[0].as_py()!r} may mark "
            "decimals or thousands; write thousands with no separator, or decimals with one more "
            "digit"
        )
    return "," if len(commas) else "."


def _may_use_decimal_commas(columns: list[pa.Array], delimiter: str) -> bool:
    """Whether integers occur with `12.500`: in its column, or anywhere under semicolons."""
    for column in columns if delimiter in (";", "\t", "|") else ():
        has_integer = pc.any(pc.match_substring_regex(column, r"^[+\-−]?\d+$")).as_py()
        if has_integer and (delimiter == ";" or pc.any(pc.match_substring(column, ".")).as_py()):
            return True
    return False


def _parse_text(text: pa.Array, decimal_mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of `text`, and a mask of the cells that are neither numbers nor missing."""
    if pc.any(is_fullwidth := pc.match_substring_regex(text, "^[＋-９]+$")).as_py():
        text = pc.if_else(is_fullwidth, pc.utf8_normalize(text, "NFKC"), text)
    # Digit groups are removed only where they cannot be decimals.
    separator = "," if decimal_mark == "." else "."
    spaces = "' \u00a0\u202f"
    pattern = rf"{_get_grouped_pattern(separator)}[{decimal_mark}]\d+$"
    pattern += rf"|{_get_grouped_pattern(spaces)}([{decimal_mark}]\d+)?$"
    if pc.any(is_grouped := pc.match_substring_regex(text, pattern)).as_py():
        ungrouped_text = pc.replace_substring_regex(text, f"[{separator}{spaces}]", "")
        text = pc.if_else(is_grouped, ungrouped_text, text)
    is_missing = pc.is_in(pc.utf8_lower(pc.fill_null(text, "")), pa.array(MISSING_TOKENS))
    text = pc.replace_substring(text, "−", "-")
    if decimal_mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    is_number = pc.fill_null(pc.match_substring_regex(text, _NUMBER_PATTERN), False)
    values = pc.if_else(is_number, text, "nan").cast(pa.float64()).to_numpy()
    return values, ~pc.or_(is_number, is_missing).to_numpy(zero_copy_only=False)


def parse_dataset_ids(table: Table) -> tuple[np.ndarray, pa.Array]:
    """Return each row's dataset index (-1 where blank), and the ids in order of appearance."""
    if "dataset" not in table.columns:
        return np.zeros(len(table), np.int32), _DEFAULT_IDS
    column = table.columns["dataset"]
    if pa.types.is_nested(column.type):
        raise DataError(f"the column 'dataset' holds {column.type}; use numbers or text")
    if pa.types.is_string(column.type):
        column = pc.utf8_trim_whitespace(column)
        column = pc.if_else(pc.equal(column, ""), None, column)
    elif pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    encoded = column.dictionary_encode()
    ids = encoded.dictionary
    if pa.types.is_string(ids.type):
        for long_id in ids.filter(pc.greater(pc.utf8_length(ids), MAX_ID_LENGTH))[:1].to_pylist():
            raise DataError(
                f"the identifier {long_id[:20]!r}... has {len(long_id):,} characters; "
                f"the limit is {MAX_ID_LENGTH:,}"
            )
        for mark in ids.filter(pc.is_in(pc.utf8_lower(ids), pa.array(DITTO_MARKS)))[:1]:
            raise DataError(
                f"row {column.index(mark).as_py() + 1} has the ditto mark {mark.as_py()!r} as its "
                "dataset id; write the id in every row"
            )
        # Text becomes integers only where that loses nothing: 7, but not 007.
        for suffix in ("", ".0"):  # pandas writes an integer column with a blank cell as 7.0
            is_plain = pc.match_substring_regex(ids, rf"^(0|-?[1-9]\d{{0,14}}){re.escape(suffix)}$")
            if pc.all(is_plain).as_py():
                ids = pc.replace_substring(ids, ".0", "").cast(pa.int64())
                break
    indices = encoded.indices
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy(), ids
