import shutil
import subprocess
import sys

from fmcore_kernels.cpu import jit

CALLER_SOURCE = """
from .cpu.jit import compile_kernel
from .callee import get_value
@compile_kernel
def run_kernel(): return get_value()
"""
CALLEE_TEMPLATE = """
from .cpu.jit import compile_inline
@compile_inline
def get_value(): return {value}
"""


def test_editing_inlined_function_invalidates_kernel_cache(tmp_path):
    package_directory = tmp_path / "package"
    (package_directory / "cpu").mkdir(parents=True)
    shutil.copy(jit.__file__, package_directory / "cpu")
    (package_directory / "caller.py").write_text(CALLER_SOURCE)
    command = [sys.executable, "-c", "from package.caller import run_kernel; print(run_kernel())"]
    for value in (1, 20):
        (package_directory / "callee.py").write_text(CALLEE_TEMPLATE.format(value=value))
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
        assert list(package_directory.rglob("*.nbc"))
