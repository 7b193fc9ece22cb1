"""The stages of training, in order."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from ..core.arguments import resolve_seed
from ..core.arrays import NamedArrays
from ..core.errors import ProblemError
from ..data.status import DiagnosticStatus
from ..diagnostics.criteria import DiagnosticReport
from ..diagnostics.problem_comparison import build_signature, require_compatible
from ..diagnostics.runner import run_diagnostics
from ..exporting.stored_graphs import export_stored_graphs
from ..inference.pipeline import InferencePipeline
from ..io.paths import PathLike
from ..model.model import Model
from ..model.records import TrainingRecord
from ..nn.registry import build_encoder
from ..nn.velocity import ResidualMLPVelocity
from ..simulation.problem import Problem
from ..simulation.stored import Simulations
from .architecture import Architecture
from .budget import Budget
from .checkpoint import Checkpoint
from .dataset import TrainingData, prepare_training_data
from .distillation import DistillationResult, Distiller
from .fingerprint import compute_fingerprint
from .loss import FlowMatchingLoss
from .normalization import BatchNormalizer
from .ood import train_ood_detector
from .optional_stages import OptionalStages
from .state import TrainState
from .trainer import train_flow
from .watchdog import enforce_timeout

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class TrainingRun:
    source: Problem | Simulations
    budget: Budget
    architecture: Architecture
    seed: int | None
    checkpoint_path: PathLike | None
    warm_start: Model | None
    device: str
    is_compiled: bool
    client: "Client | None"
    show_progress: Callable[[str, float], None]

    @property
    def problem(self) -> Problem | None:
        return self.source if isinstance(self.source, Problem) else None

    def train_model(self) -> tuple[Model, DiagnosticReport | None]:
        """Return the model, and its diagnostics unless they raised."""
        problem, gpus = self.problem, [] if self.device == "cpu" else [self.device]
        with (
            enforce_timeout(problem.forward_model.simulator.timer, self.budget)
            if problem
            else nullcontext(),
            torch.cuda.device(self.device if gpus else -1),
            torch.random.fork_rng(gpus),
            torch.enable_grad(),
        ):
            return self._run_stages(self._open_checkpoint())

    def _open_checkpoint(self) -> Checkpoint:
        if warm_start := self.warm_start:
            require_compatible(warm_start, self.source)
            if warm_start.schema.is_set_valued != self.source.schema.is_set_valued:
                raise ProblemError(
                    "`start` and the problem must both allow several observations in a dataset, or "
                    "both allow only one"
                )
        if self.problem:
            self.problem.likelihood.require_independent_runs()
        encoder, flow, _ = self.architecture
        fingerprint = compute_fingerprint(
            self.source, self.budget, self.seed, encoder, flow, warm_start
        )
        step_count = warm_start.training_record.step_count if warm_start else 0
        return Checkpoint(
            self.checkpoint_path,
            TrainState(fingerprint, resolve_seed(self.seed), step_count),
            self.budget,
        )

    def _run_stages(self, checkpoint: Checkpoint) -> tuple[Model, DiagnosticReport | None]:
        budget, state, stages = self.budget, checkpoint.state, OptionalStages()
        encoder_config, flow_config, fast_config = self.architecture

        def report_progress(label: str) -> None:
            self.show_progress(label, budget.get_progress(state.step))

        signature = build_signature(self.problem) if self.problem else None
        data = prepare_training_data(
            self.source,
            checkpoint,
            self.client,
            partial(report_progress, "Simulating"),
            self.warm_start,
        )
        report_progress("Exporting")
        graphs: dict[str, bytes] = {}
        with budget.limit_setup_cost(), stages.catch_errors("the ONNX export", is_required=False):
            graphs = export_stored_graphs(encoder_config, [flow_config, fast_config])

        # `torch.manual_seed` would also seed the GPUs whose state `fork_rng` does not restore.
        torch.default_generator.manual_seed(state.seed)
        if self.device != "cpu":
            torch.cuda.manual_seed(state.seed)
        normalizer = BatchNormalizer(data.schema, data.marginal_table, torch.device(self.device))
        encoder, flow = (
            build_encoder(encoder_config),
            ResidualMLPVelocity(flow_config, encoder_config),
        )
        loss = FlowMatchingLoss(encoder, flow).to(self.device)
        if self.warm_start:
            _load_weights(encoder, self.warm_start.encoder_weights)
            _load_weights(flow, self.warm_start.velocity_weights["flow"])
        else:
            encoder.fit_normalization(
                [normalizer.normalize_batch(batch)[:2] for batch in data.pilot_batches]
            )
        if state.flow_start_fraction is None:
            state.flow_start_fraction = budget.elapsed_fraction
        stage = budget.build_flow_stage(state.flow_start_fraction)
        train_flow(
            loss,
            data,
            normalizer,
            stage,
            checkpoint,
            self.is_compiled,
            partial(report_progress, "Training"),
        )

        # From here on, a stage that raises leaves the default that precedes it.
        encoder_weights, velocity_weights = _get_weights(encoder), {"flow": _get_weights(flow)}
        ood_weights: NamedArrays = {}
        test_set, validation_size = data.build_test_set(), min(max(state.step // 250, 4), 32)
        with stages.catch_errors("training the OOD detector", is_required=True):
            ood_weights = train_ood_detector(
                data.schema, data.batches, budget.build_ood_stage(state.step), test_set
            )
        distillation = DistillationResult.from_flow(flow)
        with stages.catch_errors("distillation", is_required=False):
            distiller = Distiller(
                encoder, flow, fast_config, data, normalizer, partial(report_progress, "Distilling")
            )
            result = distiller.distill_students(
                budget.build_distillation_stage(state.step), validation_size
            )
            velocity_weights = {
                name: _get_weights(network) for name, network in result.networks.items()
            }
            distillation = result
        record = self._build_record(data, state, distillation.student_c2st)
        if graphs:
            with stages.catch_errors("the ONNX export", is_required=False):
                graphs |= export_stored_graphs(
                    encoder_config, [network.config for network in distillation.networks.values()]
                )
        model = Model(
            data.schema,
            encoder_config,
            data.marginal_table,
            encoder_weights,
            velocity_weights,
            distillation.samplers,
            graphs,
            record,
            ood_weights,
            DiagnosticStatus(0, 0),
            signature,
        )
        report = None
        with stages.catch_errors("the check", is_required=True):
            test_set = test_set.subsample(125 * validation_size, state.seed)
            report = run_diagnostics(
                InferencePipeline(model, self.problem), test_set, state.seed, data.density_test
            )
        status = report.verdict if report else model.status
        return replace(
            model, status=replace(status, failures=(*stages.failures, *status.failures))
        ), report

    def _build_record(
        self, data: TrainingData, state: TrainState, student_c2st: dict[str, float]
    ) -> TrainingRecord:
        previous = (
            self.warm_start.training_record
            if self.warm_start
            else TrainingRecord(0, 0, 0, 0, state.seed, {})
        )
        simulation_count, failure_count = data.get_simulation_counts()
        return TrainingRecord(
            previous.minutes + self.budget.elapsed_seconds / 60,
            previous.step_count + state.step,
            previous.simulation_count + simulation_count,
            previous.failure_count + failure_count,
            previous.seed,
            student_c2st,
        )


def _load_weights(module: nn.Module, weights: NamedArrays) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def _get_weights(module: nn.Module) -> NamedArrays:
    weights = {name: tensor.cpu().numpy().copy() for name, tensor in module.state_dict().items()}
    for name, array in weights.items():
        if not np.isfinite(array).all():
            raise ProblemError(
                f"training diverged, and {name} is not finite; "
                "check the simulations for extreme values"
            )
    return weights
