"""Early stopping and adaptive weight decay, for a finite pool of simulations."""

import numpy as np
import torch

from .imputation import BoundImputer
from .loss import FlowMatchingLoss, WeightedDraws, sample_loss_noise
from .muon import DEFAULT_WEIGHT_DECAY
from .normalization import TrainingBatch
from .state import TrainState

_MIN_VALIDATION_INTERVAL = 50  # steps
_EARLY_STOPPING_MIN_STEPS = 400  # without an improvement
_FLOW_LOSS_NATS = 0.4  # per unit of flow loss; slightly under its value for a shifted mean
_MAX_WEIGHT_DECAY = 2.0


class EarlyStopping:
    def __init__(
        self, validation: list[TrainingBatch], training: list[TrainingBatch], imputer: BoundImputer
    ) -> None:
        self._batch_sets, self._imputer = (validation, training), imputer
        self.validation_interval = max(_MIN_VALIDATION_INTERVAL, 8 * len(validation))

    def update_state(
        self, loss: FlowMatchingLoss, best_model: FlowMatchingLoss, state: TrainState
    ) -> None:
        """Validate `loss`, copy it to `best_model` if it improved, and update `state`."""
        validation_loss, train_loss = (
            self._compute_mean_loss(loss, batches) for batches in self._batch_sets
        )
        previous, state.last_losses = state.last_losses, (validation_loss, train_loss)
        # Weight decay slows learning, so it rises only while most of the gain is overfitting.
        is_overfitting = previous and previous[1] - train_loss > 2 * max(
            previous[0] - validation_loss, 0
        )
        weight_decay = (state.weight_decay or DEFAULT_WEIGHT_DECAY) * (3 if is_overfitting else 0.7)
        state.weight_decay = min(max(weight_decay, DEFAULT_WEIGHT_DECAY), _MAX_WEIGHT_DECAY)
        if validation_loss < state.best_loss:
            state.best_loss, state.best_step = validation_loss, state.step
            best_model.load_state_dict(loss.state_dict())
        state.is_stopped |= state.step - state.best_step >= max(
            _EARLY_STOPPING_MIN_STEPS, state.best_step // 2
        )

    @torch.no_grad()
    def _compute_mean_loss(self, loss: FlowMatchingLoss, batches: list[TrainingBatch]) -> float:
        generator, values = torch.Generator(batches[0].z.device).manual_seed(0), []
        for z, observations, _ in batches:
            encoding = loss.encoder(observations)
            draws = WeightedDraws.from_single_draw(self._imputer.impute_latents(z, encoding))
            values.append(
                float(loss(encoding, draws, *sample_loss_noise(z, generator), _FLOW_LOSS_NATS))
            )
        return float(np.average(values, weights=[len(batch.z) for batch in batches]))
