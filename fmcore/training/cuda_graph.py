"""CUDA graphs for training steps, whose small kernels take longer to launch than to run."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..data.simulations import SimulationBatch

type Outputs = tuple[Tensor | None, ...]


class _CapturedGraph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor | None]
    outputs: Outputs


class CudaGraphFunction:
    """Calls `function`. On a GPU it replays a graph for argument shapes that it has seen.

    Arguments are tensors, None, and arrays or floats that `function` must also accept as tensors.
    """

    def __init__(self, function: Callable[..., Outputs], device: torch.device) -> None:
        self.function, self._device = function, device
        self.graphs: dict[tuple[object, ...], _CapturedGraph] = {}
        if device.type == "cuda":
            self._stream, self._memory_pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()

    def __call__(self, *arguments: Tensor | np.ndarray | float | None) -> Outputs:
        if self._device.type != "cuda":
            return self.function(*arguments)
        shapes = tuple(getattr(argument, "shape", ()) for argument in arguments)
        if shapes not in self.graphs:
            inputs = [
                None if value is None else torch.asarray(value, device=self._device, copy=True)
                for value in arguments
            ]
            return self._run_and_capture(shapes, inputs)
        graph, inputs, outputs = self.graphs[shapes]
        for buffer, argument in zip(inputs, arguments, strict=True):
            if buffer is not None and isinstance(argument, Tensor | np.ndarray):
                buffer.copy_(torch.as_tensor(argument))
            elif buffer is not None and isinstance(argument, float | int):
                buffer.fill_(argument)
        graph.replay()
        return tuple(None if output is None else output.clone() for output in outputs)

    def _run_and_capture(self, shapes: tuple[object, ...], inputs: list[Tensor | None]) -> Outputs:
        """The eager call initializes the libraries. The capture after it executes nothing."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            result = self.function(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._memory_pool, self._stream, "thread_local"):
            outputs = self.function(*inputs)
        self.graphs[shapes] = _CapturedGraph(graph, inputs, outputs)
        return result


def round_up_to_bucket(count: int, bit_count: int = 2) -> int:
    """Return the next number with only `bit_count` significant bits."""
    multiple = 1 << max(count.bit_length() - bit_count, 0)
    return -(-count // multiple) * multiple


def pad_to_bucket(batch: SimulationBatch) -> SimulationBatch:
    """Return `batch` in one of few shapes, since each needs a graph. Datasets repeat to fill it."""
    dataset_count, length, _ = batch.rows.shape
    indices = np.arange(round_up_to_bucket(dataset_count)) % dataset_count
    padding = (0, 0), (0, round_up_to_bucket(length, 3) - length), (0, 0)
    return SimulationBatch(
        batch.theta[indices], np.pad(batch.rows[indices], padding, constant_values=np.nan)
    )
