import os
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import requires

import onnx
import pytest
import torch

import fmcore
from fmcore import BackendError, ModelError
from tests.support.platform import requires_no_gpu

requires_cuda_build = pytest.mark.skipif(
    sys.platform != "linux" or os.uname().machine != "x86_64", reason="needs the CUDA build"
)


@requires_no_gpu
def test_cpu_provider_is_reported_without_gpu(seir, seir_observations):
    assert seir.sample(seir_observations, 1, backend="onnx").device == "CPUExecutionProvider"


@requires_no_gpu
def test_explicit_gpu_never_falls_back_to_cpu(seir, seir_observations):
    with pytest.raises(BackendError, match="did not load its CUDA provider"):
        seir.sample(seir_observations, backend="onnx", device=torch.device("cuda:1"))


@requires_cuda_build
def test_runtime_loads_cuda_libraries():
    script = (
        "import onnxruntime, pathlib; onnxruntime.preload_dlls(); "
        "print(pathlib.Path('/proc/self/maps').read_text())"
    )
    memory_map = subprocess.check_output([sys.executable, "-c", script], text=True)
    for library in ("curand", "cublas", "cudart", "cudnn"):
        assert f"lib{library}.so" in memory_map


@requires_cuda_build
def test_package_requires_runtime_cuda_extras():
    assert any("onnxruntime-gpu[cuda,cudnn]" in line for line in requires("fmcore-bayes"))


def test_graph_with_external_data_is_rejected(seir, seir_observations):
    encoder = onnx.load_model_from_string(seir.model.onnx_graphs["encoder"])
    encoder.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    graphs = seir.model.onnx_graphs | {"encoder": encoder.SerializeToString()}
    posterior = fmcore.Posterior(replace(seir.model, onnx_graphs=graphs))
    with pytest.raises(ModelError, match="external data files"):
        posterior.sample(seir_observations, backend="onnx")


# The hook exits before the import, so that even a failing run sends no telemetry.
TELEMETRY_SCRIPT = """
import os, sys

class ImportHook:
    def find_spec(self, name, path, target=None):
        if name == "onnxruntime" and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            sys.exit("onnxruntime is imported without ORT_DISABLE_TELEMETRY=1")

assert "onnxruntime" not in sys.modules
sys.meta_path.insert(0, ImportHook())
import fmcore
fmcore.load("seir").sample({"t": 2, "I": 5, "R": 3}, 5, backend="onnx")
assert "onnxruntime" in sys.modules
"""


def test_sampling_disables_runtime_telemetry(tmp_path):
    excluded_prefixes = ("ORT_", "XDG_", "CI")  # the runtime also disables telemetry if CI is set
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
    }
    command = [sys.executable, "-c", TELEMETRY_SCRIPT]
    subprocess.run(command, env=environment | {"HOME": str(tmp_path)}, check=True)
    paths = [path.relative_to(tmp_path) for path in tmp_path.rglob("*")]
    assert not [path for path in paths if "onnxruntime" in str(path).lower()]
