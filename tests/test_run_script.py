"""`run.py`, in a copy of the checkout with nothing to install."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[1]
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.fixture
def checkout(tmp_path):
    for name in ("run.py", "pyproject.toml"):
        shutil.copy(REPOSITORY_ROOT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / "stale").touch()
    return tmp_path


def run_with_missing_python(checkout):
    (checkout / ".python-version").write_text("3.99\n")
    command = [sys.executable, checkout / "run.py", "demo"]
    return subprocess.run(command, capture_output=True, text=True)


def test_missing_python_prints_install_instructions(checkout):
    result = run_with_missing_python(checkout)
    assert result.returncode == 1
    assert "needs Python 3.99" in result.stderr
    assert "uv python install 3.99" in result.stderr


def test_missing_python_preserves_venv(checkout):
    run_with_missing_python(checkout)
    assert (checkout / ".venv" / "stale").exists()


def test_unusable_venv_is_rebuilt_once(checkout, monkeypatch):
    (checkout / ".python-version").write_text(PYTHON_VERSION)
    namespace = runpy.run_path(str(checkout / "run.py"))
    executed_modules, original_call = [], subprocess.call

    def call_without_pip(command, **options):
        executed_modules.append(command[2])
        return original_call([*command, "--without-pip"], **options) if command[2] == "venv" else 0

    monkeypatch.setattr(subprocess, "call", call_without_pip)
    namespace["prepare_venv"]()
    namespace["prepare_venv"]()
    assert executed_modules == ["venv", "ensurepip", "pip"]
    assert not (checkout / ".venv" / "stale").exists()
    assert namespace["get_python_version"]([namespace["VENV_PYTHON"]]) == PYTHON_VERSION
