"""The stored graphs in ONNX Runtime, on its CUDA provider where that loads."""

import os

import numpy as np

from fmcore_export.binding import bind_constants
from fmcore_kernels.cpu.threads import get_thread_count
from fmcore_kernels.layout import Conditioning

from ..core.arrays import NamedArrays
from ..core.errors import BackendError, ModelError
from ..model.config import SamplerConfig
from ..model.model import Model
from ..model.stored_names import encode_graph_name, encode_graph_names, get_solver_graph_name
from .base import SolveRequest, get_bucket_limits
from .devices import has_cuda_driver, parse_gpu_index

# ONNX Runtime sends telemetry unless this is set before its import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime as ort

ort.disable_telemetry_events()  # the only switch on Windows

CPU_PROVIDER, CUDA_PROVIDER = "CPUExecutionProvider", "CUDAExecutionProvider"
_CONDITIONING_NAMES = list(map(encode_graph_name, Conditioning._fields))


class OnnxBackend:
    def __init__(self, model: Model, sampler: SamplerConfig, device: str) -> None:
        solver_name = get_solver_graph_name(model.get_velocity_config(sampler.network))
        if not {"encoder", solver_name} <= set(model.onnx_graphs):
            raise BackendError("the model has no ONNX graphs, as their export failed in training")
        gpu_index = None
        if device != "cpu" and has_cuda_driver() and CUDA_PROVIDER in ort.get_available_providers():
            ort.preload_dlls()  # loads the CUDA libraries from NVIDIA's wheels
            gpu_index = parse_gpu_index(device)
        weights = model.get_conditioning_weights(sampler.network)
        self._encoder = _create_session(model.onnx_graphs["encoder"], weights, gpu_index)
        weights = model.build_solver_parameters(sampler)._asdict()
        self._solver = _create_session(model.onnx_graphs[solver_name], weights, gpu_index)
        # The runtime falls back to the CPU without an error, so query the active provider.
        self.device: str = self._solver.get_providers()[0]
        if device.startswith("cuda") and self.device != CUDA_PROVIDER:
            raise BackendError(
                f"cannot use device {device!r}: ONNX Runtime did not load its CUDA provider"
            )
        self._binding_device = ("cuda", gpu_index) if self.device == CUDA_PROVIDER else ("cpu", 0)

    def sample(self, request: SolveRequest) -> np.ndarray:
        out = np.empty(request.shape, np.float32)
        for indices, draw_ranges in request.iterate_buckets(
            *get_bucket_limits(self.device == CUDA_PROVIDER)
        ):
            # With I/O binding, the encoder's outputs stay on the device for the solver.
            encoder_io, solver_io = self._encoder.io_binding(), self._solver.io_binding()
            observations = request.observations.pad_datasets(indices)
            encoder_io.bind_cpu_input(encode_graph_name("observations"), observations)
            for name in _CONDITIONING_NAMES:
                encoder_io.bind_output(name, *self._binding_device)
            self._encoder.run_with_iobinding(encoder_io)
            for name, value in zip(_CONDITIONING_NAMES, encoder_io.get_outputs(), strict=True):
                solver_io.bind_ortvalue_input(name, value)
            for draws in draw_ranges:
                noise = request.get_noise(indices, draws)  # the binding does not keep it alive
                solver_io.bind_cpu_input("noise", noise)
                solver_io.bind_output("draws", "cpu")
                self._solver.run_with_iobinding(solver_io)
                out[indices, draws] = solver_io.copy_outputs_to_cpu()[0]
        return out


def _create_session(
    graph: bytes, weights: NamedArrays, gpu_index: int | None
) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = get_thread_count()
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # shapes change from call to call
    # TF32, the provider's default, is too coarse for a narrow posterior's mean.
    cuda = [] if gpu_index is None else [(CUDA_PROVIDER, {"device_id": gpu_index, "use_tf32": 0})]
    try:
        bound_graph = bind_constants(graph, encode_graph_names(weights))
        return ort.InferenceSession(bound_graph, options, [*cuda, CPU_PROVIDER])
    except Exception as error:  # the runtime's errors share no other base class
        raise ModelError(f"cannot load the model's ONNX graph: {error}") from error
