"""The scalar state of a training run, which a checkpoint stores as its metadata."""

from dataclasses import dataclass

STORED_STATE_NAMES = {
    "warm_start_step_count": "earlier steps",
    "has_fixed_pool": "finite",
    "simulation_count": "runs",
    "failure_count": "failures",
    "elapsed_seconds": "seconds",
    "flow_start_fraction": "flow begins",
    "weight_decay": "decay",
    "last_losses": "losses",
    "best_loss": "best loss",
    "best_step": "best step",
    "is_stopped": "stopped",
}


@dataclass
class TrainState:
    """A field is None until the stage that sets it."""

    fingerprint: str
    seed: int = 0
    warm_start_step_count: int = 0
    elapsed_seconds: float = 0.0
    has_fixed_pool: bool | None = None  # whether training reuses one pool of simulations
    simulation_count: int = 0
    failure_count: int = 0
    flow_start_fraction: float | None = None
    step: int = 0
    weight_decay: float | None = None
    last_losses: tuple[float, float] | None = None  # validation and training
    best_loss: float = float("inf")
    best_step: int = 0
    is_stopped: bool = False

    @property
    def total_step_count(self) -> int:
        return self.step + self.warm_start_step_count
