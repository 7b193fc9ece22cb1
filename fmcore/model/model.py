"""A trained model."""

from dataclasses import dataclass

import numpy as np

from fmcore_kernels.layout import KNOT_COUNT, SolverParameters, get_modulation_sizes

from ..core.arrays import NamedArrays
from ..core.mappings import add_prefix
from ..data.schema import Schema
from ..data.status import DiagnosticStatus
from .config import (
    CONDITIONING_AXES,
    TIME_FEATURE_COUNT,
    EncoderConfig,
    SamplerConfig,
    VelocityConfig,
    get_ood_shapes,
)
from .records import ProblemSignature, TrainingRecord
from .time_grid import build_time_grid, embed_time

_KERNEL_WIDTHS = {16, 32, 64, 128, 256, 512}


@dataclass(frozen=True)
class Model:
    schema: Schema
    encoder_config: EncoderConfig
    marginal_table: np.ndarray  # [parameter, knot]
    encoder_weights: NamedArrays
    velocity_weights: dict[str, NamedArrays]  # by network: "flow", and its students
    samplers: dict[str, SamplerConfig]  # "flow", "standard" and "fast"
    onnx_graphs: dict[str, bytes]  # without weights: "encoder", and a solver for each config
    training_record: TrainingRecord
    ood_weights: NamedArrays  # empty with no outputs, or too few simulations to set thresholds
    status: DiagnosticStatus
    signature: ProblemSignature | None = None  # None for stored simulations, and in format 2

    @property
    def parameter_count(self) -> int:
        return len(self.marginal_table)

    def get_velocity_config(self, network: str) -> VelocityConfig:
        block_count, hidden_size, width = self.velocity_weights[network]["up_proj"].shape
        return VelocityConfig(width, hidden_size, block_count)

    def build_solver_parameters(
        self, sampler: SamplerConfig, is_reversed: bool = False
    ) -> SolverParameters[np.ndarray]:
        weights = self.velocity_weights[sampler.network]
        grid = build_time_grid(sampler.step_count, sampler.solver, is_reversed)
        return SolverParameters(
            weights["up_proj"],
            weights["down_proj"],
            embed_time(weights["time_proj"], grid.time[:, None]),
            grid.step_size,
            grid.commit_mask,
            self.marginal_table.astype(np.float32),
        )

    def get_conditioning_weights(self, network: str) -> NamedArrays:
        """Return the "encoder/" and "velocity/" weights that a `Conditioning` depends on."""
        weights = self.velocity_weights[network]
        velocity = {name: weights[name] for name in weights if name in CONDITIONING_AXES}
        return add_prefix("encoder", self.encoder_weights) | add_prefix("velocity", velocity)

    def validate_shapes(self) -> None:
        """Raise `ValueError` for inconsistent shapes, since the kernels check no bounds."""
        parameter_count = len(self.schema.parameter_names)
        expected: dict[str, tuple[np.ndarray, tuple[int, ...]]] = {
            "marginal_table": (
                self.marginal_table.astype(np.float32),
                (parameter_count, KNOT_COUNT),
            )
        }
        if self.ood_weights:
            shapes = get_ood_shapes(len(self.schema.columns))
            expected |= {f"ood/{name}": (self.ood_weights[name], shapes[name]) for name in shapes}
        for network, weights in self.velocity_weights.items():
            block_count, hidden_size, width = weights["up_proj"].shape
            if not {width, hidden_size} <= _KERNEL_WIDTHS:
                raise ValueError(
                    f"the network {network} has width={width} and hidden_size={hidden_size}; "
                    f"the supported sizes are {sorted(_KERNEL_WIDTHS)}"
                )
            sizes = get_modulation_sizes(parameter_count, width, hidden_size, block_count)
            expected |= {
                f"{network}/down_proj": (weights["down_proj"], (block_count, width, hidden_size)),
                f"{network}/time_proj": (
                    weights["time_proj"],
                    (TIME_FEATURE_COUNT + 1, sum(sizes)),
                ),
            }
        for name, (array, shape) in expected.items():
            if array.shape != shape or array.dtype != np.float32:
                raise ValueError(
                    f"its arrays are inconsistent: {name} is {array.dtype} {array.shape}, "
                    f"not float32 {shape}"
                )
