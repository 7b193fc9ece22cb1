import numpy as np
import pandas as pd
import pytest


def test_npy_output_matches_library_draws(run_fmcore, seir, seir_observations, tmp_path):
    assert run_fmcore("sample seir data.csv -n 40 --seed 1 -o draws.npy").exit_code == 0
    expected = seir.sample(seir_observations, 40, seed=1).values
    np.testing.assert_array_equal(np.load(tmp_path / "draws.npy"), expected)


@pytest.mark.parametrize(
    ("name", "read_frame"), [("draws.parquet", pd.read_parquet), ("draws.csv", pd.read_csv)]
)
def test_table_output_matches_library_draws(
    run_fmcore, seir, seir_observations, tmp_path, name, read_frame
):
    assert run_fmcore(f"sample seir data.csv -n 40 --seed 1 -o {name}").exit_code == 0
    expected = seir.sample(seir_observations, 40, seed=1).to_pandas()
    pd.testing.assert_frame_equal(read_frame(tmp_path / name), expected, check_dtype=False)


def test_csv_output_escapes_formula_ids(run_fmcore, seir_observations, tmp_path):
    frame = pd.DataFrame(seir_observations).replace({"a": "=1+1"})
    frame.to_csv(tmp_path / "formula.csv", index=False)
    run_fmcore("sample seir formula.csv -n 1 -o draws.csv")
    assert pd.read_csv(tmp_path / "draws.csv")["dataset"].tolist() == ["'=1+1", "b"]


def test_summary_is_printed_without_output_path(run_fmcore):
    assert run_fmcore("sample seir data.csv").stdout.count("gamma_d2") == 2
