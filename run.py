"""Build .venv in this checkout if necessary, then run a command in it.

python run.py test [PYTEST OPTIONS]
python run.py demo                   (or any other fmcore command)

Any Python 3 can start this file, so it uses no recent syntax.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.txt"
VERSION = (ROOT / ".python-version").read_text().strip()


def get_python_version(command):
    """Return the "major.minor" version of the interpreter `command`, or None if it cannot run."""
    script = "import sys; print('%d.%d' % sys.version_info[:2])"
    try:
        # In ROOT, version managers such as pyenv follow .python-version.
        output = subprocess.check_output(
            [*command, "-c", script], cwd=str(ROOT), stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return output.decode().strip()


def find_python():
    """Return the command of an interpreter with the pinned version, or exit with instructions."""
    candidates = [
        [sys.executable],
        ["python" + VERSION],
        ["py", "-" + VERSION],
        ["uv", "run", "--no-project", "--no-python-downloads", "--python", VERSION, "python"],
    ]
    for command in candidates:
        if get_python_version(command) == VERSION:
            return command
    sys.exit(
        f"fmcore needs Python {VERSION}, and python{VERSION} is not on the PATH. Install it from "
        f"https://www.python.org/downloads/, or with `uv python install {VERSION}` or "
        f"`pyenv install {VERSION}`, then repeat this command."
    )


def prepare_venv():
    """Make .venv hold the pinned Python and this checkout's dependencies."""
    if get_python_version([str(VENV_PYTHON)]) != VERSION:
        command = find_python()
        print(f"Creating {VENV} with Python {VERSION}.", file=sys.stderr)
        if subprocess.call([*command, "-m", "venv", "--clear", str(VENV)], cwd=str(ROOT)):
            sys.exit(f"Cannot create {VENV}; the message from venv is above.")
    # An editable install records ROOT, so a moved checkout is installed again.
    expected_stamp = os.fsencode(str(ROOT)) + b"\n" + (ROOT / "pyproject.toml").read_bytes()
    if STAMP.exists() and STAMP.read_bytes() == expected_stamp:
        return
    print("Installing into .venv; PyTorch makes this take a few minutes, once.", file=sys.stderr)
    python = [str(VENV_PYTHON), "-m"]
    install = ["pip", "install", "--quiet", "--no-compile", "--editable", ".[test]"]
    for arguments in (["ensurepip"], install):
        if subprocess.call(python + arguments, cwd=str(ROOT), stdout=subprocess.DEVNULL):
            sys.exit("The installation failed; pip's message is above.")
    STAMP.write_bytes(expected_stamp)


def main():
    prepare_venv()
    if sys.argv[1:2] != ["test"]:
        # -P: a directory named fmcore in the working directory must not shadow the package.
        return subprocess.call([str(VENV_PYTHON), "-P", "-m", "fmcore", *sys.argv[1:]])
    parallel = ["--numprocesses", "2", "--dist", "loadfile", "--no-loadscope-reorder"]
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # one thread for each test process
    command = [str(VENV_PYTHON), "-m", "pytest", *parallel, *sys.argv[2:]]
    return subprocess.call(command, cwd=str(ROOT))


if __name__ == "__main__":
    sys.exit(main())
