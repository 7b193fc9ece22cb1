from dataclasses import replace

import pytest

import fmcore
from fmcore.data.status import DiagnosticStatus
from fmcore.model.file_format import write_model
from tests.cli.helpers import run_command


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """A directory with model.fm: a miscalibrated model whose stored status is a pass."""
    directory = tmp_path_factory.mktemp("check")
    model = replace(fmcore.load("seir-paper").model, status=DiagnosticStatus(10, 5))
    write_model(model, directory / "model.fm")
    return directory


@pytest.fixture(scope="module")
def failed_check(model_directory):
    arguments = "check model.fm --problem seir-paper --datasets 300 --exact 0 -o report.html"
    return run_command(arguments, model_directory)


def test_passed_check_exits_with_0(run_fmcore):
    assert run_fmcore("check nonlinear --datasets 300 --exact 0").exit_code == 0


def test_failed_check_exits_with_3(failed_check):
    assert failed_check.exit_code == 3


def test_failure_is_printed(failed_check):
    assert "FAILED" in failed_check.stdout


def test_failure_is_written_to_report(failed_check, model_directory):
    assert "FAILED" in (model_directory / "report.html").read_text("utf-8")


def test_failure_is_stored_in_model_file(failed_check, model_directory):
    assert "FAILED" in run_command("info model.fm", model_directory).stdout


def test_stored_failure_blocks_default_sampling(failed_check, model_directory):
    (model_directory / "data.csv").write_text("t,I,R\n2,5,3\n")
    assert "pass quality=" in run_command("sample model.fm data.csv", model_directory).exit_code
