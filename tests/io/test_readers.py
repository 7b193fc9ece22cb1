import numpy as np
import pandas as pd
import pytest

from fmcore import DataError
from tests.io.sample_table import COLUMNS, FRAME, assert_matches_frame


def test_feather_file_is_read(read_seir, tmp_path):
    FRAME.to_feather(path := tmp_path / "observations.feather")
    assert_matches_frame(read_seir(path))


def test_npz_file_is_read(read_seir, tmp_path):
    np.savez(path := tmp_path / "observations.npz", dataset=FRAME["dataset"].tolist(), **COLUMNS)
    assert_matches_frame(read_seir(path))


def test_npz_file_is_never_unpickled(read_seir, tmp_path):
    ids = np.array(FRAME["dataset"], dtype=object)
    np.savez(path := tmp_path / "observations.npz", dataset=ids, **COLUMNS)
    with pytest.raises(DataError, match="allow_pickle"):
        read_seir(path)


@pytest.mark.parametrize("pattern", ["", "*.parquet"])
def test_parquet_parts_are_concatenated_in_natural_order(read_seir, tmp_path, pattern):
    FRAME[:1].to_parquet(tmp_path / "part-2.parquet")
    FRAME[1:].to_parquet(tmp_path / "part-10.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert_matches_frame(read_seir(tmp_path / pattern))


def test_hive_partitions_preserve_id_text(read_seir, tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["dataset"])
    assert_matches_frame(read_seir(tmp_path))


def test_parquet_parts_with_different_columns_are_rejected(read_seir, tmp_path):
    FRAME[:2].to_parquet(tmp_path / "a.parquet")
    FRAME[2:].drop(columns="I").to_parquet(tmp_path / "b.parquet")
    with pytest.raises(DataError, match=r"differ in the columns \['I'\]"):
        read_seir(tmp_path)


@pytest.fixture
def dataset_directory(tmp_path):
    """A directory with one Parquet file for each dataset, and no `dataset` column."""
    for index, (_, rows) in enumerate(FRAME.groupby("dataset")):
        rows[list(COLUMNS)].to_parquet(tmp_path / f"p{index}.parquet", index=False)
    return tmp_path


def test_per_dataset_parquet_files_are_not_pooled(read_seir, dataset_directory):
    with pytest.raises(DataError, match="the column 'file'"):
        read_seir(dataset_directory)


def test_file_alias_separates_parquet_files(read_seir, dataset_directory):
    observations = read_seir(dataset_directory, aliases={"dataset": "file"})
    assert_matches_frame(observations, ["p0.parquet", "p1.parquet"])


def test_named_range_index_in_parquet_becomes_column(read_seir, tmp_path):
    path = tmp_path / "observations.parquet"
    pd.DataFrame(COLUMNS).rename_axis("dataset").to_parquet(path)
    assert read_seir(path).ids.to_pylist() == [0, 1, 2, 3]
