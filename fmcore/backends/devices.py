"""Testing whether PyTorch and Triton can run on a device."""

import ctypes
import os
import shutil
import sys
import sysconfig
from functools import cache
from importlib.util import find_spec
from pathlib import Path


def is_triton_interpreted() -> bool:
    """Whether Triton runs its kernels on the CPU."""
    return os.environ.get("TRITON_INTERPRET") == "1"


@cache
def has_cuda_driver() -> bool:
    """Query the driver directly, because importing torch takes seconds."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) == 0


def resolve_cuda_device(device: str) -> str:
    """Return `device` as "cuda:INDEX". The default index is PyTorch's current device."""
    import torch

    return device if ":" in device else f"cuda:{torch.cuda.current_device()}"


def parse_gpu_index(device: str) -> int:
    """Return the index in "cuda:INDEX", or 0 if `device` has none."""
    return int(device.partition(":")[2] or 0)


def get_cuda_unavailable_reason(device: str) -> str | None:
    """Return why PyTorch cannot run on the GPU that `device` names, or None if it can."""
    if not has_cuda_driver():
        return "there is no CUDA GPU"
    import torch

    if not torch.cuda.is_available():
        return f"PyTorch {torch.__version__} finds no usable CUDA GPU"
    if parse_gpu_index(device) >= (gpu_count := torch.cuda.device_count()):
        return f"there is no device {device!r}; the highest GPU index is {gpu_count - 1}"
    try:
        _launch_test_kernel(resolve_cuda_device(device))
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f"PyTorch {torch.__version__} cannot launch a kernel on the GPU: {cause}"
    return None


def get_triton_unavailable_reason(device: str) -> str | None:
    """Return why Triton cannot run on `device`, or None if it can."""
    if find_spec("triton") is None:
        return "the triton package is not installed (it exists for Linux only)"
    if is_triton_interpreted():
        return None
    if device == "cpu":
        return "it needs a CUDA GPU, and device is 'cpu'"
    if reason := get_cuda_unavailable_reason(device):
        return reason
    import torch

    device = resolve_cuda_device(device)
    if torch.cuda.get_device_capability(device) < (8, 0):
        return f"{torch.cuda.get_device_name(device)} is older than compute capability 8.0"
    return _get_compiler_unavailable_reason()


@cache
def _launch_test_kernel(device: str) -> None:
    """`torch.cuda.is_available` is true even where the build has no code for the GPU."""
    import torch

    torch.ones(1, device=device).add_(1).item()


@cache
def _get_compiler_unavailable_reason() -> str | None:
    """Triton builds its launcher as a Python extension, with $CC, gcc or clang."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if not any(map(shutil.which, compilers)):
        return f"Triton needs a C compiler, and {' or '.join(compilers)} is not on the PATH"
    if not (header := Path(sysconfig.get_config_var("INCLUDEPY"), "Python.h")).exists():
        return f"Triton needs the Python headers, and {header} is missing"
    return None
