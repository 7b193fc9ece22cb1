"""Columns from Excel and OpenDocument workbooks."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import pyarrow as pa

from ..core.errors import DataError
from .containers import Columns
from .headers import MAX_HEADER_ROW, ColumnQuery

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
Grid = list[list[str]]


def read_workbook(path: Path, query: ColumnQuery) -> Columns:
    """Return the columns of the one sheet that has the required headers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        supports_merged_cells = (
            path.suffix.lower() != ".ods"
        )  # calamine does not report them for ODS
        sheets = [
            workbook.get_sheet_by_name(n, load_merged_cells=supports_merged_cells)
            for n in workbook.sheet_names
        ]
        sheet, grid, header_index = _select_sheet(sheets, query)
        if not grid:
            return []
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _mark_uncached_formulas(grid, header_index, _find_uncached_formulas(path, sheet.name))
    except (CalamineError, OSError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise DataError(f"it is not a valid workbook: {error}") from error
    headers = grid[header_index]
    observed_indices = query.find_all_indices(query.observed, headers)
    # An id or a covariate merged over several rows applies to each; an observation, to the first.
    for (first_row, column), (last_row, _) in (
        sheet.merged_cell_ranges if supports_merged_cells else ()
    ):
        if first_row > header_index and column < len(headers) and column not in observed_indices:
            for row in grid[first_row + 1 : last_row + 1]:
                row[column] = grid[first_row][column]
    rows = grid[header_index + 1 :]
    for index in query.find_indices(query.id_header, headers) if query.id_header else ():
        for cell in (row[index] for row in rows if isinstance(row[index], _CellError)):
            raise DataError(f"a dataset identifier is {cell}")
    return [
        (header, pa.array([row[index] or None for row in rows], pa.string()))
        for index, header in enumerate(headers)
    ]


class _CellError(str):
    """The text of an error cell with its reference, which number parsing rejects and quotes."""


def _select_sheet(
    sheets: "list[CalamineSheet]", query: ColumnQuery
) -> "tuple[CalamineSheet, Grid, int]":
    """Return the sheet whose header names the most required columns, its cells and header row."""
    candidates = []
    for sheet in sheets:
        rows: Sequence[Sequence[object]] = sheet.to_python(
            skip_empty_area=False, preserve_errors=True
        )
        grid = [
            [_format_cell(value, i, j) for j, value in enumerate(row)] for i, row in enumerate(rows)
        ]
        first_row = sheet.start[0] if sheet.start else 0
        match_counts = [
            query.count_matches(row) for row in grid[first_row : first_row + MAX_HEADER_ROW]
        ] or [-1]
        candidates.append(
            (max(match_counts), sheet, grid, first_row + match_counts.index(max(match_counts)))
        )
    if not candidates:
        raise DataError("it has no sheet")
    matching_sheet_names = [
        sheet.name for match_count, sheet, _, _ in candidates if match_count == len(query.required)
    ]
    if len(matching_sheet_names) > 1:
        raise DataError(
            f"it has the model's columns on several sheets, {matching_sheet_names}; "
            "keep only one of them"
        )
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _format_cell(value: object, row: int, column: int) -> str:
    if isinstance(value, float):  # the integer 7 is stored as 7.0
        return str(value).removesuffix(".0")
    if (error_text := getattr(value, "value", None)) is not None:  # a calamine `CellError`
        is_missing = error_text == "#N/A"
        return (
            ""
            if is_missing
            else _CellError(f"{error_text} in cell {_format_cell_reference(row, column)}")
        )
    return str(value)


def _format_cell_reference(row: int, column: int) -> str:
    """Return a reference such as "B3" for zero-based indices."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _mark_uncached_formulas(grid: Grid, header_index: int, references: set[str]) -> None:
    width = len(grid[header_index])
    last_row = max((int(re.sub(r"\D", "", reference)) for reference in references), default=0)
    grid += [[""] * width for _ in range(last_row - len(grid))]
    for row in range(header_index + 1, last_row):
        for column in range(width):
            if (reference := _format_cell_reference(row, column)) in references:
                grid[row][column] = _CellError(
                    f"=formula in cell {reference} with no cached value; recalculate and save"
                )


def _find_uncached_formulas(path: Path, sheet_name: str) -> set[str]:
    """Return the cells whose formulas were never calculated. calamine reads them as empty."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return set()
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheet = next(s for s in workbook.iterfind(".//{*}sheet") if s.get("name") == sheet_name)
        relationship_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(r.attrib["Target"] for r in relationships if r.get("Id") == relationship_id)
        content = archive.read(posixpath.join("/xl", target).lstrip("/"))
    if not re.search(rb"<(\w+:)?f[ >/]", content):
        return set()
    # XlsxWriter stores 0 for every formula, and requests a calculation on load.
    placeholders = [""] + ["0"] * (workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None)
    return set(_list_placeholder_cells(ElementTree.fromstring(content), placeholders))


def _list_placeholder_cells(sheet: ElementTree.Element, placeholders: list[str]) -> Iterator[str]:
    for cell in sheet.iterfind(".//{*}c[@r]"):
        is_formula = cell.find("{*}f") is not None
        if is_formula and cell.get("t") != "str" and cell.findtext("{*}v", "") in placeholders:
            yield cell.attrib["r"]
