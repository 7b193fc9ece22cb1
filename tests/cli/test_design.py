import pandas as pd
import pytest
from matplotlib.image import imread

from tests.cli.helpers import run_command


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("design")


@pytest.fixture(scope="module")
def stdout(output_directory):
    arguments = "design seir --readings 2 --within t=1:2.5 --effort 0.1 -o design.csv"
    result = run_command(arguments, output_directory)
    assert result.exit_code == 0
    return result.stdout


def test_design_prints_information_gain(stdout):
    assert "nats" in stdout


def test_design_writes_covariates_within_bounds(stdout, output_directory):
    assert 2.3 < pd.read_csv(output_directory / "design.csv")["t"].max() <= 2.5


def test_design_writes_plot(stdout, output_directory):
    assert imread(output_directory / "fmcore-design.png").std() > 0.05
