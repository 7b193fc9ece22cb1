"""The architectures of a model's networks, and the samplers that integrate them."""

from dataclasses import dataclass
from typing import Literal

Solver = Literal["midpoint", "euler"]
TIME_FEATURE_COUNT = 8
# The velocity weights that act once per dataset, and the axis of each that varies between networks.
CONDITIONING_AXES = {
    "modulation_proj": 1,
    "input_proj": 1,
    "output_proj": 2,
    "key_proj": 0,
    "value_proj": 1,
}

CORRUPTION_TYPES = (
    "two columns may be swapped",
    "a column may be in other units",
    "a column may have an offset",
    "they may come from another process",
    "they may be much noisier than the noise model",
)
OOD_LAYERS = "input_proj", "hidden_proj", "pooled_proj", "output_proj"
_OOD_WIDTH = 32


@dataclass(frozen=True)
class EncoderConfig:
    column_count: int
    parameter_count: int
    width: int
    layer_count: int
    is_set_valued: bool  # whether a dataset can have more than one observation
    architecture: Literal["set"] = "set"


@dataclass(frozen=True)
class VelocityConfig:
    width: int
    hidden_size: int
    block_count: int


@dataclass(frozen=True)
class SamplerConfig:
    """A velocity network, by name, and how to integrate it."""

    network: str
    step_count: int
    solver: Solver = "midpoint"


def get_ood_shapes(column_count: int) -> dict[str, tuple[int, ...]]:
    """Return the OOD detector's array shapes. `input_proj` and `pooled_proj` end in a bias row."""
    return {
        "input_scaling": (2, column_count),  # location and scale
        "input_proj": (2 * column_count + 1, _OOD_WIDTH),
        "hidden_proj": (_OOD_WIDTH, _OOD_WIDTH),
        "pooled_proj": (_OOD_WIDTH + 2, _OOD_WIDTH),
        "output_proj": (_OOD_WIDTH, len(CORRUPTION_TYPES)),
        "thresholds": (2,),  # the log odds that flag a dataset, and that reject it
    }
