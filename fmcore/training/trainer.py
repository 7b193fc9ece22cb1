"""The training loop of the encoder and the flow."""

import copy
from collections.abc import Callable
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from ..core.arrays import NamedArrays
from ..core.mappings import add_prefix
from ..data.marginals import map_to_normal
from ..model.stored_names import encode_tensor_names
from .budget import Stage
from .checkpoint import Checkpoint
from .dataset import TrainingData
from .early_stopping import EarlyStopping
from .importance_targets import ImportanceTargets
from .imputation import BoundImputer
from .loss import FlowMatchingLoss, sample_loss_noise
from .lr_schedule import compute_learning_rate
from .muon import DEFAULT_WEIGHT_DECAY, Muon
from .normalization import BatchNormalizer
from .prefetch import iterate_training_batches
from .train_step import build_train_step

_PEAK_LEARNING_RATE = 5e-3


def train_flow(
    loss: FlowMatchingLoss,
    data: TrainingData,
    normalizer: BatchNormalizer,
    stage: Stage,
    checkpoint: Checkpoint,
    is_compiled: bool,
    report_progress: Callable[[], None],
) -> None:
    """Train the networks of `loss` in place. They end as a moving average of their weights.

    With finite data, that is the average with the lowest validation loss.
    """
    optimizer, state = Muon(loss.parameters()), checkpoint.state
    average, best_model = copy.deepcopy(loss), copy.deepcopy(loss)
    tensors = _collect_tensors({"flow": loss, "average": average, "best": best_model}, optimizer)
    for name, tensor in tensors.items() if state.step else ():
        tensor.copy_(torch.from_numpy(checkpoint.arrays[name]))

    def get_arrays() -> NamedArrays:
        state.simulation_count, state.failure_count = data.get_simulation_counts()
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    rng = np.random.default_rng([torch.initial_seed(), state.step])
    generator = torch.Generator(normalizer.device).manual_seed(int(rng.integers(2**63)))
    theta = np.concatenate([batch.theta for batch in data.pilot_batches])
    imputer, early_stopping = BoundImputer(data.marginal_table, theta, normalizer.device), None
    if data.has_fixed_pool:
        validation, training = (
            [normalizer.normalize_batch(batch) for batch in batches[: len(data.validation_batches)]]
            for batches in (data.validation_batches, data.pilot_batches)
        )
        early_stopping = EarlyStopping(validation, training, imputer)
    run_step = build_train_step(
        loss,
        optimizer,
        is_compiled=is_compiled,
        uses_tail_weights=data.streaming_runner is not None,
        importance_targets=_build_importance_targets(data, rng, generator),
        imputer=imputer,
    )
    # A run that stops early never anneals, so it needs a lower rate.
    peak = _PEAK_LEARNING_RATE / 2 if data.has_fixed_pool else _PEAK_LEARNING_RATE
    averaged_parameters: list[Tensor] = list(average.parameters())
    batches = iterate_training_batches(data, normalizer, rng, state)
    with checkpoint.save_periodically(get_arrays) as save_if_due, closing(batches):
        while not state.is_stopped and (
            (progress := stage.get_progress(state.step)) < 1 or not state.step
        ):
            batch, step = next(batches), state.step + 1
            learning_rate = compute_learning_rate(step, progress, peak, state.warm_start_step_count)
            weight_decay = state.weight_decay or DEFAULT_WEIGHT_DECAY
            run_step(*batch, *sample_loss_noise(batch.z, generator), learning_rate, weight_decay)
            with torch.no_grad():
                torch._foreach_lerp_(averaged_parameters, optimizer.parameters, 10 / (step + 10))
            state.step = step
            if early_stopping and step % early_stopping.validation_interval == 0:
                early_stopping.update_state(average, best_model, state)
            save_if_due()
            report_progress()
        state.is_stopped = True
        if early_stopping:
            early_stopping.update_state(average, best_model, state)
    loss.load_state_dict((best_model if early_stopping else average).state_dict())


def _collect_tensors(copies: dict[str, FlowMatchingLoss], optimizer: Muon) -> dict[str, Tensor]:
    """Return every tensor that a checkpoint holds, under its stored name."""
    tensors = add_prefix("muon", optimizer.state)
    for prefix, loss in copies.items():
        for group, network in loss.named_children():
            stored_tensors = encode_tensor_names(group, network.state_dict())
            tensors |= {
                f"{prefix}/{group}.{name}": tensor for name, tensor in stored_tensors.items()
            }
    return tensors


def _build_importance_targets(
    data: TrainingData, rng: np.random.Generator, generator: torch.Generator
) -> ImportanceTargets | None:
    runner, table = data.streaming_runner, data.marginal_table
    if (
        not runner
        or runner.client
        or generator.device.type != "cpu"
        or not runner.problem.has_density
    ):
        return None
    prior_z = np.vstack([map_to_normal(table, batch.theta, rng) for batch in data.pilot_batches])
    return ImportanceTargets(runner.problem, table, prior_z, generator)
