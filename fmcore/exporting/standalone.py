"""The self-contained graphs that `export_onnx` writes. docs/onnx.md lists their inputs."""

import json

import torch
from torch import Tensor

from fmcore_export.binding import bind_constants
from fmcore_kernels.layout import Conditioning

from ..core.errors import OptionError
from ..core.mappings import add_prefix, strip_prefix
from ..data.schema import Schema
from ..data.validation import PaddedGrouping, find_invalid_counts, find_used_rows, find_violations
from ..model.config import SamplerConfig
from ..model.model import Model
from ..model.stored_names import encode_graph_names
from ..model.time_grid import embed_time
from ..nn.ood import compute_log_odds
from ..nn.registry import build_encoder
from ..nn.velocity import compute_velocity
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


def export_standalone(model: Model, sampler: SamplerConfig, part: str) -> bytes:
    """Return the "sampler", "encoder" or "velocity" `part` of `model`, with its weights."""
    schema, encoder = model.schema, build_encoder(model.encoder_config)
    time_proj = model.velocity_weights[sampler.network]["time_proj"]
    constants = model.get_conditioning_weights(sampler.network) | {"time_proj": time_proj}
    constants |= model.build_solver_parameters(sampler)._asdict() | add_prefix(
        "ood", model.ood_weights
    )

    def compute_conditioning(tensors: NamedTensors) -> Conditioning[Tensor]:
        """A rejected dataset gets a NaN mean."""
        if not schema.columns:
            return encode_observations(encoder, tensors, tensors["noise"][:, :1, :1] * 0)
        observations, is_valid = validate_padded_observations(schema, tensors["observations"])
        if ood_weights := strip_prefix("ood", tensors):
            log_odds = compute_log_odds(ood_weights, observations).amax(1)
            is_valid = is_valid & (log_odds <= ood_weights["thresholds"][1])
        conditioning = encode_observations(encoder, tensors, observations)
        return conditioning._replace(
            mean=torch.where(is_valid[:, None], conditioning.mean, torch.nan)
        )

    def run_sampler(tensors: NamedTensors) -> tuple[Tensor, ...]:
        conditioning = compute_conditioning(tensors)
        draws = solve_from_tensors(tensors, conditioning)
        return (torch.where(conditioning.mean[:, None].isnan(), torch.nan, draws),)

    def run_encoder(tensors: NamedTensors) -> tuple[Tensor, ...]:
        return *compute_conditioning(tensors), tensors[
            "marginal_table"
        ] + 0  # an output cannot be an input

    def run_velocity(tensors: NamedTensors) -> tuple[Tensor, ...]:
        state = tensors["state"]  # also fills the two fields that the velocity does not read
        conditioning = Conditioning(*(tensors.get(name, state) for name in Conditioning._fields))
        time_embedding = embed_time(tensors["time_proj"], tensors["t"])
        return (
            compute_velocity(
                tensors["up_proj"], tensors["down_proj"], conditioning, state, time_embedding
            ),
        )

    states = torch.zeros(DATASET_COUNT, DRAW_COUNT, model.parameter_count)
    observations = {
        "observations": torch.zeros(DATASET_COUNT, OBSERVATION_COUNT, len(schema.columns))
    }
    width = model.get_velocity_config(sampler.network).width
    conditioning = build_example_conditioning(model.parameter_count, width, time_proj.shape[1])
    del conditioning["mean"], conditioning["scale_factor"]
    parts = {
        "sampler": (
            run_sampler,
            (observations if schema.columns else {}) | {"noise": states},
            ["draws"],
        ),
        "encoder": (run_encoder, observations, [*Conditioning._fields, "knots"]),
        "velocity": (
            run_velocity,
            conditioning | {"state": states, "t": torch.zeros(1)},
            ["velocity"],
        ),
    }
    if not schema.columns:
        del parts["encoder"]
    if part not in parts:
        raise OptionError(f"part must be one of {', '.join(parts)}, not {part!r}")
    function, inputs, output_names = parts[part]
    examples = inputs | {name: torch.tensor(array) for name, array in constants.items()}
    metadata = {
        "columns": json.dumps(schema.column_names),
        "parameters": json.dumps(schema.parameter_names),
        "verdict": str(model.status),
    }
    graph = trace_graph(function, examples, output_names, DYNAMIC_AXES)
    return bind_constants(graph, encode_graph_names(constants), metadata)


def validate_padded_observations(schema: Schema, observations: Tensor) -> tuple[Tensor, Tensor]:
    """Return the encoder's input for raw `observations`, and whether each dataset is valid."""
    is_used = find_used_rows(schema, observations.isnan())
    is_invalid = torch.zeros_like(is_used)
    for violation in find_violations(schema, observations, PaddedGrouping(is_used)):
        is_invalid = is_invalid | violation.mask
    is_valid = ~((is_invalid & is_used).any(1) | find_invalid_counts(schema, is_used.sum(1)))
    centered = observations - torch.tensor(schema.column_offsets.tolist())
    return torch.where(is_used[..., None] & is_valid[:, None, None], centered, torch.nan), is_valid
