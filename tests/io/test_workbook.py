import numpy as np
import openpyxl
import pytest
import xlsxwriter

from fmcore import DataError

ROWS = [["dataset", "t", "I", "R"], ["a", 1.2, 2.1, 0.4], ["a", 2, 11.5, 2.2], ["b", 2.8, 18, 12.5]]


@pytest.fixture
def read_sheet(read_seir, tmp_path):
    def read_sheet(cells=(), merged_ranges=()):
        workbook = openpyxl.Workbook()
        for row in ROWS:
            workbook.active.append(row)
        for reference, value in dict(cells).items():
            workbook.active[reference] = value
        for cell_range in merged_ranges:
            workbook.active.merge_cells(cell_range)
        workbook.save(tmp_path / "observations.xlsx")
        return read_seir(tmp_path / "observations.xlsx")

    return read_sheet


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"C3": "#DIV/0!"}, "I = '#DIV/0! in cell C3' is not a number"),
        ({"C3": "=D3*2"}, "formula in cell C3 with no cached value"),
        ({"B5": "=B4", "A5": "=A4"}, "formula in cell A5 with no cached value"),
        ({"A3": "#REF!"}, "a dataset identifier is #REF! in cell A3"),
    ],
)
def test_error_message_names_error_cell(read_sheet, cells, message):
    with pytest.raises(DataError, match=message):
        read_sheet(cells)


def test_errors_in_unused_columns_are_ignored(read_sheet):
    observations = read_sheet({"E1": "ratio", "E2": "#DIV/0!", "E3": "=C3/D3"})
    np.testing.assert_array_equal(observations.rows, [row[1:] for row in ROWS[1:]])


def test_na_error_cell_is_missing_value(read_sheet):
    np.testing.assert_array_equal(read_sheet({"C3": "#N/A"}).rows[1], [2, np.nan, 2.2])


def test_merged_id_applies_to_each_row(read_sheet):
    assert read_sheet(merged_ranges=["A2:A3"]).lengths.tolist() == [2, 1]


def write_formula_workbook(path, cached_value):
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet("notes").write_formula("C3", "=1")
        sheet = workbook.add_worksheet()
        for index, row in enumerate(ROWS):
            sheet.write_row(index, 0, row)
        sheet.write_formula("C3", "=23/2", value=cached_value)


def test_formula_gives_cached_value(read_seir, tmp_path):
    write_formula_workbook(path := tmp_path / "observations.xlsx", cached_value=11.5)
    assert read_seir(path).rows[1, 1] == 11.5


def test_formula_with_placeholder_value_is_rejected(read_seir, tmp_path):
    write_formula_workbook(path := tmp_path / "observations.xlsx", cached_value=0)
    with pytest.raises(DataError, match="cell C3 with no cached value"):
        read_seir(path)


def test_corrupt_workbook_is_rejected(read_content):
    with pytest.raises(DataError, match="not a valid workbook"):
        read_content("t,I,R\n1,2,3\n", "observations.xlsx")
