import pytest
from matplotlib.image import imread

from tests.cli.helpers import run_command


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def stdout(output_directory):
    result = run_command("demo", output_directory)
    assert result.exit_code == 0
    return result.stdout


def test_demo_prints_throughput(stdout):
    assert "draws/s" in stdout


def test_demo_estimate_is_close_to_truth(stdout):
    alpha_line = next(line for line in stdout.splitlines() if line.startswith("alpha"))
    truth, estimate = map(float, alpha_line.split()[1:3])
    assert estimate == pytest.approx(truth, abs=0.1)


def test_demo_writes_plot(stdout, output_directory):
    assert imread(output_directory / "fmcore-demo.png").std() > 0.05
