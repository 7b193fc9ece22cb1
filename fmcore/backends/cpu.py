"""Two numba kernels: one encodes each dataset, and one computes its draws."""

import math

import numpy as np

from fmcore_kernels.cpu import philox
from fmcore_kernels.cpu.encoder import encode_datasets
from fmcore_kernels.cpu.simd import LANE_COUNT
from fmcore_kernels.cpu.solve import solve_ode
from fmcore_kernels.cpu.threads import get_thread_count, map_in_threads, split_range
from fmcore_kernels.layout import Conditioning, SolverParameters, get_conditioning_shapes

from ..data.ragged import EncoderInput
from ..model.config import SamplerConfig
from ..model.model import Model
from .base import SolveRequest
from .cpu_packing import pack_encoder_weights

# Multiply-adds in a task: enough to amortize a thread, and few enough for a prompt Ctrl-C.
_MIN_TASK_COST, _MAX_TASK_COST = 4e7, 2e9
_MAX_TASK_DATASETS = 8 * LANE_COUNT  # so that their conditioning stays in cache
_NO_NOISE = np.empty((0, 0, 0), np.float32)


class CpuBackend:
    def __init__(self, model: Model, sampler: SamplerConfig, device: str = "cpu") -> None:
        self.device, self.parameters = device, model.build_solver_parameters(sampler)
        self._encoder_weights = pack_encoder_weights(model, sampler.network)
        P, up_proj = model.parameter_count, self.parameters.up_proj
        width, modulation_size = up_proj.shape[2], self.parameters.time_embedding.shape[1]
        self._conditioning_shapes = get_conditioning_shapes(P, width, modulation_size)
        # Both in multiply-adds.
        self.draw_cost = 2 * (up_proj.size + width * P) * len(self.parameters.step_size)
        self.observation_cost = 4 * self._encoder_weights.up_proj[0].size

    def compute_conditioning(
        self, observations: EncoderInput, datasets: slice
    ) -> Conditioning[np.ndarray]:
        offsets = observations.offsets[datasets.start : datasets.stop + 1]
        shapes = ((len(offsets) - 1, *shape) for shape in self._conditioning_shapes)
        conditioning = Conditioning(*(np.empty(shape, np.float32) for shape in shapes))
        encode_datasets(self._encoder_weights, observations.rows, offsets, conditioning)
        return conditioning

    def sample(self, request: SolveRequest) -> np.ndarray:
        return self._solve_request(request, self.parameters)

    def compute_trajectories(self, request: SolveRequest) -> tuple[np.ndarray, np.ndarray]:
        """Return the time after each step, and the draws [time, ...] that stopping there gives."""
        parameters = self.parameters
        is_commit = parameters.commit_mask > 0
        truncated = (
            parameters._replace(
                time_embedding=parameters.time_embedding[:evaluation_count],
                step_size=parameters.step_size[:evaluation_count],
            )
            for evaluation_count in (0, *(np.flatnonzero(is_commit) + 1))
        )
        times = np.cumsum([0, *parameters.step_size[is_commit]])
        return times, np.stack([self._solve_request(request, prefix) for prefix in truncated])

    def split_tasks(self, request: SolveRequest, draw_cost: float) -> list[tuple[slice, slice]]:
        """Return ranges of datasets and of draws that balance the threads."""
        dataset_count, thread_count = len(request.observations), get_thread_count()
        # The second term is the noise and the table lookup.
        dataset_cost = request.draw_count * (draw_cost + 200 * request.parameter_count)
        dataset_cost += self.observation_cost * len(request.observations.rows) / dataset_count
        total_cost = dataset_count * dataset_cost
        task_count = thread_count * math.ceil(total_cost / thread_count / _MAX_TASK_COST)
        datasets_per_task = max(total_cost / task_count, _MIN_TASK_COST) / dataset_cost
        batch_count = math.ceil(min(datasets_per_task, 1) * request.draw_count / philox.BATCH_SIZE)
        return [
            (datasets, draws)
            for datasets in split_range(
                dataset_count, min(math.ceil(datasets_per_task), _MAX_TASK_DATASETS)
            )
            for draws in split_range(request.draw_count, batch_count * philox.BATCH_SIZE)
        ]

    def _solve_request(
        self, request: SolveRequest, parameters: SolverParameters[np.ndarray]
    ) -> np.ndarray:
        out = np.empty(request.shape, np.float32)
        noise = _NO_NOISE if request.noise is None else request.noise

        def run_task(task: tuple[slice, slice]) -> None:
            datasets, draws = task
            conditioning = self.compute_conditioning(request.observations, datasets)
            noise_source = request.keys[datasets], request.draw_offset, noise[datasets]
            solve_ode(
                parameters, conditioning, *noise_source, draws.start, draws.stop, out[datasets]
            )

        map_in_threads(run_task, self.split_tasks(request, self.draw_cost))
        return out
