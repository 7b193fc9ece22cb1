"""The model's columns, selected from a file or an in-memory container."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from ..core.errors import DataError
from .containers import Columns, TableLike, convert_column, list_columns
from .headers import ColumnQuery
from .readers import read_file

Aliases = Mapping[str, str | None]  # a column's name to its header; `dataset` to None for no ids
# "days", "(mg/L)", "%", "1/h" or "10^9/L", and not "<0.25", "(3)", "2 mg" or "#DIV/0!".
_UNIT_PATTERN = re.compile(
    r"[(\[](?![\d\s.,+<>-]+[)\]]).*[)\]]|[^\W\d].*|[%°‰$€£/-]\D*|1/\D.*|10[\^⁰¹²³⁴-⁹].*"
)
MISSING_TOKENS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")
_NON_FINITE_TOKENS = (*MISSING_TOKENS, "inf", "-inf", "infinity")


@dataclass(frozen=True)
class Table:
    columns: dict[str, pa.Array]  # under the model's names
    delimiter: str = ""  # of a text file
    unused: Columns = field(default_factory=list)  # not converted to Arrow

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)


def read_table(
    data: TableLike,
    names: Sequence[str] | None,
    aliases: Aliases | None = None,
    covariates: Collection[str] = (),
) -> Table:
    """Return the columns `names` (all, if None), and `dataset` if there is one.

    `aliases` gives the user's header for any of them. `covariates` are the `names` that hold
    context or design values.
    """
    aliases = aliases or {}
    required = {name: aliases.get(name) or name for name in names or ()}
    if unknown_names := [name for name in aliases if name not in (*required, "dataset")]:
        raise DataError(
            f"cannot map {unknown_names}: the model's columns are {', '.join(required)}"
        )
    observed_headers = [header for name, header in required.items() if name not in covariates]
    query = ColumnQuery(
        tuple(required.values()), aliases.get("dataset", "dataset"), observed_headers
    )
    is_file = isinstance(data, str | os.PathLike)
    all_columns, delimiter = read_file(data, query) if is_file else (list_columns(data, query), "")
    headers = [header for header, _ in all_columns]
    if names is None:
        required = {header: header for header in headers if header != "dataset"}
        query = ColumnQuery(tuple(required), "dataset")
    indices = _match_columns(query, required, headers, "dataset" in aliases)
    for name in required.keys() - aliases.keys():
        for aliased_name in aliases.keys() & required.keys():
            if indices[aliased_name] == indices[name]:
                raise DataError(
                    f"the column {headers[indices[name]]!r} would be read as both {name!r} and "
                    f"{aliased_name!r}; map {name!r} too"
                )
    columns = _broadcast_scalars(
        {name: convert_column(*all_columns[i]) for name, i in indices.items()}
    )
    if is_file and _has_units_row(columns, covariates):  # blanked, so that row numbers hold
        columns = {
            name: pa.concat_arrays([pa.nulls(1, column.type), column[1:]])
            for name, column in columns.items()
        }
    used_indices = set(indices.values())
    return Table(
        columns, delimiter, [pair for i, pair in enumerate(all_columns) if i not in used_indices]
    )


def _match_columns(
    query: ColumnQuery, required: Mapping[str, str], headers: list[str], is_id_required: bool
) -> dict[str, int]:
    """Return the index in `headers` of each required column, and of `dataset` if it is there."""
    indices = {}
    id_column = {} if query.id_header is None else {"dataset": query.id_header}
    for name, header in (dict(required) | id_column).items():
        matches = query.find_indices(header, headers)
        if len(matches) > 1:
            header_list = ", ".join(repr(headers[index]) for index in matches)
            raise DataError(f"more than one column could be {header!r}: {header_list}")
        if matches:
            indices[name] = matches[0]
        elif name != "dataset" or is_id_required:
            header_list = (
                ", ".join(f"{found_header!r:.60}" for found_header in headers[:40]) or "none"
            )
            raise DataError(
                f"the column {header!r} is missing; the columns found are {header_list}"
            )
    return indices


def _broadcast_scalars(columns: dict[str, pa.Array | pa.Scalar]) -> dict[str, pa.Array]:
    lengths = {
        name: len(column) for name, column in columns.items() if isinstance(column, pa.Array)
    }
    if len(set(lengths.values())) > 1:
        raise DataError(f"the columns differ in length: {lengths}")
    row_count = max(lengths.values(), default=1)
    return {
        name: column if name in lengths else pa.repeat(column, row_count)
        for name, column in columns.items()
    }


def _has_units_row(columns: dict[str, pa.Array], covariates: Collection[str]) -> bool:
    """Whether the first row holds units. Text such as "ND" in every output is a value instead."""
    if any(len(column) < 2 or column.type != pa.string() for column in columns.values()):
        return False
    cells = {name: (column[0].as_py() or "").strip() for name, column in columns.items()}
    is_id_blank = cells.pop("dataset", None) == ""
    units = {name: cell for name, cell in cells.items() if cell.lower() not in _NON_FINITE_TOKENS}
    if not units or not all(map(_UNIT_PATTERN.fullmatch, units.values())):
        return False
    return (
        is_id_blank
        or any(name in covariates for name in units)
        or all(unit[0] in "([" or "/" in unit for unit in units.values())
    )
