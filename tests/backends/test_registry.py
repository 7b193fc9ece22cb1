"""Backend and device selection, with two mock GPUs and with none."""

import sys

import pytest
import torch

from fmcore import BackendError
from fmcore.backends import devices
from fmcore.backends.registry import resolve_backend, resolve_torch_device


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setattr(devices, "has_cuda_driver", lambda: True)
    monkeypatch.setattr(devices, "_launch_test_kernel", lambda device: None)
    monkeypatch.setattr(devices, "find_spec", lambda name: name)
    monkeypatch.setenv("CC", sys.executable)  # any executable that exists
    capabilities = {"cuda:0": (9, 0), "cuda:1": (7, 5)}
    for name, function in {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "current_device": lambda: 0,
        "get_device_capability": capabilities.get,
        "get_device_name": str,
    }.items():
        monkeypatch.setattr(torch.cuda, name, function)
    devices._get_compiler_unavailable_reason.cache_clear()
    yield
    devices._get_compiler_unavailable_reason.cache_clear()


@pytest.fixture
def no_compiler(two_gpus, monkeypatch):
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def unsupported_gpu(two_gpus, monkeypatch):
    def raise_launch_error(device):
        raise RuntimeError("CUDA error: no kernel image is available\nDetails")

    monkeypatch.setattr(devices, "_launch_test_kernel", raise_launch_error)


@pytest.fixture
def no_gpu(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("needs a machine without a GPU")
    monkeypatch.delenv("TRITON_INTERPRET")


@pytest.mark.parametrize(
    ("backend", "device", "expected"),
    [
        ("auto", "auto", ("triton", "cuda:0")),
        ("auto", "cuda", ("triton", "cuda:0")),
        ("auto", "cuda:1", ("torch", "cuda:1")),
        ("auto", "cpu", ("cpu", "cpu")),
        ("torch", "cpu", ("torch", "cpu")),
        ("onnx", "cuda:1", ("onnx", "cuda:1")),
    ],
)
def test_options_resolve_to_backend_and_device(two_gpus, backend, device, expected):
    assert resolve_backend(backend, device) == expected


@pytest.mark.parametrize(
    ("backend", "device", "message"),
    [
        ("auto", "cuda:2", "the highest GPU index is 1"),
        ("triton", "cuda:1", "older than compute capability 8.0"),
        ("triton", "cpu", "needs a CUDA GPU"),
    ],
)
def test_unusable_device_is_rejected(two_gpus, backend, device, message):
    with pytest.raises(BackendError, match=message):
        resolve_backend(backend, device)


def test_auto_selects_torch_without_c_compiler(no_compiler):
    assert resolve_backend("auto") == ("torch", "cuda:0")


def test_triton_is_rejected_without_c_compiler(no_compiler):
    with pytest.raises(BackendError, match="needs a C compiler"):
        resolve_backend("triton")


def test_auto_selects_cpu_on_unsupported_gpu(unsupported_gpu):
    assert resolve_backend("auto") == ("cpu", "cpu")
    assert resolve_torch_device("auto") == "cpu"


def test_explicit_unsupported_gpu_is_rejected(unsupported_gpu):
    with pytest.raises(BackendError, match="no kernel image is available; use device 'cpu'"):
        resolve_backend("torch", "cuda")


def test_auto_selects_cpu_without_gpu(no_gpu, seir, seir_observations):
    assert seir.sample(seir_observations).backend == "cpu"


def test_triton_is_rejected_without_gpu(no_gpu, seir, seir_observations):
    with pytest.raises(BackendError, match="triton backend cannot run"):
        seir.sample(seir_observations, backend="triton")
