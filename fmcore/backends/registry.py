"""Selecting a backend and a device, and building the backend."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from ..core.errors import BackendError, OptionError
from ..model.config import SamplerConfig
from ..model.model import Model
from . import devices
from .base import Backend


class _Registration(NamedTuple):
    class_name: str  # in the module with the backend's name
    resolve_device: Callable[[str], str]  # raises if the backend cannot run on that device


def resolve_torch_device(device: str) -> str:
    """Return "cpu" or "cuda:INDEX". "auto" selects a GPU only if PyTorch can run on it."""
    if device == "cpu":
        return device
    if not (reason := devices.get_cuda_unavailable_reason(device)):
        return devices.resolve_cuda_device(device)
    if device == "auto":
        return "cpu"
    raise BackendError(f"cannot use device {device!r}: {reason}; use device 'cpu'")


def _resolve_triton_device(device: str) -> str:
    if reason := devices.get_triton_unavailable_reason(device):
        raise BackendError(f"the triton backend cannot run here: {reason}; use backend 'auto'")
    return "cpu" if devices.is_triton_interpreted() else resolve_torch_device(device)


def _resolve_cpu_device(device: str) -> str:
    if device.startswith("cuda"):
        raise OptionError(f"backend 'cpu' cannot run on device {device!r}")
    return "cpu"


BACKENDS = {
    "triton": _Registration("TritonBackend", _resolve_triton_device),
    "cpu": _Registration("CpuBackend", _resolve_cpu_device),
    "onnx": _Registration("OnnxBackend", str),  # only a session can tell whether CUDA loads
    "torch": _Registration("TorchBackend", resolve_torch_device),
}


def resolve_backend(name: str, device: str = "auto") -> tuple[str, str]:
    """Return the backend and the device that `name` and `device` select. Raise if it cannot run."""
    if name in BACKENDS:
        return name, BACKENDS[name].resolve_device(device)
    if name != "auto":
        raise BackendError(f"there is no backend {name!r}; choose from auto, {', '.join(BACKENDS)}")
    if (device := resolve_torch_device(device)) == "cpu":
        return "cpu", device
    if devices.is_triton_interpreted() or devices.get_triton_unavailable_reason(device):
        return "torch", device
    return "triton", device


def build_backend(name: str, device: str, model: Model, sampler: SamplerConfig) -> Backend:
    module = import_module(f".{name}", __package__)
    return getattr(module, BACKENDS[name].class_name)(model, sampler, device)
