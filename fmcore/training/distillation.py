"""Students that reach the flow's end points, from the same noise, in one or two evaluations."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

import numpy as np
import torch
from torch import Tensor

from ..diagnostics.c2st import compute_c2st, compute_knn_c2st
from ..model.config import SamplerConfig, VelocityConfig
from ..model.time_grid import TimeGrid, build_time_grid
from ..nn.interfaces import Encoder, Encoding
from ..nn.ode import integrate_ode
from ..nn.precision import set_matmul_precision
from ..nn.velocity import ResidualMLPVelocity
from .budget import Stage
from .cuda_graph import CudaGraphFunction, Outputs, pad_to_bucket
from .dataset import TrainingData
from .lr_schedule import compute_learning_rate
from .muon import Muon
from .normalization import BatchNormalizer
from .replay_buffer import ReplayBuffer

_BATCH_SHAPES = {"cpu": (128, 8), "cuda": (384, 32)}  # datasets, and draws for each
_STEPS_PER_BATCH = 3  # a teacher batch costs several student steps
_REPLAY_BYTES = 1 << 28
_MAX_STUDENT_C2ST = 0.515  # the mean, between `standard` and the flow
_MAX_TEACHER_SHIFT = 0.015  # the mean change of an end point, in sd, when the steps are doubled
_C2ST_DRAW_COUNT, _KNN_DRAW_COUNT = 2000, 1000


@dataclass(frozen=True)
class DistillationResult:
    networks: dict[str, ResidualMLPVelocity]
    samplers: dict[str, SamplerConfig]
    student_c2st: dict[str, float]  # against the flow, on validation datasets

    @classmethod
    def from_flow(cls, flow: ResidualMLPVelocity) -> "DistillationResult":
        """Return a result with no students, in which the flow is every sampler."""
        samplers = dict.fromkeys(("flow", "standard", "fast"), SamplerConfig("flow", 16))
        return cls({"flow": flow}, samplers, {"standard": 0.5, "fast": 0.5})


class Distiller:
    def __init__(
        self,
        encoder: Encoder,
        flow: ResidualMLPVelocity,
        fast_config: VelocityConfig,
        data: TrainingData,
        normalizer: BatchNormalizer,
        report_progress: Callable[[], None],
    ) -> None:
        self._encoder, self._data, self._normalizer = encoder, data, normalizer
        self._device, self._report_progress = normalizer.device, report_progress
        fast = ResidualMLPVelocity(fast_config, encoder.config).to(self._device)
        self._networks = {"flow": flow, "fast": fast}
        self._teacher = SamplerConfig("flow", 4)
        # Each item is noise, the teacher's end points, and the fields of their `Encoding`.
        self._replay = ReplayBuffer[Outputs](_REPLAY_BYTES, lambda size: torch.randint(size, ()))

    def distill_students(self, stage: Stage, validation_size: int) -> DistillationResult:
        """`standard` is the cheapest sampler that matches the flow on `validation_size` datasets.

        The candidates are pruned students, a full-size one, two steps of it, and the flow itself.
        """
        validation, flow = self._encode_validation_set(validation_size), self._networks["flow"]
        self._select_teacher(validation)
        fast, standard = SamplerConfig("fast", 1, "euler"), SamplerConfig("standard", 1)

        @torch.no_grad()
        def sample_endpoints(sampler: SamplerConfig) -> Tensor:
            return self._integrate_noise(
                sampler, validation, _sample_noise(validation, _C2ST_DRAW_COUNT)
            )

        reference = sample_endpoints(self._teacher)

        def score_sampler(sampler: SamplerConfig) -> float:
            draws = sample_endpoints(sampler)
            mlp_scores = compute_c2st(reference.cpu().numpy(), draws.cpu().numpy(), step_count=300)
            knn_scores = compute_knn_c2st(
                reference[:, :_KNN_DRAW_COUNT], draws[:, :_KNN_DRAW_COUNT]
            )
            return max(float(mlp_scores.mean()), float(knn_scores.mean()))

        for hidden_size in (32, 64) if self._encoder.config.parameter_count <= 16 else (64,):
            self._networks["standard"] = flow.prune_units(hidden_size, validation)
            self._train_students([standard, fast], stage.build_first_substage(0.3), 8e-3)
            stage = stage.build_remaining_substage(0.3)
            if score_sampler(standard) <= _MAX_STUDENT_C2ST:
                self._train_students([standard, fast], stage, 3e-3)
                break
        else:
            self._networks["standard"] = copy.deepcopy(flow)
            self._train_students([standard, fast], stage.build_first_substage(0.5), 3e-3)
            if score_sampler(standard) > _MAX_STUDENT_C2ST:
                standard = replace(standard, step_count=2)
            self._train_students([standard, fast], stage.build_remaining_substage(0.5), 1.5e-3)
        coarse_flows = [
            SamplerConfig("flow", steps) for steps in (4, 8, 16) if steps < self._teacher.step_count
        ]
        for candidate in (standard, *coarse_flows, self._teacher):
            if (score := score_sampler(candidate)) <= _MAX_STUDENT_C2ST:
                break
        samplers = {"flow": self._teacher, "standard": candidate, "fast": fast}
        networks = {
            sampler.network: self._networks[sampler.network] for sampler in samplers.values()
        }
        return DistillationResult(
            networks, samplers, {"standard": score, "fast": score_sampler(fast)}
        )

    @torch.no_grad()
    def _encode_validation_set(self, dataset_count: int) -> Encoding:
        batches = map(
            self._normalizer.normalize_batch, self._data.validation_batches[:dataset_count]
        )
        encodings = [self._encoder(batch.observations[:dataset_count]) for batch in batches]
        indices = torch.linspace(
            0, sum(len(encoding.mean) for encoding in encodings) - 1, dataset_count
        ).long()
        fields = zip(*encodings, strict=True)
        return Encoding._make(
            parts[0] if parts[0] is None else torch.cat(parts)[indices] for parts in fields
        )

    @torch.no_grad()
    def _select_teacher(self, encoding: Encoding) -> None:
        """Double the flow's steps until the end points stop changing."""
        noise = _sample_noise(encoding, 2 * _KNN_DRAW_COUNT)
        endpoints = self._integrate_noise(self._teacher, encoding, noise)
        while self._teacher.step_count < 32:
            doubled_sampler = replace(self._teacher, step_count=2 * self._teacher.step_count)
            refined_endpoints = self._integrate_noise(doubled_sampler, encoding, noise)
            # A shift that is small beside the whole posterior can still widen a narrow mode.
            is_similar = (
                compute_knn_c2st(endpoints[:, ::2], refined_endpoints[:, 1::2]).mean()
                <= _MAX_STUDENT_C2ST
            )
            if is_similar and (refined_endpoints - endpoints).abs().mean() < _MAX_TEACHER_SHIFT:
                return
            self._teacher, endpoints = doubled_sampler, refined_endpoints

    def _train_students(
        self, students: list[SamplerConfig], stage: Stage, peak_learning_rate: float
    ) -> None:
        optimizers = [Muon(self._networks[student.network].parameters()) for student in students]

        def run_student_step(
            rate_factor: float, noise: Tensor, targets: Tensor, *fields: Tensor
        ) -> Outputs:
            for student, optimizer in zip(students, optimizers, strict=True):
                errors = (
                    (self._integrate_noise(student, Encoding(*fields), noise) - targets)
                    .square()
                    .sum(-1)
                )
                # The distance, not its square: a draw in the wrong mode has a bounded gradient.
                gradients = torch.autograd.grad((errors + 1e-4).sqrt().mean(), optimizer.parameters)
                # `fast` starts from random weights.
                peak = (
                    min(4 * peak_learning_rate, 0.012)
                    if student.network == "fast"
                    else peak_learning_rate
                )
                optimizer.step(gradients, rate_factor * peak)
            return ()

        run_step = CudaGraphFunction(run_student_step, self._device)
        generate_targets = CudaGraphFunction(self._generate_teacher_targets, self._device)
        for step in count():
            if (progress := stage.get_progress(step)) == 1:
                return
            with set_matmul_precision(self._device):
                if step % _STEPS_PER_BATCH == 0:
                    item = generate_targets(self._get_next_observations())
                    self._replay.append(
                        item, sum(tensor.nbytes for tensor in item if tensor is not None)
                    )
                run_step(compute_learning_rate(step + 1, progress, 1.0), *self._replay.sample())
            self._report_progress()

    def _get_next_observations(self) -> Tensor:
        batch = next(self._data.batches)
        batch = pad_to_bucket(batch) if self._device.type == "cuda" else batch
        return self._normalizer.normalize_batch(batch).observations[
            : _BATCH_SHAPES[self._device.type][0]
        ]

    @torch.no_grad()
    def _generate_teacher_targets(self, observations: Tensor) -> Outputs:
        encoding = self._encoder(observations)
        noise = _sample_noise(
            encoding, int(np.prod(_BATCH_SHAPES[self._device.type])) // len(observations)
        )
        return noise, self._integrate_noise(self._teacher, encoding, noise), *encoding

    def _integrate_noise(self, sampler: SamplerConfig, encoding: Encoding, noise: Tensor) -> Tensor:
        network = self._networks[sampler.network]
        conditioning = network.build_conditioning(encoding)
        return integrate_ode(
            lambda x, t: network(x, t, conditioning), _get_time_grid(sampler, noise.device), noise
        )


def _sample_noise(encoding: Encoding, draw_count: int) -> Tensor:
    dataset_count, parameter_count = encoding.mean.shape
    return torch.randn(dataset_count, draw_count, parameter_count, device=encoding.mean.device)


@cache
def _get_time_grid(sampler: SamplerConfig, device: torch.device) -> TimeGrid[Tensor]:
    """Cached on the device, since a CUDA graph cannot copy from the host."""
    grid = build_time_grid(sampler.step_count, sampler.solver)
    return TimeGrid(*(torch.tensor(values, device=device) for values in grid))
