"""From a table to validated observations."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from ..core.errors import DataError
from ..data.observations import ObservationBatch, require_any_dataset
from ..data.ragged import compute_offsets
from ..data.schema import Column, Schema
from ..data.validation import (
    TableGrouping,
    Violation,
    find_invalid_counts,
    find_used_rows,
    find_violations,
)
from .ambiguity import reject_aggregate_rows, reject_pooled_datasets
from .containers import TableLike
from .parsing import parse_dataset_ids, parse_numbers
from .table import Aliases, Table, read_table

_count_true = np.count_nonzero  # on a small array, several times faster than `any`


def read_observations(
    data: TableLike, schema: Schema, aliases: Aliases | None = None, skip_invalid: bool = False
) -> ObservationBatch:
    """Read and validate `data`. An invalid dataset raises, or with `skip_invalid` is skipped."""
    if not schema.columns:
        if data is not None:
            raise DataError("this model takes no observations; call sample(n=...) without data")
        return ObservationBatch.from_rows(schema, np.zeros((1, 0)), np.arange(2))
    if data is None:
        raise DataError(
            f"this model needs a table with the columns {', '.join(schema.column_names)}"
        )
    table = read_table(data, schema.column_names, aliases, [c.name for c in schema.covariates])
    values, is_unparsable = parse_numbers(table, schema.column_names)
    dataset_indices, ids = parse_dataset_ids(table)
    is_blank = np.isnan(values) & ~is_unparsable
    is_used = ~is_blank.all(1)
    if not _count_true(is_used):
        raise DataError("the table has no observations")
    if _count_true(lacks_id := is_used & (dataset_indices < 0)):
        raise DataError(f"row {lacks_id.argmax() + 1} has values but no dataset id")
    if _count_true(is_blank):
        is_used = find_used_rows(schema, is_blank)
    used_rows, has_ids = is_used.nonzero()[0], "dataset" in table.columns
    # In memory, converting the unused columns of many datasets would cost more than sampling.
    reject_aggregate_rows(table, used_rows, not has_ids or isinstance(data, str | os.PathLike))
    if table.unused and not has_ids and "dataset" not in (aliases or ()):
        reject_pooled_datasets(
            table, used_rows, values[used_rows][:, schema.get_role_mask("design")]
        )

    reasons: dict[int, str] = {}

    def reject_dataset(index: int, reason: str) -> None:
        message = f"dataset {ids[index].as_py()!r}{reason}"
        if not skip_invalid:
            raise DataError(message)
        reasons.setdefault(index, message)

    grouping = TableGrouping(dataset_indices, is_used)
    for row, reason in _describe_violations(schema, table, values, is_unparsable, grouping):
        reject_dataset(dataset_indices[row], f", {reason}")
    lengths = np.bincount(used_indices := dataset_indices[is_used], minlength=len(ids))
    for index in find_invalid_counts(schema, lengths).nonzero()[0]:
        expected = schema.format_observation_count_range()
        hint = "" if has_ids else "; a `dataset` column separates datasets"
        reject_dataset(
            int(index), f" has {lengths[index]} observations; the model takes {expected}{hint}"
        )
    rows = values[used_rows[used_indices.argsort(kind="stable")]]
    with np.errstate(over="ignore"):  # in datasets that are about to be dropped
        batch = ObservationBatch.from_rows(schema, rows, compute_offsets(lengths), ids)
    batch = batch.drop_datasets(reasons)
    require_any_dataset(len(batch), batch.skipped)
    return batch


def read_independent_rows(data: TableLike, columns: Sequence[Column]) -> np.ndarray:
    """Return the validated rows [row, column] of a table of covariates that has no datasets."""
    schema = Schema((), tuple(columns), (1, 1))
    table = read_table(data, schema.column_names, covariates=schema.column_names)
    values, is_unparsable = parse_numbers(table, schema.column_names)
    grouping = TableGrouping(np.arange(len(table)), (~np.isnan(values) | is_unparsable).any(1))
    for _, reason in _describe_violations(schema, table, values, is_unparsable, grouping):
        raise DataError(reason)
    return values[grouping.is_used]


def _describe_violations(
    schema: Schema,
    table: Table,
    values: np.ndarray,
    is_unparsable: np.ndarray,
    grouping: TableGrouping,
) -> Iterator[tuple[int, str]]:
    """Yield a row index and a message for the first violation of each rule in each dataset."""
    violations = []
    if _count_true(is_unparsable):
        violations = [
            Violation(mask, (i,), "is not a number") for i, mask in enumerate(is_unparsable.T)
        ]
    with np.errstate(invalid="ignore"):
        violations += [v for v in find_violations(schema, values, grouping) if _count_true(v.mask)]
    for mask, column_indices, reason in violations:
        names = [schema.column_names[index] for index in column_indices]
        rows = np.flatnonzero(mask & grouping.is_used)
        for row in np.sort(rows[np.unique(grouping.dataset_indices[rows], return_index=True)[1]]):
            subject = ", ".join(names)
            cells = [table.columns[name][row].as_py() for name in names]
            if is_unparsable[row, column_indices].any():
                subject += f" = {', '.join(map(repr, cells)):.100}"
            elif not np.isnan(values[row, column_indices]).all():
                subject += f" = {', '.join(map(str, cells)):.100}"
            yield row, f"row {row + 1}: {subject} {reason}"
