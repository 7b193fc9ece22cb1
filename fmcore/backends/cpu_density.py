"""The flow's density in parameter units: at given points, and at its own draws."""

import numpy as np

from fmcore_kernels.cpu.density import transport_points
from fmcore_kernels.cpu.threads import map_in_threads

from ..data.marginals import compute_normal_log_prob, map_from_normal, map_to_normal
from ..data.ragged import EncoderInput
from ..model.config import SamplerConfig
from ..model.model import Model
from .base import SolveRequest
from .cpu import CpuBackend


class FlowDensity:
    """Points and noise are [dataset, point, parameter], and log densities [dataset, point]."""

    def __init__(self, model: Model, sampler: SamplerConfig) -> None:
        self._backend, self._table = CpuBackend(model, sampler), model.marginal_table
        self._reversed_parameters = model.build_solver_parameters(sampler, is_reversed=True)

    def push_forward(
        self, observations: EncoderInput, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the draws for `noise`, and log |det ∂draw / ∂noise|."""
        z, flow_log_det = self._transport_points(observations, noise, is_forward=True)
        theta, table_log_det = map_from_normal(self._table, z)
        return theta, flow_log_det + table_log_det

    def sample_with_log_prob(self, request: SolveRequest) -> tuple[np.ndarray, np.ndarray]:
        theta, log_det = self.push_forward(request.observations, noise := request.get_noise())
        return theta, compute_normal_log_prob(noise) - log_det

    def log_prob(self, observations: EncoderInput, theta: np.ndarray) -> np.ndarray:
        z = map_to_normal(self._table, theta.reshape(-1, theta.shape[2]), np.random.default_rng(0))
        z = z.reshape(theta.shape)
        noise, flow_log_det = self._transport_points(observations, z, is_forward=False)
        total = compute_normal_log_prob(noise) + flow_log_det - map_from_normal(self._table, z)[1]
        is_inside = ((theta >= self._table[:, 0]) & (theta <= self._table[:, -1])).all(2)
        return np.where(is_inside & ~np.isnan(total), total, -np.inf)

    def _transport_points(
        self, observations: EncoderInput, points: np.ndarray, is_forward: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Map noise to z, or z to noise. Also return the log determinant of that map."""
        _, point_count, parameter_count = points.shape
        request = SolveRequest(observations, point_count, parameter_count, np.empty(0, np.uint64))
        parameters = self._backend.parameters if is_forward else self._reversed_parameters
        out, log_det = np.empty(points.shape), np.empty(points.shape[:2])

        def run_task(task: tuple[slice, slice]) -> None:
            conditioning = self._backend.compute_conditioning(observations, task[0])
            mean, factor = (
                conditioning.mean[:, None].astype(float),
                conditioning.scale_factor.astype(float),
            )
            x = points[task] if is_forward else (points[task] - mean) @ np.linalg.inv(factor).mT
            x, ode_log_det = np.array(x, np.float32, order="C"), np.empty(x.shape[:2])
            transport_points(parameters, conditioning, x, ode_log_det)
            factor_log_det = np.log(factor.diagonal(0, 1, 2)).sum(1, keepdims=True)
            out[task] = mean + x @ factor.mT if is_forward else x
            log_det[task] = ode_log_det + (factor_log_det if is_forward else -factor_log_det)

        point_cost = self._backend.draw_cost * (parameter_count + 1)
        map_in_threads(run_task, self._backend.split_tasks(request, point_cost))
        return out, log_det
