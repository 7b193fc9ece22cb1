import subprocess
import sys

import pytest

from fmcore import ProblemError
from fmcore.cli.problem_loader import load_source

PROBLEM_SOURCE = """
import fmcore, numba
from scipy import stats
@numba.njit(cache=True)
def simulate(a): return 2 * a
problem = fmcore.Problem(parameters={"a": stats.norm()}, simulate=simulate, observed={"y": 1})
"""
LOAD_SCRIPT = """
import sys
from fmcore.cli.problem_loader import load_problem
load_problem(sys.argv[1]).simulate(1)
"""


@pytest.mark.parametrize("name", ["growth.py", "random.py"])
def test_problem_file_with_cached_simulator_loads_twice(tmp_path, name):
    (path := tmp_path / name).write_text(PROBLEM_SOURCE)
    for _ in range(2):
        subprocess.run([sys.executable, "-c", LOAD_SCRIPT, f"{path}:problem"], check=True)
    assert list(tmp_path.rglob("*.nbc"))


def test_exception_in_problem_factory_is_a_problem_error(tmp_path):
    (path := tmp_path / "failing_factory.py").write_text(
        "def build():\n    raise KeyError('rate')\n"
    )
    with pytest.raises(ProblemError, match="raised KeyError: 'rate'"):
        load_source(f"{path}:build")
