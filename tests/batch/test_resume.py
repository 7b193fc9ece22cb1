import errno
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fmcore.batch import writers
from tests.batch.helpers import record_computed_chunks
from tests.support.synthetic import compute_relative_error

KILLED_JOB_SCRIPT = """
import os, signal, sys, fmcore
from fmcore.inference.pipeline import InferencePipeline
original_sample = InferencePipeline.sample
def sample_until_killed(pipeline, options, batch, **keywords):
    if batch.get_id(0) >= 20:
        os.kill(os.getpid(), signal.SIGKILL)
    return original_sample(pipeline, options, batch, **keywords)
InferencePipeline.sample = sample_until_killed
fmcore.load("seir").sample_to(sys.argv[1], sys.argv[2], 300, seed=1, chunk=1500)
"""


@pytest.fixture(scope="module")
def killed_job_directory(table, tmp_path_factory):
    """The files of a job that received SIGKILL after four of its eight chunks."""
    if os.name == "nt":
        pytest.skip("needs SIGKILL")
    directory = tmp_path_factory.mktemp("killed")
    pd.DataFrame(table).to_parquet(input_path := directory / "observations.parquet")
    (output_path := directory / "draws.npy").write_text("original")
    command = [sys.executable, "-c", KILLED_JOB_SCRIPT, output_path, input_path]
    assert subprocess.call(command) == -signal.SIGKILL
    return directory


def test_killed_job_preserves_existing_file(killed_job_directory):
    assert (killed_job_directory / "draws.npy").read_text() == "original"


def test_killed_job_resumes(seir, expected_draws, killed_job_directory, tmp_path, monkeypatch):
    shutil.copytree(killed_job_directory, tmp_path, dirs_exist_ok=True)
    output_path, input_path = tmp_path / "draws.npy", tmp_path / "observations.parquet"
    first_ids = record_computed_chunks(monkeypatch)
    seir.sample_to(output_path, input_path, 300, seed=1, chunk=1500)
    assert first_ids == [20, 25, 30, 35]
    assert set(tmp_path.iterdir()) == {input_path, output_path}
    assert compute_relative_error(np.load(output_path), expected_draws.values) < 1e-3


@pytest.fixture
def disk_full_error(seir, table, tmp_path, monkeypatch):
    """The error of a job with seed 2, whose write to draws.npy failed after one chunk."""

    def write_until_full(file, chunks, header):
        next(chunks)
        raise OSError(errno.ENOSPC, "write failed")

    (path := tmp_path / "draws.npy").write_text("original")
    with monkeypatch.context() as patch, pytest.raises(OSError) as exception_info:
        patch.setattr(writers, "write_npy_chunks", write_until_full)
        seir.sample_to(path, table, 300, seed=2, chunk=1500)
    return exception_info


def test_disk_full_error_names_file_and_cause(disk_full_error):
    assert disk_full_error.match(r"^cannot write .*draws.npy: No space left")


def test_disk_full_error_preserves_existing_file(disk_full_error, tmp_path):
    assert (tmp_path / "draws.npy").read_text() == "original"


def test_job_ignores_chunks_of_other_job(disk_full_error, seir, table, expected_draws, tmp_path):
    assert list((tmp_path / ".draws.npy.pieces").iterdir())
    seir.sample_to(path := tmp_path / "draws.npy", table, 300, seed=1, chunk=1500)
    assert compute_relative_error(np.load(path), expected_draws.values) < 1e-3
