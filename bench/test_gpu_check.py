import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from .gpu_check import supervise_cases


def run_crashing_worker(start_index, _, connection):
    connection.send(["before", "crash", "after"])
    for index in range(start_index, 3):
        if index == 1:
            os._exit(1)
        connection.send({"index": index})


def test_crashed_case_affects_no_other():
    results = dict(supervise_cases(run_crashing_worker, True, 60))
    assert results == {
        "before": {"index": 0},
        "crash": {"error": "the worker exited"},
        "after": {"index": 2},
    }


@pytest.mark.skipif(not find_spec("triton"), reason="Triton exists for Linux only")
def test_dry_run_passes(tmp_path):
    command = [sys.executable, "-m", "bench.gpu_check", "--rehearse", "-o", tmp_path / "gpu.json"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    report = json.loads((tmp_path / "gpu.json").read_text())
    assert report["dry run"] and 0 < max(report["results"]["parity: darcy"].values()) < 0.01
