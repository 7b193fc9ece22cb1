"""Rejecting tables whose unused columns show undeclared dataset ids or aggregate rows."""

import re
import shlex
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import DataError
from .containers import convert_column
from .headers import normalize_header
from .parsing import DITTO_MARKS
from .table import Table

_NOTES_HEADER = re.compile(r"note|comment|remark")
_ID_HEADER = re.compile(r"(patient|subject|participant|individual|animal)(id)?|id")
# "SD" or "Max" alone can be a name, so those count only below an unambiguous label.
_AGGREGATE_LABEL = re.compile(
    r"\s*(?:(?P<unambiguous>(grand )?(total|sum|mean|average|avg|median)s?)"
    r"|sd|se|sem|std|st\.? ?dev|var|cv|min|max|minimum|maximum|count|n)[.:]?\s*",
    re.I,
)
_MAX_AGGREGATE_COUNT = 10  # rows at the end of a table
_MAX_ROW_COUNT = 4000  # more than any one dataset has


def reject_pooled_datasets(table: Table, rows: np.ndarray, design: np.ndarray) -> None:
    """Raise if `table` has no `dataset` column, but an unused column separates its datasets.

    `rows` holds the indices of the rows with observations, and `design` [row, column] their design.
    """
    rows, design = rows[:_MAX_ROW_COUNT], design[:_MAX_ROW_COUNT]
    for header, column in _iterate_unused_columns(table):
        name = normalize_header(header)
        labels = _fill_labels(column.take(rows)).dictionary_encode(null_encoding="encode")
        groups, group_count = labels.indices.to_numpy(), len(labels.dictionary)
        is_grouping = group_count < len(rows) and not labels.dictionary.null_count
        is_separating = "dataset" in name or (
            is_grouping
            and not _NOTES_HEADER.search(name)
            and (_ID_HEADER.fullmatch(name) or _is_design_repeated(groups, design))
        )
        if group_count > 1 and is_separating:
            examples = ", ".join(f"{label!r:.40}" for label in labels.dictionary[:3].to_pylist())
            selection = (
                f'Use it as the id with columns={{"dataset": {header!r}}} or '
                f"--column dataset={shlex.quote(header)}"
                if header
                else "Give it the header 'dataset'"
            )
            raise DataError(
                f"the column {header!r} ({examples}) appears to separate datasets. {selection}, "
                'or pool all rows with columns={"dataset": None} or --column dataset='
            )


def reject_aggregate_rows(table: Table, rows: np.ndarray, checks_unused: bool) -> None:
    """Raise if the last of `rows` have labels such as "Total", or "Mean" and "SD".

    The labels are the dataset ids and, with `checks_unused`, the unused columns.
    """
    ids = [("dataset", table.columns["dataset"])] if "dataset" in table.columns else []
    for header, column in chain(ids, _iterate_unused_columns(table) if checks_unused else ()):
        for row in rows[:0:-1][:_MAX_AGGREGATE_COUNT] if column.type == pa.string() else ():
            label = column[row].as_py() or ""
            match = _AGGREGATE_LABEL.fullmatch(label)
            if not match or column.index(label).as_py() != row:  # a repeated label is a category
                break
            if match["unambiguous"]:
                raise DataError(
                    f"row {row + 1} has {header or 'the label'} = {label!r}, so it appears to "
                    "aggregate the rows above it; delete the row, or change the label"
                )


def _fill_labels(column: pa.Array) -> pa.Array:
    """Replace each blank or ditto mark with the label above it."""
    if column.type == pa.string():
        is_ditto = pc.is_in(pc.utf8_lower(column), pa.array(DITTO_MARKS))
        column = pc.if_else(is_ditto, None, column)
    return pc.fill_null_forward(column) if column.null_count else column


def _iterate_unused_columns(table: Table) -> Iterator[tuple[str, pa.Array]]:
    for header, values in table.unused:
        try:
            column = convert_column(header, values)
        except (DataError, TypeError, ValueError):  # a dict can hold anything beside its columns
            continue
        is_flat = isinstance(column, pa.Array) and not pa.types.is_nested(column.type)
        if is_flat and len(column) == len(table) and column.null_count < len(column):
            yield header, column


def _is_design_repeated(groups: np.ndarray, design: np.ndarray) -> bool:
    """Whether a design point repeats in another group, or the design restarts with a group."""
    if not design.shape[1]:
        return True
    point_count = len(np.unique(design, axis=0))
    if len(np.unique(np.column_stack([design, groups]), axis=0)) > point_count:
        return True
    is_boundary, steps = np.diff(groups) != 0, np.diff(design[:, 0])
    is_contiguous = is_boundary.sum() == groups.max()
    direction = -1 if (steps[~is_boundary] < 0).all() else 1
    return bool(is_contiguous and (direction * steps[is_boundary] < 0).any())
