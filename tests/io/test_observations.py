import io
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

from fmcore import DataError

CSV_TEXT = "dataset,t,I,R\na,1.25,2.5,0.5\na,2.5,14.25,\nb,1,1.5,-0.25\n"
EXPECTED_ROWS = [[1.25, 2.5, 0.5], [2.5, 14.25, np.nan], [1, 1.5, -0.25]]
FRAME = pd.read_csv(io.StringIO(CSV_TEXT))

EQUIVALENT_FILES = {
    "plain": CSV_TEXT,
    "byte-order mark": "\ufeff" + CSV_TEXT.replace("\n", "\r\n"),
    "decimal commas": CSV_TEXT.replace(",", ";").replace(".", ","),
    "tabs": CSV_TEXT.replace(",", "\t"),
    "mixed line endings": CSV_TEXT.replace("\n", "\r\n", 2),
    "spaces after commas": CSV_TEXT.replace(",", ", "),
    "header case": CSV_TEXT.replace("dataset,t,I,R", "Dataset, T ,i,r"),
    "title": "Ward 4\n\n" + CSV_TEXT,
    "padded title and blank rows": "Ward 4,,,\n,,,\n" + CSV_TEXT + ",,,\n\n",
    "NA": CSV_TEXT.replace("14.25,", "14.25,NA"),
    "Unicode minus": CSV_TEXT.replace("-0.25", "−2.5e-1"),
    "row without outputs": CSV_TEXT + "b,2,,\n",
    "reordered": 'R,note,I,t,dataset\n0.5,"x,\ny",2.5,1.25,a\n-0.25,#1,1.5,1,b\n,,14.25,2.5,a',
}
CONTAINERS = {
    "pandas": FRAME,
    "pandas index": FRAME.set_index("dataset"),
    "pandas extension types": FRAME.astype({"dataset": "category", "R": "Float32", "t": str}),
    "lists": FRAME.to_dict("list"),
    "arrow": pa.table(FRAME),
    "polars": pl.from_pandas(FRAME),
    "tensors": {"dataset": FRAME["dataset"].tolist()}
    | {name: torch.tensor(FRAME[name]) for name in "tIR"},
}
INVALID_EDITS = [
    (",R\n", ",removed\n", "'R' is missing; the columns found are 'dataset', 't', 'I', 'removed'"),
    (",R\n", ",I\n", "more than one column could be 'I'"),
    ("14.25", "many", "dataset 'a', row 2: I = 'many' is not a number"),
    ("14.25", "inf", "dataset 'a', row 2: I = inf is not finite"),
    ("14.25", "-999", "dataset 'a', row 2: I = -999 is outside .* far from the simulations"),
    ("14.25", '"1,425"', "row 2: I = '1,425' is not a number"),
    ("b,1,", "b,3.5,", r"dataset 'b', row 3: t = 3.5 is outside the trained range \[1, 3\]"),
    ("b,1,", "b,,", "dataset 'b', row 3: t is missing"),
    ("b,1,", ",1,", "row 3 has values but no dataset id"),
    ("1.5,-0.25", ",", "dataset 'b' has 0 observations"),
    ("b,1,", "b,1,1.5,-0.25\n" * 16 + "b,1,", "'b' has 17 observations; the model takes 1 to 16"),
    ("2.5,0.5", "2,5,0,5", "line 2: .* has 6 cells, but the header has 4"),
    (CSV_TEXT, "t,I,R\n", "no observations"),
    (CSV_TEXT, "", "it is empty"),
    (CSV_TEXT, "t\tI\tR\n2\t1,234\t3\n", "'1,234' may mark decimals or thousands"),
]


def assert_expected_observations(observations):
    np.testing.assert_array_equal(observations.rows, EXPECTED_ROWS)
    assert observations.ids.to_pylist() == ["a", "b"]
    assert observations.lengths.tolist() == [2, 1]


@pytest.mark.parametrize("content", EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_text_file_is_read(read_content, content):
    assert_expected_observations(read_content(content))


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_container_is_read(read_seir, container):
    assert_expected_observations(read_seir(container))


def test_parquet_file_is_read(read_seir, tmp_path):
    FRAME.to_parquet(path := tmp_path / "observations.parquet")
    assert_expected_observations(read_seir(path))


def test_workbook_with_offset_table_is_read(read_seir, tmp_path):
    FRAME.to_excel(path := tmp_path / "observations.xlsx", index=False, startrow=2, startcol=1)
    assert_expected_observations(read_seir(path))


def test_standard_input_is_read(read_seir, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV_TEXT.encode())))
    assert_expected_observations(read_seir("-"))


def test_existing_file_name_is_not_expanded_as_glob(read_content):
    assert_expected_observations(read_content(CSV_TEXT, "it's [1]*.csv"))


def test_aliases_map_headers_to_columns(read_content):
    content = CSV_TEXT.replace("dataset,t", "town,day")
    assert_expected_observations(read_content(content, aliases={"dataset": "town", "t": "day"}))


@pytest.mark.parametrize(("original", "replacement", "message"), INVALID_EDITS)
def test_invalid_observation_is_rejected(read_content, original, replacement, message):
    with pytest.raises(DataError, match=message):
        read_content(CSV_TEXT.replace(original, replacement))
