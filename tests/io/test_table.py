import pytest

from fmcore import DataError
from fmcore.io.table import read_table


def test_exact_case_header_takes_precedence():
    assert read_table({"T": [20], "t": [1]}, ["t"]).columns["t"].to_pylist() == [1]


def test_header_matches_only_one_column():
    with pytest.raises(DataError, match="'T' is missing"):
        read_table({"t": [1]}, ["t", "T"])
