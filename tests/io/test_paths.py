import pandas as pd
import pytest

import fmcore
from fmcore import OptionError


@pytest.fixture
def home_directory(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    return tmp_path


def test_home_directory_is_expanded(seir, home_directory):
    seir.save("~/copy.fm")
    assert (home_directory / "copy.fm").exists()
    assert fmcore.load("~/copy.fm").names == seir.names


@pytest.mark.parametrize("source", ["~/a.parquet", "~", "~/*.parquet"])
def test_output_never_replaces_input(seir, seir_observations, home_directory, source):
    pd.DataFrame(seir_observations).to_parquet(home_directory / "a.parquet")
    with pytest.raises(OptionError, match="would replace the input"):
        seir.sample_to("~/a.parquet", source)


def test_output_inside_input_directory_is_rejected(seir, seir_observations, tmp_path):
    pd.DataFrame(seir_observations).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(OptionError, match="part of the input"):
        seir.sample_to(tmp_path / "draws.parquet", tmp_path)
