"""The graphs that a model file holds for the `onnx` backend. Their weights are inputs."""

from collections.abc import Iterable
from functools import cache

import torch
from torch import Tensor

from fmcore_kernels.layout import KNOT_COUNT, Conditioning, SolverParameters, get_modulation_sizes

from ..core.mappings import add_prefix
from ..model.config import CONDITIONING_AXES, EncoderConfig, VelocityConfig
from ..model.stored_names import get_solver_graph_name
from ..nn.registry import build_encoder
from ..nn.velocity import ResidualMLPVelocity
from .tracing import (
    DATASET_COUNT,
    DRAW_COUNT,
    DYNAMIC_AXES,
    OBSERVATION_COUNT,
    NamedTensors,
    build_example_conditioning,
    encode_observations,
    solve_from_tensors,
    trace_graph,
)

_EXAMPLE_EVALUATION_COUNT = 4


def export_stored_graphs(
    encoder: EncoderConfig, velocities: Iterable[VelocityConfig]
) -> dict[str, bytes]:
    """Return the graphs by stored name. Each is traced once per process."""
    return {"encoder": _export_encoder(encoder)} | {
        get_solver_graph_name(config): _export_solver(encoder.parameter_count, config)
        for config in velocities
    }


@cache
def _export_encoder(config: EncoderConfig) -> bytes:
    """From observations and weights to a `Conditioning`, for a velocity network of any size."""
    encoder = build_encoder(config)
    inputs = {"observations": torch.zeros(DATASET_COUNT, OBSERVATION_COUNT, config.column_count)}
    inputs |= add_prefix("encoder", encoder.state_dict())
    axes = dict(DYNAMIC_AXES)
    for name, weight in ResidualMLPVelocity(VelocityConfig(16, 32, 1), config).named_parameters():
        if name in CONDITIONING_AXES:
            label = "modulation" if name == "modulation_proj" else "width"
            inputs[f"velocity/{name}"], axes[f"velocity/{name}"] = (
                weight,
                {CONDITIONING_AXES[name]: label},
            )

    def compute_conditioning(tensors: NamedTensors) -> tuple[Tensor, ...]:
        return tuple(encode_observations(encoder, tensors, tensors["observations"]))

    return trace_graph(compute_conditioning, inputs, Conditioning._fields, axes)


@cache
def _export_solver(parameter_count: int, config: VelocityConfig) -> bytes:
    """From `SolverParameters`, a `Conditioning` and noise to draws."""
    width, hidden_size, block_count = config.width, config.hidden_size, config.block_count
    modulation_size = sum(get_modulation_sizes(parameter_count, width, hidden_size, block_count))
    shapes = SolverParameters(
        (block_count, hidden_size, width),
        (block_count, width, hidden_size),
        (_EXAMPLE_EVALUATION_COUNT, modulation_size),
        (_EXAMPLE_EVALUATION_COUNT,),
        (_EXAMPLE_EVALUATION_COUNT,),
        (parameter_count, KNOT_COUNT),
    )
    inputs = {name: torch.zeros(shape) for name, shape in shapes._asdict().items()}
    inputs |= build_example_conditioning(parameter_count, width, modulation_size)
    inputs["noise"] = torch.zeros(DATASET_COUNT, DRAW_COUNT, parameter_count)
    axes = {name: {0: "evaluation"} for name in ("time_embedding", "step_size", "commit_mask")}

    def run_solver(tensors: NamedTensors) -> tuple[Tensor]:
        conditioning = Conditioning(*(tensors[name] for name in Conditioning._fields))
        return (solve_from_tensors(tensors, conditioning),)

    return trace_graph(run_solver, inputs, ["draws"], axes | DYNAMIC_AXES)
